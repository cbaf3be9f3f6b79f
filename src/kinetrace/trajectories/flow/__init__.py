"""Dense optical flow at every level of the pyramid."""

from typing import Protocol

import numpy as np

from kinetrace.trajectories.flow.farneback import Farneback
from kinetrace.trajectories.flow.sparse import SparseFlow
from kinetrace.trajectories.pyramid import Pyramid

__all__ = ["Farneback", "Flow", "SparseFlow"]


class Flow(Protocol):
    """A replaceable part of the tracker.

    Attributes
    ----------
    step
        The flow is kept for every so many rows, 1 or 2. Its histograms count every so many rows and columns.
    """

    step: int

    def prepare(self, pyramid: Pyramid, grey: np.ndarray, images: np.ndarray | None = None) -> np.ndarray:
        """What is needed of one frame. `images` is its 8-bit pyramid, if that is already made."""

    def between(self, pyramid: Pyramid, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """The flow between two prepared frames. Read it with `flow_at`."""
