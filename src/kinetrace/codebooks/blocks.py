"""Splitting arrays: by rows, into pieces of work, and by columns, into descriptors."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

BLOCK_ROWS = 1024
"""Small enough for a block's scores to stay in cache. It is fixed, so sums round alike on any number of threads."""


def row_blocks(rows: np.ndarray, size: int = BLOCK_ROWS) -> Iterator[np.ndarray]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def column_parts(sizes: Sequence[int] | None, width: int) -> list[slice]:
    """Consecutive column ranges of the given sizes. None means one range of the whole `width`."""
    if sizes is None:
        return [slice(0, width)]
    if sum(sizes) != width:
        raise ValueError(f"sizes {tuple(sizes)} add up to {sum(sizes)}, but there are {width} columns")
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]
