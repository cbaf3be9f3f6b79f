"""How a channel's vectors are compared, and what SVMs must keep of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from kinetrace.channels.vectors import Vectors, linear_gram, weighted_sums
from kinetrace.codebooks.blocks import column_parts, row_blocks
from kinetrace.execution.threads import Threads


class Kernel(ABC):
    """
    Attributes
    ----------
    arrays
        All that `evidence` needs.
    """

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    @abstractmethod
    def gram(self, vectors: Vectors, jobs: int) -> np.ndarray:
        """The kernel between all training vectors."""

    @abstractmethod
    def keep(self, vectors: Vectors, coefficients: np.ndarray) -> None:
        """Take the SVMs' coefficients (classes, vectors) of the vectors that `gram` was given."""

    @abstractmethod
    def linearised(self, vectors: Vectors, some: np.ndarray, jobs: int) -> tuple[Vectors, Callable[[np.ndarray], None]]:
        """For too many vectors: rows whose inner products stand for this kernel, as it is scaled on `some` of them.

        With them comes what takes the place of `keep`, given weights (classes, columns) of those rows.
        """

    @abstractmethod
    def evidence(self, vector: np.ndarray) -> np.ndarray:
        """``coefficients @ kernel(training vectors, vector)``."""

    @abstractmethod
    def direction(self, vector: np.ndarray, index: int) -> np.ndarray:
        """A weight for each value of a vector, under which they add up to its evidence for one class."""

    def embedded(self, vector: np.ndarray) -> np.ndarray:
        """The vector in a form whose inner products rank pairs much as this kernel does."""
        return vector


class LinearKernel(Kernel):
    def gram(self, vectors: Vectors, jobs: int) -> np.ndarray:
        return linear_gram(vectors, jobs)

    def keep(self, vectors: Vectors, coefficients: np.ndarray) -> None:
        self.arrays["weights"] = weighted_sums(coefficients, vectors)

    def linearised(self, vectors: Vectors, some: np.ndarray, jobs: int) -> tuple[Vectors, Callable[[np.ndarray], None]]:
        return vectors, lambda weights: self.arrays.update(weights=weights)

    def evidence(self, vector: np.ndarray) -> np.ndarray:
        return self.arrays["weights"] @ vector

    def direction(self, vector: np.ndarray, index: int) -> np.ndarray:
        return self.arrays["weights"][index]


class ChiSquaredKernel(Kernel):
    """For histograms side by side: exp(-mean of χ²/A), A being each histogram's mean χ² in training.

    A vector's last value is its stillness s. The kernel counts for √(1 - s²) on each side, and their product is added.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self._sizes = sizes

    def embedded(self, vector: np.ndarray) -> np.ndarray:
        return np.sqrt(vector)

    def _histograms(self, rows: np.ndarray) -> list[np.ndarray]:
        return [rows[:, part].copy() for part in column_parts(self._sizes, sum(self._sizes))]

    def gram(self, vectors: Vectors, jobs: int) -> np.ndarray:
        rows, count = vectors[:], len(vectors)
        gram, rates = np.zeros((count, count)), []
        with Threads(jobs) as pool:
            for histograms in self._histograms(rows):
                blocks = pool.map(partial(_distances, others=histograms), row_blocks(histograms, 64))
                distances = np.vstack(list(blocks))
                mean = distances.sum(dtype=float) / (count * (count - 1))
                rates.append(1 / (len(self._sizes) * mean or 1))
                gram -= rates[-1] * distances
        self.arrays["rates"] = np.array(rates)
        still, moving = rows[:, -1], _moving(rows[:, -1])
        for i, row in enumerate(gram):  # in place, since it may be most of the memory
            row[:] = np.exp(row) * (moving[i] * moving) + still[i] * still
        return gram

    def keep(self, vectors: Vectors, coefficients: np.ndarray) -> None:
        rows = vectors[:]
        of_moving = coefficients * _moving(rows[:, -1])
        used = of_moving.any(axis=0)
        used[0] |= not used.any()  # at a weight of zero none is, but scikit-learn needs a row
        self.arrays |= {
            "support": rows[used, :-1],
            "coefficients": np.ascontiguousarray(of_moving[:, used]),
            "stillness": coefficients @ rows[:, -1],
        }

    def linearised(self, vectors: Vectors, some: np.ndarray, jobs: int) -> tuple[Vectors, Callable[[np.ndarray], None]]:
        """Nyström's approximation (Williams and Seeger, 2001)."""
        values, axes = np.linalg.eigh(self.gram(some, jobs))
        whitening, others = axes / np.sqrt(values.clip(min=1e-6 * values.max())), self._histograms(some)

        def mapped(start: int) -> np.ndarray:
            rows = vectors[start : start + 64]
            distances = list(map(_distances, self._histograms(rows), others))
            kernel = np.exp(-np.tensordot(self.arrays["rates"], distances, 1)) * np.outer(
                *map(_moving, (rows[:, -1], some[:, -1]))
            )
            return ((kernel + np.outer(rows[:, -1], some[:, -1])) @ whitening).astype(np.float32)

        with Threads(jobs) as pool:
            rows = np.vstack(list(pool.map(mapped, range(0, len(vectors), 64))))
        return rows, lambda weights: self.keep(some, weights @ whitening.T)

    def evidence(self, vector: np.ndarray) -> np.ndarray:
        pairs = zip(self._histograms(vector[None]), self._histograms(self.arrays["support"]), strict=True)
        distances = np.array([_distances(one, support)[0] for one, support in pairs])
        of_motion = self.arrays["coefficients"] @ np.exp(-self.arrays["rates"] @ distances)
        return _moving(vector[-1]) * of_motion + vector[-1] * self.arrays["stillness"]

    def direction(self, vector: np.ndarray, index: int) -> np.ndarray:
        """Between histograms h and s, χ² is Σh + Σs - 4 Σ hs / (h + s), so a kernel's exponent is a sum over words.

        What the kernel gains over having no word in common is divided as that sum is. The rest, which
        nearly cancels over the support vectors, falls on all words alike.
        """
        words, support, rates = vector[:-1], self.arrays["support"], np.repeat(self.arrays["rates"], self._sizes)
        slopes = 4 * rates * support / np.maximum(support + words, 1e-12)
        common, floors = slopes @ words, np.exp(-(support + words) @ rates)
        gains = floors * np.divide(np.expm1(common), common, out=np.ones_like(common), where=common > 0)
        coefficients = self.arrays["coefficients"][index]
        of_words = (coefficients * gains) @ slopes + coefficients @ floors / max(words.sum(), 1e-12)
        return np.append(_moving(vector[-1]) * of_words, self.arrays["stillness"][index])


def _distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    from sklearn.metrics.pairwise import additive_chi2_kernel

    return -additive_chi2_kernel(rows, others)


def _moving(still: np.ndarray) -> np.ndarray:
    return np.sqrt(1 - np.square(still, dtype=float))
