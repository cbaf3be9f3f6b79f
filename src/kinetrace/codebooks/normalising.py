"""Power and L2 normalisation, as `PowerNormalizer` and `L2Normalizer` describe them."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from kinetrace.codebooks.blocks import column_parts

Power = Literal["gamma", "asinhe", "sigme", "axmin", "none"]


def _unit(rows: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.square(rows, dtype=np.float64).sum(axis=1, keepdims=True))
    return (rows / np.where(norms > 0, norms, 1)).astype(rows.dtype)


_POWERS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "gamma": lambda x, gamma: np.copysign(np.abs(x) ** gamma, x),
    "asinhe": lambda x, gamma: np.arcsinh(gamma * x) / float(np.arcsinh(gamma)),
    "sigme": lambda x, eta: np.tanh(eta * _unit(x) / 2),  # tanh(z/2) is 2 / (1 + exp(-z)) - 1
    "axmin": lambda x, eta: np.clip(eta * _unit(x), -1, 1),
    "none": lambda x, _: x.copy(),
}
USUAL_STRENGTHS = {"gamma": 0.5, "asinhe": 107.0, "sigme": 50.0, "axmin": 30.0, "none": 1.0}


def powered(rows: np.ndarray, kind: Power, strength: float | None = None) -> np.ndarray:
    if kind not in _POWERS:
        raise ValueError(f"kind must be one of {', '.join(_POWERS)}, not {kind!r}")
    strength = USUAL_STRENGTHS[kind] if strength is None else strength
    if not strength > 0:
        raise ValueError(f"strength must be above 0, not {strength}")
    return _POWERS[kind](rows, strength)


def unit_parts(rows: np.ndarray, sizes: Sequence[int] | None = None) -> np.ndarray:
    return np.hstack([_unit(rows[:, part]) for part in column_parts(sizes, rows.shape[1])])
