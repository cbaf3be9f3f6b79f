"""The scikit-learn form of a codebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from kinetrace.codebooks.base import Codebook

DescriptorSet: TypeAlias = np.ndarray | Iterable[np.ndarray]
"""An array of shape (n, n_features), or batches of such arrays. It may be empty."""


class SetEncoder(TransformerMixin, BaseEstimator, ABC):
    """The mean of a fixed embedding over a set."""

    @abstractmethod
    def _fit_rows(self, rows: np.ndarray) -> Codebook: ...

    @property
    def part_sizes_(self) -> list[int]:
        """The lengths of the consecutive parts of a vector, one for each codebook."""
        return self.codebook_.part_sizes

    def fit(self, X: Iterable[np.ndarray] | np.ndarray, y: object = None) -> Self:
        """Learn the codebook from all rows of a list of sets, or from one array of rows."""
        pooled = X if isinstance(X, np.ndarray) and X.ndim == 2 else np.concatenate(list(X))
        rows = check_array(pooled, dtype=np.float32)
        self.n_features_in_ = rows.shape[1]
        self.codebook_ = self._fit_rows(rows)
        return self

    def transform(self, X: Iterable[DescriptorSet]) -> np.ndarray:
        """One float32 vector for each set in `X`. An empty set gives zeros."""
        check_is_fitted(self)
        vectors = [self.codebook_.mean(self._checked(descriptors)) for descriptors in X]
        return np.array(vectors, np.float32).reshape(len(vectors), sum(self.part_sizes_))

    def _checked(self, descriptors: DescriptorSet) -> Iterator[np.ndarray]:
        for batch in [descriptors] if isinstance(descriptors, np.ndarray) else descriptors:
            rows = np.asarray(batch, np.float32)
            if rows.shape[1:] != (self.n_features_in_,):
                raise ValueError(f"a set must have shape (n, {self.n_features_in_}), not {rows.shape}")
            if not np.isfinite(rows).all():
                raise ValueError("descriptors must be finite")
            yield rows
