"""The scales at which a frame is analysed, and how their images lie in memory.

Kernels read eight pixels at a time and look one pixel to each side. So a level's image is stored
*framed*: pixel (x, y) is at ``[y + 1, x + 1]``, inside a mirrored border of one pixel, and rows
are padded to whole pairs of vectors. All levels share one flat buffer, so that one call of a kernel serves a
whole frame and threads seldom meet at the GIL.
"""

import weakref

import numpy as np
from numba.extending import register_jitable

from kinetrace.simd import LANES, copy_picked, inline, item, kernel, load, store
from kinetrace.trajectories.settings import TrackerSettings

TILE = 2 * LANES
"""Columns of which every other one fills a vector."""


class Pyramid:
    """Sizes of the levels, each √2 smaller than the last, and the sampling grid on each.

    Attributes
    ----------
    sizes
        (width, height) of each level, finest first.
    factors
        Full-size pixels to one pixel of each level.
    table
        For kernels that work on all levels at once, a row for each: width, height, length of a
        framed row, start in an image buffer, grid columns, grid rows and first grid cell.
    no_camera
        An identity homography for each level.
    grid_levels, grid_points
        The level and the (x, y) of every grid cell's centre: level by level, then row by row.
    """

    def __init__(self, width: int, height: int, settings: TrackerSettings) -> None:
        factors = [np.float32(1)]
        while len(factors) < settings.max_scales:
            factor = factors[-1] * np.float32(np.sqrt(2))
            if np.float32(min(width, height)) / factor < settings.patch:
                break
            factors.append(factor)
        self.factors = np.array(factors)
        self.sizes = [(round(np.float32(width) / f), round(np.float32(height) / f)) for f in factors]
        self.stride = stride = settings.stride

        grids: list[np.ndarray] = []
        rows, self._pixels = [], 0
        for w, h in self.sizes:
            row_length = -(-w // TILE) * TILE + 2
            rows.append((w, h, row_length, self._pixels, w // stride, h // stride, sum(map(len, grids))))
            self._pixels += (h + 2) * row_length
            grids.append(np.indices((h // stride, w // stride))[::-1].reshape(2, -1).T * stride + stride // 2)
        self.table = np.array(rows, np.int64)
        self.grid_points = np.concatenate(grids).astype(np.float32)
        self.grid_levels = np.repeat(np.arange(len(grids), dtype=np.int32), [len(grid) for grid in grids])
        ratios = [(w / width, h / height) for w, h in self.sizes]  # resizing aligns pixel centres
        self._to_level = np.array([[[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]] for x, y in ratios])
        self._spare: dict[int, list[bytearray]] = {}
        self.no_camera = np.tile(np.eye(3), (len(factors), 1, 1))
        self._from_level = np.linalg.inv(self._to_level)

    def shrink(self, grey: np.ndarray) -> np.ndarray:
        """A buffer with the 8-bit image of every level, each resized from the one before."""
        images = np.empty(self._pixels, np.uint8)
        _shrink(grey, self.table, images)
        return images

    def pack(self, levels: list[np.ndarray]) -> np.ndarray:
        """A buffer with a framed copy of each level's image."""
        buffer = np.empty(self._pixels, levels[0].dtype)
        for level, image in enumerate(levels):
            _frame(image, buffer, self.table, level)
        return buffer

    def empty(self, planes: int) -> np.ndarray:
        """A float32 buffer with room for so many framed images at each level.

        Its memory is used again once it is dropped. Fresh memory would fault in page by page, on every frame.
        """
        spare = self._spare.setdefault(planes, [])
        try:
            memory = spare.pop()
        except IndexError:
            memory = bytearray(4 * planes * self._pixels)
        buffer = np.frombuffer(memory, np.float32)
        weakref.finalize(buffer, spare.append, memory).atexit = False
        return buffer

    def at_levels(self, homography: np.ndarray, level: int = 0) -> np.ndarray:
        """A homography in one level's pixels, rewritten for each level: shape (levels, 3, 3)."""
        full_size = self._from_level[level] @ homography @ self._to_level[level]
        return self._to_level @ full_size @ self._from_level


@register_jitable
def planes_at(buffer: np.ndarray, table: np.ndarray, level: int, planes: int) -> np.ndarray:
    """A view (planes, rows, row length) of one level's framed images in a buffer."""
    rows, row_length, start = table[level, 1] + 2, table[level, 2], planes * table[level, 3]
    return buffer[start : start + planes * rows * row_length].reshape((planes, rows, row_length))


@register_jitable
def image_at(buffer: np.ndarray, table: np.ndarray, level: int) -> np.ndarray:
    return planes_at(buffer, table, level, 1)[0]


@register_jitable
def flow_at(buffer: np.ndarray, table: np.ndarray, level: int, step: int = 1) -> np.ndarray:
    """A view (2, rows, row length) of one level's framed flow, which holds every `step`-th row."""
    rows, row_length, start = (table[level, 1] - 1) // step + 3, table[level, 2], 2 * table[level, 3]
    return buffer[start : start + 2 * rows * row_length].reshape((2, rows, row_length))


@register_jitable
def grid_at(cells: np.ndarray, table: np.ndarray, level: int) -> np.ndarray:
    """A view (rows, columns) of one level in an array with a value for every grid cell."""
    columns, rows, start = table[level, 4], table[level, 5], table[level, 6]
    return cells[start : start + rows * columns].reshape((rows, columns))


@inline
def mirror_border(framed: np.ndarray, width: int) -> None:
    height = len(framed) - 2
    for y in range(1, height + 1):
        framed[y, 0], framed[y, -1] = framed[y, 2], 0
        framed[y, width + 1] = framed[y, width - 1]
    for x in range(framed.shape[1]):
        framed[0, x], framed[height + 1, x] = framed[2, x], framed[height - 1, x]


@kernel
def _frame(image: np.ndarray, buffer: np.ndarray, table: np.ndarray, level: int) -> None:
    framed, (height, width) = image_at(buffer, table, level), image.shape
    for y in range(height):
        source, target = image[y], framed[y + 1, 1:]
        for x in range(width):
            target[x] = source[x]
        target[width:] = 0
    mirror_border(framed, width)


@kernel
def _shrink(grey: np.ndarray, table: np.ndarray, images: np.ndarray) -> None:
    _frame(grey, images, table, 0)
    for level in range(1, len(table)):
        _resize(
            image_at(images, table, level - 1), table[level - 1, 0], image_at(images, table, level), table[level, 0]
        )


@inline
def _source(target: int, ratio: float) -> tuple[int, int]:
    """The first of the two pixels that a target lies between, and the second's weight out of 2048."""
    position = np.float32((target + 0.5) * ratio - 0.5)
    return int(position), round((position - np.float32(int(position))) * np.float32(2048))


@kernel
def _resize(large: np.ndarray, large_width: int, small: np.ndarray, width: int) -> None:
    """Bilinear, in the fixed-point arithmetic of OpenCV. Plain rounding would change 2% of trajectories."""
    pitch, pixels = small.shape[1] - 2, large.reshape(-1)
    # Eight targets read from at most sixteen sources: first the pixels to their left, then those to their right.
    lefts, offsets, weights = np.empty(pitch, np.int64), np.empty(2 * pitch, np.uint8), np.empty(pitch, np.float32)
    for x in range(pitch):
        lefts[x], weight = _source(min(x, width - 1), large_width / width)
        first = x - x % LANES
        offsets[first + x], weights[x] = lefts[x] - lefts[first], weight / 16
        offsets[first + x + LANES] = offsets[first + x] + 1
    pairs = np.empty_like(offsets)
    rows, held = np.empty((2, pitch), np.int32), np.full(2, -1)  # two source rows, already resized along x
    for y in range(len(small) - 2):
        top, weight = _source(y, (len(large) - 2) / (len(small) - 2))
        for row in (top, top + 1):
            if held[row % 2] != row:
                held[row % 2], start = row, (row + 1) * large.shape[1] + 1
                for x in range(0, pitch, LANES):
                    copy_picked(pixels, start + item(lefts, x), offsets, 2 * x, pairs)
                for x in range(0, pitch, LANES):
                    left, right = load(pairs, 2 * x), load(pairs, 2 * x + LANES)
                    store(rows, (row % 2, x), left * 128 + (right - left) * load(weights, x))
        _blend(rows, top % 2, weight, small, y + 1)
    mirror_border(small, width)


@inline
def _blend(rows: np.ndarray, top: int, weight: int, out: np.ndarray, y: int) -> None:
    upper, lower, target = rows[top], rows[1 - top], out[y, 1:]
    high, low = np.uint16(2048 - weight), np.uint16(weight)
    for x in range(len(upper)):
        above, below = np.uint16(upper[x]) * np.uint32(high) >> 16, np.uint16(lower[x]) * np.uint32(low) >> 16
        target[x] = np.uint16(np.uint16(above) + np.uint16(below) + 2) >> 2
