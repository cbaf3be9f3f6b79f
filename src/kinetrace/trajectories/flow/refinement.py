"""One step of Farnebäck's displacement estimate, and the hand-over from one level to the next."""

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
from kinetrace.trajectories.flow.expansion import TERMS, Taps, gaussian_taps, replicate_ends

REGULARISER = 0.001
"""Added to the determinant, so that flow fades to zero where there is no texture."""


WINDOW = gaussian_taps(5, 1.5)
"""The weights with which neighbouring pixels' equations are pooled."""


@inline
def edge_weight(distance: Lanes) -> Lanes:
    return where_less(distance, 2, 0.14, where_less(distance, 5, 0.4472, 1))


@inline
def _aim(flow: np.ndarray, y: int, width: int, cells: np.ndarray, parts: np.ndarray) -> None:
    """Where each pixel of a row lands in the later frame, and how much its equation counts.

    `cells` gets the column and row. `parts` gets the fractions along x and y, whether the point
    is inside the frame, and the weight.
    """
    height = flow.shape[1]
    row_weight = edge_weight(splat(y)) * edge_weight(splat(height - 1 - y))
    for x in range(0, flow.shape[2], LANES):
        xs = ramp() + x
        to_x, to_y = xs + load(flow, (0, y, x)), y + load(flow, (1, y, x))
        left, top = floor(to_x), floor(to_y)
        room = minimum(minimum(left, (width - 2) - left), minimum(top, (height - 2) - top))
        weight = row_weight * edge_weight(xs) * edge_weight((width - 1) - xs)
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
def refine(earlier: np.ndarray, later: np.ndarray, width: int, window: Taps, flow: np.ndarray) -> None:
    """Replace `flow`, of shape (2, height, pitch), by a better estimate. Only the rows inside the window are held."""
    rows, pitch = flow.shape[1], flow.shape[2]
    radius = len(window) - 1
    held = 2 * radius + 1
    cells, parts = np.empty((2, pitch), np.int32), np.empty((4, pitch), np.float32)
    equations = np.empty((held, 5 * pitch), np.float32)  # Gxx, Gxy, Gyy, gx and gy of the last rows
    summed = np.empty((5, pitch + 2 * LANES), np.float32)
    for row in range(rows + radius):
        if row < rows:
            _aim(flow, row, width, cells, parts)
            y, slot = row, row % held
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
            _sum_down(equations, row - radius, rows, window, summed)
            replicate_ends(summed, width)
            _solve(summed, window, flow, row - radius)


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
def _solve(summed: np.ndarray, window: Taps, flow: np.ndarray, y: int) -> None:
    for x in range(0, flow.shape[2], LANES):
        gxx, gxy = _sum_across(summed, 0, x, window), _sum_across(summed, 1, x, window)
        gyy = _sum_across(summed, 2, x, window)
        gx, gy = _sum_across(summed, 3, x, window), _sum_across(summed, 4, x, window)
        dx, dy = solved(gxx, gxy, gyy, gx, gy)
        store(flow, (0, y, x), dx)
        store(flow, (1, y, x), dy)


@inline
def solved(gxx: Lanes, gxy: Lanes, gyy: Lanes, gx: Lanes, gy: Lanes) -> tuple[Lanes, Lanes]:
    inverse = 1 / (maximum(gxx * gyy - gxy * gxy, 0) + REGULARISER)
    dx, dy = (gyy * gx - gxy * gy) * inverse, (gxx * gy - gxy * gx) * inverse
    # In flat regions the flow would dwindle to subnormal numbers, which some CPUs find slow.
    return where_less(absolute(dx), 1e-9, 0, dx), where_less(absolute(dy), 1e-9, 0, dy)


@kernel
def sources_along(coarse_width: int, width: int, pitch: int) -> tuple[np.ndarray, np.ndarray]:
    """For enlarging a row: the pixel to the left of each target; its distance from its vector's first; and a share.

    Eight neighbours read from at most eight sources, so one load and a permutation serve them all.
    """
    starts, parts = np.empty(pitch, np.int32), np.empty((2, pitch), np.float32)
    for x in range(pitch):
        source = min(max((x + 0.5) * coarse_width / width - 0.5, 0.0), coarse_width - 1.0)
        starts[x] = int(source)
        parts[0, x], parts[1, x] = starts[x] - starts[x - x % LANES], source - starts[x]
    return starts, parts


@inline
def blend_rows(coarse: np.ndarray, source: float, start: int, stop: int, line: np.ndarray) -> None:
    """Some columns of a framed flow at its fractional row `source`, multiplied by √2."""
    source = min(max(source, 0.0), coarse.shape[1] - 3.0)
    top = int(source)
    lower = splat((source - top) * np.sqrt(2))
    upper = np.sqrt(2) - lower
    for x in range(start - start % LANES, min(stop, coarse.shape[2] - 2), LANES):
        for c in range(2):
            above, below = load(coarse, (c, top + 1, x + 1)), load(coarse, (c, top + 2, x + 1))
            store(line, (c, x), above * upper + below * lower)


@inline
def stretched(line: np.ndarray, c: int, starts: np.ndarray, parts: np.ndarray, x: int) -> Lanes:
    start, offsets = item(starts, x), load(parts, (0, x))
    left, right = pick(load(line, (c, start)), offsets), pick(load(line, (c, start + 1)), offsets)
    return left + (right - left) * load(parts, (1, x))


@kernel
def enlarge(coarse: np.ndarray, coarse_width: int, width: int, out: np.ndarray) -> None:
    """Resize a level's framed flow bilinearly to the next, and multiply it by √2."""
    coarse_height, height, pitch = coarse.shape[1] - 2, out.shape[1], out.shape[2]
    starts, parts = sources_along(coarse_width, width, pitch)
    line = np.zeros((2, coarse.shape[2] + LANES), np.float32)
    for y in range(height):
        blend_rows(coarse, (y + 0.5) * coarse_height / height - 0.5, 0, coarse_width, line)
        for c in range(2):
            for x in range(0, pitch, LANES):
                store(out, (c, y, x), stretched(line, c, starts, parts, x))
