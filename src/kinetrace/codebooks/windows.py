"""Pooling windows of a stream from running sums: Proposition 1 of Wang, Koniusz and Huynh, ICCV 2019."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from kinetrace.codebooks.base import Codebook


def window_means(
    codebook: Codebook, batches: Iterable[tuple[np.ndarray, np.ndarray]], windows: Iterable[tuple[float, float]]
) -> Iterator[np.ndarray]:
    """As `pool_windows` describes."""
    running = _RunningSum(codebook, iter(batches))
    opened: deque[tuple[float, np.ndarray, int]] = deque()

    def close() -> np.ndarray:
        stop, sum_before, count_before = opened.popleft()
        total, count = running.until(stop)
        return ((total - sum_before) / max(count - count_before, 1)).astype(np.float32)

    for start, stop in windows:
        while opened and opened[0][0] <= start:
            yield close()
        opened.append((stop, *running.until(start)))
    while opened:
        yield close()


class _RunningSum:
    def __init__(self, codebook: Codebook, batches: Iterator[tuple[np.ndarray, np.ndarray]]) -> None:
        self._codebook, self._batches = codebook, batches
        self._times, self._rows = np.empty(0), np.empty((0, codebook.width), np.float32)
        self._sum, self._count, self._reached = np.zeros(sum(codebook.part_sizes)), 0, -np.inf

    def until(self, time: float) -> tuple[np.ndarray, int]:
        if time < self._reached:
            raise ValueError(f"windows must come in order, but {time} follows {self._reached}")
        self._reached, (added, count) = time, self._codebook.total(self._rows_until(time))
        if count:
            self._sum, self._count = self._sum + added, self._count + count
        return self._sum, self._count

    def _rows_until(self, time: float) -> Iterator[np.ndarray]:
        while True:
            cut = int(self._times.searchsorted(time))
            yield self._rows[:cut]
            self._times, self._rows = self._times[cut:], self._rows[cut:]
            if len(self._times) or (batch := next(self._batches, None)) is None:
                return
            self._times, self._rows = batch
