"""The count sketch, as `CountSketch` describes it."""

from typing import NamedTuple, Self

import numpy as np

from kinetrace.simd import kernel


class Sketch(NamedTuple):
    size: int
    buckets: np.ndarray
    signs: np.ndarray

    @classmethod
    def drawn(cls, length: int, size: int, random: np.random.RandomState) -> Self:
        """Models rely on the draw, and NumPy keeps the stream of its legacy generator for good."""
        return cls(size, random.randint(size, size=length), random.choice(np.array([-1, 1], np.int8), size=length))

    def of(self, vector: np.ndarray) -> np.ndarray:
        sums = np.zeros(self.size, vector.dtype)
        _add(np.ascontiguousarray(vector), self.buckets, self.signs, sums)
        return sums


@kernel
def _add(vector: np.ndarray, buckets: np.ndarray, signs: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(vector)):
        sums[np.uint64(buckets[i])] += vector[i] * signs[i]
