"""Which stretches of a recording were scored, as its rows say or suggest."""

from collections.abc import Sequence

import numpy as np

from kinetrace.data.clips import Clip, Scoring, is_background
from kinetrace.data.spans import common, union, without
from kinetrace.video.clock import Clock

_LONG_SECONDS = 20.0
_LONE_PAUSE_SECONDS = 30.0  # stands for the pauses of a recording that has a single bout


def scoring_of(rows: Sequence[Clip], clock: Clock, *, marked: bool, background: bool = True) -> Scoring:
    """From good rows in seconds. Without `background`, nothing is known of the time between them.

    `marked` is whether any row, good or bad, says what was scored.
    """
    events = [row for row in rows if not row.marks_scored]
    names = sorted({name for row in events for name in row.labels if not is_background(name)})
    bouts = {name: union(row.span for row in events if name in row.labels) for name in names}
    if marked:
        stated, doubted = common(union(row.span for row in rows), clock.recorded), union([])
    else:
        stated, doubted = clock.recorded, common(_long_ends(events, clock.duration), clock.recorded)
    known = without(stated, doubted) if background else common(union(row.span for row in events), stated)
    return Scoring(bouts, stated, doubted, known)


def _long_ends(rows: Sequence[Clip], duration: float) -> np.ndarray:
    """A head or tail of over twice the longest pause between rows, less half of the usual pause."""
    if not rows:
        return union([])
    starts, ends = np.array(sorted(row.span for row in rows)).T
    pauses = (starts[1:] - np.maximum.accumulate(ends)[:-1]).clip(min=0) if rows[1:] else [_LONE_PAUSE_SECONDS]
    longest, kept = max(2 * max(pauses), _LONG_SECONDS), float(np.median(pauses)) / 2
    head, tail = (0, starts[0] - kept), (ends.max() + kept, duration)
    return union(span for span in (head, tail) if span[1] - span[0] + kept > longest)
