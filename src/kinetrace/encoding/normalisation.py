"""Power and L2 normalisation of pooled vectors."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from kinetrace.codebooks.normalising import Power, powered, unit_parts

_FLOATS = [np.float64, np.float32]


class _Stateless(TransformerMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: object = None) -> Self:
        """Nothing is learned."""
        validate_data(self, X, dtype=_FLOATS)
        return self

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class PowerNormalizer(_Stateless):
    """Damp the large values that come from many near-identical descriptors.

    The functions are those of Wang, Koniusz and Huynh (ICCV 2019), Section 3.3. With p the
    `strength`, and u the vector scaled to length 1:

    ======  ========================  =========
    kind    value                     default p
    ======  ========================  =========
    gamma   sign(x) abs(x)^p          0.5
    asinhe  asinh(p x) / asinh(p)     107
    sigme   2 / (1 + exp(-p u)) - 1   50
    axmin   sign(u) min(p abs(u), 1)  30
    none    x
    ======  ========================  =========

    Parameters
    ----------
    kind, strength
        The function, and its p.

    Examples
    --------
    >>> PowerNormalizer().transform([[4.0, -9.0]]).tolist()
    [[2.0, -3.0]]
    """

    def __init__(self, kind: Power = "gamma", *, strength: float | None = None) -> None:
        self.kind = kind
        self.strength = strength

    def transform(self, X: np.ndarray) -> np.ndarray:
        return powered(validate_data(self, X, dtype=_FLOATS, reset=False), self.kind, self.strength)


class L2Normalizer(_Stateless):
    """Scale each vector, or each of its consecutive parts of the given `sizes`, to length 1.

    Zeros stay zeros.

    Parameters
    ----------
    sizes
        The lengths of the parts. By default a vector is one part.

    Examples
    --------
    >>> L2Normalizer(sizes=(2, 1)).transform([[3.0, 4.0, 0.0]]).tolist()
    [[0.6, 0.8, 0.0]]
    """

    def __init__(self, *, sizes: Sequence[int] | None = None) -> None:
        self.sizes = sizes

    def transform(self, X: np.ndarray) -> np.ndarray:
        return unit_parts(validate_data(self, X, dtype=_FLOATS, reset=False), self.sizes)
