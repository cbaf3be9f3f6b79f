"""Frames in, events out."""

import gc
import threading
import tracemalloc
from itertools import cycle, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from kinetrace import KinetraceError, Stream
from kinetrace.data.synthetic import render
from kinetrace.execution.pushing import Pushed
from kinetrace.live.bouts import LiveBouts
from kinetrace.live.clock import LiveClock
from kinetrace.timelines.intervals import Limits, find_intervals
from kinetrace.timelines.scores import Scores
from servers import wait_for
from support import rgb_frames


def pushed(stream, frames, start=0.0):
    """Each event, with the time of the frame that gave it."""
    return [(e, start + n / 25) for n, frame in enumerate(frames) for e in stream.push(frame, start + n / 25)]


def bouts(events):
    return [(each.start, each.end, each.label) for each in events if each.event == "end"]


def action(name, seconds):
    return list(render(name, np.random.default_rng(5), frames=25 * seconds))


@pytest.mark.parametrize("options", [{}, {"min_bout": 1, "min_gap": 0.5, "min_score": 0.7}])
def test_with_full_hindsight_it_is_the_timeline(auto, recording, options):
    ends = [each for each in kinetrace.watch(auto, recording, delay=600, **options) if each.event == "end"]
    expected = kinetrace.timeline(auto, recording, **options).intervals
    assert [each.label for each in expected] == ["jump", "wave", "squat"]
    assert [(e.start, e.end, e.label, e.box) for e in ends] == [(e.start, e.end, e.label, e.box) for e in expected]
    assert [each.score for each in ends] == pytest.approx([each.score for each in expected], abs=2e-4)


@pytest.mark.parametrize("delay", [2, 4])
def test_an_event_is_told_within_the_delay_also_when_the_scene_rests(auto, recording, delay):
    stream = Stream(auto, delay=delay)
    told = pushed(stream, rgb_frames(recording), start=1000.0)
    assert [(each.event, each.label) for each, _ in told] == [
        (kind, name) for name in ("jump", "wave", "squat") for kind in ("start", "end")
    ]
    assert all(delay - 0.5 < now - (each.end or each.start) <= delay + 0.25 for each, now in told)
    np.testing.assert_allclose(
        [bout[:2] for bout in bouts(e for e, _ in told)], [[1000, 1003], [1007, 1010], [1010, 1013]], atol=0.7
    )
    assert stream.close() == []


@pytest.mark.parametrize(("missed", "expected"), [(2, [(0, 12)]), (30, [(0, 40)]), (90, [(0, 5), (95, 100)])])
def test_an_event_lasts_through_a_short_break(auto, missed, expected):
    stream, frames = Stream(auto), action("wave", 5)
    events = [each for each, _ in pushed(stream, frames)] + stream.interrupt() + stream.interrupt()
    assert [each.event for each in events] == ["start"]
    events += [each for each, _ in pushed(stream, frames, 5 + missed)] + stream.close()
    assert bouts(events) == [(*span, "wave") for span in expected]
    assert len(events) == 2 * len(expected)


def test_an_event_that_is_over_after_a_break_ends_before_it(auto):
    stream = Stream(auto)
    events = [each for each, _ in pushed(stream, action("wave", 4)) + pushed(stream, action("jump", 6), 24)]
    (wave, jump) = bouts(events + stream.close())
    assert (wave[2], jump[2], wave[1] <= 4, jump[0] >= 24) == ("wave", "jump", True, True)


def test_regions_have_their_own_events(auto):
    stream = Stream(auto, regions={"left": (0, 0, 160, 120), "right": (160, 0, 160, 120)})
    frames = map(np.hstack, zip(action("wave", 3), action("jump", 3), strict=True))
    ends = [each for each in [*(e for e, _ in pushed(stream, frames)), *stream.close()] if each.end]
    assert sorted((each.region, each.label, each.box.x >= 160) for each in ends) == [
        ("left", "wave", False),
        ("right", "jump", True),
    ]


def test_memory_stays_flat_and_no_thread_is_left(auto, recording):
    threads, stream, frames, sizes = threading.active_count(), Stream(auto), rgb_frames(recording), []
    tracemalloc.start()
    for turn in range(6):
        pushed(stream, frames, turn * len(frames) / 25)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[2] < 30_000
    del stream
    wait_for(lambda: gc.collect() >= 0 and threading.active_count() <= threads)


def test_it_keeps_count_after_a_year(auto):
    def events(skipped):
        stream = Stream(auto)
        stream._clock._marks, stream._clock.steps = [(0.0, skipped)], skipped
        return [each for each, _ in pushed(stream, action("wave", 5))] + stream.close()

    assert events(4000) == events(800_000_000)
    assert events(4000)[-1].label == "wave"


def test_what_is_wrong_with_a_frame_is_named_and_does_no_harm(auto):
    stream, frames = Stream(auto), action("wave", 3)
    events = [each for each, _ in pushed(stream, frames[:40])]
    for frame, seconds, message in (
        (frames[0].astype(float), 2, "must be uint8"),
        (frames[0][:100], 2, r"has shape \(100, 160, 3\), but the first had \(120, 160, 3\)"),
        (frames[0], 1, "must not decrease, and 1 follows 1.56"),
        (frames[0], np.nan, "seconds must be a number"),
    ):
        with pytest.raises(KinetraceError, match=message):
            stream.push(frame, seconds)
    events += [each for each, _ in pushed(stream, frames[40:], 1.6)]
    assert bouts(events + stream.close()) == [(0, 3, "wave")]
    stream.push(frames[0], 0)
    with pytest.raises(KinetraceError, match="but the first had"):
        stream.push(frames[0][:100], 0.04)
    with pytest.raises(KinetraceError, match="runs outside the 160×120 frame"):
        Stream(auto, regions={"a": (100, 0, 100, 100)}).push(frames[0], 0)


