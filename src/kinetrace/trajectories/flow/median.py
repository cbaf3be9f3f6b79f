"""The 5×5 median of a flow field, as a sorting network."""

import numpy as np

from kinetrace.simd import LANES, Lanes, inline, kernel, load, maximum, minimum, store
from kinetrace.trajectories.flow.expansion import replicate_ends
from kinetrace.trajectories.pyramid import mirror_border


@inline
def _sorted(five: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    """Sort five vectors lane by lane. The compiler drops the steps whose results go unused."""
    a, b, c, d, e = five
    a, b = minimum(a, b), maximum(a, b)
    d, e = minimum(d, e), maximum(d, e)
    c, e = minimum(c, e), maximum(c, e)
    c, d = minimum(c, d), maximum(c, d)
    a, d = minimum(a, d), maximum(a, d)
    a, c = minimum(a, c), maximum(a, c)
    b, e = minimum(b, e), maximum(b, e)
    b, d = minimum(b, d), maximum(b, d)
    b, c = minimum(b, c), maximum(b, c)
    return a, b, c, d, e


@inline
def middle_of_three(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@inline
def _middle_of_five(five: tuple[Lanes, ...]) -> Lanes:
    a, b, c, d, e = five
    return middle_of_three(maximum(minimum(a, b), minimum(c, d)), minimum(maximum(a, b), maximum(c, d)), e)


@inline
def _down(flow: np.ndarray, c: int, y: int, x: int) -> tuple[Lanes, ...]:
    last = flow.shape[1] - 1
    return (
        load(flow, (c, max(y - 2, 0), x)),
        load(flow, (c, max(y - 1, 0), x)),
        load(flow, (c, y, x)),
        load(flow, (c, min(y + 1, last), x)),
        load(flow, (c, min(y + 2, last), x)),
    )


@inline
def _across(rows: np.ndarray, i: int, x: int) -> tuple[Lanes, ...]:
    at = x + LANES
    return (
        load(rows, (i, at - 2)),
        load(rows, (i, at - 1)),
        load(rows, (i, at)),
        load(rows, (i, at + 1)),
        load(rows, (i, at + 2)),
    )


@kernel
def exact_median(flow: np.ndarray, width: int, out: np.ndarray) -> None:
    """The median of each 5×5 window, as framed images.

    Once a window's columns and then its rows are sorted, the median is the middle one of: the
    largest just above the anti-diagonal, the middle one on it, and the smallest just below it.
    Neighbouring windows share the sorted columns.
    """
    height, pitch = flow.shape[1], flow.shape[2]
    ranks = np.empty((5, pitch + 2 * LANES), np.float32)
    for c in range(2):
        for y in range(height):
            for x in range(0, pitch, LANES):
                column = _sorted(_down(flow, c, y, x))
                for i in range(5):
                    store(ranks, (i, x + LANES), column[i])
            replicate_ends(ranks, width)
            for x in range(0, pitch, LANES):
                p, q = _sorted(_across(ranks, 0, x)), _sorted(_across(ranks, 1, x))
                r = _sorted(_across(ranks, 2, x))
                s, t = _sorted(_across(ranks, 3, x)), _sorted(_across(ranks, 4, x))
                above = maximum(maximum(p[3], q[2]), maximum(r[1], s[0]))
                on = _middle_of_five((p[4], q[3], r[2], s[1], t[0]))
                below = minimum(minimum(q[4], r[3]), minimum(s[2], t[1]))
                store(out, (c, y + 1, x + 1), middle_of_three(above, on, below))
        mirror_border(out[c], width)
