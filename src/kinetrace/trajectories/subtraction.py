"""Where trajectories may start when the background is subtracted: the bIDT of Shi et al., ICME 2015."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from kinetrace.trajectories.pyramid import Pyramid
from kinetrace.trajectories.vibe import ViBe
from kinetrace.video.pacing import GreyFrame

# Equation 2: a 0/255 mask, summed over a square of side r, must reach F.
_SIDE = 3
_THRESHOLD = 256


@dataclass(frozen=True)
class Admitted:
    """A frame, and the grid points at which a track may start in it. None admits them all.

    Attributes
    ----------
    idle
        No track can be alive in it, so its motion need not be found.
    """

    frame: GreyFrame
    points: np.ndarray | None = None
    idle: bool = False


def on_foreground(frames: Iterable[GreyFrame], pyramid: Pyramid, length: int) -> Iterator[Admitted]:
    """Admit the points that lie on ViBe's foreground. A track that has started is not tested again."""
    vibe, idle_for = ViBe(seed=0), np.inf
    full_size = (pyramid.grid_points + 0.5) * pyramid.factors[pyramid.grid_levels, None] - 0.5
    x, y = np.minimum(full_size.round().astype(int), np.array(pyramid.sizes[0]) - 1).T
    places = y * pyramid.sizes[0][0] + x
    for frame in frames:
        mask = vibe.foreground(frame.grey).view(np.uint8)
        counts = cv2.boxFilter(mask, -1, (_SIDE, _SIDE), normalize=False, borderType=cv2.BORDER_CONSTANT)
        points = counts.take(places) >= _THRESHOLD / 255
        idle_for = 0 if points.any() else idle_for + frame.steps
        yield Admitted(frame, points, idle_for > length)
