"""Maps of a video's edges and of how they change, from which the streams of `hallucinate` start.

Nothing is matched or followed. The arithmetic serves NumPy and PyTorch alike, so an exported network has the same maps.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

VERSION = 1
"""Raised whenever the same frames would give other maps. Streams that were learned before would then be wrong."""

SIDE = 128
"""Frames are squeezed into a square of so many pixels."""

GRID = 32
STEPS = 4
"""A slice of the maps has GRID×GRID cells, and stands for so many steps."""

MIRROR_SIGNS = (1, -1, -1, 1, 1, 1) * 3
"""What becomes of each channel when the video is mirrored."""

CHANNELS = len(MIRROR_SIGNS)
UNIT = 32
"""The maps are whole numbers from -127 to 127, in which this stands for 1."""

_FLAT = 1e-4  # the energy of edges that are no more than noise


def motion_maps(frames: Any, stack: Callable[..., Any] = np.stack) -> Any:
    """From float RGB frames (STEPS × n + 1, SIDE, SIDE, 3), in grey levels, to (n, CHANNELS, GRID, GRID).

    At each of three scales, the channels are the direction of the edges (two), their change across and down, the
    share of all change that is in time, and contrast.
    """
    grey = (0.299 * frames[..., 0] + 0.587 * frames[..., 1] + 0.114 * frames[..., 2]) / 255
    channels = []
    for scale in range(3):
        if scale:
            grey = _halved(_smoothed(grey))
        middle, t = (grey[1:] + grey[:-1]) / 2, grey[1:] - grey[:-1]
        left, right, above, below = _neighbours(middle)
        x, y = (right - left) / 2, (below - above) / 2
        xx, yy, xy, xt, yt, tt = map(_pooled, (x * x, y * y, x * y, x * t, y * t, t * t))
        edges = xx + yy + _FLAT
        channels += [(xx - yy) / edges, 2 * xy / edges, _damped(xt / edges), _damped(yt / edges)]
        channels += [2 * (tt / (edges + tt)) ** 0.5, 3 - 3 * (_FLAT / edges) ** 0.25]
    return (stack(channels, 1) * UNIT).round().clip(-127, 127)


def _neighbours(images: Any) -> tuple[Any, Any, Any, Any]:
    """To the left, right, top and bottom. A pixel on the border is its own."""
    last = int(images.shape[-1]) - 1
    before, after = [0, *range(last)], [*range(1, last + 1), last]
    return images[:, :, before], images[:, :, after], images[:, before], images[:, after]


def _smoothed(images: Any) -> Any:
    return (sum(_neighbours(images)) + images) / 5


def _halved(images: Any) -> Any:
    rows = images[:, 0::2] + images[:, 1::2]
    return (rows[:, :, 0::2] + rows[:, :, 1::2]) / 4


def _pooled(images: Any) -> Any:
    """The mean over each cell of each slice, or at the coarsest scale over its neighbours too."""
    images = images.reshape(-1, STEPS, *images.shape[1:]).mean(1)
    if images.shape[-1] == GRID:
        return _smoothed(images)
    while images.shape[-1] > GRID:
        images = _halved(images)
    return images


def _damped(values: Any) -> Any:
    return values / (abs(values) + 0.01) ** 0.5
