"""Bags of visual words under fitted vocabularies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np

from kinetrace.codebooks.base import Codebook
from kinetrace.codebooks.blocks import row_blocks
from kinetrace.codebooks.reduction import Reduction
from kinetrace.simd import LANES, kernel, largest, load, maximum, ramp, splat, where_less, whole_lanes

_BLOCK_ROWS = 256  # whose scores stay in the cache


class Centres:
    """Points (k, width), laid out for finding the nearest."""

    def __init__(self, centres: np.ndarray) -> None:
        self._origin = centres.mean(axis=0)  # products lose precision far from the origin
        count, centres = len(centres), centres - self._origin
        self._axes = np.zeros((centres.shape[1], whole_lanes(count)), np.float32)
        self._offsets = np.full(whole_lanes(count), np.inf, np.float32)
        self._axes[:, :count], self._offsets[:count] = centres.T, np.einsum("kd,kd->k", centres, centres) / 2

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """The index of each float32 row's nearest centre."""
        labels = np.empty(len(rows), np.int64)
        for block, out in zip(row_blocks(rows, _BLOCK_ROWS), row_blocks(labels, _BLOCK_ROWS), strict=True):
            _best((block - self._origin) @ self._axes, self._offsets, out)
        return labels


@kernel
def _best(products: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """``(products - offsets).argmax(axis=1)``."""
    count = products.shape[1]
    for n in range(len(products)):
        tops, places = splat(-np.inf), splat(0)
        for k in range(0, count, LANES):
            scores = load(products, (n, k)) - load(offsets, k)
            tops, places = maximum(scores, tops), where_less(tops, scores, k, places)
        out[n] = -largest(0 - where_less(tops, largest(tops), count, places + ramp()))


class Vocabularies(Codebook):
    """One array (words, reduced columns) for each of the descriptors that lie side by side in a row."""

    def __init__(self, reduction: Reduction, words: Sequence[np.ndarray]) -> None:
        self.reduction, self.words, self._centres = reduction, words, list(map(Centres, words))
        self.width, self.part_sizes = sum(reduction.sizes), list(map(len, words))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], reduction: Reduction) -> Self:
        return cls(reduction, [arrays[f"words.{i}"] for i in range(len(reduction.sizes))])

    def arrays(self) -> dict[str, np.ndarray]:
        return self.reduction.arrays() | {f"words.{i}": each for i, each in enumerate(self.words)}

    def _places(self, rows: np.ndarray) -> np.ndarray:
        """(descriptors, rows): where in the vector each row counts."""
        labels = [centres.nearest(part) for centres, part in zip(self._centres, self.reduction.of(rows), strict=True)]
        return np.array(labels) + np.cumsum([0, *self.part_sizes[:-1]])[:, None]

    def pools(self, rows: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        groups, size = len(bounds) - 1, sum(self.part_sizes)
        places = self._places(rows) + size * np.arange(groups).repeat(np.diff(bounds))
        counts = np.bincount(places.ravel(), np.tile(weights, len(places)), groups * size)
        return counts.reshape(groups, size).astype(np.float32)

    def projector(self, direction: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        return lambda block: direction[self._places(block)].sum(axis=0)
