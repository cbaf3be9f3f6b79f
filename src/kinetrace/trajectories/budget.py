"""Describing only some of the tracks, where there are many."""

from collections import deque

import numpy as np

_SAVINGS = 400  # steps' worth that can be saved up, so that clips and brief events get more than their share
_SPENT_OVER = 4  # lengths of a trajectory


class Budget:
    """Chooses tracks, evenly over the levels and the picture, so that there are at most `rate` a step in the long run.

    The share that is chosen changes slowly. Tracks end in bursts, and those of a burst must not count for less.
    """

    def __init__(self, rate: float, length: int) -> None:
        self._rate, self._length = rate, length
        self._credit, self._clock, self._phase = _SAVINGS * rate, 0.0, 0
        self._recent = deque[tuple[float, int]]()

    def chosen(self, keep: np.ndarray, start: float) -> tuple[np.ndarray, float]:
        """Of some tracks to `keep`, which began at a step: those to describe, and how many each stands for."""
        rows = np.flatnonzero(keep)
        self._credit = min(self._credit + (start - self._clock) * self._rate, _SAVINGS * self._rate)
        self._clock = start
        while self._recent and self._recent[0][0] <= start - self._length:
            self._recent.popleft()
        self._recent.append((start, len(rows)))
        share = max(self._credit, 1) / (_SPENT_OVER * sum(count for _, count in self._recent))
        count = min(max(round(share * len(rows)), 1), len(rows))
        self._credit -= count
        self._phase = (self._phase + 618) % 1000  # the golden section never returns to the same place soon
        chosen = np.zeros_like(keep)
        chosen[rows[(1000 * np.arange(count) + self._phase) * len(rows) // (1000 * count)]] = True
        return chosen, len(rows) / count
