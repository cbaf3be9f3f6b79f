"""Dense optical flow at every level of the pyramid, from one coarse-to-fine pass.

G. Farnebäck, "Two-frame motion estimation based on polynomial expansion", SCIA 2003.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from kinetrace.simd import whole_lanes
from kinetrace.trajectories.flow.expansion import Taps, expand, expansion_filters, gaussian_taps
from kinetrace.trajectories.flow.median import exact_median, separable_median
from kinetrace.trajectories.flow.refinement import enlarge, refine
from kinetrace.trajectories.pyramid import Pyramid, framed

_NO_CAMERA = np.eye(3)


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
    window
        The weights with which neighbouring pixels' equations are pooled.
    iterations
        Refinements at each level.
    damping
        How strongly a refinement is held to the estimate before it, as a share of the window's
        evidence. Along a straight edge there is no evidence, and undamped flow slides at random.
    margin
        Pixels this near an edge give no evidence.
    median
        The filter that ends each level.
    """

    own_pyramid: bool
    filters: tuple[Taps, Taps, Taps]
    window: Taps
    iterations: int
    damping: float
    margin: int
    median: Callable[[np.ndarray, int, np.ndarray], None]

    def prepare(self, pyramid: Pyramid, grey: np.ndarray, images: list[np.ndarray]) -> list[np.ndarray]:
        """Expand every level of a frame, given the frame and its framed 8-bit pyramid."""
        if self.own_pyramid:
            images = _blurred_levels(pyramid, grey)
        return [expand(image, size[0], self.filters) for image, size in zip(images, pyramid.sizes, strict=True)]

    def between(
        self,
        pyramid: Pyramid,
        earlier: list[np.ndarray],
        later: list[np.ndarray],
        *,
        cameras: np.ndarray | None = None,
    ) -> np.ndarray:
        """The flow between two prepared frames, as a buffer of `Pyramid.empty_flow`.

        With `cameras`, a homography for each level, it is the motion that they leave unexplained.
        """
        result = pyramid.empty_flow()
        coarser = None
        for level in reversed(range(len(pyramid.sizes))):
            width, height = pyramid.sizes[level]
            flow = np.empty((2, height, whole_lanes(width)), np.float32)
            if coarser is None:
                flow.fill(0)
            else:
                enlarge(coarser, pyramid.sizes[level + 1][0], width, flow)
            camera = _NO_CAMERA if cameras is None else cameras[level]
            for _ in range(self.iterations):
                refine(earlier[level], later[level], width, camera, self.margin, self.window, self.damping, flow)
            coarser = pyramid.flow_at(result, level)
            self.median(flow, width, coarser)
        return result


def _blurred_levels(pyramid: Pyramid, grey: np.ndarray) -> list[np.ndarray]:
    full = grey.astype(np.float32)
    levels = []
    for factor, size in zip(pyramid.factors, pyramid.sizes, strict=True):
        sigma = (float(factor) - 1) / 2
        taps = max(round(5 * sigma) | 1, 3)
        blurred = cv2.GaussianBlur(full, (taps, taps), sigma)  # with sigma 0 the weights are ¼, ½, ¼
        levels.append(framed(cv2.resize(blurred, size, interpolation=cv2.INTER_LINEAR)))
    return levels


ORIGINAL = Farneback(
    own_pyramid=True,
    filters=expansion_filters(7, 1.5),
    window=gaussian_taps(5, 1.5),
    iterations=2,
    damping=0.0,
    margin=0,
    median=exact_median,
)

# Every level is still solved at its own resolution, which is what keeps small, quick motion. The
# filters lose only their tails, and levels lie so close that each needs just one refinement.
FAST = Farneback(
    own_pyramid=False,
    filters=expansion_filters(4, 1.5),
    window=gaussian_taps(3, 2.0),
    iterations=1,
    damping=0.07,
    margin=2,
    median=separable_median,
)
