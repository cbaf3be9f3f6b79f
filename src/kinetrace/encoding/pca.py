"""Principal component analysis."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from kinetrace.codebooks.blocks import column_parts, row_blocks
from kinetrace.codebooks.reduction import Projection, Reduction


class PCA(TransformerMixin, BaseEstimator):
    """Project onto the directions of greatest variance, in single precision.

    Unlike scikit-learn's, it gives `n_components` columns however few rows it was fitted on, so the
    length of a Fisher vector never depends on the data.

    Parameters
    ----------
    n_components
        Directions to keep. By default, half of them.

    Attributes
    ----------
    mean_ : (n_features,)
    components_ : (n_components, n_features)

    Examples
    --------
    >>> PCA(2).fit_transform(np.random.default_rng(0).normal(size=(10, 6))).shape
    (10, 2)
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = validate_data(self, X, dtype=np.float32)
        kept = max(X.shape[1] // 2, 1) if self.n_components is None else self.n_components
        if not 1 <= kept <= X.shape[1]:
            raise ValueError(f"n_components must be from 1 to n_features = {X.shape[1]}, not {kept}")
        self.mean_ = X.mean(axis=0, dtype=np.float64).astype(np.float32)
        scatter = np.zeros((X.shape[1], X.shape[1]))
        for block in row_blocks(X):
            centred = block - self.mean_
            scatter += centred.T @ centred
        axes = np.linalg.eigh(scatter).eigenvectors.T[::-1][:kept]
        signs = np.sign(axes[np.arange(kept), np.abs(axes).argmax(axis=1)])
        self.components_ = np.ascontiguousarray(axes * signs[:, None], np.float32)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return self.project(validate_data(self, X, dtype=np.float32, reset=False))

    def project(self, rows: np.ndarray) -> np.ndarray:
        """`transform` without the checks, for float32 rows in a hot loop."""
        return Projection(self.mean_, self.components_).of(rows)

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def pcas_by_part(rows: np.ndarray, parts: Iterable[slice], keep: float) -> list[PCA]:
    """One for each part of the columns, which keeps that share of its dimensions."""
    return [PCA(max(int((part.stop - part.start) * keep), 1)).fit(rows[:, part]) for part in parts]


def fitted_reduction(rows: np.ndarray, sizes: Sequence[int] | None, keep: float | None) -> tuple[list[PCA], Reduction]:
    parts = column_parts(sizes, rows.shape[1])
    pcas = [] if keep is None else pcas_by_part(rows, parts, keep)
    return pcas, Reduction([p.stop - p.start for p in parts], [Projection(pca.mean_, pca.components_) for pca in pcas])
