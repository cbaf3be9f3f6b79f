"""What the descriptors would be had the video been mirrored left to right."""

from functools import cache

import numpy as np

from kinetrace.trajectories.histograms import BINS
from kinetrace.trajectories.settings import TrackerSettings


def mirrored(descriptors: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """For rows of all five descriptors."""
    flipped = descriptors[:, _mirror_order(tracker)]
    flipped[:, tracker.columns["shape"]][:, ::2] *= -1
    return flipped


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
