"""A Gaussian mixture with diagonal covariances."""

from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from kinetrace.codebooks.blocks import row_blocks
from kinetrace.codebooks.posteriors import Scorer
from kinetrace.encoding.kmeans import KMeans
from kinetrace.execution.threads import Threads, single_threaded_libraries

_START_ROWS_PER_GAUSSIAN = 100


class DiagonalMixture(TransformerMixin, BaseEstimator):
    """A mixture fitted by expectation-maximisation from a k-means start.

    Parameters
    ----------
    n_components
        Number of Gaussians.
    max_iter, tol
        Stop after this many passes, or when one gains less than `tol` in mean log-likelihood.
    variance_floor
        The least variance, as a share of the data's along the same axis. Fisher vectors divide by
        the variances, so a collapsed Gaussian would drown the others.
    random_state
        Seeds the start.
    n_jobs
        Threads. The result does not depend on their number.

    Attributes
    ----------
    weights_ : (n_components,)
    means_, variances_ : (n_components, n_features)
    n_iter_ : int

    Examples
    --------
    >>> sorted(DiagonalMixture(2).fit([[0], [2], [10], [12]]).means_.round().ravel().tolist())
    [1.0, 11.0]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        max_iter: int = 100,
        tol: float = 1e-3,
        variance_floor: float = 1e-3,
        random_state: int | None = 0,
        n_jobs: int = 1,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.variance_floor = variance_floor
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = validate_data(self, X, dtype=np.float32, order="C", ensure_min_samples=self.n_components)
        centre, variance = (
            X.mean(axis=0, dtype=np.float64).astype(np.float32),
            X.var(axis=0, dtype=np.float64),
        )
        spread = np.sqrt(np.maximum(variance, 1e-6 * variance.mean() or 1))
        with single_threaded_libraries(), Threads(self.n_jobs) as pool:
            self._start(X, spread)
            scorer = Scorer(self.weights_, self.means_, self.variances_, centre, spread)
            blocks, previous = list(pool.map(scorer.moments, row_blocks(X))), -np.inf
            for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
                sums, likelihood = np.zeros((self.n_components, 2 * X.shape[1] + 1)), 0.0
                for part, gain in pool.map(scorer.statistics, blocks):
                    sums += part
                    likelihood += gain / len(X)
                self._maximise(sums, centre, spread)
                scorer = Scorer(self.weights_, self.means_, self.variances_, centre, spread)
                if likelihood - previous < self.tol:
                    break
                previous = likelihood
        return self

    def _start(self, X: np.ndarray, spread: np.ndarray) -> None:
        sample = X[:: max(len(X) // (_START_ROWS_PER_GAUSSIAN * self.n_components), 1)]
        clusters = KMeans(self.n_components, max_iter=6, random_state=self.random_state, n_jobs=self.n_jobs).fit(sample)
        within = (sample - clusters.cluster_centers_[clusters.labels_]).var(axis=0, dtype=np.float64)
        self.weights_ = np.full(self.n_components, 1 / self.n_components)
        self.means_ = clusters.cluster_centers_.astype(np.float64)
        self.variances_ = np.tile(np.maximum(within, self.variance_floor * spread**2), (self.n_components, 1))

    def _maximise(self, sums: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> None:
        counts = sums[:, -1]
        used = counts > 1e-3  # a Gaussian that explains no row stays as it is
        means, squares = np.hsplit(sums[used, :-1] / counts[used, None], 2)
        self.means_[used] = centre + spread * means
        self.variances_[used] = spread**2 * np.maximum(squares - means**2, self.variance_floor)
        self.weights_ = counts.clip(min=1) / counts.clip(min=1).sum()

    def scorer(self) -> Scorer:
        check_is_fitted(self)
        return Scorer.of(self.weights_, self.means_, self.variances_)

    def _log_joint(self, X: np.ndarray) -> np.ndarray:
        scorer = self.scorer()
        return scorer.log_joint(scorer.moments(validate_data(self, X, dtype=np.float32, reset=False))).astype(float)

    def transform(self, X: np.ndarray) -> np.ndarray:
        """The posterior of each Gaussian, of shape (n_samples, n_components)."""
        return softmax(self._log_joint(X), axis=1)

    def score(self, X: np.ndarray, y: None = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(logsumexp(self._log_joint(X), axis=1).mean())
