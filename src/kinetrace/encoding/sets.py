"""What Fisher vectors and bags of words have in common: one vector for a whole set of descriptors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from kinetrace.encoding.blocks import row_blocks

DescriptorSet: TypeAlias = np.ndarray | Iterable[np.ndarray]
"""An array of shape (n, n_features), or batches of such arrays. It may be empty."""

Pooler: TypeAlias = Callable[[Iterable[np.ndarray]], np.ndarray]


class SetEncoder(TransformerMixin, BaseEstimator, ABC):
    """The mean of a fixed embedding over a set. Sums add up, so a set can arrive batch by batch."""

    n_features_in_: int

    @abstractmethod
    def _fit_rows(self, rows: np.ndarray) -> None: ...

    @abstractmethod
    def pooler(self) -> Pooler:
        """A function from blocks of rows to the sum of their embeddings."""

    @abstractmethod
    def projector(self, direction: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from a block of rows to the inner product of each one's embedding with `direction`."""

    @property
    @abstractmethod
    def part_sizes_(self) -> list[int]:
        """The lengths of the consecutive parts of a vector, one for each codebook."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that was fitted."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Take on the state that `arrays` gave, in place of fitting."""

    def fit(self, X: Iterable[np.ndarray] | np.ndarray, y: object = None) -> Self:
        """Learn the codebook from all rows of a list of sets, or from one array of rows."""
        pooled = X if isinstance(X, np.ndarray) and X.ndim == 2 else np.concatenate(list(X))
        rows = check_array(pooled, dtype=np.float32)
        self.n_features_in_ = rows.shape[1]
        self._fit_rows(rows)
        return self

    def transform(self, X: Iterable[DescriptorSet]) -> np.ndarray:
        """One float32 vector for each set in `X`. An empty set gives zeros."""
        check_is_fitted(self)
        pool = self.pooler()
        vectors = [self._mean(pool, descriptors) for descriptors in X]
        return np.array(vectors, np.float32).reshape(len(vectors), sum(self.part_sizes_))

    def _mean(self, pool: Pooler, descriptors: DescriptorSet) -> np.ndarray:
        count = 0

        def blocks() -> Iterable[np.ndarray]:
            nonlocal count
            for batch in [descriptors] if isinstance(descriptors, np.ndarray) else descriptors:
                rows = np.asarray(batch, np.float32)
                if rows.shape[1:] != (self.n_features_in_,):
                    raise ValueError(f"a set must have shape (n, {self.n_features_in_}), not {rows.shape}")
                if not np.isfinite(rows).all():
                    raise ValueError("descriptors must be finite")
                count += len(rows)
                yield from row_blocks(rows)

        return pool(blocks()) / max(count, 1)
