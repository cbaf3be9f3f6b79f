"""What an edit does to one recording's rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from kinetrace.data.clips import SCORED, Segment
from kinetrace.errors import KinetraceError
from kinetrace.labelling.table.marks import Bout, Marks, bout_of
from kinetrace.labelling.table.rows import Row
from kinetrace.video.clock import Clock
from kinetrace.video.regions import Viewport

_SHORTEST_SECONDS = 0.003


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
    suggested
        The spans of the suggestions that it accepts, corrects or rejects.
    """

    remove: Bout | None = None
    add: tuple[Bout, ...] = ()
    unscore: tuple[float, float] | None = None
    suggested: tuple[tuple[float, float], ...] = ()


class Editor:
    """`usual` gives the cells of a new row at some time."""

    def __init__(
        self,
        viewport: Viewport,
        clock: Clock,
        marks: Marks,
        usual: Callable[[float], dict[str, str]],
        *,
        may_overlap: bool,
    ) -> None:
        self._viewport, self._clock, self._marks = viewport, clock, marks
        self._usual, self._may_overlap = usual, may_overlap

    def explicit(self) -> list[Row]:
        """The rows, with some that say what counts as scored, if none does."""
        spans = [] if self._marks.says_what_is_scored else self._marks.scored.tolist()
        bouts = [Bout(SCORED, start, end) for start, end in spans]
        return [*self._marks.rows, *(self._row(bout, self._cells_for(bout)) for bout in bouts)]

    def edited(self, edit: Edit) -> list[Row]:
        rows, taken_over = self.explicit(), None
        if edit.remove:
            if not (old := next((row for row in rows if bout_of(row, self._clock) == edit.remove), None)):
                raise KinetraceError("that bout has just been changed, in another tab or in the file")
            rows.remove(old)
            taken_over = old.cells
        for bout in map(self._within_recording, edit.add):
            rows, taken_over = self._with(rows, bout, taken_over or self._cells_for(bout)), None
        if edit.unscore:
            parts = (self._outside(row, *edit.unscore) if row.label == SCORED else [row] for row in rows)
            rows = list(chain.from_iterable(parts))
        return rows

    def _cells_for(self, bout: Bout) -> tuple[tuple[str, str], ...]:
        return tuple(sorted(self._usual((bout.start + bout.end) / 2).items()))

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
