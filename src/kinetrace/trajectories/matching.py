"""Following a few hundred points into the next frame, to see how the camera moved.

B. Lucas and T. Kanade, "An iterative image registration technique", IJCAI 1981. A window is 8×8
pixels, so each of its rows is one vector. Unlike dense flow, it does not fade on faint texture.
"""

import math

import numpy as np

from kinetrace.simd import LANES, brief_kernel, inline, item, kernel, load, splat, store, total
from kinetrace.trajectories.corners import QUALITY
from kinetrace.trajectories.pyramid import Pyramid, grid_at, image_at

_POINTS = 300
_MAX_ITERATIONS = 6
_CONVERGED_PIXELS = 0.03
_SCOUTS = 24
_NEAR_PIXELS = 0.5  # at the points' level
_DAMPING = 16.0  # about what the rounding of 8-bit pixels adds to a window's squared gradients


def spread_points(pyramid: Pyramid, strengths: np.ndarray, level: int) -> np.ndarray:
    """The best textured grid point of each part of the frame, in the level's pixels.

    Every part gets one vote, so a faint background outvotes a vivid subject.
    """
    grid = grid_at(strengths, pyramid.table, level)
    side = max(round(math.sqrt(grid.size / _POINTS)), 1)
    return _best_cells(grid, side, pyramid.stride)


def match_points(
    pyramid: Pyramid, earlier: np.ndarray, later: np.ndarray, points: np.ndarray, level: int
) -> np.ndarray:
    """How far each point (n, 2) of a level moves between two framed pyramids."""
    return _match_points(earlier, later, pyramid.table, level, points)


@brief_kernel
def _best_cells(grid: np.ndarray, side: int, stride: int) -> np.ndarray:
    points, count = np.empty((grid.size, 2), np.float32), 0
    for top in range(0, grid.shape[0], side):
        for left in range(0, grid.shape[1], side):
            best, x, y = np.float32(QUALITY), -1, -1
            for row in range(top, min(top + side, grid.shape[0])):
                for column in range(left, min(left + side, grid.shape[1])):
                    if item(grid, (row, column)) > best:
                        best, x, y = item(grid, (row, column)), column, row
            points[count, 0], points[count, 1] = x * stride + stride // 2, y * stride + stride // 2
            count += x >= 0
    return points[:count]


@inline
def _mismatch(later: np.ndarray, x: float, y: float, window: np.ndarray) -> tuple[float, float]:
    """The window's gradients times its difference from the later frame, read bilinearly from (x, y)."""
    left, top = int(x) + 1, int(y) + 1
    along, down = splat(x + 1 - left), splat(y + 1 - top)
    sum_x, sum_y, above = splat(0), splat(0), splat(0)
    for row in range(LANES + 1):
        below = load(later, (top + row, left))
        below += along * (load(later, (top + row, left + 1)) - below)
        if row:
            error = load(window, (0, row - 1, 0)) - (above + down * (below - above))
            sum_x += error * load(window, (1, row - 1, 0))
            sum_y += error * load(window, (2, row - 1, 0))
        above = below
    return total(sum_x), total(sum_y)


@kernel
def _match_points(
    earlier: np.ndarray, later: np.ndarray, table: np.ndarray, level: int, points: np.ndarray
) -> np.ndarray:
    """A few scouts are matched coarse to fine. If most of those hardly move, the rest need only their own level."""
    scouts = points[:: max(len(points) // _SCOUTS, 1)].copy()
    moves, far = np.zeros_like(scouts), 0
    _match_levels(earlier, later, table, len(table) - 1, level, scouts, moves)
    for n in range(len(scouts)):
        far += max(abs(moves[n, 0]), abs(moves[n, 1])) > _NEAR_PIXELS
    moves = np.zeros_like(points)
    _match_levels(earlier, later, table, len(table) - 1 if 3 * far > len(scouts) else level, level, points, moves)
    return moves


@kernel
def _match_levels(
    earlier: np.ndarray,
    later: np.ndarray,
    table: np.ndarray,
    first: int,
    level: int,
    points: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Begin at the level `first`, then use every second one down to `level`."""
    for k in range(first, level - 1, -1):
        width, height = table[k, 0], table[k, 1]
        if (k == first or (k - level) % 2 == 0) and min(width, height) > LANES:
            sx, sy = width / table[level, 0], height / table[level, 1]
            _match(image_at(earlier, table, k), image_at(later, table, k), width, points, sx, sy, moves)


@kernel
def _match(
    earlier: np.ndarray, later: np.ndarray, width: int, points: np.ndarray, sx: float, sy: float, moves: np.ndarray
) -> None:
    """Improve `moves` on one level, whose pixels are (sx, sy) times as many as the points' own."""
    last_x, last_y = width - LANES, earlier.shape[0] - 2 - LANES
    window = np.empty((3, LANES, LANES), np.float32)  # pixels, and their gradients along x and y
    for n in range(len(points)):
        dx, dy = moves[n, 0] * sx, moves[n, 1] * sy
        # Near an edge the window slides inward, until it lies inside both frames.
        left = int(min(max(min(max(points[n, 0] * sx - 3, 2 - dx), last_x - 1 - dx), 0), last_x))
        top = int(min(max(min(max(points[n, 1] * sy - 3, 2 - dy), last_y - 1 - dy), 0), last_y))
        xx, xy, yy = splat(0), splat(0), splat(0)
        for row in range(LANES):
            y, x = top + row + 1, left + 1
            gx = (load(earlier, (y, x + 1)) - load(earlier, (y, x - 1))) * 0.5
            gy = (load(earlier, (y + 1, x)) - load(earlier, (y - 1, x))) * 0.5
            store(window, (0, row, 0), load(earlier, (y, x)))
            store(window, (1, row, 0), gx)
            store(window, (2, row, 0), gy)
            xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
        a, b, c = total(xx) + _DAMPING, total(xy), total(yy) + _DAMPING
        inverse = 1 / (a * c - b * b)
        for _ in range(_MAX_ITERATIONS):
            if not (0 <= left + dx <= last_x and 0 <= top + dy <= last_y):
                break
            ex, ey = _mismatch(later, left + dx, top + dy, window)
            step_x, step_y = (c * ex - b * ey) * inverse, (a * ey - b * ex) * inverse
            dx, dy = dx + step_x, dy + step_y
            if abs(step_x) + abs(step_y) < _CONVERGED_PIXELS:
                break
        moves[n, 0], moves[n, 1] = dx / sx, dy / sy
