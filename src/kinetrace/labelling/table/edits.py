"""What an edit does to one recording's rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kinetrace.data.annotations.boxes import box_columns
from kinetrace.data.clips import SCORED, Segment
from kinetrace.errors import KinetraceError
from kinetrace.labelling.table.marks import Bout, Marks, bout_of
from kinetrace.labelling.table.rows import Row, box_cells
from kinetrace.video.clock import Clock
from kinetrace.video.regions import Viewport

SPLITTING = ("group", "fold", "split")
_SHORTEST_SECONDS = 0.003
_ONLY_THE_ROWS = Segment(0, 0)


@dataclass(frozen=True)
class Edit:
    """
    Attributes
    ----------
    remove
        A bout as the page shows it. The first that is added takes over its other columns.
    add
        Bouts, and stretches that were scored.
    unscore
        A span that is no longer to count as scored.
    """

    remove: Bout | None = None
    add: tuple[Bout, ...] = ()
    unscore: tuple[float, float] | None = None


class Editor:
    """`usual` are the cells that every new row of the recording gets."""

    def __init__(self, viewport: Viewport, clock: Clock, usual: Mapping[str, str], *, may_overlap: bool) -> None:
        self._viewport, self._clock, self._may_overlap = viewport, clock, may_overlap
        self._usual = tuple(sorted(usual.items()))

    def edited(self, marks: Marks, edit: Edit) -> list[Row]:
        """The table then always says what was scored, or training would take all that is unlabelled for background."""
        rows = [row for row in marks.rows if (row.label, row.segment) != (SCORED, _ONLY_THE_ROWS)]
        if not any(row.label == SCORED for row in marks.rows):
            rows += [self._row(Bout(SCORED, *span), self._usual) for span in marks.scored.tolist()]
        cells = self._usual
        if edit.remove:
            if not (old := next((row for row in rows if bout_of(row, self._clock) == edit.remove), None)):
                raise KinetraceError("that bout has just been changed, in another tab or in the file")
            rows.remove(old)
            cells = old.cells
        for bout in map(self._within_recording, edit.add):
            rows, cells = self._with(rows, bout, cells), self._usual
        if edit.unscore:
            rows = [
                part for row in rows for part in (self._outside(row, *edit.unscore) if row.label == SCORED else [row])
            ]
        if rows and not any(row.label == SCORED for row in rows):
            rows.append(Row(self._viewport, SCORED, _ONLY_THE_ROWS, self._usual))
        return rows

    def _within_recording(self, bout: Bout) -> Bout:
        start, end = max(bout.start, 0), min(bout.end, self._clock.duration)
        if not end - start >= _SHORTEST_SECONDS:
            raise KinetraceError("a bout must end after it starts, and lie within the recording")
        if any(first <= start and end <= last for first, last in self._clock.gaps):
            raise KinetraceError("the recording has no frames there")
        return Bout(bout.label, start, end)

    def _with(self, rows: Sequence[Row], bout: Bout, cells: tuple[tuple[str, str], ...]) -> list[Row]:
        """It joins the rows that it touches and that say the same. Those of other classes give way, if they must."""
        kept, joined = list[Row](), bout
        for row in rows:
            own = bout_of(row, self._clock)
            if not own or own.end < bout.start - _SHORTEST_SECONDS or own.start > bout.end + _SHORTEST_SECONDS:
                kept.append(row)
            elif (row.label, row.cells) == (bout.label, cells):
                joined = Bout(bout.label, min(joined.start, own.start), max(joined.end, own.end))
            elif self._may_overlap or row.label == bout.label or SCORED in (row.label, bout.label):
                kept.append(row)
            else:
                kept += self._outside(row, bout.start, bout.end)
        return [*kept, self._row(joined, cells)]

    def _outside(self, row: Row, start: float, end: float) -> Iterator[Row]:
        own = bout_of(row, self._clock)
        if not own or min(own.end, end) - max(own.start, start) < _SHORTEST_SECONDS:
            yield row
            return
        for part in (own._replace(end=start), own._replace(start=end)):
            if part.end - part.start >= _SHORTEST_SECONDS:
                yield self._row(part, row.cells)

    def _row(self, bout: Bout, cells: tuple[tuple[str, str], ...]) -> Row:
        return Row(self._viewport, bout.label, Segment(round(bout.start, 3) + 0.0, round(bout.end, 3)), cells)


def usual_cells(viewport: Viewport, region: str | None, rows: Sequence[Row]) -> dict[str, str]:
    """Its region; and a group, fold and split, which a table has on every row or on none.

    Those are the video's own. A video that has no row yet is a group of its own, in the smallest fold, for training.
    """
    columns = {name for row in rows for name, _ in row.cells}
    usual = box_cells(viewport.box, box_columns(columns)) | ({"region": region} if region else {})
    of_video = [row for row in rows if row.viewport.path == viewport.path]
    if own := [row for row in of_video if row.viewport == viewport] or of_video:
        return usual | {name: cell for name, cell in own[0].cells if name in SPLITTING}
    folds = Counter(cell for row in rows for name, cell in row.cells if name == "fold")
    new = {"group": viewport.path.stem, "fold": min(folds, key=folds.__getitem__, default=""), "split": "train"}
    return usual | {name: cell for name, cell in new.items() if name in columns}
