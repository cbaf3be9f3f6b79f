"""Dense optical flow at every level of the pyramid, from one coarse-to-fine pass.

G. Farnebäck, "Two-frame motion estimation based on polynomial expansion", SCIA 2003.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.flow.expansion import Taps, expand, expansion_filters, gaussian_taps, terms_at
from kinetrace.trajectories.flow.median import exact_median, sparse_median
from kinetrace.trajectories.flow.refinement import Refinement, enlarge, refine
from kinetrace.trajectories.pyramid import Pyramid, flow_at


@dataclass(frozen=True, kw_only=True)
class Farneback:
    """One way to compute the flow.

    Attributes
    ----------
    own_pyramid
        Blur and resize each level from the full frame, in floating point. Otherwise the 8-bit
        pyramid that sampling and HOG need anyway is used.
    filters
        The filters of the polynomial expansion.
    refinement
        How each level is solved. Its `row_step` is 1 or 2.
    """

    own_pyramid: bool
    filters: tuple[Taps, Taps, Taps]
    refinement: Refinement

    def prepare(self, pyramid: Pyramid, grey: np.ndarray, images: np.ndarray | None = None) -> np.ndarray:
        """Expand every level of a frame. `images` is its 8-bit pyramid, if that is already made."""
        if self.own_pyramid:
            images = _blurred_levels(pyramid, grey)
        return expand(pyramid, pyramid.shrink(grey) if images is None else images, self.filters)

    def between(
        self, pyramid: Pyramid, earlier: np.ndarray, later: np.ndarray, *, cameras: np.ndarray | None = None
    ) -> np.ndarray:
        """The flow between two prepared frames. Read it with `flow_at`.

        With `cameras`, a homography for each level, it is the motion that they leave unexplained.
        """
        flow = pyramid.empty(2)
        cameras = pyramid.no_camera if cameras is None else cameras
        _coarse_to_fine(earlier, later, pyramid.table, cameras, self.refinement, flow)
        return flow


@kernel
def _coarse_to_fine(
    earlier: np.ndarray, later: np.ndarray, table: np.ndarray, cameras: np.ndarray, how: Refinement, out: np.ndarray
) -> None:
    for level in range(len(table) - 1, -1, -1):
        width, height = table[level, 0], table[level, 1]
        flow = np.empty((2, (height - 1) // how.row_step + 1, table[level, 2] - 2), np.float32)
        if level == len(table) - 1:
            flow[:] = 0
        else:
            enlarge(flow_at(out, table, level + 1), table[level + 1, 0], width, height, how.row_step, flow)
        for _ in range(how.iterations):
            refine(terms_at(earlier, table, level), terms_at(later, table, level), width, cameras[level], how, flow)
        if how.row_step == 1:
            exact_median(flow, width, flow_at(out, table, level))
        else:
            sparse_median(flow, width, flow_at(out, table, level))


def _blurred_levels(pyramid: Pyramid, grey: np.ndarray) -> np.ndarray:
    full = grey.astype(np.float32)
    levels = []
    for factor, size in zip(pyramid.factors, pyramid.sizes, strict=True):
        sigma = (float(factor) - 1) / 2
        taps = max(round(5 * sigma) | 1, 3)
        blurred = cv2.GaussianBlur(full, (taps, taps), sigma)  # with sigma 0 the weights are ¼, ½, ¼
        levels.append(cv2.resize(blurred, size, interpolation=cv2.INTER_LINEAR))
    return pyramid.pack(levels)


ORIGINAL = Farneback(
    own_pyramid=True,
    filters=expansion_filters(7, 1.5),
    refinement=Refinement(
        gaussian_taps(5, 1.5), gaussian_taps(5, 1.5), row_step=1, damping=0.0, margin=0, iterations=2
    ),
)

# Every level is still expanded at its own resolution, which is what keeps small, quick motion. The
# filters lose only their tails; neighbouring rows give nearly the same equations, so half are enough;
# and levels lie so close that each needs just one refinement.
FAST = Farneback(
    own_pyramid=False,
    filters=expansion_filters(4, 1.5),
    refinement=Refinement(
        gaussian_taps(3, 2.0), gaussian_taps(2, 0.9), row_step=2, damping=0.07, margin=2, iterations=1
    ),
)
