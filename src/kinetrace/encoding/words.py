"""Bags of visual words."""

from collections.abc import Sequence

import numpy as np

from kinetrace.codebooks.words import Vocabularies
from kinetrace.encoding.kmeans import KMeans
from kinetrace.encoding.pca import fitted_reduction
from kinetrace.encoding.sets import SetEncoder


class BagOfWords(SetEncoder):
    """The share of a set's descriptors that is nearest to each word of a k-means vocabulary.

    Parameters
    ----------
    n_words
        Size of each vocabulary.
    sizes
        Widths of the descriptors that lie side by side in a row. Each gets a vocabulary, and a
        histogram that sums to 1. By default a row is one descriptor.
    keep
        The share of each descriptor's dimensions that PCA keeps. None leaves PCA out.
    max_iter, random_state, n_jobs
        As in `KMeans`.

    Attributes
    ----------
    vocabularies_
        An array of shape (n_words, width) for each descriptor, after any PCA.

    Examples
    --------
    >>> sets = [np.array([[0.0], [0.1], [5.0], [0.2]]), np.array([[5.1]])]
    >>> np.sort(BagOfWords(2).fit_transform(sets)).tolist()
    [[0.25, 0.75], [0.0, 1.0]]
    """

    def __init__(
        self,
        n_words: int = 1000,
        *,
        sizes: Sequence[int] | None = None,
        keep: float | None = None,
        max_iter: int = 12,
        random_state: int | None = 0,
        n_jobs: int = 1,
    ) -> None:
        self.n_words = n_words
        self.sizes = sizes
        self.keep = keep
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_rows(self, rows: np.ndarray) -> Vocabularies:
        clusters = KMeans(self.n_words, max_iter=self.max_iter, random_state=self.random_state, n_jobs=self.n_jobs)
        reduction = fitted_reduction(rows, self.sizes, self.keep)[1]
        self.vocabularies_ = [clusters.fit(part).cluster_centers_ for part in reduction.of(rows)]
        return Vocabularies(reduction, self.vocabularies_)
