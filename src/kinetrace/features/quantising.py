"""Descriptors at one byte a value. Training and prediction both see them this way."""

import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.settings import TrackerSettings


def quantise(descriptors: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """Histogram values lie in [0, 1] and are stored evenly.

    Shape values lie in [-1, 1] but are mostly small, so their signed square roots are stored.
    """
    codes = np.empty(descriptors.shape, np.uint8)
    _quantise(np.ascontiguousarray(descriptors, np.float32), tracker.sizes["shape"], codes)
    return codes


def restore(codes: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """The float32 descriptors that `codes` stand for."""
    shape = tracker.columns["shape"]
    descriptors = codes * np.float32(1 / 255)
    roots = (codes[:, shape] - np.float32(127)) / np.float32(127)
    descriptors[:, shape] = roots * np.abs(roots)
    return descriptors


@kernel
def _quantise(descriptors: np.ndarray, shape_size: int, codes: np.ndarray) -> None:
    for n in range(len(descriptors)):
        for i in range(descriptors.shape[1]):
            codes[n, i] = np.int32(min(max(descriptors[n, i], np.float32(0)), np.float32(1)) * 255 + 0.5)
        for i in range(shape_size):
            root = np.sqrt(min(abs(descriptors[n, i]), np.float32(1)))
            codes[n, i] = np.int32(np.copysign(root, descriptors[n, i]) * 127 + 127.5)
