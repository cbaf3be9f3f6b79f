"""From rows that label stretches of recordings to the clips that are learned from and tested."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from kinetrace.data.clips import BACKGROUND, SCORED, Clip, Dataset, Scoring, Territory, is_background
from kinetrace.data.rows import in_seconds, moved, rows_in_seconds
from kinetrace.data.scoring import scoring_of
from kinetrace.data.spans import union, without
from kinetrace.errors import InputError
from kinetrace.text import clock_time, some_of
from kinetrace.video.clock import NO_CLOCK, Clock
from kinetrace.video.regions import Viewport

PIECE_SECONDS = 4.0
"""Rows over twice as long are cut into pieces of about this length."""

_MOST_PIECES = 25
_SLIVER_SECONDS = 1.0
_FRAMES_SECONDS = 0.1  # some tools give one frame to the bouts on both sides of it
_MARGIN_SECONDS = 0.5


def place_segments(
    data: Dataset, clocks: Mapping[Path, Clock | None], *, background: bool, multi_label: bool | None = None
) -> tuple[Dataset, list[InputError]]:
    """The clips of the videos in `clocks`, with every segment in seconds and inside its video; and the bad rows.

    A benchmark's segments stay as they are. A table's are cut where labels overlap, and with
    `background` the scored stretches that no row covers are added: as a class, or with no label if they are for a
    `multi_label` model. By default the training rows decide that.
    """
    placed, idle, errors, scorings = list[Clip](), list[Clip](), list[InputError](), dict[Viewport, Scoring]()
    for viewport, rows in data.by_viewport().items():
        if (path := viewport.path) not in clocks:
            continue
        marked = any(row.marks_scored for row in rows)
        if not (marked or any(row.segment for row in rows)):
            placed += rows
        elif (clock := clocks[path]) is None:
            errors.append(InputError(path, NO_CLOCK))
        else:
            good, faults = rows_in_seconds(rows, clock, data.source, join=not data.benchmark)
            errors += faults
            if data.benchmark:
                placed += good
            elif good:
                scoring = scoring_of(good, clock, marked=marked, background=background)
                scorings[viewport] = _without_bad_rows(scoring, rows, good, clock)
                pieces, others = _pieces(good, scorings[viewport], clock)
                placed, idle = placed + pieces, idle + others
    labelled = replace(data, clips=tuple(placed))
    name = next(filter(is_background, labelled.classes), BACKGROUND)
    labels = () if (labelled.multi_label if multi_label is None else multi_label) else (name,)
    idle = [replace(clip, labels=labels) for clip in idle]
    by_video = replace(data, clips=(*placed, *idle)).by_viewport()  # a recording is then read at one go
    by_video |= {each: _with_territories(own, scorings[each]) for each, own in by_video.items() if each in scorings}
    return replace(data, clips=tuple(chain(*by_video.values()))), errors


def doubted_stretches(data: Dataset) -> list[str]:
    """Where the rows of placed data begin so late or end so early that the rest may not have been scored."""
    scorings = {clip.viewport: clip.territory.scoring for clip in data.clips if clip.territory}
    return [stretch_text(viewport, span) for viewport, scoring in scorings.items() for span in scoring.doubted]


def stretch_text(viewport: Viewport, span: np.ndarray) -> str:
    return f"{Viewport(Path(viewport.path.name), viewport.box)} from {clock_time(span[0])} to {clock_time(span[1])}"


def doubts_text(stretches: Sequence[str], consequence: str) -> str:
    return (
        f"long stretches before the first row or after the last {consequence}: {some_of(stretches)}. "
        f"To say what was scored, add rows with the label {SCORED}"
    )


def _without_bad_rows(scoring: Scoring, rows: Sequence[Clip], good: Sequence[Clip], clock: Clock) -> Scoring:
    """What a bad row covers is not background."""
    listed = union(sorted(in_seconds(row, clock).span) for row in rows if not row.marks_scored)
    lost = without(listed, union(row.span for row in good if not row.marks_scored))
    return replace(scoring, known=without(scoring.known, lost))


def _pieces(rows: Sequence[Clip], scoring: Scoring, clock: Clock) -> tuple[list[Clip], list[Clip]]:
    """Of the labelled rows, and of the background between them."""
    events = [row for row in rows if not row.marks_scored]
    pieces = [part for row in _disentangled(events) for piece in _recorded(row, clock) for part in _cut(piece)]
    unknown = without(union([(0, clock.duration)]), scoring.known)
    taken = [row.span for row in events] + [(start, end) for start, end in unknown.tolist()]
    return pieces, list(_unlabelled(taken, pieces or rows, clock.duration))


def _with_territories(pieces: Sequence[Clip], scoring: Scoring) -> list[Clip]:
    """Each moment of a recording goes to the nearest piece."""
    order = sorted(range(len(pieces)), key=lambda i: sum(pieces[i].span))
    borders = [(pieces[i].span[1] + pieces[j].span[0]) / 2 for i, j in pairwise(order)]
    spans = dict(zip(order, pairwise(np.maximum.accumulate([-np.inf, *borders, np.inf]).tolist()), strict=True))
    return [replace(piece, territory=Territory(*spans[i], scoring)) for i, piece in enumerate(pieces)]


def is_real_overlap(shared: np.ndarray, shorter: np.ndarray) -> np.ndarray:
    """From the seconds that two rows share, and those of the shorter. A brief overlap is an imprecise boundary."""
    return ((shared > _SLIVER_SECONDS + 1e-6) | (2 * shared >= shorter)) & (shared > _FRAMES_SECONDS)


def _disentangled(rows: Sequence[Clip]) -> list[Clip]:
    """Cut rows where others begin and end, so that a piece has its labels throughout. A brief remainder is dropped."""
    starts, ends = np.array([row.span for row in rows]).reshape(-1, 2).T
    pieces: dict[tuple[float, float], Clip] = {}
    for row in rows:
        start, end = row.span
        shared = np.minimum(ends, end) - np.maximum(starts, start)
        real = is_real_overlap(shared, np.minimum(ends - starts, end - start))
        others = [row, *(rows[i] for i in np.flatnonzero(real).tolist() if _adds_labels(rows[i], row))]
        cuts = list(pairwise(np.unique(np.clip([other.span for other in others], start, end))))
        least = min(_SLIVER_SECONDS, max(b - a for a, b in cuts))
        for a, b in cuts:
            if b - a >= least:
                labels = {name for each in others if each.span[0] <= (a + b) / 2 < each.span[1] for name in each.labels}
                labels = {name for name in labels if not is_background(name)} or labels
                pieces.setdefault((a, b), replace(moved(row, a, b), labels=tuple(sorted(labels))))
    return [pieces[span] for span in sorted(pieces)]


def _adds_labels(other: Clip, row: Clip) -> bool:
    """A label never crosses from a test row to a training row."""
    return (other.split, other.fold) == (row.split, row.fold) and not set(other.labels) <= set(row.labels)


def _recorded(row: Clip, clock: Clock) -> list[Clip]:
    """The parts of a row that lie outside the recording's gaps."""
    return [moved(row, start, end) for start, end in clock.recorded.clip(*row.span) if start < end]


def _cut(row: Clip) -> list[Clip]:
    start, end = row.span
    count = min(round((end - start) / PIECE_SECONDS), _MOST_PIECES) if end - start > 2 * PIECE_SECONDS else 1
    return [moved(row, a, b) for a, b in pairwise(np.linspace(start, end, count + 1))]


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
            yield replace(moved(nearest((reached + until) / 2), reached, until), place=None)
            reached = until
        reached = max(reached, end + _MARGIN_SECONDS)
