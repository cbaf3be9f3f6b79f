"""From a score for each moment to labelled intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_BRIEF_SECONDS = 0.5


@dataclass(frozen=True, order=True)
class Interval:
    """A label from `start` to `end`, in the video's own seconds, with the highest probability that it reaches."""

    start: float
    end: float
    label: str
    score: float = 1.0


@dataclass(frozen=True)
class ClassTotal:
    """How often and how long a class was seen, and when first."""

    count: int
    seconds: float
    first_onset: float | None


def merge_intervals(
    edges: np.ndarray, chosen: np.ndarray, scores: np.ndarray, classes: Sequence[str]
) -> list[Interval]:
    """Join the cells that have a class. A break of under half a second is closed, and so brief an interval dropped.

    Parameters
    ----------
    edges
        (cells + 1,): where the cells begin and end.
    chosen, scores
        (cells, classes).

    Examples
    --------
    >>> chosen = np.array([[1], [1], [0], [1], [0], [0], [0], [1]], bool)
    >>> merge_intervals(np.arange(9) / 4, chosen, chosen * 0.8, ["wave"])
    [Interval(start=0.0, end=1.0, label='wave', score=0.8)]
    """
    intervals = []
    for name, on, own in zip(classes, chosen.T, scores.T, strict=True):
        starts, stops = np.flatnonzero(np.diff(on, prepend=False, append=False)).reshape(-1, 2).T
        parted = edges[starts[1:]] - edges[stops[:-1]] >= _BRIEF_SECONDS - 1e-9
        for a, b in zip([*starts[:1], *starts[1:][parted]], [*stops[:-1][parted], *stops[-1:]], strict=True):
            if edges[b] - edges[a] >= _BRIEF_SECONDS - 1e-9:
                times = (round(float(edges[at]), 3) for at in (a, b))
                intervals.append(Interval(next(times), next(times), name, round(float(own[a:b].max()), 4)))
    return sorted(intervals)


def without_overlaps(intervals: Sequence[Interval]) -> list[Interval]:
    """Drop what lies inside a break that was closed. Of sorted intervals, the earlier is kept."""
    kept: list[Interval] = []
    for each in intervals:
        start = max(each.start, kept[-1].end) if kept else each.start
        if each.end - start >= _BRIEF_SECONDS - 1e-9:
            kept.append(Interval(start, each.end, each.label, each.score))
    return kept


def class_totals(intervals: Sequence[Interval], classes: Sequence[str]) -> dict[str, ClassTotal]:
    totals = {}
    for name in classes:
        own = [each for each in intervals if each.label == name]
        seconds = round(sum(each.end - each.start for each in own), 3)
        totals[name] = ClassTotal(len(own), seconds, min((each.start for each in own), default=None))
    return totals
