"""Trajectory texture images: Equation 3 of Shi, Zeng, Huang and Wang, ICME 2015."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import cv2
import numpy as np

from kinetrace.settings import Settings, between
from kinetrace.simd import kernel

_BRIGHTEST_SPEED = 12.0


@dataclass(frozen=True, kw_only=True)
class TextureSettings(Settings):
    """
    Attributes
    ----------
    canvases
        S. The clip is cut into so many equal times, and a trajectory is drawn where its middle falls.
    side
        Of a canvas, in pixels. The whole frame is squeezed into it.
    """

    canvases: Annotated[int, between(1, 64)] = 4
    side: Annotated[int, between(16, 1024)] = 165


class Strokes(NamedTuple):
    """Trajectories, as drawing needs them.

    Attributes
    ----------
    times
        (n,): their middles, from 0 for the earliest that the clip could have to 1 for the latest.
    points
        (n, length + 1, 2): x and y, as shares of the frame's width and height.
    speeds
        (n, length): the flow's magnitude at each point but the last, in pixels a step.
    """

    times: np.ndarray
    points: np.ndarray
    speeds: np.ndarray


def draw_textures(batches: Iterable[Strokes], settings: TextureSettings) -> tuple[np.ndarray, np.ndarray]:
    """The canvases (S, side, side), and for each pixel the number of the trajectory that it shows, or -1.

    Where points meet the fastest is kept, so the order of the trajectories does not matter.

    Examples
    --------
    >>> stroke = Strokes(np.array([0.9]), np.array([[[0.5, 0.0], [0.5, 0.5], [1, 1]]]), np.array([[2.0, 3.0]]))
    >>> canvases, _ = draw_textures([stroke], TextureSettings(canvases=2, side=16))
    >>> np.argwhere(canvases).tolist(), canvases[canvases > 0].tolist()
    ([[1, 0, 8], [1, 8, 8]], [2.0, 3.0])
    """
    shape, first = (settings.canvases, settings.side, settings.side), 0
    canvases, owners = np.zeros(shape, np.float32), np.full(shape, -1)
    for times, points, speeds in batches:
        which = (times * settings.canvases).astype(np.int64).clip(0, settings.canvases - 1)
        pixels = (points * settings.side).astype(np.int64).clip(0, settings.side - 1)
        _draw(which, pixels, speeds.astype(np.float32), first, canvases, owners)
        first += len(times)
    return canvases, owners


@kernel
def _draw(
    which: np.ndarray, pixels: np.ndarray, speeds: np.ndarray, first: int, canvases: np.ndarray, owners: np.ndarray
) -> None:
    for n in range(len(which)):
        for t in range(speeds.shape[1]):
            x, y = pixels[n, t, 0], pixels[n, t, 1]
            if speeds[n, t] > canvases[which[n], y, x]:
                canvases[which[n], y, x], owners[which[n], y, x] = speeds[n, t], first + n


def contact_sheet(canvases: np.ndarray) -> np.ndarray:
    """The canvases in rows of up to eight, as one RGB picture. Colours mean the same speed in every clip."""
    count, side, _ = canvases.shape
    columns = min(count, 8)
    levels = np.zeros((-(-count // columns) * columns, side, side), np.uint8)
    levels[:count] = (255 * np.log1p(canvases) / np.log1p(_BRIGHTEST_SPEED)).clip(0, 255)
    tiles = [
        np.pad(cv2.applyColorMap(tile, cv2.COLORMAP_INFERNO), ((1, 1), (1, 1), (0, 0)), constant_values=128)
        for tile in levels
    ]
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])[..., ::-1]
