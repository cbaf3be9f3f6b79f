"""Tests that tell the subject's tracks from the background's: a replaceable part of the tracker."""

from collections.abc import Callable

import numpy as np

from kinetrace.simd import brief_kernel
from kinetrace.trajectories.live_tracks import MIN_DEVIATION, Paths, measure_track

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


@brief_kernel
def _own_motion(steps: np.ndarray, min_deviation: float) -> np.ndarray:
    keep, track = np.empty(len(steps), np.bool_), np.zeros((steps.shape[1] + 1, 2))
    for n in range(len(steps)):
        for t in range(steps.shape[1]):
            track[t + 1, 0], track[t + 1, 1] = track[t, 0] + steps[n, t, 0], track[t, 1] + steps[n, t, 1]
        _, _, std_x, std_y, _, longest = measure_track(track)
        keep[n] = longest > 1 and max(std_x, std_y) >= min_deviation
    return keep
