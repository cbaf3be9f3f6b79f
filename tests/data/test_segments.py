from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.data.clips import Clip, Dataset, Segment
from kinetrace.data.segments import place_segments
from kinetrace.data.spans import union
from kinetrace.video.clock import Clock

VIDEO = Path("a.mp4")


def place(*rows, seconds=20, background=True):
    clips = [Clip(VIDEO, (name,), segment=Segment(*span), place=f"line {n}") for n, (name, *span) in enumerate(rows, 2)]
    frames = np.arange(10 * seconds + 1.0)
    data, errors = place_segments(
        Dataset(tuple(clips), Path("t.csv")), {VIDEO: Clock(frames / 10, frames)}, background=background
    )
    return [("+".join(clip.labels), *clip.span) for clip in data.clips], [error.cause for error in errors]


def test_bad_rows_are_named_and_are_not_background():
    clips, errors = place(("a", 0, 4), ("a", 12, 5), ("a", 25, 30), ("b", 17, 24))
    assert clips == [("a", 0, 4), ("b", 17, 20), ("background", 12.5, 15.5), ("background", 15.5, 16.5)]
    assert errors == [
        "line 3: the segment of a.mp4 from 12 to 5 s ends before it starts",
        "line 4: the segment of a.mp4 from 25 to 30 s lies past the video's end, at 20.00 s",
    ]


def test_adjoining_rows_of_a_label_are_one_bout_and_a_point_is_a_brief_one():
    rows = [("a", 1, 2), ("a", 2, 2.9), ("a", 3, 4), ("b", 4, 5), ("a", 5, 6), ("a", 6.3, 7), ("b", 9, 9)]
    assert place(*rows, background=False)[0] == [
        ("a", 1, 4),
        ("b", 4, 5),
        ("a", 5, 6),
        ("a", 6.3, 7),
        ("b", 8.75, 9.25),
    ]


def background_of(*rows):
    return union(span for name, *span in place(*rows, seconds=200)[0] if name == "background").tolist()


def test_a_long_head_or_tail_is_not_background_unless_the_table_says_so():
    bouts = [("a", 50, 52), ("a", 58, 60)]
    assert background_of(*bouts) == [[47.5, 49.5], [52.5, 57.5], [60.5, 62.5]]
    assert background_of(*bouts, ("a", 140, 142)) == [[0, 49.5], [52.5, 57.5], [60.5, 139.5], [142.5, 200]]
    assert background_of(bouts[0]) == [[0, 49.5], [52.5, 66.5]]
    assert background_of(*bouts, ("(scored)", 55, 200)) == [[55.5, 57.5], [60.5, 200]]
    assert background_of(("(scored)", 0, 30)) == [[0, 29.5]]


def test_overlaps_are_cut_out_unless_they_are_brief():
    assert place(("a", 0, 6), ("b", 4, 9), seconds=12)[0] == [("a", 0, 4), ("a+b", 4, 6), ("b", 6, 9), ("", 9.5, 12)]
    assert place(("a", 0, 4.3), ("b", 4, 9), background=False)[0] == [("a", 0, 4.3), ("b", 4, 9)]
    assert place(("Background", 0, 6), ("b", 2, 4), seconds=6)[0] == [
        ("Background", 0, 2),
        ("b", 2, 4),
        ("Background", 4, 6),
    ]


def test_a_brief_event_inside_a_long_one_is_kept():
    assert place(("a", 0, 6), ("b", 3, 3.4), seconds=6)[0] == [("a", 0, 3), ("a+b", 3, 3.4), ("a", 3.4, 6)]


def test_long_rows_become_pieces_and_frames_become_seconds():
    assert place(("a", 0, 12), ("b", 130, 150, True), background=False)[0] == [
        ("a", 0, 4),
        ("a", 4, 8),
        ("a", 8, 12),
        ("b", 13, 15),
    ]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 190), st.integers(1, 150)), min_size=1, max_size=6))
def test_every_class_is_kept_and_background_touches_none(drawn):
    rows = [(name, start / 10, (start + length) / 10) for name, start, length in drawn]
    clips, errors = place(*rows)
    assert not errors
    assert {name for labels, _, _ in clips for name in labels.split("+")} >= {name for name, _, _ in rows}
    for labels, start, end in clips:
        touched = {name for name, a, b in rows if a < end and start < b}
        assert 0 <= start < end <= 20
        assert not touched if labels in ("", "background") else set(labels.split("+")) <= touched


def test_what_is_not_an_overlap_of_two_labels():
    assert place(("a", 0, 6), ("b", 5, 12), background=False)[0] == [("a", 0, 6), ("b", 5, 12)]
    assert place(("a", 0, 1.5), ("a", 0.6, 2.1), background=False)[0] == [("a", 0, 2.1)]
    assert "as parts of a day" in place(("a", 0.000144, 0.000167))[1][0]
