"""Bags of visual words."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from kinetrace.encoding.blocks import column_parts
from kinetrace.encoding.kmeans import KMeans, nearest
from kinetrace.encoding.sets import Pooler, SetEncoder


class BagOfWords(SetEncoder):
    """The share of a set's descriptors that is nearest to each word of a k-means vocabulary.

    Parameters
    ----------
    n_words
        Size of each vocabulary.
    sizes
        Widths of the descriptors that lie side by side in a row. Each gets a vocabulary, and a
        histogram that sums to 1. By default a row is one descriptor.
    random_state, n_jobs
        As in `KMeans`.

    Attributes
    ----------
    vocabularies_
        An array of shape (n_words, width) for each descriptor.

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
        random_state: int | None = 0,
        n_jobs: int = 1,
    ) -> None:
        self.n_words = n_words
        self.sizes = sizes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_rows(self, rows: np.ndarray) -> None:
        clusters = KMeans(self.n_words, random_state=self.random_state, n_jobs=self.n_jobs)
        parts = column_parts(self.sizes, rows.shape[1])
        self.vocabularies_ = [clusters.fit(rows[:, part]).cluster_centers_ for part in parts]

    def pooler(self) -> Pooler:
        parts = column_parts(self.sizes, self.n_features_in_)

        def pool(blocks: Iterable[np.ndarray]) -> np.ndarray:
            counts = [np.zeros(len(words)) for words in self.vocabularies_]
            for block in blocks:
                for words, part, running in zip(self.vocabularies_, parts, counts, strict=True):
                    running += np.bincount(nearest(words, block[:, part]), minlength=len(words))
            return np.concatenate(counts)

        return pool

    def projector(self, direction: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        values = [direction[part] for part in column_parts(self.part_sizes_, len(direction))]
        books = list(zip(self.vocabularies_, column_parts(self.sizes, self.n_features_in_), values, strict=True))
        return lambda block: np.sum([value[nearest(words, block[:, part])] for words, part, value in books], axis=0)

    @property
    def part_sizes_(self) -> list[int]:
        return [len(words) for words in self.vocabularies_]

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"words.{i}": words for i, words in enumerate(self.vocabularies_)}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.vocabularies_ = [arrays[f"words.{i}"] for i in range(len(self.sizes) if self.sizes else 1)]
        self.n_features_in_ = sum(words.shape[1] for words in self.vocabularies_)
        return self
