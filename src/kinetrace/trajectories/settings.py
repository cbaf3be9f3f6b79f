"""What a user can set in the tracker."""

from dataclasses import dataclass
from typing import Literal

from kinetrace.checks import check_choice, check_flag, check_range

VERSION = 2
"""Raised whenever the same frames and settings would give different trajectories."""

Preset = Literal["fast", "original"]
Camera = Literal["moving", "fixed"]

DESCRIPTORS = ("shape", "hog", "hof", "mbhx", "mbhy")


@dataclass(frozen=True, kw_only=True)
class TrackerSettings:
    """Settings of dense trajectories. The defaults are those of Wang and Schmid (2013).

    Attributes
    ----------
    preset
        "fast", or "original" for the features of the 2013 programs.
    camera
        "moving" estimates and removes camera motion (improved trajectories). "fixed" does not,
        which also keeps motion of under a pixel a step.
    subtract_background
        Start trajectories only on ViBe's foreground (bIDT). It takes the place of camera
        compensation, so it makes `camera` "fixed".
    length
        Steps in a trajectory.
    stride
        Pixels between the points where trajectories start.
    patch
        Side, in pixels, of the square described around each point.
    spatial_cells, temporal_cells
        Histograms along each side of the patch, and along the trajectory.
    max_scales
        Most levels in the pyramid.
    seed_every
        Frames between the starts of new trajectories.
    """

    preset: Preset = "fast"
    camera: Camera = "moving"
    subtract_background: bool = False
    length: int = 15
    stride: int = 5
    patch: int = 32
    spatial_cells: int = 2
    temporal_cells: int = 3
    max_scales: int = 8
    seed_every: int = 1

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, Preset)
        check_choice("camera", self.camera, Camera)
        check_flag("subtract_background", self.subtract_background)
        if self.subtract_background:
            object.__setattr__(self, "camera", "fixed")
        check_range("length", self.length, 1, 300)
        check_range("stride", self.stride, 1, 1000)
        check_range("patch", self.patch, 4, 1000)
        check_range("spatial_cells", self.spatial_cells, 1, min(self.patch, 16))
        check_range("temporal_cells", self.temporal_cells, 1, min(self.length, 30))
        check_range("max_scales", self.max_scales, 1, 32)
        check_range("seed_every", self.seed_every, 1, 100_000)

    @property
    def sizes(self) -> dict[str, int]:
        """Values in each descriptor, in the order in which they are stored."""
        cells = self.spatial_cells**2 * self.temporal_cells
        return dict(zip(DESCRIPTORS, (2 * self.length, 8 * cells, 9 * cells, 8 * cells, 8 * cells), strict=True))

    @property
    def columns(self) -> dict[str, slice]:
        """Where each descriptor lies in a row that holds all five. "mbh" is both of its halves."""
        columns, start = {}, 0
        for name, size in self.sizes.items():
            columns[name] = slice(start, start + size)
            start += size
        return columns | {"mbh": slice(columns["mbhx"].start, start)}

    @property
    def width(self) -> int:
        """Values in all five descriptors."""
        return sum(self.sizes.values())
