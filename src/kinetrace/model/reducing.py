"""Shorter forms of a model's vectors."""

from collections.abc import Callable

import numpy as np
import scipy

from kinetrace.codebooks.sketching import Sketch


def reducer(length: int, width: int, directions: np.ndarray | None) -> Callable[[np.ndarray], np.ndarray]:
    """From `length` values to `width`: a vector's parts along the `directions`, then a sketch of what is left.

    Inner products are kept on average. A sketch alone would bury, at a small width, what tells the classes apart.
    """
    basis = (
        np.empty((length, 0), np.float32)
        if directions is None
        else scipy.linalg.orth(directions.T, rcond=1e-3)[:, :width]
    )
    if basis.shape[1] == width:
        return lambda vector: vector @ basis
    sketch = Sketch.drawn(length, width - basis.shape[1], np.random.RandomState(0))

    def reduced(vector: np.ndarray) -> np.ndarray:
        along = vector @ basis
        return np.r_[along, sketch.of(vector - basis @ along)]

    return reduced
