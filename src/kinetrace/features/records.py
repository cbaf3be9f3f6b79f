"""Trajectories in under 500 bytes each. Training and prediction both see them this way."""

from functools import cache

import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.settings import TrackerSettings

_WHOLE_FRAME = 65535


@cache
def record_type(tracker: TrackerSettings) -> np.dtype:
    """The time of a trajectory's middle, in steps; its points and its length; and its quantised descriptors."""
    points = ("points", "<u2", (tracker.length + 1, 2))
    return np.dtype([("middle", "<f4"), points, ("travelled", "<f2"), ("codes", "u1", tracker.width)])


def make_records(
    middles: np.ndarray | float,
    descriptors: np.ndarray,
    tracker: TrackerSettings,
    points: np.ndarray | float = 0.0,
    travelled: np.ndarray | float = 0.0,
) -> np.ndarray:
    """`points` are shares of the frame's width and height."""
    records = np.empty(len(descriptors), record_type(tracker))
    records["middle"], records["travelled"], records["codes"] = middles, travelled, quantise(descriptors, tracker)
    records["points"] = np.clip(points, 0, 1) * _WHOLE_FRAME + 0.5
    return records


def points_of(records: np.ndarray) -> np.ndarray:
    return records["points"] * np.float32(1 / _WHOLE_FRAME)


def steps_of(records: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """Each step's (x, y) without the camera's share, in analysed pixels."""
    shape = _restore_shape(records["codes"][:, tracker.columns["shape"]])
    return shape.reshape(len(records), tracker.length, 2) * records["travelled"][:, None, None]


def speeds_of(records: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """The length of each of those."""
    steps = steps_of(records, tracker)
    return np.hypot(steps[..., 0], steps[..., 1])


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
    descriptors[:, shape] = _restore_shape(codes[:, shape])
    return descriptors


def _restore_shape(codes: np.ndarray) -> np.ndarray:
    roots = (codes - np.float32(127)) / np.float32(127)
    return roots * np.abs(roots)


@kernel
def _quantise(descriptors: np.ndarray, shape_size: int, codes: np.ndarray) -> None:
    for n in range(len(descriptors)):
        for i in range(descriptors.shape[1]):
            codes[n, i] = np.int32(min(max(descriptors[n, i], np.float32(0)), np.float32(1)) * 255 + 0.5)
        for i in range(shape_size):
            root = np.sqrt(min(abs(descriptors[n, i]), np.float32(1)))
            codes[n, i] = np.int32(np.copysign(root, descriptors[n, i]) * 127 + 127.5)
