"""The E-step of a diagonal Gaussian mixture, which fitting and Fisher vectors share.

A log-density is linear in (x, x², 1), so one matrix product scores a block of rows against every
Gaussian. Nearly all of a row's posteriors are negligible, so the weighted sums that follow are
sparse, and cost far less than the second product that dense code would need.
"""

import numpy as np

from kinetrace.simd import (
    LANES,
    exp,
    item,
    kernel,
    largest,
    less_bits,
    load,
    lowest_bit,
    maximum,
    ramp,
    splat,
    store,
    total,
    where_less,
    whole_lanes,
)

NEGLIGIBLE = 1e-4


class Scorer:
    """A mixture, laid out for scoring. It works on rows standardised by `centre` and `spread`.

    Attributes
    ----------
    means, variances
        The mixture's, in standardised units.
    """

    def __init__(
        self,
        weights: np.ndarray,
        means: np.ndarray,
        variances: np.ndarray,
        centre: np.ndarray,
        spread: np.ndarray,
    ) -> None:
        self._count, self._width = means.shape
        self._centre, self._scale = centre.astype(np.float32), (1 / spread).astype(np.float32)
        self.means, self.variances = (
            (means - self._centre) * self._scale,
            variances * self._scale.astype(float) ** 2,
        )
        constants = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + self.means**2 / self.variances).sum(1)
        terms = np.vstack([(self.means / self.variances).T, -0.5 / self.variances.T, constants])
        self._terms = np.zeros((len(terms), whole_lanes(self._count)), np.float32)
        self._terms[-1], self._terms[:, : self._count] = -1e30, terms

    @classmethod
    def of(cls, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> "Scorer":
        """Standardise by the mixture's own moments, which keeps single precision accurate."""
        centre = weights @ means
        return cls(weights, means, variances, centre, np.sqrt(weights @ (variances + (means - centre) ** 2)))

    def moments(self, rows: np.ndarray) -> np.ndarray:
        """(x, x², 1) of each float32 row, standardised, and padded to whole vectors."""
        moments = np.empty((len(rows), whole_lanes(2 * self._width + 1)), np.float32)
        _moments(np.ascontiguousarray(rows), self._centre, self._scale, moments)
        return moments

    def log_joint(self, moments: np.ndarray) -> np.ndarray:
        """log(weight × density) for each row and Gaussian."""
        return self.padded_scores(moments)[:, : self._count]

    def padded_scores(self, moments: np.ndarray) -> np.ndarray:
        """The same, filled up to whole vectors with Gaussians that never count."""
        return moments[:, : len(self._terms)] @ self._terms

    def statistics(self, moments: np.ndarray) -> tuple[np.ndarray, float]:
        """Each Gaussian's sum of posterior × (x, x², 1), and the rows' total log-likelihood.

        Posteriors below `NEGLIGIBLE` times a row's largest count as zero.
        """
        sums = np.zeros((self._terms.shape[1], moments.shape[1]), np.float32)
        likelihood = add_weighted(self.padded_scores(moments), moments, np.ones(len(moments), np.float32), sums)
        return sums[: self._count, : len(self._terms)], likelihood

    def expectations(self, moments: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """For each row, the sum over Gaussians of posterior × ``factors[k] @ (x, x², 1)``."""
        scores = self.log_joint(moments)
        scores -= scores.max(axis=1, keepdims=True)
        rows, gaussians = np.nonzero(scores > np.float32(np.log(NEGLIGIBLE)))
        odds = np.exp(scores[rows, gaussians])
        values = np.einsum("nd,nd->n", moments[rows, : len(self._terms)], factors[gaussians])
        return np.bincount(rows, odds * values) / np.bincount(rows, odds)


@kernel
def _moments(rows: np.ndarray, centre: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    width = rows.shape[1]
    for n in range(len(rows)):
        store(out, (n, out.shape[1] - LANES), 0)
        for d in range(width):
            out[n, d] = (rows[n, d] - centre[d]) * scale[d]
        for d in range(width):
            out[n, np.uint64(width + d)] = out[n, d] * out[n, d]
        out[n, 2 * width] = 1


@kernel
def add_weighted(scores: np.ndarray, moments: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> float:
    """Add weight × posterior × moments of each row to each Gaussian's sums. Returns the rows' log-likelihood."""
    count, cutoff = scores.shape[1], np.log(NEGLIGIBLE)
    active, odds = np.empty(count, np.int64), np.zeros(count + LANES, np.float32)
    likelihood = 0.0
    for n in range(len(scores)):
        tops = load(scores, (n, 0))
        for k in range(LANES, count, LANES):
            tops = maximum(tops, load(scores, (n, k)))
        top = largest(tops)
        # The Gaussians that matter are found 64 at a time: a branch for each could not be predicted.
        found = np.uint64(0)
        for first in range(0, count, 64):
            bits = np.uint64(0)
            for k in range(first, min(first + 64, count), LANES):
                bits |= less_bits(cutoff, load(scores, (n, k)) - top) << np.uint64(k - first)
            while bits:
                k = first + lowest_bit(bits)
                active[found], odds[found] = k, item(scores, (n, k))
                bits, found = bits & (bits - np.uint64(1)), found + np.uint64(1)
        masses = splat(0)
        for i in range(0, np.int64(found), LANES):
            relative = where_less(ramp() + i, found, exp(load(odds, i) - top), 0)
            store(odds, i, relative)
            masses += relative
        mass = total(masses)
        likelihood += top + np.log(mass)
        share = weights[n] / mass
        for i in range(np.int64(found)):
            k, posterior = item(active, i), splat(item(odds, i) * share)
            for d in range(0, moments.shape[1], LANES):
                store(sums, (k, d), load(sums, (k, d)) + posterior * load(moments, (n, d)))
    return likelihood
