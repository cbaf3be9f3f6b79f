"""Sets of times, as arrays of shape (n, 2) of starts and ends."""

from collections.abc import Iterable, Sequence

import numpy as np

EVERYTHING = np.array([[-np.inf, np.inf]])


def union(spans: Iterable[Sequence[float]] | np.ndarray) -> np.ndarray:
    """The same times as sorted spans that do not touch, which the other functions need.

    Examples
    --------
    >>> union([(4, 5), (0, 2), (2, 3)]).tolist()
    [[0.0, 3.0], [4.0, 5.0]]
    """
    starts, ends = np.array(sorted((a, b) for a, b in spans if a < b), float).reshape(-1, 2).T
    reached = np.maximum.accumulate(ends)
    apart = starts[1:] > reached[:-1]
    return np.c_[np.r_[starts[:1], starts[1:][apart]], np.r_[reached[:-1][apart], reached[-1:]]]


def without(spans: np.ndarray, others: np.ndarray) -> np.ndarray:
    """
    Examples
    --------
    >>> without(union([(0, 9)]), union([(2, 3), (8, 12)])).tolist()
    [[0.0, 2.0], [3.0, 8.0]]
    """
    return _complement(union([*_complement(spans), *others]))


def common(spans: np.ndarray, others: np.ndarray) -> np.ndarray:
    return without(spans, _complement(others))


def covered(spans: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Whether each time lies in a span, whose end is not part of it. These spans may overlap."""
    begun, ended = (np.sort(column).searchsorted(times, "right") for column in spans.T)
    return begun > ended


def total(spans: np.ndarray) -> float:
    return float(np.diff(spans).sum())


def seconds_within(spans: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """How much of some spans lies in each window.

    Examples
    --------
    >>> seconds_within(union([(1, 3), (4, 9)]), np.array([(0, 5), (5, 10)])).tolist()
    [3.0, 4.0]
    """
    so_far = np.r_[0, np.diff(spans)[:, 0].cumsum()]
    before = np.interp(windows, np.r_[0, spans.ravel()], np.r_[0, np.c_[so_far[:-1], so_far[1:]].ravel()])
    return np.diff(before)[:, 0]


def _complement(spans: np.ndarray) -> np.ndarray:
    return union(np.r_[-np.inf, spans.ravel(), np.inf].reshape(-1, 2))
