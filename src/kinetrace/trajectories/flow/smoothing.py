"""A pyramid under a Gaussian, and where two of them differ."""

import numpy as np

from kinetrace.simd import LANES, Lanes, absolute, inline, kernel, less_bits, load, store
from kinetrace.trajectories.flow.expansion import gaussian_taps, replicate_ends
from kinetrace.trajectories.pyramid import TILE, Pyramid, image_at

TAPS = gaussian_taps(4, 1.37)
"""With the differences that follow, these come to Farnebäck's weights of sigma 1.5."""

REACH = 12
"""Pixels around a change in which there may be flow. The descriptors of what moves look about so far beyond it."""

_RADIUS = len(TAPS) - 1
_HELD = 16  # rows: the next power of two above a window's


def smoothed(pyramid: Pyramid, images: np.ndarray) -> np.ndarray:
    """A float32 buffer of framed images, of which the borders are not set."""
    out = pyramid.empty(1)
    _smooth_levels(images, pyramid.table, out)
    return out


@kernel
def _smooth_levels(images: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for level in range(len(table)):
        _smooth(image_at(images, table, level), table[level, 0], image_at(out, table, level))


@kernel
def _smooth(image: np.ndarray, width: int, out: np.ndarray) -> None:
    height, pitch = image.shape[0] - 2, image.shape[1] - 2
    row, across = np.empty((1, pitch + 2 * LANES), np.float32), np.empty((_HELD, pitch), np.float32)
    for y in range(height + _RADIUS):
        if y < height:
            for x in range(0, pitch, LANES):
                store(row, (0, x + LANES), load(image, (y + 1, x + 1)))
            replicate_ends(row, width)
            for x in range(0, pitch, LANES):
                value = load(row, (0, x + LANES)) * TAPS[0]
                value += _both_sides(row, x, 1) * TAPS[1] + _both_sides(row, x, 2) * TAPS[2]
                value += _both_sides(row, x, 3) * TAPS[3] + _both_sides(row, x, 4) * TAPS[4]
                store(across, (y % _HELD, x), value)
        if y >= _RADIUS:
            middle = y - _RADIUS
            for x in range(0, pitch, LANES):
                value = load(across, (middle % _HELD, x)) * TAPS[0]
                value += _both_rows(across, middle, height, x, 1) * TAPS[1]
                value += _both_rows(across, middle, height, x, 2) * TAPS[2]
                value += _both_rows(across, middle, height, x, 3) * TAPS[3]
                value += _both_rows(across, middle, height, x, 4) * TAPS[4]
                store(out, (middle + 1, x + 1), value)


@inline
def _both_sides(row: np.ndarray, x: int, distance: int) -> Lanes:
    return load(row, (0, x + LANES - distance)) + load(row, (0, x + LANES + distance))


@inline
def _both_rows(rows: np.ndarray, y: int, height: int, x: int, distance: int) -> Lanes:
    return load(rows, (max(y - distance, 0) % _HELD, x)) + load(rows, (min(y + distance, height - 1) % _HELD, x))


@kernel
def changed_tiles(earlier: np.ndarray, later: np.ndarray, width: int, least: float) -> tuple[np.ndarray, np.ndarray]:
    """For every other row of two framed images, the tiles within `REACH` of a change of more than `least` levels.

    Returns each row's number of those, and their first columns, halved.
    """
    rows, count, reach = (earlier.shape[0] - 1) // 2, (earlier.shape[1] - 2) // TILE, REACH // 2
    near = np.full(count + 2, -1, np.int64)  # for each tile, the last row that is near a change seen so far
    counts, columns = np.zeros(rows, np.int64), np.empty((rows, count), np.int64)
    for row in range(rows + reach):
        for tile in range(count if row < rows else 0):
            y, x = 2 * row + 1, TILE * tile + 1
            left = less_bits(least, absolute(load(later, (y, x)) - load(earlier, (y, x))))
            right = less_bits(least, absolute(load(later, (y, x + LANES)) - load(earlier, (y, x + LANES))))
            bits = np.int64(left | right << np.uint64(LANES)) & ((1 << min(width - TILE * tile, TILE)) - 1)
            if bits:
                near[tile + 1] = row + reach
                if bits & ((1 << REACH) - 1):
                    near[tile] = row + reach
                if bits >> (TILE - REACH):
                    near[tile + 2] = row + reach
        if row >= reach:
            done, found = row - reach, 0
            for tile in range(count):
                columns[done, found] = LANES * tile
                found += near[tile + 1] >= done
            counts[done] = found
    return counts, columns
