"""A backbone's features of one video, in the cache or in memory, readable by range."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kinetrace.features.cached_rows import in_batches

TIMES = ("spans", "frames", "seconds")


@dataclass(frozen=True, kw_only=True)
class WindowFeatures:
    """Arrays with a row for each window.

    Attributes
    ----------
    sequence, change, moving
        As `Backbone.embed` gives them, in half precision.
    flow
        The flow network's sequence, if it was run.
    spans, frames, seconds
        (windows, 2): the first and the last moment of each, in steps of the analysis clock, and as
        the source's frame numbers and times.
    """

    sequence: np.ndarray
    change: np.ndarray
    moving: np.ndarray
    flow: np.ndarray | None = None
    spans: np.ndarray
    frames: np.ndarray
    seconds: np.ndarray


@dataclass(frozen=True, eq=False)
class WindowTable:
    """`read` gives records of the `record` type, whose fields are the features, from one window up to another."""

    record: np.dtype
    read: Callable[[int, int], Iterable[np.ndarray]]
    times: Mapping[str, np.ndarray]

    @property
    def size_bytes(self) -> int:
        return len(self.times["spans"]) * self.record.itemsize

    def in_memory(self) -> Self:
        return replace(self, read=partial(in_batches, list(self.read(0, len(self.times["spans"])))))

    def rows_between(self, start: float, stop: float) -> slice:
        """The windows whose middles lie in a stretch of steps; or failing that, the nearest."""
        spans = self.times["spans"]
        first, last = (bisect_left(spans, time, key=np.mean) for time in (start, stop))
        if first == last:
            near = range(max(first - 1, 0), min(first + 1, len(spans)))
            first = min(near, key=lambda row: abs(spans[row].sum() - start - stop))
            last = first + 1
        return slice(first, last)

    def batches(self, start: float, stop: float) -> Iterable[np.ndarray]:
        """Their records."""
        rows = self.rows_between(start, stop)
        return self.read(rows.start, rows.stop)

    def between(self, start: float, stop: float) -> WindowFeatures:
        """All of them at once."""
        rows, records = self.rows_between(start, stop), np.concatenate(list(self.batches(start, stop)))
        features = {name: records[name] for name in self.record.names or ()}
        return WindowFeatures(**features, **{name: self.times[name][rows] for name in TIMES})


def record_of(shapes: Mapping[str, Iterable[int]]) -> np.dtype:
    return np.dtype([(name, "<f2", tuple(map(int, shapes[name]))) for name in sorted(shapes)])
