"""The flow of the 2013 programs, from one coarse-to-fine pass.

G. Farnebäck, "Two-frame motion estimation based on polynomial expansion", SCIA 2003.
"""

import cv2
import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.flow.expansion import Taps, expand, expansion_filters, terms_at
from kinetrace.trajectories.flow.median import exact_median
from kinetrace.trajectories.flow.refinement import WINDOW, enlarge, refine
from kinetrace.trajectories.pyramid import Pyramid, flow_at

FILTERS = expansion_filters(7, 1.5)

_REFINEMENTS = 2


class Farneback:
    """A `Flow` as the 2013 programs compute it, on a floating-point pyramid of its own."""

    step = 1

    def prepare(self, pyramid: Pyramid, grey: np.ndarray, images: np.ndarray | None = None) -> np.ndarray:
        return expand(pyramid, _blurred_levels(pyramid, grey), FILTERS)

    def between(self, pyramid: Pyramid, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        flow = pyramid.empty(2)
        _coarse_to_fine(earlier, later, pyramid.table, WINDOW, flow)
        return flow


@kernel
def _coarse_to_fine(earlier: np.ndarray, later: np.ndarray, table: np.ndarray, window: Taps, out: np.ndarray) -> None:
    for level in range(len(table) - 1, -1, -1):
        width, height = table[level, 0], table[level, 1]
        flow = np.empty((2, height, table[level, 2] - 2), np.float32)
        if level == len(table) - 1:
            flow[:] = 0
        else:
            enlarge(flow_at(out, table, level + 1), table[level + 1, 0], width, flow)
        for _ in range(_REFINEMENTS):
            refine(terms_at(earlier, table, level), terms_at(later, table, level), width, window, flow)
        exact_median(flow, width, flow_at(out, table, level))


def _blurred_levels(pyramid: Pyramid, grey: np.ndarray) -> np.ndarray:
    full = grey.astype(np.float32)
    levels = []
    for factor, size in zip(pyramid.factors, pyramid.sizes, strict=True):
        sigma = (float(factor) - 1) / 2
        taps = max(round(5 * sigma) | 1, 3)
        blurred = cv2.GaussianBlur(full, (taps, taps), sigma)  # with sigma 0 the weights are ¼, ½, ¼
        levels.append(cv2.resize(blurred, size, interpolation=cv2.INTER_LINEAR))
    return pyramid.pack(levels)
