"""What edits do to rows, against a plain grid of seconds."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinetrace import KinetraceError
from kinetrace.data.clips import SCORED, Segment
from kinetrace.data.spans import covered, union
from kinetrace.labelling.table.completing import region_cells, splitting_cells, with_markers
from kinetrace.labelling.table.edits import Edit, Editor
from kinetrace.labelling.table.marks import Bout, Marks, have_overlaps
from kinetrace.labelling.table.rows import Change, Row
from kinetrace.video.clock import Clock
from kinetrace.video.regions import Box, Viewport

SECONDS = 30
CLOCK = Clock(np.arange(25 * SECONDS + 1) / 25, np.arange(25 * SECONDS + 1.0))
VIDEO = Viewport(Path("a.mp4"))
MIDDLES = np.arange(SECONDS) + 0.5

spans = st.lists(st.integers(0, SECONDS), min_size=2, max_size=2, unique=True).map(sorted)


def marks(rows):
    return Marks.of(rows, CLOCK, Path("labels.csv"))


def edited(rows, may_overlap=False, **edit):
    editor = Editor(VIDEO, CLOCK, marks(rows), lambda _: {}, may_overlap=may_overlap)
    return with_markers(Change.between(rows, editor.edited(Edit(**edit))), rows).applied(rows)


def row(label, start, end, **cells):
    return Row(VIDEO, label, Segment(start, end), tuple(sorted(cells.items())))


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(["a", "b", SCORED, "unscore", "remove"]), spans), max_size=12), st.booleans())
def test_edits_paint_a_grid_and_can_be_undone(steps, may_overlap):
    grid, rows = {name: np.zeros(SECONDS, bool) for name in ("a", "b", SCORED)}, []
    for kind, (start, end) in steps:
        if kind == "unscore":
            edit, grid[SCORED][start:end] = {"unscore": (start, end)}, False
        elif kind != "remove":
            edit, grid[kind][start:end] = {"add": [Bout(kind, start, end)]}, True
            if kind != SCORED and not may_overlap:
                grid["b" if kind == "a" else "a"][start:end] = False
        elif bouts := marks(rows).bouts:
            edit = {"remove": (bout := bouts[start % len(bouts)])}
            grid[bout.label][round(bout.start) : round(bout.end)] = False
        else:
            continue
        change = Change.between(rows, edited(rows, may_overlap, **edit))
        before, rows = rows, change.applied(rows)
        assert Counter(change.inverse().applied(rows)) == Counter(before)
        assert [each.segment.start for each in rows] == sorted(each.segment.start for each in rows)

        found = marks(rows)
        assert np.array_equal(covered(found.scored, MIDDLES), grid[SCORED])
        for name in "ab":
            assert np.array_equal(covered(found.scoring.bouts.get(name, union([])), MIDDLES), grid[name])
        assert np.array_equal(covered(found.scoring.known, MIDDLES), grid["a"] | grid["b"] | grid[SCORED])
        assert have_overlaps(rows) <= may_overlap


def test_a_recording_that_counted_as_scored_stays_so():
    rows = edited([row("a", 2, 4), row("a", 20, 28)], add=[Bout("b", 10, 12)])
    assert marks(rows).scored.tolist() == [[0, SECONDS]]


def test_a_rows_other_columns_follow_it():
    rows = [row(SCORED, 0, 30), row("a", 2, 8, note="blurred"), row("a", 20, 22, subject="m2")]
    rows = edited(rows, remove=Bout("a", 2, 8), add=[Bout("b", 2, 12), Bout("a", 5, 6), Bout("a", 21, 24)])
    expected = [row("b", 2, 5, note="blurred"), row("a", 5, 6), row("b", 6, 12, note="blurred")]
    assert Counter(rows) == Counter([row(SCORED, 0, 30), *expected, row("a", 20, 22, subject="m2"), row("a", 21, 24)])


def test_rows_that_cannot_be_drawn_stay():
    odd = [row("a", 9, 3), row("a", 50, 60), row("b", 5, np.inf)]
    assert (marks(odd).bouts, len(marks(odd).faults)) == ([], 3)
    assert set(odd) < set(edited(odd, add=[Bout("b", 0, 30)]))


@pytest.mark.parametrize(
    "edit", [{"add": [Bout("a", 5, 5)]}, {"add": [Bout("a", 31, 40)]}, {"remove": Bout("a", 1, 2)}], ids=str
)
def test_an_edit_that_does_not_fit_is_refused(edit):
    with pytest.raises(KinetraceError, match=r"must end after it starts|has just been changed"):
        edited([row("a", 1, 3)], **edit)


def test_new_rows_get_what_every_row_needs():
    rows = [row("a", 1, 9, group="ann", fold="1", note="x"), row("a", 20, 22, group="ann", fold="3")] * 2
    rows.append(Row(Viewport(Path("b.mp4")), "a", None, (("fold", "2"), ("group", "bo"))))
    assert [splitting_cells(VIDEO, at, rows) for at in (12, 18)] == [{"group": "ann", "fold": fold} for fold in "13"]
    new = Viewport(Path("c.mp4"), Box(1, 2, 30, 40))
    assert splitting_cells(new, 0, rows) == {"group": "c", "fold": "2"}
    assert region_cells(new, "left", rows) == {"region": "left", "x": "1", "y": "2", "w": "30", "h": "40"}
