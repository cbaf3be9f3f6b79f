"""Farnebäck's flow for a fraction of the work.

- Every level is solved at its own resolution, which is what keeps small, quick motion. But levels lie so close that
  each needs just one step, and neighbouring pixels give nearly the same equations. So those are set up at every other
  row and column, and the flow is kept for every other row.
- The quadratic around a pixel is read off the 3×3 differences of one smoothed image, where it is needed.
- Where the smoothed image does not change, the flow is zero, and nothing is computed.

Inside the kernels a column counts pairs of pixels, so one vector serves a tile.
"""

import numpy as np

from kinetrace.simd import (
    LANES,
    Lanes,
    floor,
    inline,
    item,
    kernel,
    load,
    load_fours,
    maximum,
    minimum,
    ramp,
    splat,
    store,
    unzip,
    where_less,
    zip_up,
)
from kinetrace.trajectories.flow.expansion import gaussian_taps, replicate_ends
from kinetrace.trajectories.flow.median import middle_of_three
from kinetrace.trajectories.flow.refinement import blend_rows, edge_weight, solved, sources_along, stretched
from kinetrace.trajectories.flow.smoothing import changed_tiles, smoothed
from kinetrace.trajectories.pyramid import Pyramid, flow_at, image_at, mirror_border

LEAST_CHANGE = 1.5
"""In grey levels at full size. A smaller level has less noise, and the same motion changes it less."""

DAMPING = 0.07
"""How strongly the flow is held to the coarser level's, as a share of the window's evidence.

Along a straight edge there is no evidence, and undamped flow slides at random.
"""

MARGIN = 2
"""Pixels this near an edge, in either frame, give no evidence."""

# The weights with which equations are pooled. Even and odd pixels lie differently among them, and get equal spreads.
DOWN = gaussian_taps(2, 0.9)
AT_EVEN = (0.35, 0.325)
AT_ODD = (0.4, 0.1)

_HELD = 8  # rows: the next power of two above a window's


class SparseFlow:
    """A `Flow`."""

    step = 2

    def prepare(self, pyramid: Pyramid, grey: np.ndarray, images: np.ndarray | None = None) -> np.ndarray:
        return smoothed(pyramid, pyramid.shrink(grey) if images is None else images)

    def between(
        self, pyramid: Pyramid, earlier: np.ndarray, later: np.ndarray, cameras: np.ndarray | None = None
    ) -> np.ndarray:
        """With `cameras`, a homography for each level, it is the motion that they leave unexplained."""
        flow = pyramid.empty(2)
        _coarse_to_fine(earlier, later, pyramid.table, pyramid.no_camera if cameras is None else cameras, flow)
        return flow


@kernel
def _coarse_to_fine(
    earlier: np.ndarray, later: np.ndarray, table: np.ndarray, cameras: np.ndarray, out: np.ndarray
) -> None:
    coarse, coarse_size = np.zeros((2, 3, LANES + 2), np.float32), (1, 1)
    for level in range(len(table) - 1, -1, -1):
        before, after, flow = (
            image_at(earlier, table, level),
            image_at(later, table, level),
            flow_at(out, table, level, 2),
        )
        width, height = table[level, 0], table[level, 1]
        counts, columns = changed_tiles(before, after, width, LEAST_CHANGE * width / table[0, 0])
        solve_level(before, after, width, cameras[level], coarse, coarse_size, counts, columns, flow)
        coarse, coarse_size = flow, (width, height)


