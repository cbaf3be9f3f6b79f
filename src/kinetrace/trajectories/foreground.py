"""Tests that tell the subject's tracks from the background's: a replaceable part of the tracker."""

from collections.abc import Callable

import numpy as np

from kinetrace.trajectories.tracking import Paths

ForegroundTest = Callable[[Paths], np.ndarray]
"""Gives, for each finished track, whether to keep it."""


def everything(paths: Paths) -> np.ndarray:
    """Keep every track, as plain dense trajectories do."""
    return np.ones(len(paths.levels), np.bool_)


def moves_by_itself(paths: Paths) -> np.ndarray:
    """Keep a track if some step, without the camera's share, is longer than a pixel."""
    dx, dy = paths.own_steps[..., 0], paths.own_steps[..., 1]
    return (dx * dx + dy * dy > 1).any(axis=1)
