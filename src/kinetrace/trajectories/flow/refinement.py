"""One step of Farnebäck's displacement estimate, and the hand-over from one level to the next."""

from typing import NamedTuple

import numpy as np

from kinetrace.simd import (
    LANES,
    Lanes,
    absolute,
    floor,
    inline,
    item,
    kernel,
    load,
    maximum,
    minimum,
    nth,
    pick,
    ramp,
    splat,
    store,
    transpose,
    where_less,
)
from kinetrace.trajectories.flow.expansion import TERMS, Taps, replicate_ends

REGULARISER = 0.001
"""Added to the determinant, so that flow fades to zero where there is no texture."""


class Refinement(NamedTuple):
    """How the flow is solved.

    Attributes
    ----------
    across, down
        The weights with which neighbouring pixels' equations are pooled.
    row_step
        Only every so many rows get equations and flow. `down` counts in those rows.
    damping
        How strongly a refinement is held to the estimate before it, as a share of the window's
        evidence. Along a straight edge there is no evidence, and undamped flow slides at random.
    margin
        Pixels this near an edge, in either frame, give no evidence.
    iterations
        Refinements at each level.
    """

    across: Taps
    down: Taps
    row_step: int
    damping: float
    margin: int
    iterations: int


@inline
def _edge_weight(distance: Lanes) -> Lanes:
    return where_less(distance, 2, 0.14, where_less(distance, 5, 0.4472, 1))


@inline
def _aim(
    flow: np.ndarray,
    row: int,
    width: int,
    height: int,
    camera: np.ndarray,
    how: Refinement,
    cells: np.ndarray,
    parts: np.ndarray,
) -> None:
    """Where each pixel of a row lands in the later frame, and how much its equation counts.

    `cells` gets the column and row. `parts` gets the fractions along x and y, whether the point
    is inside the frame, and the weight.
    """
    y, margin = row * how.row_step, how.margin
    row_weight = _edge_weight(splat(y)) * _edge_weight(splat(height - 1 - y))
    if min(y, height - 1 - y) < margin:
        row_weight = splat(0)
    ax, bx = splat(camera[0, 0]), splat(camera[0, 1] * y + camera[0, 2])
    ay, by = splat(camera[1, 0]), splat(camera[1, 1] * y + camera[1, 2])
    az, bz = splat(camera[2, 0]), splat(camera[2, 1] * y + camera[2, 2])
    for x in range(0, flow.shape[2], LANES):
        xs = ramp() + x
        nearness = 1 / (az * xs + bz)
        to_x = (ax * xs + bx) * nearness + load(flow, (0, row, x))
        to_y = (ay * xs + by) * nearness + load(flow, (1, row, x))
        left, top = floor(to_x), floor(to_y)
        room = minimum(minimum(left, (width - 2) - left), minimum(top, (height - 2) - top))
        weight = row_weight * _edge_weight(xs) * _edge_weight((width - 1) - xs)
        if margin > 0:
            weight = where_less(minimum(room, minimum(xs, (width - 1) - xs)), margin, 0, weight)
        store(cells, (0, x), minimum(maximum(left, 0), width - 2) * TERMS)
        store(cells, (1, x), minimum(maximum(top, 0), height - 2))
        store(parts, (0, x), to_x - left)
        store(parts, (1, x), to_y - top)
        store(parts, (2, x), where_less(room, 0, 0, 1))
        store(parts, (3, x), weight)


@inline
def _paired(earlier: np.ndarray, later: np.ndarray, cells: np.ndarray, parts: np.ndarray, y: int, x: int) -> Lanes:
    """(b₀ - b₁, Q₀ + Q₁) of one pixel, with the later terms read bilinearly."""
    column, row = item(cells, (0, x)), item(cells, (1, x))
    along, down = splat(item(parts, (0, x))), splat(item(parts, (1, x)))
    top, bottom = load(later, (row, column)), load(later, (row + 1, column))
    top += along * (load(later, (row, column + TERMS)) - top)
    bottom += along * (load(later, (row + 1, column + TERMS)) - bottom)
    sign = where_less(ramp(), 2, -1, 1) * item(parts, (2, x))
    return load(earlier, (y, TERMS * x)) + sign * (top + down * (bottom - top))


