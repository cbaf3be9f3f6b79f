"""Bouts from probabilities, and their agreement with true ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import KinetraceError
from kinetrace.timelines.agreement import Tally, count_agreement, spans_of
from kinetrace.timelines.intervals import Limits, bouts_by_threshold, find_intervals
from kinetrace.timelines.scores import Interval, Scores
from kinetrace.video.clock import Clock

CLOCK = Clock(np.arange(101) / 10, np.arange(101))


def scores_of(probabilities, *, exclusive=True, starts=None):
    starts = np.arange(len(probabilities)) if starts is None else np.array(starts)
    return Scores.of_whole(np.c_[starts, starts + 1.0], np.array(probabilities, float), ("a", "b"), exclusive)


def bouts(scores, **limits):
    return [(each.label, each.start, each.end) for each in find_intervals(scores, Limits.of(scores.actions, **limits))]


def test_each_class_has_its_own_limits():
    scores = scores_of([[0.9, 0], [0, 0.6], [0.7, 0], [0.3, 0], [0, 0], [0, 0.95], [0, 0.95]])
    assert bouts(scores) == [("a", 0, 1), ("b", 1, 2), ("a", 2, 3), ("b", 5, 7)]
    assert bouts(scores, min_score=0.8) == [("a", 0, 1), ("b", 5, 7)]
    assert bouts(scores, min_score={"A": 0.2, None: 0.8}) == [("a", 0, 1), ("a", 2, 4), ("b", 5, 7)]
    assert bouts(scores, min_bout={"b": 2}) == [("a", 0, 1), ("a", 2, 3), ("b", 5, 7)]
    assert bouts(scores, min_gap={"a": 1.5}, min_bout=2) == [("a", 0, 3), ("b", 5, 7)]
    with pytest.raises(KinetraceError, match="min_gap: the model has no action 'c'"):
        bouts(scores, min_gap={"c": 1})


def test_no_bout_crosses_a_gap_in_the_recording():
    assert bouts(scores_of([[1, 0], [0, 0], [1, 0], [1, 0]], starts=[0, 1, 9, 20]), min_gap=99) == [
        ("a", 0, 1),
        ("a", 9, 10),
        ("a", 20, 21),
    ]


@given(st.integers(0, 999), st.booleans(), st.sampled_from([0.05, 0.3, 0.5, 0.8]))
def test_a_threshold_on_the_curve_is_what_the_timeline_gives(seed, exclusive, least):
    scores = scores_of(np.random.default_rng(seed).dirichlet([0.5] * 3, 30)[:, :2], exclusive=exclusive)
    found = find_intervals(scores, Limits.of(scores.actions, min_score={"b": least}))
    np.testing.assert_array_equal(bouts_by_threshold(scores, "b", [least])[0], spans_of(found, "b"))


@given(st.integers(0, 999), st.floats(0, 1), st.integers(0, 3), st.integers(0, 3))
def test_exclusive_bouts_never_overlap_and_keep_their_limits(seed, min_score, min_bout, min_gap):
    scores = scores_of(np.random.default_rng(seed).dirichlet([0.5] * 3, 30)[:, :2])
    found = np.array([span for _, *span in bouts(scores, min_score=min_score, min_bout=min_bout, min_gap=min_gap)])
    assert (np.diff(found.ravel()) >= 0).all()
    assert (np.diff(found.reshape(-1, 2)) >= min_bout).all()


def test_agreement_on_a_worked_example():
    true = [Interval(0, 4, "a"), Interval(6, 8, "b"), Interval(9.5, 10, "a")]
    found = [Interval(1, 4, "a"), Interval(4.5, 5.5, "b"), Interval(7.5, 9, "b")]
    tally, onset_errors = count_agreement(found, true, "abc", CLOCK, CLOCK.recorded)
    result = tally.agreement("abc", onset_errors)
    assert (result.frame_accuracy, result.unlabelled_frame_accuracy) == (0.5, 15 / 35)
    assert result.mean_f1 == pytest.approx(np.mean([60 / 75, 10 / 45, 30 / 80]))
    assert result.segment_f1 == pytest.approx({"0.1": 2 / 3, "0.25": 1 / 3, "0.5": 1 / 3})
    assert (result.false_alarms, result.false_alarms_per_hour, result.onset_error_seconds) == (1, 360, 1.25)
    events = {name: (each.found, each.missed, each.false_alarms) for name, each in result.per_class.items()}
    assert events == {"a": (1, 1, 0), "b": (1, 0, 1), "c": (0, 0, 0)}
    twice = Tally.sum([tally, tally]).agreement("abc", [])
    assert (twice.mean_f1, twice.false_alarms, twice.false_alarms_per_hour) == (result.mean_f1, 2, 360)


@pytest.mark.parametrize("exclusive", [True, False])
def test_a_cleared_bout_leaves_nothing_for_a_low_threshold_to_find(exclusive):
    a = [0.0, 0.2, 0.9, 0.3, 0.0, 0.0, 0.2, 0.8, 0.0]
    scores = scores_of(np.c_[a, [0.6, 0.45, 0, 0, 0, 0, 0, 0, 0]], exclusive=exclusive)
    b, strange, familiar = find_intervals(scores, Limits.of(scores.actions))
    scores.clear([strange], kept=[b, familiar])
    assert find_intervals(scores, Limits.of(scores.actions)) == [b, familiar]
    assert bouts(scores, min_score={"a": 0.05}) == [("b", b.start, b.end), ("a", 6, 8)]
