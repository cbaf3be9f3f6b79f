"""Pooling windows of a stream from running sums: Proposition 1 of Wang, Koniusz and Huynh, ICCV 2019."""

from collections.abc import Iterable, Iterator

import numpy as np

from kinetrace.codebooks.windows import window_means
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
    return window_means(encoder.codebook_, batches, windows)