@kernel
def refine(
    earlier: np.ndarray, later: np.ndarray, width: int, camera: np.ndarray, how: Refinement, flow: np.ndarray
) -> None:
    """Replace `flow`, of shape (2, solved rows, pitch), by a better estimate.

    Pixel p is matched with ``camera(p) + flow(p)``, so the flow is what the homography `camera`
    leaves unexplained. The image is streamed: only the rows inside the window are held.
    """
    rows, pitch = flow.shape[1], flow.shape[2]
    radius = len(how.down) - 1
    held = 2 * radius + 1
    cells, parts = np.empty((2, pitch), np.int32), np.empty((4, pitch), np.float32)
    equations = np.empty((held, 5 * pitch), np.float32)  # Gxx, Gxy, Gyy, gx and gy of the last rows
    summed = np.empty((5, pitch + 2 * LANES), np.float32)
    for row in range(rows + radius):
        if row < rows:
            _aim(flow, row, width, len(earlier), camera, how, cells, parts)
            y, slot = row * how.row_step, row % held
            for x in range(0, pitch, LANES):
                terms = transpose(
                    (
                        _paired(earlier, later, cells, parts, y, x),
                        _paired(earlier, later, cells, parts, y, x + 1),
                        _paired(earlier, later, cells, parts, y, x + 2),
                        _paired(earlier, later, cells, parts, y, x + 3),
                        _paired(earlier, later, cells, parts, y, x + 4),
                        _paired(earlier, later, cells, parts, y, x + 5),
                        _paired(earlier, later, cells, parts, y, x + 6),
                        _paired(earlier, later, cells, parts, y, x + 7),
                    )
                )
                weight = load(parts, (3, x))
                mean = weight * (1 - 0.5 * load(parts, (2, x)))  # outside, Q₀ stands alone
                qxx, qyy, qxy = terms[2] * mean, terms[3] * mean, terms[4] * mean
                dx, dy = load(flow, (0, row, x)), load(flow, (1, row, x))
                rx = terms[0] * (weight * 0.5) + qxx * dx + qxy * dy
                ry = terms[1] * (weight * 0.5) + qxy * dx + qyy * dy
                store(equations, (slot, x), qxx * qxx + qxy * qxy)
                store(equations, (slot, pitch + x), (qxx + qyy) * qxy)
                store(equations, (slot, 2 * pitch + x), qyy * qyy + qxy * qxy)
                store(equations, (slot, 3 * pitch + x), qxx * rx + qxy * ry)
                store(equations, (slot, 4 * pitch + x), qxy * rx + qyy * ry)
        if row >= radius:
            _sum_down(equations, row - radius, rows, how.down, summed)
            replicate_ends(summed, width)
            _solve(summed, how.across, splat(how.damping), flow, row - radius)


@inline
def _sum_down(equations: np.ndarray, y: int, height: int, window: Taps, out: np.ndarray) -> None:
    held = 2 * len(window) - 1
    pitch = out.shape[1] - 2 * LANES
    for c in range(5):
        for x in range(0, pitch, LANES):
            at = c * pitch + x
            value = load(equations, (y % held, at)) * window[0]
            for k in range(1, len(window)):
                above, below = max(y - k, 0) % held, min(y + k, height - 1) % held
                value += (load(equations, (above, at)) + load(equations, (below, at))) * nth(window, k)
            store(out, (c, x + LANES), value)


@inline
def _sum_across(rows: np.ndarray, c: int, x: int, window: Taps) -> Lanes:
    value = load(rows, (c, x + LANES)) * window[0]
    for k in range(1, len(window)):
        value += (load(rows, (c, x + LANES - k)) + load(rows, (c, x + LANES + k))) * nth(window, k)
    return value


@inline
def _solve(summed: np.ndarray, window: Taps, damping: Lanes, flow: np.ndarray, y: int) -> None:
    for x in range(0, flow.shape[2], LANES):
        gxx, gxy = _sum_across(summed, 0, x, window), _sum_across(summed, 1, x, window)
        gyy = _sum_across(summed, 2, x, window)
        gx, gy = _sum_across(summed, 3, x, window), _sum_across(summed, 4, x, window)
        pull = (gxx + gyy) * damping
        gxx, gyy = gxx + pull, gyy + pull
        gx, gy = gx + pull * load(flow, (0, y, x)), gy + pull * load(flow, (1, y, x))
        inverse = 1 / (maximum(gxx * gyy - gxy * gxy, 0) + REGULARISER)
        dx, dy = (gyy * gx - gxy * gy) * inverse, (gxx * gy - gxy * gx) * inverse
        # In flat regions the flow would dwindle to subnormal numbers, which some CPUs find slow.
        store(flow, (0, y, x), where_less(absolute(dx), 1e-9, 0, dx))
        store(flow, (1, y, x), where_less(absolute(dy), 1e-9, 0, dy))


@kernel
def enlarge(coarse: np.ndarray, coarse_width: int, width: int, height: int, row_step: int, out: np.ndarray) -> None:
    """Resize a level's framed flow bilinearly to the solved rows of the next, and multiply it by √2."""
    coarse_height, coarse_pitch = coarse.shape[1] - 2, coarse.shape[2] - 2
    pitch = out.shape[2]
    # Eight neighbours read from at most eight sources: one load and a permutation serve them all.
    starts, parts = np.empty(pitch, np.int32), np.empty((2, pitch), np.float32)
    for x in range(pitch):
        source = min(max((x + 0.5) * coarse_width / width - 0.5, 0.0), coarse_width - 1.0)
        starts[x] = int(source)
        parts[0, x], parts[1, x] = starts[x] - starts[x - x % LANES], source - starts[x]
    row = np.zeros(coarse_pitch + LANES, np.float32)
    for c in range(2):
        for y in range(out.shape[1]):
            source = min(max((y * row_step + 0.5) * coarse_height / height - 0.5, 0.0), coarse_height - 1.0)
            top = int(source)
            lower = splat((source - top) * np.sqrt(2))
            upper = np.sqrt(2) - lower
            for x in range(0, coarse_pitch, LANES):
                store(
                    row,
                    x,
                    load(coarse, (c, top + 1, x + 1)) * upper + load(coarse, (c, top + 2, x + 1)) * lower,
                )
            for x in range(0, pitch, LANES):
                start, offsets = item(starts, x), load(parts, (0, x))
                left, right = pick(load(row, start), offsets), pick(load(row, start + 1), offsets)
                store(out, (c, y, x), left + (right - left) * load(parts, (1, x)))
