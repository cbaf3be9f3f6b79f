"""Pooling windows of a stream from running sums: Proposition 1 of Wang, Koniusz and Huynh, ICCV 2019."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from kinetrace.encoding.blocks import row_blocks
from kinetrace.encoding.sets import SetEncoder


def pool_windows(
    encoder: SetEncoder, batches: Iterable[tuple[np.ndarray, np.ndarray]], windows: Iterable[tuple[float, float]]
) -> Iterator[np.ndarray]:
    """What ``encoder.transform`` gives for the descriptors in each window, however the windows overlap.

    Each descriptor is encoded once. A window is the difference of the running sums at its two ends,
    and a sum is kept only while its window is open, so memory does not grow with the stream.

    Parameters
    ----------
    encoder
        A fitted `FisherVector` or `BagOfWords`.
    batches
        Pairs of times (n,) and float32 descriptors (n, n_features), in time order.
    windows
        Pairs (start, stop), of which the start is included. Starts and stops must not decrease.

    Returns
    -------
    Iterator
        A float32 vector for each window.

    Raises
    ------
    ValueError
        If a start or a stop is less than the one before.

    Examples
    --------
    >>> from kinetrace.encoding import BagOfWords
    >>> rows = np.array([[0], [0], [0], [9]], np.float32)
    >>> vectors = pool_windows(BagOfWords(2).fit(rows), [(np.arange(4), rows)], [(0, 3), (2, 4)])
    >>> [sorted(vector.tolist()) for vector in vectors]
    [[0.0, 1.0], [0.5, 0.5]]
    """
    running = _RunningSum(encoder, iter(batches))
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
    def __init__(self, encoder: SetEncoder, batches: Iterator[tuple[np.ndarray, np.ndarray]]) -> None:
        self._pool, self._batches = encoder.pooler(), batches
        self._times, self._rows = np.empty(0), np.empty((0, encoder.n_features_in_), np.float32)
        self._sum, self._count, self._reached = np.zeros(sum(encoder.part_sizes_)), 0, -np.inf

    def until(self, time: float) -> tuple[np.ndarray, int]:
        if time < self._reached:
            raise ValueError(f"windows must come in order, but {time} follows {self._reached}")
        self._reached, before = time, self._count
        added = self._pool(self._blocks(time))
        if self._count > before:
            self._sum = self._sum + added
        return self._sum, self._count

    def _blocks(self, time: float) -> Iterator[np.ndarray]:
        while True:
            cut = int(self._times.searchsorted(time))
            yield from row_blocks(self._rows[:cut])
            self._times, self._rows, self._count = self._times[cut:], self._rows[cut:], self._count + cut
            if len(self._times) or (batch := next(self._batches, None)) is None:
                return
            self._times, self._rows = batch
