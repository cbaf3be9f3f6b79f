"""HOG, HOF and MBH of square patches in one frame.

Eight orientation bins are exactly one vector, so a pixel joins a histogram by one product with a row of a table.
The image is swept once from the top. Only one row of the integral histogram is held; a patch takes
its corners from that row as the sweep passes them; and pixels under no patch are never visited.
"""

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
    ramp,
    splat,
    sqrt,
    store,
    total,
    unzip,
    where_less,
)

BINS = 8
FIELDS = 4
"""The vector fields that are binned: image gradient (HOG), flow (HOF), and its gradients (MBHx, MBHy)."""

Edges = tuple[int, ...]
"""Those of a patch's cells, from its corner. A tuple's length is known at compile time, so loops unroll."""

_HOF = 1
_STILL_FLOW = 0.4
_BIN_FLOOR = 0.05
_DIRECTIONS = 128  # in a quadrant
_FINE = FIELDS  # the image gradient at the columns that a step of 2 passes over


def patch_size(cells: int) -> int:
    """Values for one patch. They lie as [cell, field, bin], followed by each cell's ninth HOF bin."""
    return cells * cells * (FIELDS * BINS + 1)


def cell_edges(patch: int, cells: int) -> Edges:
    return tuple(patch // cells * cell for cell in range(cells + 1))


def descriptor_order(cells: int, temporal_cells: int) -> np.ndarray:
    """Indices that turn `temporal_cells` patches, laid end to end, into HOG, HOF, MBHx and MBHy."""
    places = np.arange(temporal_cells * patch_size(cells)).reshape(temporal_cells, -1)
    binned = places[:, : -cells * cells].reshape(temporal_cells, -1, FIELDS, BINS)
    fields = [binned[:, :, field] for field in range(FIELDS)]
    fields[_HOF] = np.dstack([fields[_HOF], places[:, -cells * cells :]])
    return np.concatenate([field.ravel() for field in fields])


def _votes() -> np.ndarray:
    """For points evenly around the diamond |x| + |y| = 1: the magnitude, shared between the two nearest bins."""
    around = np.linspace(0, 4, 4 * _DIRECTIONS + 1)
    x, y = (np.interp(around, range(5), corners) for corners in ([1, 0, -1, 0, 1], [0, 1, 0, -1, 0]))
    distances = np.abs(np.arctan2(y, x)[:, None] / (np.pi / 4) % BINS - np.arange(BINS))
    shares = (1 - np.minimum(distances, BINS - distances)).clip(min=0)
    return (np.hypot(x, y)[:, None] * shares).astype(np.float32).ravel()


_VOTES = _votes()


@inline
def _note(x: Lanes, y: Lanes, weight: Lanes, places: np.ndarray, sizes: np.ndarray, at: tuple[int, int]) -> None:
    """Where eight vectors' votes begin in the table, and their factors."""
    size = absolute(x) + absolute(y)
    place = minimum(absolute(y) / size, 1)
    place = where_less(x, 0, 2 - place, place)
    place = where_less(y, 0, 4 - place, place)
    store(places, at, floor(place * _DIRECTIONS + 0.5) * BINS)
    store(sizes, at, size * weight)


@inline
def _sampled(flow: np.ndarray, c: int, y: int, x: int, step: int) -> Lanes:
    return unzip(load(flow, (c, y, x)), load(flow, (c, y, x + LANES)))[0] if step == 2 else load(flow, (c, y, x))


@inline
def _measure(
    image: np.ndarray,
    flow: np.ndarray,
    width: int,
    row: int,
    column: int,
    step: int,
    speed: float,
    places: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """The fields at eight samples. The last row of `sizes` says whether each is still."""
    y, x, area = row * step, column * step, step * step
    along = load(image, (y + 1, x + 2)) - load(image, (y + 1, x))
    down = load(image, (y + 2, x + 1)) - load(image, (y, x + 1))
    if step == 2:
        x += LANES
        along, fine_along = unzip(along, load(image, (y + 1, x + 2)) - load(image, (y + 1, x)))
        down, fine_down = unzip(down, load(image, (y + 2, x + 1)) - load(image, (y, x + 1)))
        x -= LANES
        _note(fine_along, fine_down, where_less(2 * ramp() + x, width - 1, step, 0), places, sizes, (_FINE, column))
    _note(along, down, splat(step), places, sizes, (0, column))
    dx, dy = _sampled(flow, 0, row + 1, x + 1, step), _sampled(flow, 1, row + 1, x + 1, step)
    limit, squares = (_STILL_FLOW / speed) ** 2, dx * dx + dy * dy
    _note(dx, dy, where_less(limit, squares, speed * area, 0), places, sizes, (_HOF, column))
    store(sizes, (_FINE + 1, column), where_less(limit, squares, 0, area))
    for c in range(2):
        along = _sampled(flow, c, row + 1, x + 2, step) - _sampled(flow, c, row + 1, x, step)
        down = _sampled(flow, c, row + 2, x + 1, step) - _sampled(flow, c, row, x + 1, step)
        _note(along, down * (1 / step), splat(speed * area), places, sizes, (2 + c, column))


@inline
def _vote(places: np.ndarray, sizes: np.ndarray, field: int, x: int) -> Lanes:
    return load(_VOTES, item(places, (field, x))) * item(sizes, (field, x))


@inline
def _add_row(
    places: np.ndarray, sizes: np.ndarray, start: int, stop: int, integral: np.ndarray, still: np.ndarray
) -> None:
    hog, hof, mbhx, mbhy, resting = splat(0), splat(0), splat(0), splat(0), np.float32(0)
    for x in range(start, stop):
        shared = _vote(places, sizes, _FINE, x)  # with the next sample, so that no cell leans to one side
        hog += _vote(places, sizes, 0, x) + shared
        hof += _vote(places, sizes, 1, x)
        mbhx += _vote(places, sizes, 2, x)
        mbhy += _vote(places, sizes, 3, x)
        resting += item(sizes, (_FINE + 1, x))
        at = (x + 1) * FIELDS * BINS
        store(integral, at, load(integral, at) + (hog - 0.5 * shared))
        store(integral, at + BINS, load(integral, at + BINS) + hof)
        store(integral, at + 2 * BINS, load(integral, at + 2 * BINS) + mbhx)
        store(integral, at + 3 * BINS, load(integral, at + 3 * BINS) + mbhy)
        still[np.uint64(x + 1)] += resting


@inline
def _samples_before(pixel: int, step: int) -> int:
    return (pixel + step - 1) >> (step - 1)


@inline
def _take_edge(
    integral: np.ndarray, still: np.ndarray, left: int, edges: Edges, edge: int, step: int, out: np.ndarray, n: int
) -> None:
    """Use the integral at one horizontal edge of a patch: it ends the cells above, and begins those below."""
    cells = len(edges) - 1
    stills = cells * cells * FIELDS * BINS
    for column in range(cells):
        x, end = _samples_before(left + nth(edges, column), step), _samples_before(left + nth(edges, column + 1), step)
        below = column * cells + edge
        for field in range(FIELDS):
            span = load(integral, (end * FIELDS + field) * BINS) - load(integral, (x * FIELDS + field) * BINS)
            if edge > 0:
                at = ((below - 1) * FIELDS + field) * BINS
                store(out, (n, at), maximum(span - load(out, (n, at)), 0) + _BIN_FLOOR)
            if edge < cells:
                store(out, (n, (below * FIELDS + field) * BINS), span)
        resting = item(still, end) - item(still, x)
        if edge > 0:
            out[n, stills + below - 1] = resting - item(out, (n, stills + below - 1)) + np.float32(_BIN_FLOOR)
        if edge < cells:
            out[n, stills + below] = resting


@inline
def _root_normalise(sums: np.ndarray, i: int, cell_count: int, out: np.ndarray, n: int) -> None:
    stills = cell_count * FIELDS * BINS
    for field in range(FIELDS):
        masses = splat(0)
        for cell in range(cell_count):
            masses += load(sums, (i, (cell * FIELDS + field) * BINS))
        mass = total(masses)
        for cell in range(cell_count if field == _HOF else 0):
            mass += item(sums, (i, stills + cell))
        share = np.float32(1) / mass
        for cell in range(cell_count):
            at = (cell * FIELDS + field) * BINS
            store(out, (n, at), sqrt(load(sums, (i, at)) * share))
        for cell in range(cell_count if field == _HOF else 0):
            out[np.uint64(n), stills + cell] = np.sqrt(item(sums, (i, stills + cell)) * share)


@inline
def _corner(centre: float, patch: int, size: int) -> int:
    return min(max(int(np.rint(centre)) - patch // 2, 0), size - patch)


@kernel
def describe_patches(
    image: np.ndarray,
    flow: np.ndarray,
    width: int,
    speed: float,
    centres: np.ndarray,
    chosen: np.ndarray,
    patch: int,
    edges: Edges,
    step: int,
    out: np.ndarray,
) -> None:
    """Fill ``out[chosen]`` with the normalised histograms around ``centres[chosen]``.

    `image` and `flow` are framed, and at least `patch` pixels each way. The flow is multiplied by `speed`. A patch that
    would cross an edge slides inward. With a `step` of 2, only the even rows of the image are binned, and of the flow,
    which has only those rows, the even columns. They count for the others.
    """
    height, pitch, cells = image.shape[0] - 2, (image.shape[1] - 2) // step, len(edges) - 1
    # The patches are sorted by their top row. Those of row y lie from firsts[y] to firsts[y + 1].
    firsts, rows, lefts = np.zeros(height + 3, np.int64), np.empty_like(chosen), np.empty_like(chosen)
    for n in chosen:
        firsts[_corner(centres[n, 1], patch, height) + 2] += 1
    firsts = firsts.cumsum()
    for n in chosen:
        after = _corner(centres[n, 1], patch, height) + 1
        rows[firsts[after]], lefts[firsts[after]] = n, _corner(centres[n, 0], patch, width)
        firsts[after] += 1

    sums = np.empty((len(chosen), out.shape[1]), np.float32)
    covered_until = np.zeros(pitch // LANES + 1, np.int64)  # for each group of eight samples
    places, sizes = np.zeros((_FINE + 1, pitch), np.int32), np.zeros((_FINE + 2, pitch), np.float32)
    integral, still = np.zeros((pitch + 1) * FIELDS * BINS, np.float32), np.zeros(pitch + 1, np.float32)
    for y in range(height + 1):
        for i in range(firsts[y], firsts[y + 1]):
            _take_edge(integral, still, item(lefts, i), edges, 0, step, sums, i)
            start, stop = _samples_before(item(lefts, i), step), _samples_before(item(lefts, i) + edges[-1], step)
            for group in range(max(start - 1, 0) // LANES, (stop - 1) // LANES + 1):
                covered_until[np.uint64(group)] = y + edges[-1]
        for edge in range(1, cells + 1):
            top = y - nth(edges, edge)
            for i in range(firsts[top], firsts[top + 1]) if top >= 0 else range(0):
                _take_edge(integral, still, item(lefts, i), edges, edge, step, sums, i)
        top = y - edges[-1]
        for i in range(firsts[top], firsts[top + 1]) if top >= 0 else range(0):
            _root_normalise(sums, i, cells * cells, out, item(rows, i))
        if y % step:
            continue
        start = 0
        for group in range(len(covered_until)):
            if covered_until[group] > y:
                _measure(image, flow, width, y // step, group * LANES, step, speed, places, sizes)
            else:
                _add_row(places, sizes, start, group * LANES, integral, still)
                start = (group + 1) * LANES
