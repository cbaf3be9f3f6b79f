"""Suggestions, the choice of stretches and the held-out figure, on made-up cells whose class shows in one value."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import Timeline
from kinetrace.data.clips import SCORED, Scoring, Segment
from kinetrace.data.spans import common, covered, total, union
from kinetrace.labelling.learning.checking import checks_of, figures
from kinetrace.labelling.learning.choosing import Candidates, Chooser
from kinetrace.labelling.learning.short_cells import ShortCells
from kinetrace.labelling.learning.stretches import Stretches
from kinetrace.labelling.learning.suggesting import Lesson, SavedModelScores, Suggester
from kinetrace.labelling.results import with_labels
from kinetrace.labelling.table.marks import Marks
from kinetrace.labelling.table.rows import Row
from kinetrace.sequences.pace import PACES
from kinetrace.timelines.intervals import Limits, likeliest
from kinetrace.timelines.scores import Interval
from kinetrace.video.clock import Clock
from kinetrace.video.regions import Viewport

SECONDS = 400
NONE, ALL = union([]), union([(0, SECONDS)])
CLOCK = Clock(np.arange(5 * SECONDS + 1) / 5, np.arange(5 * SECONDS + 1.0))
STRETCHES = Stretches.of(Viewport(Path("a.mp4")), CLOCK)
MIDDLES = CLOCK.seconds[:-1] + 0.1


def bouts_of(seed):
    edges = np.r_[0, np.random.default_rng(seed).uniform(2, 6, 120).cumsum()].round()
    spans, kinds = np.c_[edges[:-1], edges[1:]], np.random.default_rng(seed).integers(3, size=120)
    return {name: common(union(spans[kinds == kind]), ALL) for kind, name in enumerate("ab")}


BOUTS = bouts_of(0)


def lesson(scored, bouts=BOUTS, shown=BOUTS, **others):
    vectors = np.random.default_rng(1).normal(0, 1, (len(MIDDLES), 16 + PACES)).astype(np.float32)
    vectors[:, : len(shown)] += 6 * np.transpose([covered(own, MIDDLES) for own in shown.values()])
    vectors[:, 16:] = 0
    cells = ShortCells(np.c_[CLOCK.seconds[:-1], CLOCK.seconds[1:]], vectors, np.ones(len(MIDDLES), bool))
    marked = {name: own for name, spans in bouts.items() if len(own := common(spans, scored))}
    return Lesson(cells, STRETCHES, Scoring(marked, scored, NONE, scored), scored, **others)


def said(taught, multi_label=False):
    scores = Suggester.fit([taught], multi_label=multi_label).judge(taught).scores
    return dict(zip(scores.actions, likeliest(scores, Limits.of(scores.actions)).T, strict=True))


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_quarter_of_the_labels_finds_the_rest(multi_label):
    bouts = BOUTS | {"b": bouts_of(1)["b"]} if multi_label else BOUTS
    for name, found in said(lesson(union([(0, 100)]), bouts, bouts), multi_label).items():
        assert np.mean(found == covered(bouts[name], MIDDLES)) > 0.93


def test_nothing_is_suggested_until_two_things_were_seen():
    for scored in (NONE, BOUTS["a"]):
        assert Suggester.fit([lesson(scored)], multi_label=False).judge(lesson(scored)) is None
    assert said(lesson(union([BOUTS["a"][0], BOUTS["b"][0]]))).keys() == {"a", "b"}


def test_a_saved_model_leads_until_the_labels_outweigh_it():
    """It has the two classes the wrong way round, and knows a third."""
    wrong = 0.9 * np.transpose([covered(BOUTS["b"], MIDDLES), covered(BOUTS["a"], MIDDLES), MIDDLES < 0])
    saved_scores, truth = SavedModelScores(("A", "b", "c"), wrong), covered(BOUTS["a"], MIDDLES)
    assert np.array_equal(said(lesson(NONE, saved_scores=saved_scores))["b"], truth)
    early, late = (said(lesson(union([(0, until)]), saved_scores=saved_scores)) for until in (60, SECONDS))
    assert early.keys() == {"a", "b", "c"}
    assert np.mean(early["b"] == truth) > 0.9
    assert np.mean(late["a"] == truth) > 0.9


def test_the_figure_grows_and_is_of_the_checks_alone():
    first, *_, last = figures([lesson(ALL)], multi_label=False)
    assert first.mean_f1_interval[0] <= first.mean_f1 <= first.mean_f1_interval[1]
    assert (first.mean_f1 > 0.9, first.mean_f1 > last.mean_f1, first.seconds > 4 * last.seconds) == (True,) * 3
    checks, others = (union(STRETCHES.spans[own]) for own in (STRETCHES.is_check, ~STRETCHES.is_check))
    assert not list(figures([lesson(others)], multi_label=False))
    only_there = next(figures([lesson(ALL, BOUTS | {"a": common(BOUTS["a"], checks)})], multi_label=False))
    assert only_there.f1["a"] == 0


def test_labels_that_the_video_does_not_show_get_a_poor_figure():
    assert next(figures([lesson(ALL, bouts_of(5))], multi_label=False)).mean_f1 < 0.5


def test_accepted_bouts_and_what_a_saved_model_has_seen_are_no_checks():
    assert checks_of(lesson(ALL)).sum() == STRETCHES.is_check.sum() > 10
    assert not checks_of(replace(lesson(ALL), scored=NONE)).any()
    assert not checks_of(lesson(ALL, saved_scores=SavedModelScores((), np.empty(0), ALL))).any()


def test_next_takes_doubt_and_checks_and_never_the_same_twice():
    count, checks = len(STRETCHES.spans), STRETCHES.is_check
    doubts, done, chooser = np.random.default_rng(0).random(count), np.arange(count) < 30, Chooser(0)
    choices = [chooser.next([None, Candidates(STRETCHES, done, doubts)]) for _ in range(70)]
    assert choices[0][:2] == (1, (doubts * ~done * ~checks).argmax())
    assert Counter(each.reason for each in choices[:20]) == {"doubt": 16, "check": 4}
    assert all(checks[each.stretch] == (each.reason == "check") for each in choices)
    assert sorted(each.stretch for each in choices) == list(range(30, count))
    assert chooser.next([None, Candidates(STRETCHES, done, doubts)]) is not None
    assert chooser.next([None, Candidates(STRETCHES, np.ones(count, bool))]) is None


def test_the_first_stretches_are_by_chance_and_many_show_motion():
    moves, chooser = np.arange(len(STRETCHES.spans)) % 10 == 0, Chooser(0)
    choices = [chooser.next([Candidates(STRETCHES, np.zeros_like(moves), moves * 1.0, moves)]) for _ in range(10)]
    assert {each.reason for each in choices} == {"random", "check"}
    assert sum(moves[each.stretch] for each in choices) >= 4


@given(st.lists(st.floats(0.04, 20), min_size=1, max_size=60))
def test_stretches_tile_what_was_recorded(intervals):
    clock = Clock(np.r_[0, np.cumsum([0.04] * 70 + intervals + [0.04])], np.arange(len(intervals) + 72.0))
    spans = Stretches.of(Viewport(Path("a.mp4")), clock).spans
    assert np.allclose(union(spans), clock.recorded, atol=1e-3)
    assert total(spans) == pytest.approx(clock.recorded_seconds, abs=0.1)
    assert np.diff(spans).max() <= 6.001


def test_the_tables_have_the_users_bouts_where_there_are_any():
    theirs = [
        Interval(0, 12, "a", 0.8),
        Interval(14, 16, "b", 0.7),
        Interval(18, 30, "b", 0.6),
        Interval(40, 44, "a", 0.9),
    ]
    found = Timeline(
        path=Path(), duration=SECONDS, classes=("a", "b"), intervals=theirs, totals={}, times=NONE, scores=NONE
    )
    bouts = [(SCORED, 10, 20), ("a", 10, 11), ("a", 15, 16), ("c", 50, 52)]
    marks = Marks.of([Row(Viewport(Path()), label, Segment(*span)) for label, *span in bouts], CLOCK, Path())
    assert with_labels(found, marks).intervals == [
        Interval(0, 11, "a", 0.8), Interval(15, 16, "a"), Interval(20, 30, "b", 0.6), theirs[3], Interval(50, 52, "c")
    ]  # fmt: skip
