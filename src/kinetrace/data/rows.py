"""The timed rows of one video, put on its clock and checked against it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.data.clips import Clip, Segment
from kinetrace.errors import InputError
from kinetrace.video.clock import Clock

POINT_SECONDS = 0.5
"""A row that starts and ends at once is a point event. It counts as so long, since no one times it to the frame."""

_SHORTEST_SECONDS = 0.002
_ADJOINING_SECONDS = 0.1


def rows_in_seconds(
    rows: Sequence[Clip], clock: Clock, source: Path, *, join: bool = True
) -> tuple[list[Clip], list[InputError]]:
    """The good rows of one video, cut off at its end; and what is wrong with the others.

    With `join`, each has one label at most, and those of a label that adjoin or overlap become one.
    """
    rows = [
        row for row in rows if not (row.marks_scored and row.span == (0, 0))
    ]  # it says that only the rows were scored
    period = float(np.median(np.diff(clock.seconds)))
    shortest, rows = min(_SHORTEST_SECONDS, period / 2), [in_seconds(row, clock) for row in rows]
    if join:
        odd = [row for row in rows if row.fault or row.span[1] - row.span[0] <= shortest]
        lasting = [row for row in rows if not row.fault and row.span[1] - row.span[0] > shortest]
        # Some tools give the time of a bout's last frame, which leaves a frame between it and the next.
        rows = odd + sorted(_joined(lasting, min(1.5 * period, _ADJOINING_SECONDS)), key=lambda r: (r.span, r.labels))
    good, errors = [], []
    for row in rows:
        if fault := _fault(row, clock, shortest):
            errors.append(InputError(source, fault))
        else:
            good.append(moved(row, row.span[0], min(row.span[1], clock.duration)))
    return good, errors


def moved(clip: Clip, start: float, end: float) -> Clip:
    return replace(clip, segment=Segment(float(start), float(end)))


def in_seconds(row: Clip, clock: Clock) -> Clip:
    if row.segment is None:
        return moved(row, 0, clock.duration)
    start, end = row.span
    if row.segment.in_frames:
        start, end = map(clock.frame_start, row.span)
    if start == end <= clock.duration:
        start, end = max(start - POINT_SECONDS / 2, 0), end + POINT_SECONDS / 2
    return moved(row, start, end)


def _joined(rows: Sequence[Clip], leeway: float) -> list[Clip]:
    bouts: dict[object, list[Clip]] = {}
    for row in sorted(rows, key=lambda row: row.span):
        for labels in [row.labels[i : i + 1] for i in range(max(len(row.labels), 1))]:
            own = bouts.setdefault((labels, row.group, row.fold, row.split), [])
            if own and row.span[0] <= own[-1].span[1] + leeway:
                own[-1] = moved(own[-1], own[-1].span[0], max(own[-1].span[1], row.span[1]))
            else:
                own.append(replace(row, labels=labels))
    return [bout for own in bouts.values() for bout in own]


def _fault(row: Clip, clock: Clock, shortest: float) -> str | None:
    (start, end), duration = row.span, clock.duration
    place = f"{row.place}: " if row.place else ""
    if row.fault:
        return f"{place}{', '.join(row.labels)} in {row.path.name} from {start:g} s {row.fault}"
    if start < end and any(first <= start and end <= last for first, last in clock.gaps):
        fault = "lies in a gap of the recording, which has no frames"
    elif start + shortest < min(end, duration):
        return None
    elif end < start:
        fault = "ends before it starts"
    elif start + shortest >= duration:
        fault = f"lies past the video's end, at {duration:.2f} s"
    else:
        fault = "is shorter than any frame; a spreadsheet may have saved its times as parts of a day"
    return f"{place}the segment of {row.path.name} from {start:g} to {end:g} s {fault}"
