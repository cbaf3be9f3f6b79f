"""Rectangles in a picture: the regions that users name, and the boxes of events."""

from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import NamedTuple, TypeAlias

from kinetrace.errors import KinetraceError

MAX_REGIONS = 400
"""A plate of 384 wells fits."""

_MOST_SHARED = 0.25  # of the smaller of two

Regions: TypeAlias = Mapping[str, Sequence[int]]
"""Each one's name, with its x, y, width and height in pixels."""


class Box(NamedTuple):
    """In pixels of the upright picture, from its top left corner."""

    x: int
    y: int
    w: int
    h: int

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def shared_with(self, other: "Box") -> int:
        """The area of both."""
        across = min(self.x + self.w, other.x + other.w) - max(self.x, other.x)
        down = min(self.y + self.h, other.y + other.h) - max(self.y, other.y)
        return max(across, 0) * max(down, 0)

    def overlaps(self, other: "Box") -> bool:
        """By more than the margins with which neighbouring cages may be drawn."""
        return self.shared_with(other) > _MOST_SHARED * min(self.w * self.h, other.w * other.h)

    def holds_centre_of(self, other: "Box") -> bool:
        return 0 <= other.x + other.w / 2 - self.x < self.w and 0 <= other.y + other.h / 2 - self.y < self.h


class Viewport(NamedTuple):
    """A video, or a region of it that is treated as if it had been filmed alone."""

    path: Path
    box: Box | None = None

    def __str__(self) -> str:
        return f"{self.path} in {self.box}" if self.box else str(self.path)


def checked_box(name: str, given: Sequence[int]) -> Box:
    """
    Examples
    --------
    >>> checked_box("a region", [0, 0, 320, 240])
    Box(x=0, y=0, w=320, h=240)
    """
    values = list(given) if hasattr(given, "__len__") else []
    if len(values) != 4 or not all(
        isinstance(each, Real) and 0 <= float(each) <= 100_000 and not each % 1 for each in values
    ):
        raise KinetraceError(f"{name} must be x, y, width and height in whole pixels, not {given!r}")
    if not (values[2] and values[3]):
        raise KinetraceError(f"{name} must have a width and a height, not {given!r}")
    return Box(*map(int, values))


def lone_region(region: Sequence[int] | None) -> Regions | None:
    """For the functions that take one region, with no name."""
    return None if region is None else {"region": region}


def checked_regions(regions: Regions | None) -> dict[str | None, Box | None]:
    """With none given, there is one that has no name and no box: the whole picture."""
    if not regions:
        return {None: None}
    if not isinstance(regions, Mapping):
        raise KinetraceError(f'regions must be a dict, such as {{"left": (0, 0, 320, 240)}}, not {regions!r}')
    if len(regions) > MAX_REGIONS:
        raise KinetraceError(f"there are {len(regions):,} regions, and the limit is {MAX_REGIONS}")
    return {str(name): checked_box(f"the region {name!r}", box) for name, box in regions.items()}
