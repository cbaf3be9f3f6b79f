"""Resizing by plain arithmetic, which an exported network repeats to the last grey level.

Backbones notice the difference between two libraries' scalers: it moves X-CLIP's centred features by a tenth.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from kinetrace.simd import kernel

HALF = 0.501
"""Added before rounding down. It is a little over a half, so that the order of a sum does not decide ties."""


def box_overlaps(targets: Any, sources: Any, width: Any) -> Any:
    """How much each source pixel counts for each target pixel, up to a factor, as whole numbers.

    A target pixel is the mean over its own area, or over a source pixel's if that is larger.

    Parameters
    ----------
    targets, sources
        The numbers of all pixels along an axis, in NumPy or PyTorch.
    width
        The larger of their two counts.
    """
    new, old = targets.shape[0], sources.shape[0]
    middles, starts = (2 * targets[:, None] + 1) * old, 2 * new * sources
    return (middles + width - starts).clip(0, 2 * new) - (middles - width - starts).clip(0, 2 * new)


def resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An RGB frame at (width, height).

    Examples
    --------
    >>> resized(np.array([[[0] * 3, [30] * 3, [90] * 3]], np.uint8), (2, 1))[0, :, 0].tolist()
    [10, 70]
    """
    (width, height), (old_height, old_width, _) = size, pixels.shape
    result = np.empty((height, width, 3), np.uint8)
    rows = np.ascontiguousarray(pixels).reshape(old_height, -1)
    _resize(rows, *_taps(old_height, height), *_taps(old_width, width), result)
    return result


@lru_cache(maxsize=64)
def _taps(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """For each target pixel, its first source pixel, and the weights from there."""
    overlaps = box_overlaps(np.arange(new), np.arange(old), max(old, new))
    count = np.count_nonzero(overlaps, axis=1).max()
    firsts = (overlaps > 0).argmax(axis=1).clip(max=old - count)
    weights = np.take_along_axis(overlaps, firsts[:, None] + np.arange(count), axis=1)
    return firsts, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _resize(
    rows: np.ndarray, tops: np.ndarray, down: np.ndarray, lefts: np.ndarray, across: np.ndarray, result: np.ndarray
) -> None:
    line = np.empty(rows.shape[1], np.float32)
    for y in range(len(tops)):
        line[:] = 0
        for tap in range(down.shape[1]):
            row, weight = rows[tops[y] + tap], down[y, tap]
            for i in range(len(line)):
                line[i] += weight * np.float32(row[i])
        for x in range(len(lefts)):
            red = green = blue = np.float32(HALF)
            for tap in range(across.shape[1]):
                at, weight = np.uintp(3 * (lefts[x] + tap)), across[x, tap]
                red += weight * line[at]
                green += weight * line[at + np.uintp(1)]
                blue += weight * line[at + np.uintp(2)]
            result[y, x, 0], result[y, x, 1], result[y, x, 2] = int(red), int(green), int(blue)
