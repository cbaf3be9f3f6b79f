"""Shorter forms of a model's vectors."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import orth

from kinetrace.encoding import CountSketch


def reducer(length: int, width: int, directions: np.ndarray | None) -> Callable[[np.ndarray], np.ndarray]:
    """From `length` values to `width`: a vector's parts along the `directions`, then a sketch of what is left.

    Inner products are kept on average. A sketch alone would bury, at a small width, what tells the classes apart.
    """
    basis = np.empty((length, 0), np.float32) if directions is None else orth(directions.T, rcond=1e-3)[:, :width]
    if basis.shape[1] == width:
        return lambda vector: vector @ basis
    sketch = CountSketch(width - basis.shape[1]).fit(np.zeros((1, length)))

    def reduced(vector: np.ndarray) -> np.ndarray:
        along = vector @ basis
        return np.r_[along, sketch.transform((vector - basis @ along)[None])[0]]

    return reduced
