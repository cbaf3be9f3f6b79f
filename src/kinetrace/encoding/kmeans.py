"""k-means whose result does not depend on the number of threads."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kinetrace.codebooks.blocks import row_blocks
from kinetrace.codebooks.words import Centres
from kinetrace.execution.threads import Threads, single_threaded_libraries
from kinetrace.simd import kernel

_SEEDING_ROWS_PER_CLUSTER = 8


class KMeans(ClusterMixin, BaseEstimator):
    """Lloyd's algorithm from a k-means++ start, in single precision.

    Parameters
    ----------
    n_clusters
        Number of centres.
    max_iter
        Most passes over the data.
    random_state
        Seeds the start.
    n_jobs
        Threads.

    Attributes
    ----------
    cluster_centers_ : (n_clusters, n_features)
    labels_ : (n_samples,)

    Examples
    --------
    >>> sorted(KMeans(2).fit([[0], [2], [10], [12]]).cluster_centers_.ravel().tolist())
    [1.0, 11.0]
    """

    def __init__(
        self, n_clusters: int = 8, *, max_iter: int = 12, random_state: int | None = 0, n_jobs: int = 1
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = validate_data(self, X, dtype=np.float32, order="C", ensure_min_samples=self.n_clusters)
        with single_threaded_libraries(), Threads(self.n_jobs) as pool:
            centres = _spread_out(X, self.n_clusters, check_random_state(self.random_state))
            labels = np.full(len(X), -1)
            for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
                before, labels = (
                    labels,
                    np.concatenate(list(pool.map(Centres(centres).nearest, row_blocks(X)))),
                )
                if self.n_iter_ == self.max_iter or (before == labels).all():
                    break
                _move_to_means(X, labels, centres)
        self.cluster_centers_, self.labels_ = centres, labels
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, reset=False)
        return Centres(self.cluster_centers_).nearest(X)


def _spread_out(rows: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """k-means++ (Arthur and Vassilvitskii, 2007) on a sample."""
    sample = rows[random.permutation(len(rows))[: max(_SEEDING_ROWS_PER_CLUSTER * count, 1000)]]
    centred = sample - sample.mean(axis=0)
    squares = np.einsum("nd,nd->n", centred, centred)
    chosen, distances = [0], np.full(len(sample), np.inf)
    for draw in random.random_sample(count - 1):
        latest = squares + squares[chosen[-1]] - 2 * (centred @ centred[chosen[-1]])
        distances = np.minimum(distances, latest.clip(min=0))
        cumulative = distances.cumsum()
        chosen.append(min(int(cumulative.searchsorted(draw * cumulative[-1])), len(sample) - 1))
    return sample[chosen]


@kernel
def _move_to_means(rows: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> None:
    """A centre that has no rows stays where it is."""
    sums, counts = np.zeros(centres.shape), np.zeros(len(centres))
    for n in range(len(rows)):
        k = labels[n]
        counts[k] += 1
        for d in range(rows.shape[1]):
            sums[k, d] += rows[n, d]
    for k in range(len(centres)):
        if counts[k] > 0:
            for d in range(rows.shape[1]):
                centres[k, d] = sums[k, d] / counts[k]