@given(
    st.lists(
        st.tuples(st.sampled_from([0.01, 0.7, 0.99]), st.sampled_from([0.01, 0.7, 0.99])), min_size=2, max_size=40
    ),
    st.sampled_from([None, 0.8]),
    st.sampled_from([0, 0.5]),
)
def test_live_bouts_are_a_timelines_if_the_future_never_changes(rows, min_score, min_bout):
    edges, limits = np.arange(len(rows) + 1) / 5, Limits.of("ab", min_score=min_score, min_bout=min_bout)
    scores = Scores.of_whole(np.c_[edges[:-1], edges[1:]], np.array(rows), ("a", "b"), exclusive=False)
    live = LiveBouts(limits)
    changes = [each for row in range(len(rows)) for each in live.update(scores[row:], 1, lambda _: True)]
    changes += live.finish()
    for kind in ("start", "end"):
        assert sorted(bout for event, bout in changes if event == kind) == find_intervals(scores, limits)


def test_labels_that_are_about_as_likely_do_not_take_turns():
    live, edges = LiveBouts(Limits.of("ab")), np.arange(31) / 5
    changes = []
    for row, odds in enumerate(islice(cycle([(0.55, 0.45), (0.45, 0.55)]), 20)):
        view = Scores.of_whole(np.c_[edges[row:-1], edges[row + 1 :]], np.tile(odds, (30 - row, 1)), ("a", "b"), True)
        changes += live.update(view, 1, lambda _: True)
    assert [(event, bout.label) for event, bout in changes] == [("start", "a")]


@given(st.lists(st.tuples(st.integers(2, 30), st.floats(0.1, 50)), min_size=1, max_size=5))
def test_times_come_back_from_the_inner_clock(stretches):
    clock, now, inner = LiveClock(25), 77.0, 0.0
    for frames, missed in stretches:
        for number in range(frames):
            clock.tick(now + number / 25)
        clock.stop()
        assert clock.own_times(inner, inner + frames / 25) == pytest.approx((now, now + frames / 25), abs=2e-3)
        now, inner = now + frames / 25 + missed, inner + frames / 25


def test_a_pushed_pipeline_passes_its_error_on_and_unwinds_when_closed():
    def stages(items):
        try:
            yield from (1 / each for each in items)
        finally:
            unwound.append(True)

    unwound, failing, unfinished = [], Pushed(stages), Pushed(stages)
    assert failing.push([2]) == unfinished.push([2]) == [0.5]
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            failing.push([0])
    for each in (failing, unfinished):
        each.close()
    assert unwound == [True, True]


@pytest.mark.parametrize("period", [0, 40])
def test_times_that_are_not_seconds_get_a_note(auto, caplog, period):
    stream = Stream(auto)
    for number, frame in enumerate(action("wave", 1)):
        stream.push(frame, number * period)
    assert caplog.text.count("are their times in seconds?") == 1


def test_a_bout_is_not_told_for_a_length_that_it_may_never_reach():
    live, edges = LiveBouts(Limits.of("a", min_bout=1)), np.arange(21) / 5
    views = [np.full((20 - row, 1), 0.9 if row < 3 else 0.01) for row in range(10)]
    for row, view in enumerate(views):
        scores = Scores.of_whole(np.c_[edges[row:-1], edges[row + 1 :]], view, ("a",), exclusive=True)
        assert list(live.update(scores, 1, lambda _: True)) == []


def test_strange_motion_raises_no_event_and_is_named_once():
    live, edges = LiveBouts(Limits.of("a")), np.arange(41) / 5
    scores = Scores.of_whole(np.c_[edges[:-1], edges[1:]], np.repeat([[0.9], [0.0]], 20, axis=0), ("a",), True)
    changes = [each for row in range(40) for each in live.update(scores[row:], 1, lambda _: False)]
    assert [(event, bout.end) for event, bout in [*changes, *live.finish()]] == [("strange", 4)]


def test_an_address_in_place_of_a_file_keeps_its_password(auto):
    with pytest.raises(KinetraceError, match=r"^rtsp://cam:1: no such file"):
        kinetrace.timeline(auto, "rtsp://me:se/cret@cam:1/live?token=secret")


def told(labels, accepts=lambda _: True, **limits):
    """Each change, and when it came, from a label for each second and two seconds of look-ahead."""
    rows = np.repeat([[0.9 * (label == name) for name in "ab"] for label in labels], 5, axis=0)
    live, edges = LiveBouts(Limits.of("ab", **limits)), np.arange(len(rows) + 1) / 5
    scores = Scores.of_whole(np.c_[edges[:-1], edges[1:]], rows, ("a", "b"), exclusive=True)
    changes = ((row / 5, each) for row in range(len(rows)) for each in live.update(scores[row : row + 10], 1, accepts))
    return [(now, event, bout.label, bout.start) for now, (event, bout) in changes if event == "start"]


def test_what_gave_way_to_a_bout_is_not_told_later():
    assert told("-aabaa" + "-" * 50, min_gap=2) == [(1, "start", "a", 1)]


def test_a_strange_bout_does_not_hold_up_the_next():
    assert told("-aa------aa" + "-" * 50, lambda bout: bout.start > 5, min_gap=10) == [(9, "start", "a", 9)]


def test_a_stretch_ends_with_its_last_frame_however_late_that_came():
    clock = LiveClock(25)
    for seconds in (0, 0.04, 0.08, 4):
        clock.tick(seconds)
    clock.stop()
    assert clock.recent(0).duration < 4.1
