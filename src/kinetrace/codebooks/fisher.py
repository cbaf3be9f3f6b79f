"""Fisher vectors under fitted mixtures.

F. Perronnin, J. Sánchez and T. Mensink, "Improving the Fisher kernel for large-scale image
classification", ECCV 2010; as in Equations 2 and 3 of Wang, Koniusz and Huynh, ICCV 2019.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from kinetrace.codebooks.base import Codebook
from kinetrace.codebooks.blocks import column_parts
from kinetrace.codebooks.posteriors import Scorer, add_weighted
from kinetrace.codebooks.reduction import Reduction
from kinetrace.simd import inline, kernel


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray


class FisherCodebook(Codebook):
    """A mixture's part is its first-order block, of shape (Gaussians, reduced columns), then the second-order."""

    def __init__(self, reduction: Reduction, mixtures: Sequence[Mixture], appended: int) -> None:
        self.reduction, self.mixtures = reduction, mixtures
        self.width, self.part_sizes = sum(reduction.sizes) + appended, [2 * each.means.size for each in mixtures]
        self._scorers = [Scorer.of(*mixture) for mixture in mixtures]
        self._factors = [_factors(scorer, each.weights) for scorer, each in zip(self._scorers, mixtures, strict=True)]

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], sizes: Sequence[int], *, joint: bool, appended: int = 0
    ) -> Self:
        mixtures = [
            Mixture(*(arrays[f"gmm.{i}.{name}"] for name in Mixture._fields)) for i in range(1 if joint else len(sizes))
        ]
        return cls(Reduction.from_arrays(arrays, sizes, joint=joint), mixtures, appended)

    def arrays(self) -> dict[str, np.ndarray]:
        mixtures = {f"gmm.{i}.{name}": a for i, each in enumerate(self.mixtures) for name, a in each._asdict().items()}
        return self.reduction.arrays() | mixtures

    def pools(self, rows: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        pools, start = np.empty((len(bounds) - 1, sum(self.part_sizes)), np.float32), 0
        for scorer, factors, reduced in zip(self._scorers, self._factors, self.reduction.of(rows), strict=True):
            moments = scorer.moments(reduced)
            _pool(scorer.padded_scores(moments), moments, weights, bounds, factors, start, pools)
            start += 2 * scorer.means.size
        return pools

    def projector(self, direction: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        parts = column_parts(self.part_sizes, len(direction))
        terms = [_transposed(factors, direction[at]) for factors, at in zip(self._factors, parts, strict=True)]

        def project(block: np.ndarray) -> np.ndarray:
            each = zip(self._scorers, terms, self.reduction.of(block), strict=True)
            return np.sum([scorer.expectations(scorer.moments(rows), own) for scorer, own, rows in each], axis=0)

        return project


def _factors(scorer: Scorer, weights: np.ndarray) -> np.ndarray:
    """For each Gaussian and column: the mean, the variance, and the scales of the first and of the second order."""
    roots = np.sqrt(weights)[:, None]
    scales = 1 / (roots * np.sqrt(scorer.variances)), 1 / (roots * np.sqrt(2) * scorer.variances)
    return np.array([scorer.means, scorer.variances, *scales], np.float32)


@kernel
def _pool(
    scores: np.ndarray,
    moments: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    factors: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    sums = np.empty((scores.shape[1], moments.shape[1]), np.float32)
    for group in range(len(out)):
        first, stop = bounds[group], bounds[group + 1]
        sums[:] = 0
        add_weighted(scores[first:stop], moments[first:stop], weights[first:stop], sums)
        _gradients(sums, factors, out[group, start:])


@inline
def _gradients(sums: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    """Equations 2 and 3, summed over a set, from its sums of posterior × (x, x², 1)."""
    _, gaussians, width = factors.shape
    for k in range(gaussians):
        values, squares, count = sums[k], sums[k, width:], sums[k, 2 * width]
        first, second = out[k * width :], out[(gaussians + k) * width :]
        means, variances, first_scales, second_scales = factors[0, k], factors[1, k], factors[2, k], factors[3, k]
        for d in range(width):
            first[d] = (values[d] - count * means[d]) * first_scales[d]
        for d in range(width):
            spread = squares[d] - means[d] * (values[d] + values[d] - count * means[d])
            second[d] = (spread - count * variances[d]) * second_scales[d]


def _transposed(factors: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """For each Gaussian, the factors of (x, x², 1) in the inner product of `direction` and the gradients."""
    (means, variances), (first, second) = factors[:2].astype(float), direction.reshape(factors[2:].shape) * factors[2:]
    constants = (second * (means**2 - variances) - first * means).sum(axis=1, keepdims=True)
    return np.hstack([first - 2 * second * means, second, constants])
