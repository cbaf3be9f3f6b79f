"""Which grid points have enough texture to be tracked (Shi and Tomasi, 1994)."""

import numpy as np

from kinetrace.simd import LANES, inline, kernel, largest, load, maximum, ramp, splat, sqrt, store, where_less
from kinetrace.trajectories.pyramid import Pyramid, grid_at, image_at

QUALITY = 0.001
"""A point is textured if its corner strength is above this share of its level's best."""


def corner_strengths(pyramid: Pyramid, images: np.ndarray) -> np.ndarray:
    """Corner strength at every grid point, as a share of the best anywhere in its level."""
    strengths = np.empty(len(pyramid.grid_points), np.float32)
    _all_strengths(images, pyramid.table, pyramid.stride, strengths)
    return strengths


@kernel
def _all_strengths(images: np.ndarray, table: np.ndarray, stride: int, out: np.ndarray) -> None:
    for level in range(len(table)):
        _strengths(image_at(images, table, level), table[level, 0], stride, grid_at(out, table, level))


@inline
def _strengths(image: np.ndarray, width: int, stride: int, out: np.ndarray) -> None:
    """The smaller eigenvalue of the Sobel gradient products, summed over 3×3."""
    height, pitch = image.shape[0] - 2, image.shape[1] - 2
    products = np.zeros((3, pitch + LANES), np.float32)
    across = np.empty((3, 3, pitch), np.float32)  # the last three rows of products, summed along x
    row = np.empty(pitch, np.float32)
    best = splat(0)
    for y in range(height + 1):
        if y < height:
            for x in range(0, pitch, LANES):
                falling = load(image, (y + 2, x + 2)) - load(image, (y, x))
                rising = load(image, (y, x + 2)) - load(image, (y + 2, x))
                gx = falling + rising + 2 * (load(image, (y + 1, x + 2)) - load(image, (y + 1, x)))
                gy = falling - rising + 2 * (load(image, (y + 2, x + 1)) - load(image, (y, x + 1)))
                store(products, (0, x + 1), gx * gx)
                store(products, (1, x + 1), gx * gy)
                store(products, (2, x + 1), gy * gy)
            for c in range(3):
                products[c, 0] = products[c, 2]
                products[c, width + 1] = products[c, width - 1]
                for x in range(0, pitch, LANES):
                    three = load(products, (c, x)) + load(products, (c, x + 1)) + load(products, (c, x + 2))
                    store(across, (y % 3, c, x), three)
        if y == 0:
            continue
        above, middle, below = abs(y - 2) % 3, (y - 1) % 3, (y if y < height else y - 2) % 3
        for x in range(0, pitch, LANES):
            xx = load(across, (above, 0, x)) + load(across, (middle, 0, x)) + load(across, (below, 0, x))
            xy = load(across, (above, 1, x)) + load(across, (middle, 1, x)) + load(across, (below, 1, x))
            yy = load(across, (above, 2, x)) + load(across, (middle, 2, x)) + load(across, (below, 2, x))
            half_gap = (xx - yy) * 0.5
            strength = (xx + yy) * 0.5 - sqrt(half_gap * half_gap + xy * xy)
            store(row, x, strength)
            best = maximum(best, where_less(ramp(), width - x, strength, 0))
        if (y - 1) % stride == stride // 2 and (y - 1) // stride < out.shape[0]:
            for column in range(out.shape[1]):
                out[(y - 1) // stride, column] = row[column * stride + stride // 2]
    scale = 1 / largest(best) if largest(best) > 0 else 0.0
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] *= scale
