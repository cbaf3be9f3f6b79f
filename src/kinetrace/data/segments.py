"""From rows that label stretches of recordings to the clips that are learned from and tested."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from kinetrace.data.clips import BACKGROUND, Clip, Dataset, Segment, is_background
from kinetrace.errors import InputError
from kinetrace.video.clock import NO_CLOCK, Clock

PIECE_SECONDS = 4.0
"""Rows over twice as long are cut into pieces of about this length, since that is what a timeline judges."""

_MOST_PIECES = 25
_SHORTEST_SECONDS = 0.002
_SLIVER_SECONDS = 1.0
_MARGIN_SECONDS = 0.5


def place_segments(
    data: Dataset, clocks: Mapping[Path, Clock | None], *, background: bool, multi_label: bool | None = None
) -> tuple[Dataset, list[InputError]]:
    """The clips of the videos in `clocks`, with every segment in seconds and inside its video; and the bad rows.

    A benchmark's segments stay as they are. A table's are cut where labels overlap, and with
    `background` the stretches that no row covers are added: as a class, or with no label if they are for a
    `multi_label` model. By default the training rows decide that.
    """
    placed, idle, errors = list[Clip](), list[Clip](), list[InputError]()
    for path, rows in data.by_video().items():
        if path not in clocks:
            continue
        if not any(row.segment for row in rows):
            placed += rows
        elif (clock := clocks[path]) is None:
            errors.append(InputError(path, NO_CLOCK))
        else:
            good, faults = rows_in_seconds(rows, clock, data.source)
            errors += faults
            pieces = good
            if not data.benchmark:
                pieces = [
                    part for row in _disentangled(good) for piece in _recorded(row, clock) for part in _cut(piece)
                ]
            placed += pieces
            if background and pieces and not data.benchmark:
                taken = [_in_seconds(row, clock).span for row in rows] + [(a, b) for a, b in clock.gaps.tolist()]
                idle += _unlabelled(taken, pieces, clock.duration)
    labelled = replace(data, clips=tuple(placed))
    name = next(filter(is_background, labelled.classes), BACKGROUND)
    labels = () if (labelled.multi_label if multi_label is None else multi_label) else (name,)
    idle = [replace(clip, labels=labels) for clip in idle]
    by_video = replace(data, clips=(*placed, *idle)).by_video()  # a recording is then read at one go
    return replace(data, clips=tuple(chain(*by_video.values()))), errors


def rows_in_seconds(rows: Sequence[Clip], clock: Clock, source: Path) -> tuple[list[Clip], list[InputError]]:
    """The good rows of one video, cut off at its end; and what is wrong with the others."""
    good, errors = [], []
    for row in (_in_seconds(row, clock) for row in rows):
        if fault := _fault(row, clock):
            errors.append(InputError(source, fault))
        else:
            good.append(_moved(row, row.span[0], min(row.span[1], clock.duration)))
    return good, errors


def _moved(clip: Clip, start: float, end: float) -> Clip:
    return replace(clip, segment=Segment(float(start), float(end)))


def _in_seconds(row: Clip, clock: Clock) -> Clip:
    if row.segment is None:
        return _moved(row, 0, clock.duration)
    if not row.segment.in_frames:
        return row
    period = clock.duration / clock.frames
    start, end = (clock.seconds[min(int(n), clock.frames)] + max(n - clock.frames, 0) * period for n in row.span)
    return _moved(row, start, end)


def _fault(row: Clip, clock: Clock) -> str | None:
    (start, end), duration = row.span, clock.duration
    if start < end and any(first <= start and end <= last for first, last in clock.gaps):
        fault = "lies in a gap of the recording, which has no frames"
    elif start + _SHORTEST_SECONDS < min(end, duration):
        return None
    elif start + _SHORTEST_SECONDS < end:
        fault = f"lies past the video's end, at {duration:.2f} s"
    elif start < end:
        fault = "is shorter than any frame; a spreadsheet may have saved its times as parts of a day"
    else:
        fault = "is empty" if start == end else "ends before it starts"
    return (
        f"{f'line {row.line}: ' if row.line else ''}the segment of {row.path.name} from {start:g} to {end:g} s {fault}"
    )


def _disentangled(rows: Sequence[Clip]) -> list[Clip]:
    """Cut rows where others begin and end, so that a piece has its labels throughout.

    A brief overlap is taken for an imprecise boundary, and a brief remainder is dropped.
    """
    starts, ends = np.array([row.span for row in rows]).reshape(-1, 2).T
    pieces: dict[tuple[float, float], Clip] = {}
    for row in rows:
        start, end = row.span
        shared = np.minimum(ends, end) - np.maximum(starts, start)
        real = (shared > _SLIVER_SECONDS + 1e-6) | (2 * shared >= np.minimum(ends - starts, end - start))
        others = [row, *(rows[i] for i in np.flatnonzero(real).tolist() if _adds_labels(rows[i], row))]
        cuts = list(pairwise(np.unique(np.clip([other.span for other in others], start, end))))
        least = min(_SLIVER_SECONDS, max(b - a for a, b in cuts))
        for a, b in cuts:
            if b - a >= least:
                labels = {name for each in others if each.span[0] <= (a + b) / 2 < each.span[1] for name in each.labels}
                labels = {name for name in labels if not is_background(name)} or labels
                pieces.setdefault((a, b), replace(_moved(row, a, b), labels=tuple(sorted(labels))))
    return [pieces[span] for span in sorted(pieces)]


def _adds_labels(other: Clip, row: Clip) -> bool:
    """A label never crosses from a test row to a training row."""
    return (other.split, other.fold) == (row.split, row.fold) and not set(other.labels) <= set(row.labels)


def _recorded(row: Clip, clock: Clock) -> list[Clip]:
    """The parts of a row that lie outside the recording's gaps."""
    return [_moved(row, start, end) for start, end in clock.recorded.clip(*row.span) if start < end]


def _cut(row: Clip) -> list[Clip]:
    start, end = row.span
    count = min(round((end - start) / PIECE_SECONDS), _MOST_PIECES) if end - start > 2 * PIECE_SECONDS else 1
    return [_moved(row, a, b) for a, b in pairwise(np.linspace(start, end, count + 1))]


def _unlabelled(taken: Sequence[tuple[float, float]], pieces: Sequence[Clip], duration: float) -> Iterator[Clip]:
    """The stretches clear of all that are `taken`. A piece takes after the labelled one that is nearest."""
    ends, reached = sorted((time, i) for i, piece in enumerate(pieces) for time in piece.span), 0.0

    def nearest(time: float) -> Clip:
        after = bisect_left(ends, (time, 0))
        return pieces[min(ends[max(after - 1, 0) : after + 1], key=lambda end: abs(end[0] - time))[1]]

    for start, end in [*sorted(sorted(span) for span in taken), (np.inf, np.inf)]:
        stop = min(start - _MARGIN_SECONDS, duration)
        while stop - reached >= _SLIVER_SECONDS:
            length = np.clip(np.diff(nearest(reached).span)[0], _SLIVER_SECONDS, PIECE_SECONDS)
            until = stop if stop - reached < length + _SLIVER_SECONDS else reached + length
            yield replace(_moved(nearest((reached + until) / 2), reached, until), line=None)
            reached = until
        reached = max(reached, end + _MARGIN_SECONDS)
