"""Power and L2 normalisation of pooled vectors."""

from collections.abc import Callable, Sequence
from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from kinetrace.encoding.blocks import column_parts

Power = Literal["gamma", "asinhe", "sigme", "axmin", "none"]

_FLOATS = [np.float64, np.float32]


def _unit(rows: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.square(rows, dtype=np.float64).sum(axis=1, keepdims=True))
    return (rows / np.where(norms > 0, norms, 1)).astype(rows.dtype)


_POWERS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "gamma": lambda x, gamma: np.sign(x) * np.abs(x) ** gamma,
    "asinhe": lambda x, gamma: np.arcsinh(gamma * x) / float(np.arcsinh(gamma)),
    "sigme": lambda x, eta: np.tanh(eta * _unit(x) / 2),  # tanh(z/2) is 2 / (1 + exp(-z)) - 1
    "axmin": lambda x, eta: np.clip(eta * _unit(x), -1, 1),
    "none": lambda x, _: x.copy(),
}
USUAL_STRENGTHS = {"gamma": 0.5, "asinhe": 107.0, "sigme": 50.0, "axmin": 30.0, "none": 1.0}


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
        return self.apply(validate_data(self, X, dtype=_FLOATS, reset=False))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """`transform` without the checks of the rows, for a hot loop."""
        if self.kind not in _POWERS:
            raise ValueError(f"kind must be one of {', '.join(_POWERS)}, not {self.kind!r}")
        strength = USUAL_STRENGTHS[self.kind] if self.strength is None else self.strength
        if not strength > 0:
            raise ValueError(f"strength must be above 0, not {strength}")
        return _POWERS[self.kind](rows, strength)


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
        X = validate_data(self, X, dtype=_FLOATS, reset=False)
        return np.hstack([_unit(X[:, part]) for part in column_parts(self.sizes, X.shape[1])])
