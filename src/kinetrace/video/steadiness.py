"""Whether a camera stands still, from a quick look at a recording's beginning."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from kinetrace.video.excerpts import excerpts

_SECONDS = 120
_FPS = 3
_SIZE = 120
_BLOCKS = (16, 12)
_NOISE_LEVELS = 1.0
_SHIFT_PIXELS = 0.3
_STEADY_SHARE = 0.8


def stands_still(path: Path, threads: int, *, source_fps: float | None) -> bool:
    """At nearly all moments at which anything moves, most of the picture must stay put."""
    (shots,) = excerpts(path, [(0, _SECONDS)], size=_SIZE, fps=_FPS, source_fps=source_fps)
    greys = (cv2.cvtColor(shot.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) for shot in shots)
    moved = [share for earlier, later in pairwise(greys) if (share := _moved_share(earlier, later))]
    return sum(share < 0.5 for share in moved) >= _STEADY_SHARE * len(moved)


def _moved_share(earlier: np.ndarray, later: np.ndarray) -> float:
    """Of the half of the picture that has more texture. The light may change."""

    def by_block(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, _BLOCKS, interpolation=cv2.INTER_AREA).ravel()

    change, slopes = later - earlier, by_block(np.hypot(*np.gradient(earlier)))
    changes = by_block(np.abs(change - cv2.blur(change, (9, 9))))
    return float(np.mean((changes > _NOISE_LEVELS + _SHIFT_PIXELS * slopes)[slopes >= np.median(slopes)]))
