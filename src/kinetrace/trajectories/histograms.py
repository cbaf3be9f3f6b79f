"""HOG, HOF and MBH of square patches in one frame.

Eight orientation bins are exactly one vector, so a pixel joins a histogram in a few instructions.
The image is swept once from the top. Only one row of the integral histogram is held; a patch takes
its corners from that row as the sweep passes them; and pixels under no patch are never visited.
"""

import numpy as np

from kinetrace.simd import (
    LANES,
    Lanes,
    absolute,
    inline,
    item,
    kernel,
    load,
    maximum,
    minimum,
    ramp,
    splat,
    sqrt,
    store,
    total,
    where_less,
)

BINS = 8
FIELDS = 4
"""The vector fields that are binned: image gradient (HOG), flow (HOF), and its gradients (MBHx, MBHy)."""

_HOF = 1
_STILL_FLOW = 0.4
_BIN_FLOOR = 0.05


def patch_size(cells: int) -> int:
    """Values for one patch. They lie as [cell, field, bin], followed by each cell's ninth HOF bin."""
    return cells * cells * (FIELDS * BINS + 1)


def descriptor_order(cells: int, temporal_cells: int) -> np.ndarray:
    """Indices that turn `temporal_cells` patches, laid end to end, into HOG, HOF, MBHx and MBHy."""
    places = np.arange(temporal_cells * patch_size(cells)).reshape(temporal_cells, -1)
    binned = places[:, : -cells * cells].reshape(temporal_cells, -1, FIELDS, BINS)
    fields = [binned[:, :, field] for field in range(FIELDS)]
    fields[_HOF] = np.dstack([fields[_HOF], places[:, -cells * cells :]])
    return np.concatenate([field.ravel() for field in fields])


