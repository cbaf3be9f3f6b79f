"""What a table must have besides the user's bouts, for training to take it as the page shows it."""

from collections import Counter
from collections.abc import Sequence

from kinetrace.data.annotations.boxes import box_columns
from kinetrace.data.clips import SCORED, Segment
from kinetrace.labelling.table.rows import Change, Row, box_cells
from kinetrace.video.regions import Viewport

SPLITTING = ("group", "fold", "split")
"""A table has each of these on every row or on none."""

_ONLY_THE_ROWS = Segment(0, 0)


def is_marker(row: Row) -> bool:
    """Whether it only says that nothing but the recording's rows was scored."""
    return (row.label, row.segment) == (SCORED, _ONLY_THE_ROWS)


def with_markers(change: Change, rows: Sequence[Row]) -> Change:
    """A recording that is left with bouts and no scored stretch gets one, or all its other time would be background."""
    touched = {row.viewport for row in (*change.removed, *change.added)}
    before = [row for row in rows if row.viewport in touched]
    after = [row for row in change.applied(before) if not is_marker(row)]
    for viewport in touched:
        own = [row for row in after if row.viewport == viewport]
        if own and all(row.label != SCORED for row in own):
            needed = (*SPLITTING, "region", *box_columns(dict(own[0].cells)))
            new = Row(viewport, SCORED, _ONLY_THE_ROWS, tuple(cell for cell in own[0].cells if cell[0] in needed))
            after.append(next((row for row in before if row.viewport == viewport and is_marker(row)), new))
    return Change.between(before, after)


def without_markers(change: Change) -> Change:
    """They follow from the other rows, so they are no part of what is undone."""
    removed, added = ([row for row in own.elements() if not is_marker(row)] for own in (change.removed, change.added))
    return Change.between(removed, added)


def with_splitting(change: Change, rows: Sequence[Row]) -> Change:
    """For new rows that were made before the table gained or lost one of those columns."""
    columns = {name for row in rows[:1] for name, _ in row.cells if name in SPLITTING}

    def fitted(row: Row) -> Row:
        if not rows or {name for name, _ in row.cells if name in SPLITTING} == columns:
            return row
        cells = splitting_cells(row.viewport, row.segment.start if row.segment else 0, rows)
        cells |= {name: cell for name, cell in row.cells if name in columns or name not in SPLITTING}
        return row._replace(cells=tuple(sorted(cells.items())))

    return Change(change.removed, Counter(map(fitted, change.added.elements())))


def splitting_cells(viewport: Viewport, seconds: float, rows: Sequence[Row]) -> dict[str, str]:
    """Those of the video's nearest row. One that has no row yet is a group of its own, in the smallest fold."""

    def distance(row: Row) -> tuple[bool, bool, float]:
        start, end = row.segment[:2] if row.segment else (seconds, seconds)
        return row.viewport != viewport, is_marker(row), max(start - seconds, seconds - end, 0)

    if not (columns := [name for row in rows[:1] for name, _ in row.cells if name in SPLITTING]):
        return {}
    if of_video := [row for row in rows if row.viewport.path == viewport.path]:
        cells = dict(min(of_video, key=distance).cells)
    else:
        folds = Counter(cell for row in rows for name, cell in row.cells if name == "fold")
        cells = {"group": viewport.path.stem, "fold": min(folds, key=folds.__getitem__, default=""), "split": "train"}
    return {name: cells[name] for name in columns}


def region_cells(viewport: Viewport, region: str | None, rows: Sequence[Row]) -> dict[str, str]:
    """In the table's own columns for a box, if it has any."""
    if not viewport.box:
        return {}
    columns = box_columns({name for row in rows for name, _ in row.cells})
    return box_cells(viewport.box, columns) | ({"region": region} if region else {})
