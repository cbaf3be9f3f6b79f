"""The count sketch."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kinetrace.codebooks.sketching import Sketch


class CountSketch(TransformerMixin, BaseEstimator):
    """Shorten vectors by adding each column, with a random sign, into a random bucket.

    Inner products are kept on average (Weinberger et al., ICML 2009; Proposition 2 of Wang,
    Koniusz and Huynh, ICCV 2019). Fitting looks only at the number of columns.

    Parameters
    ----------
    n_components
        Number of buckets.
    random_state
        Seeds the buckets and the signs.

    Attributes
    ----------
    buckets_, signs_ : (n_features,)

    Examples
    --------
    >>> CountSketch(100).fit_transform(np.ones((2, 5000))).shape
    (2, 100)
    """

    def __init__(self, n_components: int = 1000, *, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        width = validate_data(self, X).shape[1]
        _, self.buckets_, self.signs_ = Sketch.drawn(width, self.n_components, check_random_state(self.random_state))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return np.array(list(map(Sketch(self.n_components, self.buckets_, self.signs_).of, X)))
