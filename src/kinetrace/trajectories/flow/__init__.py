"""Dense optical flow."""

from kinetrace.trajectories.flow.farneback import FAST, ORIGINAL, Farneback

__all__ = ["FAST", "ORIGINAL", "Farneback"]
