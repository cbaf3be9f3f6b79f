"""The motion between two frames, split into the camera's and the scene's own.

Each public function here is a `CameraModel`: a replaceable part of the tracker.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kinetrace.trajectories.flow import Flow, SparseFlow
from kinetrace.trajectories.homography import fit_homography
from kinetrace.trajectories.matching import match_points, spread_points
from kinetrace.trajectories.pyramid import Pyramid
from kinetrace.video.pacing import GreyFrame

_MATCHING_LEVEL = 1
_TOLERANCE_PIXELS = 1.0


@dataclass(frozen=True)
class View:
    """A frame with everything that is computed from it alone.

    Attributes
    ----------
    images
        The framed 8-bit pyramid.
    prepared
        What the flow needs of each level.
    strengths
        Corner strength at each grid point.
    people
        Boxes (n, 4) to leave out of the camera estimate: left, top, right and bottom.
    """

    frame: GreyFrame
    images: np.ndarray
    prepared: np.ndarray
    strengths: np.ndarray
    people: np.ndarray


@dataclass(frozen=True)
class Motion:
    """At each level, point p moves to ``cameras[level](p) + flow(p)``; `own` is free of camera motion."""

    cameras: np.ndarray
    flow: np.ndarray
    own: np.ndarray


CameraModel = Callable[[Pyramid, Flow, View, View], Motion]


def fixed_camera(pyramid: Pyramid, flow: Flow, earlier: View, later: View) -> Motion:
    """All motion is the scene's own."""
    field = flow.between(pyramid, earlier.prepared, later.prepared)
    return Motion(pyramid.no_camera, field, field)


def guided_camera(pyramid: Pyramid, flow: Flow, earlier: View, later: View) -> Motion:
    """Fit the camera to a few points, then solve the flow only for the motion that it leaves over.

    Subtracting the camera from finished flow would be wrong wherever texture is weak: flow fades
    to zero there, and the difference would look like motion. Solved this way round, it is the
    leftover that fades.
    """
    assert isinstance(flow, SparseFlow), "only this flow can follow a camera"
    level = min(_MATCHING_LEVEL, len(pyramid.sizes) - 1)
    factor = float(pyramid.factors[level])
    points = spread_points(pyramid, earlier.strengths, level)
    for box in earlier.people:
        points = points[((points * factor < box[:2]) | (points * factor > box[2:])).any(axis=1)]
    moves = match_points(pyramid, earlier.images, later.images, points, level)
    cameras = pyramid.at_levels(fit_homography(points, moves, _TOLERANCE_PIXELS / factor), level)
    own = flow.between(pyramid, earlier.prepared, later.prepared, cameras=cameras)
    return Motion(cameras, own, own)
