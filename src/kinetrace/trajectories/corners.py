"""Which grid points have enough texture to be tracked (Shi and Tomasi, 1994)."""

import numpy as np

from kinetrace.simd import (
    LANES,
    Lanes,
    inline,
    item,
    kernel,
    largest,
    less_bits,
    load,
    maximum,
    ramp,
    splat,
    sqrt,
    store,
    where_less,
)
from kinetrace.trajectories.pyramid import Pyramid, grid_at, image_at

QUALITY = 0.001
"""A point is textured if its corner strength is above this share of its level's best."""

_PROMISING = 0.2  # of the best so far


def corner_strengths(pyramid: Pyramid, images: np.ndarray, *, everywhere: bool) -> np.ndarray:
    """Corner strength at every grid point, as a share of its level's best.

    Unless that is sought `everywhere`, it is sought in the grid's rows, and between them around their strong corners.
    """
    strengths = np.empty(len(pyramid.grid_points), np.float32)
    _all_strengths(images, pyramid.table, pyramid.stride, everywhere, strengths)
    return strengths


@kernel
def _all_strengths(images: np.ndarray, table: np.ndarray, stride: int, everywhere: bool, out: np.ndarray) -> None:
    for level in range(len(table)):
        _strengths(image_at(images, table, level), table[level, 0], stride, everywhere, grid_at(out, table, level))


@inline
def _sobel(image: np.ndarray, y: int, x: int) -> tuple[Lanes, Lanes]:
    falling = load(image, (y + 2, x + 2)) - load(image, (y, x))
    rising = load(image, (y, x + 2)) - load(image, (y + 2, x))
    along = falling + rising + 2 * (load(image, (y + 1, x + 2)) - load(image, (y + 1, x)))
    return along, falling - rising + 2 * (load(image, (y + 2, x + 1)) - load(image, (y, x + 1)))


@inline
def _three(products: np.ndarray, c: int, x: int) -> Lanes:
    return load(products, (c, x)) + load(products, (c, x + 1)) + load(products, (c, x + 2))


@inline
def _row(image: np.ndarray, y: int, width: int, start: int, stop: int, products: np.ndarray, out: np.ndarray) -> float:
    """The smaller eigenvalue of the Sobel gradient products, summed over 3×3, in some columns. Returns the largest."""
    above, below, best = abs(y - 1), y + 1 if y + 3 < len(image) else y - 1, splat(0)
    for first in range(max(start - 1, 0), min(stop + 1, width), LANES):
        x = min(first, len(out) - LANES)
        (ax, ay), (bx, by), (cx, cy) = _sobel(image, above, x), _sobel(image, y, x), _sobel(image, below, x)
        store(products, (0, x + 1), ax * ax + bx * bx + cx * cx)
        store(products, (1, x + 1), ax * ay + bx * by + cx * cy)
        store(products, (2, x + 1), ay * ay + by * by + cy * cy)
    for c in range(3):
        products[c, 0], products[c, width + 1] = products[c, 2], products[c, width - 1]
    for x in range(start, stop, LANES):
        xx, xy, yy = _three(products, 0, x), _three(products, 1, x), _three(products, 2, x)
        half_gap = (xx - yy) * 0.5
        strength = where_less(ramp(), width - x, (xx + yy) * 0.5 - sqrt(half_gap * half_gap + xy * xy), 0)
        store(out, x, strength)
        best = maximum(best, strength)
    return largest(best)


@kernel
def _strengths(image: np.ndarray, width: int, stride: int, everywhere: bool, out: np.ndarray) -> None:
    height, pitch, best = image.shape[0] - 2, image.shape[1] - 2, 0.0
    products, spare = np.zeros((3, pitch + 2), np.float32), np.empty(pitch, np.float32)
    rows = np.empty((len(out), pitch), np.float32)
    for i in range(len(out)):
        best = max(best, _row(image, i * stride + stride // 2, width, 0, width, products, rows[i]))
    for y in range(height if everywhere else 0):
        best = max(best, _row(image, y, width, 0, width, products, spare))
    for i in range(0 if everywhere else len(out)):
        for x in range(0, width, LANES):
            if less_bits(_PROMISING * best, load(rows, (i, x))):
                for y in range(i * stride, (i + 1) * stride):
                    best = max(best, _row(image, y, width, x, x + LANES, products, spare))
    scale = np.float32(1 / best if best > 0 else 0.0)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = item(rows, (i, j * stride + stride // 2)) * scale
