"""The scales at which a frame is analysed, and how their images lie in memory.

Kernels read eight pixels at a time and look one pixel to each side. So a level's image is stored
*framed*: pixel (x, y) is at ``[y + 1, x + 1]``, inside a mirrored border of one pixel, and rows
are padded to whole vectors.
"""

import cv2
import numpy as np

from kinetrace.simd import whole_lanes
from kinetrace.trajectories.settings import TrackerSettings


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
        framed row, start in a flow buffer, grid columns, grid rows and first grid cell.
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
        rows, self._flow_size = [], 0
        for w, h in self.sizes:
            row_length = whole_lanes(w) + 2
            rows.append((w, h, row_length, self._flow_size, w // stride, h // stride, sum(map(len, grids))))
            self._flow_size += 2 * (h + 2) * row_length
            grids.append(np.indices((h // stride, w // stride))[::-1].reshape(2, -1).T * stride + stride // 2)
        self._rows = rows
        self.table = np.array(rows, np.int64)
        self.grid_points = np.concatenate(grids).astype(np.float32)
        self.grid_levels = np.repeat(np.arange(len(grids), dtype=np.int32), [len(grid) for grid in grids])
        ratios = [(w / width, h / height) for w, h in self.sizes]  # resizing aligns pixel centres
        self._to_level = np.array([[[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]] for x, y in ratios])
        self._from_level = np.linalg.inv(self._to_level)

    def shrink(self, grey: np.ndarray) -> list[np.ndarray]:
        """The framed 8-bit image of every level, each resized from the one before."""
        levels = [grey]
        for size in self.sizes[1:]:
            levels.append(cv2.resize(levels[-1], size, interpolation=cv2.INTER_LINEAR))
        return [framed(level) for level in levels]

    def empty_flow(self) -> np.ndarray:
        """One flat buffer for the flow of all levels."""
        return np.empty(self._flow_size, np.float32)

    def flow_at(self, flow: np.ndarray, level: int) -> np.ndarray:
        """A view of one level in such a buffer: two framed images, for x and for y."""
        _, height, row_length, start, *_ = self._rows[level]
        return flow[start : start + 2 * (height + 2) * row_length].reshape(2, height + 2, row_length)

    def grid_at(self, cells: np.ndarray, level: int) -> np.ndarray:
        """A (rows, columns) view of one level in an array with a value for every grid cell."""
        *_, columns, rows, start = self._rows[level]
        return cells[start : start + rows * columns].reshape(rows, columns)

    def at_levels(self, homography: np.ndarray, level: int = 0) -> np.ndarray:
        """A homography in one level's pixels, rewritten for each level: shape (levels, 3, 3)."""
        full_size = self._from_level[level] @ homography @ self._to_level[level]
        return self._to_level @ full_size @ self._from_level


def framed(image: np.ndarray) -> np.ndarray:
    """A framed copy of an image."""
    width = image.shape[1]
    return cv2.copyMakeBorder(image, 1, 1, 1, whole_lanes(width) - width + 1, cv2.BORDER_REFLECT_101)