@inline
def _polar(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """The angle in bins, from 0 to 8, and the magnitude."""
    ax, ay = absolute(x), absolute(y)
    t = minimum(ax, ay) / maximum(maximum(ax, ay), 1e-20)
    s = t * t
    # Abramowitz and Stegun's arctangent 4.4.47, times 4/π.
    angle = t * (1.2730689 + s * (-0.4205504 + s * (0.2293626 + s * (-0.1083947 + s * 0.0265281))))
    angle = where_less(ax, ay, 2 - angle, angle)
    angle = where_less(x, 0, 4 - angle, angle)
    return where_less(y, 0, 8 - angle, angle), sqrt(x * x + y * y)


@inline
def _measure(image: np.ndarray, flow: np.ndarray, y: int, x: int, speed: Lanes, out: np.ndarray) -> None:
    """Angle and magnitude of each field at eight pixels, then whether each pixel is still."""
    angle, size = _polar(
        load(image, (y + 1, x + 2)) - load(image, (y + 1, x)),
        load(image, (y + 2, x + 1)) - load(image, (y, x + 1)),
    )
    store(out, (0, x), angle)
    store(out, (1, x), size)
    angle, size = _polar(load(flow, (0, y + 1, x + 1)), load(flow, (1, y + 1, x + 1)))
    store(out, (2, x), angle)
    store(out, (3, x), where_less(_STILL_FLOW, size * speed, size * speed, 0))
    store(out, (8, x), where_less(_STILL_FLOW, size * speed, 0, 1))
    for c in range(2):
        angle, size = _polar(
            load(flow, (c, y + 1, x + 2)) - load(flow, (c, y + 1, x)),
            load(flow, (c, y + 2, x + 1)) - load(flow, (c, y, x + 1)),
        )
        store(out, (4 + 2 * c, x), angle)
        store(out, (5 + 2 * c, x), size * speed)


@inline
def _vote(measured: np.ndarray, field: int, x: int) -> Lanes:
    """One pixel's magnitude, shared linearly between the two bins around its angle."""
    nearness = absolute(absolute(item(measured, (2 * field, x)) - ramp()) - 4) - 3
    return maximum(nearness, 0) * item(measured, (2 * field + 1, x))


@inline
def _add_row(measured: np.ndarray, start: int, stop: int, integral: np.ndarray, still: np.ndarray) -> None:
    hog, hof, mbhx, mbhy, resting = splat(0), splat(0), splat(0), splat(0), np.float32(0)
    for x in range(start, stop):
        hog += _vote(measured, 0, x)
        hof += _vote(measured, 1, x)
        mbhx += _vote(measured, 2, x)
        mbhy += _vote(measured, 3, x)
        resting += item(measured, (8, x))
        at = (x + 1) * FIELDS * BINS
        store(integral, at, load(integral, at) + hog)
        store(integral, at + BINS, load(integral, at + BINS) + hof)
        store(integral, at + 2 * BINS, load(integral, at + 2 * BINS) + mbhx)
        store(integral, at + 3 * BINS, load(integral, at + 3 * BINS) + mbhy)
        still[np.uint64(x + 1)] += resting


@inline
def _take_edge(
    integral: np.ndarray,
    still: np.ndarray,
    left: int,
    side: int,
    cells: int,
    edge: int,
    out: np.ndarray,
    n: int,
) -> None:
    """Use the integral at one horizontal edge of a patch: it ends the cells above, and begins those below."""
    stills = cells * cells * FIELDS * BINS
    for column in range(cells):
        x, below = left + column * side, column * cells + edge
        for field in range(FIELDS):
            span = load(integral, ((x + side) * FIELDS + field) * BINS) - load(integral, (x * FIELDS + field) * BINS)
            if edge > 0:
                at = ((below - 1) * FIELDS + field) * BINS
                store(out, (n, at), span - load(out, (n, at)))
            if edge < cells:
                store(out, (n, (below * FIELDS + field) * BINS), span)
        resting = item(still, x + side) - item(still, x)
        if edge > 0:
            out[n, stills + below - 1] = resting - out[n, stills + below - 1]
        if edge < cells:
            out[n, stills + below] = resting


@inline
def _root_normalise(out: np.ndarray, n: int, cell_count: int, floor: np.float32) -> None:
    stills = cell_count * FIELDS * BINS
    for field in range(FIELDS):
        sums = splat(0)
        for at in range(field * BINS, stills, FIELDS * BINS):
            sums += maximum(load(out, (n, at)), 0) + floor
        mass = total(sums)
        if field == _HOF:
            for at in range(stills, stills + cell_count):
                mass += out[n, at] + floor
            for at in range(stills, stills + cell_count):
                out[n, at] = np.sqrt((out[n, at] + floor) / mass)
        share = splat(np.float32(1) / mass)
        for at in range(field * BINS, stills, FIELDS * BINS):
            store(out, (n, at), sqrt((maximum(load(out, (n, at)), 0) + floor) * share))


@kernel
def describe_patches(
    image: np.ndarray,
    flow: np.ndarray,
    width: int,
    speed: float,
    centres: np.ndarray,
    chosen: np.ndarray,
    patch: int,
    cells: int,
    row_step: int,
    out: np.ndarray,
) -> None:
    """Fill ``out[chosen]`` with the normalised histograms around ``centres[chosen]``.

    `image` and `flow` are framed, and at least `patch` pixels each way. The flow is multiplied
    by `speed`. A patch that would cross an edge slides inward. Only every `row_step`-th row of the
    image is binned, and counts that many times.
    """
    height, pitch, side = image.shape[0] - 2, image.shape[1] - 2, patch // cells
    # A linked list of the patches that begin at each row.
    first, following = np.full(height + 1, -1, np.int64), np.empty(len(chosen), np.int64)
    lefts = np.empty(len(chosen), np.int64)
    for i in range(len(chosen)):
        lefts[i] = min(max(round(centres[chosen[i], 0]) - patch // 2, 0), width - patch)
        top = min(max(round(centres[chosen[i], 1]) - patch // 2, 0), height - patch)
        following[i], first[top] = first[top], i

    covered_until = np.zeros(pitch // LANES + 1, np.int64)  # for each group of eight columns
    measured = np.empty((2 * FIELDS + 1, pitch), np.float32)
    integral, still = np.zeros((pitch + 1) * FIELDS * BINS, np.float32), np.zeros(pitch + 1, np.float32)
    for y in range(height + 1):
        for edge in range(min(cells, y // side) + 1):
            i = first[y - edge * side]
            while i >= 0:
                _take_edge(integral, still, lefts[i], side, cells, edge, out, chosen[i])
                if edge == 0:
                    for group in range(max(lefts[i] - 1, 0) // LANES, (lefts[i] + cells * side - 1) // LANES + 1):
                        covered_until[group] = y + cells * side
                elif edge == cells:
                    _root_normalise(out, chosen[i], cells * cells, np.float32(_BIN_FLOOR / row_step))
                i = following[i]
        if y % row_step:
            continue
        start = 0
        for group in range(len(covered_until)):
            if covered_until[group] > y:
                _measure(image, flow, y, group * LANES, splat(speed), measured)
            else:
                _add_row(measured, start, group * LANES, integral, still)
                start = (group + 1) * LANES
