"""Polynomial expansion: a quadratic fitted around every pixel."""

import numpy as np
from numba.extending import register_jitable

from kinetrace.simd import LANES, inline, kernel, load, nth, store, transpose
from kinetrace.trajectories.pyramid import Pyramid, image_at, planes_at

TERMS = 5
"""Values kept for a pixel, side by side: bx, by, Qxx, Qyy and Qxy of ``c + b·p + pᵀQp``."""

Taps = tuple[np.float32, ...]
"""The centre and one half of a filter. A tuple's length is known at compile time, so loops unroll."""


def gaussian_taps(radius: int, sigma: float) -> Taps:
    """A Gaussian that sums to 1."""
    half = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    return tuple((half / (2 * half.sum() - half[0])).astype(np.float32))


def expansion_filters(radius: int, sigma: float) -> tuple[Taps, Taps, Taps]:
    """Filters that give the weighted least-squares mean, slope and curvature along one axis."""
    weights, x = np.array(gaussian_taps(radius, sigma), np.float64), np.arange(radius + 1)
    second, fourth = 2 * weights @ x**2, 2 * weights @ x**4
    slope = weights * x / second
    curvature = weights * (x**2 - second) / (fourth - second**2)
    return gaussian_taps(radius, sigma), tuple(slope.astype(np.float32)), tuple(curvature.astype(np.float32))


def expand(pyramid: Pyramid, images: np.ndarray, filters: tuple[Taps, Taps, Taps]) -> np.ndarray:
    """The expansion of every level in a buffer of images. Read it with `terms_at`."""
    terms = pyramid.empty(TERMS)
    _expand_levels(images, pyramid.table, *filters, terms)
    return terms


@register_jitable
def terms_at(buffer: np.ndarray, table: np.ndarray, level: int) -> np.ndarray:
    """A view of one level's expansion, in which pixel (x, y) has its terms from ``[y, TERMS * x]``."""
    height, row_length = table[level, 1], table[level, 2]
    return planes_at(buffer, table, level, TERMS).reshape((height + 2, TERMS * row_length))[:height]


@inline
def replicate_ends(rows: np.ndarray, width: int) -> None:
    """Repeat the first and last pixel of rows that are stored with a vector of room at each end."""
    for i in range(rows.shape[0]):
        store(rows, (i, 0), rows[i, LANES])
        store(rows, (i, LANES + width), rows[i, LANES + width - 1])


@kernel
def _expand_levels(
    images: np.ndarray, table: np.ndarray, mean: Taps, slope: Taps, curve: Taps, out: np.ndarray
) -> None:
    for level in range(len(table)):
        _expand(image_at(images, table, level), table[level, 0], mean, slope, curve, terms_at(out, table, level))


@kernel
def _expand(image: np.ndarray, width: int, mean: Taps, slope: Taps, curve: Taps, out: np.ndarray) -> None:
    height, pitch = image.shape[0] - 2, image.shape[1] - 2
    down = np.empty((3, pitch + 2 * LANES), np.float32)  # the three filters applied along y
    for y in range(height):
        for x in range(0, pitch, LANES):
            centre = load(image, (y + 1, x + 1))
            m, s, c = centre * mean[0], centre * slope[0], centre * curve[0]
            for k in range(1, len(mean)):
                above = load(image, (max(y - k, 0) + 1, x + 1))
                below = load(image, (min(y + k, height - 1) + 1, x + 1))
                m += (below + above) * nth(mean, k)
                s += (below - above) * nth(slope, k)
                c += (below + above) * nth(curve, k)
            store(down, (0, x + LANES), m)
            store(down, (1, x + LANES), s)
            store(down, (2, x + LANES), c)
        replicate_ends(down, width)
        for x in range(0, pitch, LANES):
            at = x + LANES
            bx, qxx = load(down, (0, at)) * slope[0], load(down, (0, at)) * curve[0]
            by, qxy = load(down, (1, at)) * mean[0], bx
            qyy = load(down, (2, at)) * mean[0]
            for k in range(1, len(mean)):
                left, right = load(down, (0, at - k)), load(down, (0, at + k))
                bx += (right - left) * nth(slope, k)
                qxx += (right + left) * nth(curve, k)
                left, right = load(down, (1, at - k)), load(down, (1, at + k))
                by += (right + left) * nth(mean, k)
                qxy += (right - left) * nth(slope, k)
                qyy += (load(down, (2, at - k)) + load(down, (2, at + k))) * nth(mean, k)
            # Each store spills three spare lanes, which the next one overwrites.
            pixels = transpose((bx, by, qxx, qyy, qxy * 0.5, bx, by, qxx))
            for i in range(LANES):
                store(out, (y, TERMS * (x + i)), pixels[i])
