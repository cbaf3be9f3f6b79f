"""What the descriptors would be had the video been mirrored left to right."""

from functools import cache

import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.histograms import BINS
from kinetrace.trajectories.settings import TrackerSettings


def mirror(rows: np.ndarray, chosen: np.ndarray, tracker: TrackerSettings) -> None:
    """Change the `chosen` float32 rows, which begin with all five descriptors, in place."""
    _mirror(rows, chosen, _mirror_order(tracker), tracker.length)


@kernel
def _mirror(rows: np.ndarray, chosen: np.ndarray, order: np.ndarray, steps: int) -> None:
    before = np.empty(len(order), np.float32)
    for n in np.flatnonzero(chosen):
        row = rows[n]
        for i in range(len(order)):
            before[i] = row[i]
        for i in range(len(order)):
            row[i] = before[np.uint64(order[i])]
        for step in range(steps):
            row[2 * step] *= -1


@cache
def _mirror_order(tracker: TrackerSettings) -> np.ndarray:
    """Columns of cells change places, and so do orientations.

    A gradient or a flow (x, y) becomes (-x, y). But MBHx is the gradient of a flow that itself changes sign, so it
    becomes (x, -y). HOF's last bin is for no motion.
    """
    order, bins, cells = np.arange(tracker.width), np.arange(BINS), tracker.spatial_cells
    across = (BINS // 2 - bins) % BINS
    for name, new_bins in {"hog": across, "hof": np.r_[across, BINS], "mbhx": -bins % BINS, "mbhy": across}.items():
        part = tracker.columns[name]
        order[part] = order[part].reshape(tracker.temporal_cells, cells, cells, -1)[:, ::-1][..., new_bins].ravel()
    return order
