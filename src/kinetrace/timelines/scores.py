"""The probabilities along a video, and the intervals that are made of them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kinetrace.video.regions import Box

SUREST = 0.9999
"""Only a table's own labels have a score of 1."""

_TRACE = 0.01  # a probability under any threshold that is of use
_STRAY_CELLS = 8  # one in so many may lie beyond each side of a box
_BY_ROW = ("cells", "probabilities", "movers", "corners")


@dataclass(frozen=True, order=True)
class Interval:
    """A label from `start` to `end`, in the video's own seconds, with the highest probability that it reaches.

    Its `box` holds the trajectories for which it was found, and bouts of one `mover` have the same number.
    """

    start: float
    end: float
    label: str
    score: float = 1.0
    box: Box | None = field(default=None, compare=False)
    mover: int = field(default=0, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Scores:
    """Each action's probability in each cell of a video: all of one mover's cells, and then the next one's.

    Attributes
    ----------
    cells
        (n, 2): their starts and ends, in seconds. They adjoin, but across a gap in the recording.
    probabilities
        (n, actions).
    exclusive
        Whether a moment has one action at most.
    movers, corners
        For each cell, its mover; and that one's left, top, right and bottom in pixels, which are NaN before any motion.
    area
        The x, y, width and height of what was analysed.
    strange
        The bouts that were cleared.
    """

    cells: np.ndarray
    probabilities: np.ndarray
    actions: tuple[str, ...]
    exclusive: bool
    movers: np.ndarray
    corners: np.ndarray
    area: np.ndarray
    strange: list[Interval] = field(default_factory=list)

    @classmethod
    def of_whole(cls, cells: np.ndarray, probabilities: np.ndarray, actions: tuple[str, ...], exclusive: bool) -> Self:
        """Of one mover that has no place."""
        movers, corners = np.zeros(len(cells), np.int64), np.full((len(cells), 4), np.nan)
        return cls(cells, probabilities, actions, exclusive, movers, corners, np.zeros(4))

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        rows: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _BY_ROW}
        return replace(parts[0], **rows, strange=[bout for part in parts for bout in part.strange])

    def __getitem__(self, rows: slice) -> "Scores":
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def arrays(self) -> dict[str, np.ndarray]:
        strange = [(bout.start, bout.end, bout.label) for bout in self.strange]
        about = np.frombuffer(json.dumps([self.actions, self.exclusive, strange]).encode(), np.uint8)
        return {name: np.ascontiguousarray(getattr(self, name)) for name in (*_BY_ROW, "area")} | {"about": about}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        actions, exclusive, strange = json.loads(arrays["about"].tobytes())
        named = {name: arrays[name] for name in (*_BY_ROW, "area")}
        return cls(actions=tuple(actions), exclusive=exclusive, strange=[Interval(*each) for each in strange], **named)

    def box(self, first: int, stop: int) -> Box:
        """Around a mover in most of some of its cells. Before any motion, that is all that was analysed."""
        own = np.sort(self.corners[first:stop][~np.isnan(self.corners[first:stop, 0])], axis=0)
        if not len(own):
            return Box(*map(int, self.area))
        (left, top), (right, bottom) = own[len(own) // _STRAY_CELLS, :2], own[-1 - len(own) // _STRAY_CELLS, 2:]
        return Box(round(left), round(top), max(round(right) - round(left), 1), max(round(bottom) - round(top), 1))

    def overall(self) -> tuple[np.ndarray, np.ndarray]:
        """Each moment; and the highest probability that a mover has there of each action, then the lowest of none."""
        times, moment_of = np.unique(self.cells.mean(axis=1), return_inverse=True)
        highest = np.full((len(times), len(self.actions) + 1), -np.inf)
        np.maximum.at(highest, moment_of, np.c_[self.probabilities, -self.background])
        return times, np.abs(highest)

    @property
    def background(self) -> np.ndarray:
        """The probability of no action."""
        rest = 1 - self.probabilities.sum(axis=1) if self.exclusive else (1 - self.probabilities).prod(axis=1)
        return rest.clip(min=0)

    def runs(self, on: np.ndarray) -> np.ndarray:
        """(n, 2): the first cell of each unbroken run of a mask, and the one after its last."""
        goes_on = on[:-1] & on[1:] & (self.cells[1:, 0] - self.cells[:-1, 1] < 1e-6) & (np.diff(self.movers) == 0)
        return np.c_[np.flatnonzero(on & ~np.r_[False, goes_on]), np.flatnonzero(on & ~np.r_[goes_on, False]) + 1]

    def seconds(self, runs: np.ndarray) -> np.ndarray:
        return np.c_[self.cells[runs[:, 0], 0], self.cells[runs[:, 1] - 1, 1]].round(3)

    def clear(self, bouts: Collection[Interval], kept: Collection[Interval]) -> None:
        """Make a lone mover's bouts background. Their flanks go too, or a lower threshold would find bouts there."""
        middles = self.cells.mean(axis=1)
        self.strange.extend(bouts)
        for index, action in enumerate(self.actions):
            inside, spared = (_within(middles, each, action) for each in (bouts, kept))
            own = self.probabilities[:, index]
            for first, stop in self.runs((own > _TRACE) & ~spared):
                if inside[first:stop].any():
                    if self.exclusive:  # the others keep their odds
                        self.probabilities[first:stop] /= (1 - own[first:stop, None]).clip(min=1 - SUREST)
                    own[first:stop] = 0
            self.probabilities[inside, slice(None) if self.exclusive else index] = 0


def _within(times: np.ndarray, bouts: Collection[Interval], action: str) -> np.ndarray:
    inside = np.zeros(len(times), np.bool_)
    for bout in bouts:
        if bout.label == action:
            inside[slice(*times.searchsorted([bout.start, bout.end]))] = True
    return inside
