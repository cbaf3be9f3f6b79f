"""What a user can set in the tracker."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from kinetrace.checks import check_range
from kinetrace.settings import Settings, between

VERSION = 4
"""Raised whenever the same frames and settings would give different trajectories."""

Preset = Literal["fast", "original"]
Camera = Literal["moving", "fixed"]

DESCRIPTORS = ("shape", "hog", "hof", "mbhx", "mbhy")


@dataclass(frozen=True, kw_only=True)
class TrackerSettings(Settings):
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
    verify
        Drop the trajectories of cuts, noise and overlays. The "original" preset never does.

    Examples
    --------
    >>> kinetrace.extract_trajectories("new.mp4", tracker=kinetrace.TrackerSettings(length=9)).shape.shape[1]
    18
    """

    preset: Preset = "fast"
    camera: Camera = "moving"
    subtract_background: bool = False
    length: Annotated[int, between(1, 300)] = 15
    stride: Annotated[int, between(1, 1000)] = 5
    patch: Annotated[int, between(4, 1000)] = 32
    spatial_cells: Annotated[int, between(1, 16)] = 2
    temporal_cells: Annotated[int, between(1, 30)] = 3
    max_scales: Annotated[int, between(1, 32)] = 8
    seed_every: Annotated[int, between(1, 100_000)] = 1
    verify: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subtract_background:
            self._set("camera", "fixed")
        check_range("spatial_cells", self.spatial_cells, 1, self.patch)
        check_range("temporal_cells", self.temporal_cells, 1, self.length)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Values in each descriptor, in the order in which they are stored."""
        cells = self.spatial_cells**2 * self.temporal_cells
        return dict(zip(DESCRIPTORS, (2 * self.length, 8 * cells, 9 * cells, 8 * cells, 8 * cells), strict=True))

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each descriptor lies in a row that holds all five. "mbh" is both of its halves."""
        columns, start = {}, 0
        for name, size in self.sizes.items():
            columns[name] = slice(start, start + size)
            start += size
        return columns | {"mbh": slice(columns["mbhx"].start, start)}

    @property
    def cell_steps(self) -> int:
        """The length of a timeline's usual cell: a third of a trajectory."""
        return max(self.length // 3, 1)

    @property
    def width(self) -> int:
        """Values in all five descriptors."""
        return sum(self.sizes.values())
