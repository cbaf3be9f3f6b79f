"""Trajectories in under 500 bytes each, or compactly in 300. Training and prediction both see them this way."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.describing import Tracks
from kinetrace.trajectories.settings import TrackerSettings

_WHOLE_FRAME = 65535

# The histogram values that half a byte can hold. Most lie around 0.17, and few above 0.4.
_COARSE = np.interp(np.arange(16), [0, 11, 13, 15], [0.025, 0.3, 0.39, 0.58]).astype(np.float32)
_FINE = (np.arange(256) / 255).astype(np.float32)
_TO_COARSE = np.abs(_FINE[:, None] - _COARSE).argmin(axis=1).astype(np.uint8)


@cache
def record_type(tracker: TrackerSettings, *, compact: bool = False) -> np.dtype:
    """The time of a trajectory's middle, in steps; its points; its length; how many it stands for; its descriptors.

    A shape's values lie in [-1, 1] but are mostly small, so their signed square roots are stored. A histogram's lie in
    [0, 1], and take a byte each, or half of one.
    """
    shape, count = tracker.sizes["shape"], tracker.width - tracker.sizes["shape"]
    histograms = ("halves", "u1", (count + 1) // 2) if compact else ("bytes", "u1", count)
    points = ("points", "<u2", (tracker.length + 1, 2))
    return np.dtype(
        [("middle", "<f4"), points, ("travelled", "<f2"), ("weight", "<f2"), ("shape", "u1", shape), histograms]
    )


def make_records(
    record: np.dtype,
    middles: np.ndarray | float,
    descriptors: np.ndarray,
    points: np.ndarray | float = 0.0,
    travelled: np.ndarray | float = 0.0,
    weight: np.ndarray | float = 1.0,
) -> np.ndarray:
    """`points` are shares of the frame's width and height."""
    records = np.zeros(len(descriptors), record)
    records["middle"], records["travelled"], records["weight"] = middles, travelled, weight
    records["points"] = np.clip(points, 0, 1) * _WHOLE_FRAME + 0.5
    _quantise(np.ascontiguousarray(descriptors, np.float32), *_codes(records))
    return records


def records_of(found: Sequence[Tracks], record: np.dtype, size: tuple[int, int]) -> np.ndarray:
    """Of tracks in frames of this (width, height)."""
    middles, weights = np.repeat([(t.middle, t.weight) for t in found], [len(t.points) for t in found], 0).T
    descriptors, points, travelled = (
        np.concatenate([getattr(each, name) for each in found]) for name in ("descriptors", "points", "travelled")
    )
    return make_records(record, middles, descriptors, (points + 0.5) / np.array(size, np.float32), travelled, weights)


def points_of(records: np.ndarray) -> np.ndarray:
    return records["points"] * np.float32(1 / _WHOLE_FRAME)


def middle_points_of(records: np.ndarray) -> np.ndarray:
    points = records["points"]
    return points[:, points.shape[1] // 2] * np.float32(1 / _WHOLE_FRAME)


def steps_of(records: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """Each step's (x, y) without the camera's share, in analysed pixels."""
    roots = (records["shape"] - np.float32(127)) / np.float32(127)
    steps = roots * np.abs(roots) * records["travelled"].astype(np.float32)[:, None]
    return steps.reshape(len(records), tracker.length, 2)


def speeds_of(records: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """The length of each of those."""
    steps = steps_of(records, tracker)
    return np.hypot(steps[..., 0], steps[..., 1])


def restore(records: np.ndarray, tracker: TrackerSettings, spare: int = 0) -> np.ndarray:
    """The float32 descriptors that the records stand for, and after them some `spare` columns to fill."""
    descriptors = np.empty((len(records), tracker.width + spare), np.float32)
    _restore(*_codes(records), tracker.width, descriptors)
    return descriptors


def _codes(records: np.ndarray) -> tuple[np.ndarray, int, int, bool]:
    """The records' bytes, where the shape begins in those, its size, and whether the histograms after it are halves."""
    assert records.dtype.fields
    shape, start = records.dtype.fields["shape"][:2]
    raw = np.ascontiguousarray(records).view(np.uint8).reshape(len(records), records.itemsize)
    return raw, start, shape.itemsize, "halves" in records.dtype.fields


@kernel
def _quantise(descriptors: np.ndarray, raw: np.ndarray, start: int, shape_size: int, halves: bool) -> None:
    for n in range(len(descriptors)):
        shape, values, codes = raw[n, start:], descriptors[n, shape_size:], raw[n, start + shape_size :]
        for i in range(shape_size):
            root = np.sqrt(min(abs(descriptors[n, i]), np.float32(1)))
            shape[i] = np.int32(np.copysign(root, descriptors[n, i]) * 127 + 127.5)
        for i in range(len(values)):
            code = np.uint8(min(max(values[i], np.float32(0)), np.float32(1)) * 255 + 0.5)
            if halves:
                codes[i >> 1] |= _TO_COARSE[code] << 4 * (i & 1)
            else:
                codes[i] = code


@kernel
def _restore(raw: np.ndarray, start: int, shape_size: int, halves: bool, width: int, out: np.ndarray) -> None:
    for n in range(len(out)):
        shape, codes, values = raw[n, start:], raw[n, start + shape_size :], out[n, shape_size:width]
        for i in range(shape_size):
            root = (shape[i] - np.float32(127)) / np.float32(127)
            out[n, i] = root * abs(root)
        if halves:
            for i in range((len(values) + 1) // 2):
                values[np.uint64(2 * i)] = _COARSE[np.uint8(codes[i] & 15)]
            for i in range(len(values) // 2):
                values[np.uint64(2 * i + 1)] = _COARSE[np.uint8(codes[i] >> 4)]
        else:
            for i in range(len(values)):
                values[i] = codes[i] * np.float32(1 / 255)