@kernel
def solve_level(
    earlier: np.ndarray,
    later: np.ndarray,
    width: int,
    camera: np.ndarray,
    coarse: np.ndarray,
    coarse_size: tuple[int, int],
    counts: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """One level's framed flow from the coarser one's, in the tiles that `changed_tiles` gave.

    The image is streamed: each stage works a few rows behind the one before, and only those rows are held.
    """
    height, rows, half = earlier.shape[0] - 2, len(counts), (earlier.shape[1] - 2) // 2
    starts, parts = sources_along(coarse_size[0], width, 2 * half)
    line = np.zeros((2, coarse.shape[2] + LANES), np.float32)
    cells, aims = np.empty(half, np.int32), np.empty((3, half), np.float32)
    guesses = np.empty((_HELD, 4, half), np.float32)  # x and y at the even pixels, then at the odd ones
    equations = np.empty((_HELD, 5, half), np.float32)
    summed, middles = np.zeros((5, half + 2 * LANES), np.float32), np.zeros((4, half + 2 * LANES), np.float32)
    flows = np.empty((_HELD, 4, half), np.float32)
    for row in range(rows + 3):
        if row < rows:
            tiles, slot = columns[row, : counts[row]], row % _HELD
            _clear(equations[slot], len(tiles) * LANES < half)
            if len(tiles):
                source = (2 * row + 0.5) * coarse_size[1] / height - 0.5
                _enlarge(coarse, source / 2, starts, parts, tiles, line, guesses[slot])
                _aim(guesses[slot], 2 * row, width, later.shape, camera, tiles, cells, aims)
                _set_up(earlier, later, 2 * row, guesses[slot], tiles, cells, aims, equations[slot])
        y = row - 2
        if 0 <= y < rows:
            tiles, slot = columns[y, : counts[y]], y % _HELD
            _clear(flows[slot], len(tiles) * LANES < half)
            if len(tiles):
                _clear(summed, len(tiles) * LANES < half)
                _sum_down(equations, y, rows, tiles, summed)
                replicate_ends(summed, (width + 1) // 2)
                _solve(summed, guesses[slot], tiles, flows[slot])
        y = row - 3
        if y >= 0:
            tiles = columns[y, : counts[y]]
            for c in range(2):
                _clear(out[c, y + 1 : y + 2], len(tiles) * LANES < half)
            if len(tiles):
                _clear(middles, len(tiles) * LANES < half)
                _median(flows, y, rows, width, tiles, middles, out)
    for c in range(2):
        mirror_border(out[c], width)


@inline
def _clear(rows: np.ndarray, is_needed: bool) -> None:
    flat = rows.reshape(-1)
    for i in range(len(flat) if is_needed else 0):
        flat[i] = 0


@inline
def _enlarge(
    coarse: np.ndarray,
    source: float,
    starts: np.ndarray,
    parts: np.ndarray,
    tiles: np.ndarray,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    """The coarser flow at its fractional row `source`, resized and multiplied by √2."""
    blend_rows(coarse, source, starts[2 * tiles[0]], starts[2 * (tiles[-1] + LANES) - 1] + 2, line)
    for i in range(len(tiles)):
        x = item(tiles, i)
        for c in range(2):
            even, odd = unzip(
                stretched(line, c, starts, parts, 2 * x), stretched(line, c, starts, parts, 2 * x + LANES)
            )
            store(out, (c, x), even)
            store(out, (2 + c, x), odd)


@inline
def _aim(
    guess: np.ndarray,
    y: int,
    width: int,
    shape: tuple[int, ...],
    camera: np.ndarray,
    tiles: np.ndarray,
    cells: np.ndarray,
    aims: np.ndarray,
) -> None:
    """Where each even pixel of a row lands in the later frame, and how much its equation counts.

    `cells` gets the start of the 4×4 pixels around that place, counted from the row. `aims` gets
    the fractions along x and y, and the weight.
    """
    height = shape[0] - 2
    row_weight = edge_weight(splat(y)) * edge_weight(splat(height - 1 - y)) * (min(y, height - 1 - y) >= MARGIN)
    ax, bx = splat(camera[0, 0]), splat(camera[0, 1] * y + camera[0, 2])
    ay, by = splat(camera[1, 0]), splat(camera[1, 1] * y + camera[1, 2])
    az, bz = splat(camera[2, 0]), splat(camera[2, 1] * y + camera[2, 2])
    for i in range(len(tiles)):
        x = item(tiles, i)
        xs = 2 * (ramp() + x)
        nearness = 1 / (az * xs + bz)
        to_x = minimum(maximum((ax * xs + bx) * nearness + load(guess, (0, x)), 1), width - 3)
        to_y = minimum(maximum((ay * xs + by) * nearness + load(guess, (1, x)), 1), height - 3)
        left, top = floor(to_x), floor(to_y)
        room = minimum(minimum(left, (width - 2) - left), minimum(top, (height - 2) - top))
        weight = row_weight * edge_weight(xs) * edge_weight((width - 1) - xs)
        store(cells, x, (top - y) * shape[1] + left)
        store(aims, (0, x), to_x - left)
        store(aims, (1, x), to_y - top)
        store(aims, (2, x), where_less(minimum(room, minimum(xs, (width - 1) - xs)), MARGIN, 0, weight))


@inline
def _around(image: np.ndarray, y: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    """In a row of a framed image: a tile's even pixels, between their neighbours."""
    left, middle = unzip(load(image, (y, 2 * x)), load(image, (y, 2 * x + LANES)))
    return left, middle, unzip(load(image, (y, 2 * x + 2)), load(image, (y, 2 * x + LANES + 2)))[0]


@inline
def _along(pixels: np.ndarray, cells: np.ndarray, x: int, offset: int, share: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    a, b, c, d = load_fours(pixels, cells, x, offset)
    return a + share * (b - a), b + share * (c - b), c + share * (d - c)


@inline
def _between(a: tuple[Lanes, ...], b: tuple[Lanes, ...], share: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


@inline
def _quadratic(above: tuple[Lanes, ...], middle: tuple[Lanes, ...], below: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    """Twice bx, by, Qxx and Qyy, and eight times Qxy."""
    return (
        middle[2] - middle[0],
        below[1] - above[1],
        middle[2] + middle[0] - 2 * middle[1],
        below[1] + above[1] - 2 * middle[1],
        (below[2] - below[0]) - (above[2] - above[0]),
    )


@inline
def _set_up(
    earlier: np.ndarray,
    later: np.ndarray,
    y: int,
    guess: np.ndarray,
    tiles: np.ndarray,
    cells: np.ndarray,
    aims: np.ndarray,
    out: np.ndarray,
) -> None:
    """Gxx, Gxy, Gyy, gx and gy."""
    pixels, row_length = later.reshape(-1), later.shape[1]
    for i in range(len(tiles)):
        x = item(tiles, i)
        along, down = load(aims, (0, x)), load(aims, (1, x))
        a, b = _along(pixels, cells, x, y * row_length, along), _along(pixels, cells, x, (y + 1) * row_length, along)
        c, d = (
            _along(pixels, cells, x, (y + 2) * row_length, along),
            _along(pixels, cells, x, (y + 3) * row_length, along),
        )
        then = _quadratic(_between(a, b, down), _between(b, c, down), _between(c, d, down))
        now = _quadratic(_around(earlier, y, x), _around(earlier, y + 1, x), _around(earlier, y + 2, x))
        weight = load(aims, (2, x)) * 0.25
        qxx, qyy, qxy = (now[2] + then[2]) * weight, (now[3] + then[3]) * weight, (now[4] + then[4]) * (weight * 0.25)
        dx, dy = load(guess, (0, x)), load(guess, (1, x))
        rx = (now[0] - then[0]) * weight + qxx * dx + qxy * dy
        ry = (now[1] - then[1]) * weight + qxy * dx + qyy * dy
        store(out, (0, x), qxx * qxx + qxy * qxy)
        store(out, (1, x), (qxx + qyy) * qxy)
        store(out, (2, x), qyy * qyy + qxy * qxy)
        store(out, (3, x), qxx * rx + qxy * ry)
        store(out, (4, x), qxy * rx + qyy * ry)


@inline
def _sum_down(equations: np.ndarray, y: int, rows: int, tiles: np.ndarray, out: np.ndarray) -> None:
    a, b, middle = max(y - 2, 0) % _HELD, max(y - 1, 0) % _HELD, y % _HELD
    d, e = min(y + 1, rows - 1) % _HELD, min(y + 2, rows - 1) % _HELD
    for c in range(5):
        for i in range(len(tiles)):
            x = item(tiles, i)
            value = load(equations, (middle, c, x)) * DOWN[0]
            value += (load(equations, (b, c, x)) + load(equations, (d, c, x))) * DOWN[1]
            value += (load(equations, (a, c, x)) + load(equations, (e, c, x))) * DOWN[2]
            store(out, (c, x + LANES), value)


@inline
def _sum_across(rows: np.ndarray, c: int, x: int) -> tuple[Lanes, Lanes]:
    at = x + LANES
    before, own, after = load(rows, (c, at - 1)), load(rows, (c, at)), load(rows, (c, at + 1))
    even = own * AT_EVEN[0] + (before + after) * AT_EVEN[1]
    return even, (own + after) * AT_ODD[0] + (before + load(rows, (c, at + 2))) * AT_ODD[1]


@inline
def _damped(system: tuple[Lanes, ...], guess: np.ndarray, first: int, x: int, out: np.ndarray) -> None:
    gxx, gxy, gyy, gx, gy = system
    pull = (gxx + gyy) * DAMPING
    gx, gy = gx + pull * load(guess, (first, x)), gy + pull * load(guess, (first + 1, x))
    dx, dy = solved(gxx + pull, gxy, gyy + pull, gx, gy)
    store(out, (first, x), dx)
    store(out, (first + 1, x), dy)


@inline
def _solve(summed: np.ndarray, guess: np.ndarray, tiles: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(tiles)):
        x = item(tiles, i)
        gxx, gxy, gyy = _sum_across(summed, 0, x), _sum_across(summed, 1, x), _sum_across(summed, 2, x)
        gx, gy = _sum_across(summed, 3, x), _sum_across(summed, 4, x)
        _damped((gxx[0], gxy[0], gyy[0], gx[0], gy[0]), guess, 0, x, out)
        _damped((gxx[1], gxy[1], gyy[1], gx[1], gy[1]), guess, 2, x, out)


@inline
def _median(
    flows: np.ndarray, y: int, rows: int, width: int, tiles: np.ndarray, middles: np.ndarray, out: np.ndarray
) -> None:
    """The median of three rows, and then of five pixels along the row."""
    above, own, below = max(y - 1, 0) % _HELD, y % _HELD, min(y + 1, rows - 1) % _HELD
    for c in range(4):
        for i in range(len(tiles)):
            x = item(tiles, i)
            value = middle_of_three(load(flows, (above, c, x)), load(flows, (own, c, x)), load(flows, (below, c, x)))
            store(middles, (c, x + LANES), value)
    replicate_ends(middles, (width + 1) // 2)
    for i in range(len(tiles)):
        x = item(tiles, i)
        for c in range(2):
            at = x + LANES
            p, q = load(middles, (2 + c, at - 1)), load(middles, (c, at))
            r, s = load(middles, (2 + c, at)), load(middles, (c, at + 1))
            # An even pixel and the odd one after it share these four, of which two can be the median.
            low, high = maximum(minimum(p, q), minimum(r, s)), minimum(maximum(p, q), maximum(r, s))
            even = middle_of_three(low, high, load(middles, (c, at - 1)))
            left, right = zip_up(even, middle_of_three(low, high, load(middles, (2 + c, at + 1))))
            store(out, (c, y + 1, 2 * x + 1), left)
            store(out, (c, y + 1, 2 * x + LANES + 1), right)
