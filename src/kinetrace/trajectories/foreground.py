"""Tests that tell the subject's tracks from the background's: a replaceable part of the tracker."""

from collections.abc import Callable

import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.tracking import MIN_DEVIATION, Paths

ForegroundTest = Callable[[Paths], np.ndarray]
"""Gives, for each finished track, whether to keep it."""


def everything(paths: Paths) -> np.ndarray:
    """Keep every track, as plain dense trajectories do."""
    return np.ones(len(paths.levels), np.bool_)


def steps_by_itself(paths: Paths) -> np.ndarray:
    """Keep a track if some step, without the camera's share, is longer than a pixel."""
    return _own_motion(paths.own_steps, 0.0)


def travels_by_itself(paths: Paths) -> np.ndarray:
    """Also require that the track would not be static had the camera stood still.

    With a still camera that asks nothing new. With a shaking one every track passes the static
    test, and one noisy step in fifteen would be enough to keep a piece of background.
    """
    return _own_motion(paths.own_steps, MIN_DEVIATION)


@kernel
def _own_motion(steps: np.ndarray, min_deviation: float) -> np.ndarray:
    keep, points = np.empty(len(steps), np.bool_), steps.shape[1] + 1
    for n in range(len(steps)):
        x = y = sum_x = sum_y = sum_xx = sum_yy = longest = 0.0
        for t in range(points - 1):
            dx, dy = steps[n, t, 0], steps[n, t, 1]
            x, y, longest = x + dx, y + dy, max(longest, dx * dx + dy * dy)
            sum_x, sum_y, sum_xx, sum_yy = sum_x + x, sum_y + y, sum_xx + x * x, sum_yy + y * y
        variance = max(sum_xx - sum_x * sum_x / points, sum_yy - sum_y * sum_y / points) / points
        keep[n] = longest > 1 and variance >= min_deviation**2
    return keep
