"""What one recording's rows say: as the page draws them, and as training takes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from kinetrace.data.annotations.entries import NO_STOP
from kinetrace.data.clips import SCORED, Clip, Scoring, is_background
from kinetrace.data.rows import POINT_SECONDS, in_seconds, rows_in_seconds
from kinetrace.data.scoring import scoring_of
from kinetrace.data.segments import is_real_overlap
from kinetrace.data.spans import union
from kinetrace.labelling.table.rows import Row
from kinetrace.video.clock import Clock


class Bout(NamedTuple):
    """A label from one time to another. With the label `SCORED` it is a stretch that was scored."""

    label: str
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Marks:
    """
    Attributes
    ----------
    bouts
        One for each row that can be drawn.
    scored
        The spans in which whatever has no label is background.
    faults
        What is wrong with the rows that cannot be used.
    """

    rows: tuple[Row, ...]
    bouts: list[Bout]
    scored: np.ndarray
    scoring: Scoring
    faults: list[str]

    @property
    def says_what_is_scored(self) -> bool:
        """If not, the recording counts as scored throughout, but for a long head or tail."""
        return not self.rows or any(row.label == SCORED for row in self.rows)

    @classmethod
    def of(cls, rows: Sequence[Row], clock: Clock, source: Path) -> Self:
        good, errors = rows_in_seconds(list(map(_clip, rows)), clock, source)
        is_marked = not good or any(row.label == SCORED for row in rows)
        scoring = scoring_of(good, clock, marked=is_marked)
        bouts = [bout for row in rows if (bout := bout_of(row, clock))]
        scored = union(bout[1:] for bout in bouts if bout.label == SCORED) if is_marked else scoring.known
        return cls(tuple(rows), [b for b in bouts if b.label != SCORED], scored, scoring, list(map(str, errors)))


def bout_of(row: Row, clock: Clock) -> Bout | None:
    """None for a row that has no place on the clock."""
    clip = _clip(row)
    if clip.fault or (row.label == SCORED and clip.span == (0, 0)):
        return None
    start, end = in_seconds(clip, clock).span
    start, end = round(start, 6), round(min(end, clock.duration), 6)
    return Bout(row.label, start, end) if start < end else None


def _clip(row: Row) -> Clip:
    fault = NO_STOP if row.segment and row.segment.end == np.inf else None
    return Clip(row.viewport.path, (row.label,), segment=row.segment, fault=fault)


def have_overlaps(rows: Iterable[Row]) -> bool:
    """Whether training would take one recording's rows for multi-label data. Its video need not be at hand."""
    spans = ((row.label, *_clip(row).span) for row in rows if row.label != SCORED and not _clip(row).fault)
    half = POINT_SECONDS / 2
    bouts = [Bout(name, a - half, b + half) if a == b else Bout(name, a, b) for name, a, b in spans]
    latest, pairs = dict[str, Bout](), list[tuple[float, float]]()
    for bout in sorted((each for each in bouts if not is_background(each.label)), key=lambda each: each.start):
        for other in latest.values():
            if other.label != bout.label and other.end > bout.start:
                pairs.append((min(other.end, bout.end) - bout.start, min(b.end - b.start for b in (bout, other))))
        latest[bout.label] = max(latest.get(bout.label, bout), bout, key=lambda each: each.end)
    return bool(is_real_overlap(*np.reshape(pairs, (-1, 2)).T).any())
