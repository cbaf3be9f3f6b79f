"""Trajectories as method `auto` sees them: a limited draw, all turned to go right, each with its place."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kinetrace.features.records import points_of, restore, steps_of
from kinetrace.features.selection import Selection
from kinetrace.trajectories.mirroring import mirrored
from kinetrace.trajectories.settings import TrackerSettings

MOST_DRAWN = 2500
"""Trajectories that stand for a selection. More add time and no accuracy."""

PLACE_WIDTH = 5

_LEAST_SPREAD = (0.01, 0.01, 1.0)  # shares of the frame, and steps
_PLACE_SCALE = 0.04  # small beside the descriptors, which alone should decide where a mixture starts from


class Folded(NamedTuple):
    """Descriptors, mirrored where they went `leftward`; and x, y, time, height in the frame and log length."""

    descriptors: np.ndarray
    places: np.ndarray
    leftward: np.ndarray


@dataclass(frozen=True)
class Draw:
    """Some of a selection's records, how often each was drawn, and the mean and the spread of their x, y and time."""

    records: np.ndarray
    repeats: np.ndarray
    tracker: TrackerSettings
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, selection: Selection) -> Self:
        """Evenly through time, in proportion to `weights_of`."""
        records, tracker = _evenly(selection, 2 * MOST_DRAWN), selection.recording.tracker
        if not len(records):
            return cls._of(records, np.zeros(0, np.int64), tracker)
        so_far, count = weights_of(records, tracker).cumsum(), min(2 * len(records), MOST_DRAWN)
        drawn, repeats = np.unique(
            so_far.searchsorted((np.arange(count) + 0.5) / count * so_far[-1]), return_counts=True
        )
        return cls._of(records[drawn], repeats, tracker)

    @classmethod
    def evenly(cls, selection: Selection, most: int) -> Self:
        records = _evenly(selection, most)
        return cls._of(records, np.ones(len(records), np.int64), selection.recording.tracker)

    @classmethod
    def _of(cls, records: np.ndarray, repeats: np.ndarray, tracker: TrackerSettings) -> Self:
        positions = _positions(records).repeat(repeats, axis=0) if len(records) else np.zeros((1, 3))
        return cls(records, repeats, tracker, positions.mean(axis=0), positions.std(axis=0) + _LEAST_SPREAD)

    def fold(self, records: np.ndarray) -> Folded:
        """For any records of the same selection."""
        descriptors, positions = restore(records["codes"], self.tracker), _positions(records)
        leftward = descriptors[:, self.tracker.columns["shape"]][:, ::2].sum(axis=1) < 0
        descriptors[leftward] = mirrored(descriptors[leftward], self.tracker)
        height, length = 5 * positions[:, 1], 1.5 * np.log1p(records["travelled"].astype(float))  # spreads of about 1
        places = np.c_[(positions - self.centre) / self.spread, height, length]
        places[leftward, 0] *= -1
        return Folded(descriptors, (_PLACE_SCALE * places).astype(np.float32), leftward)


def weights_of(records: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """The root of how widely each path ranges, so that a brief action is not outvoted by a long fidget."""
    so_far = np.tri(tracker.length, dtype=np.float32)
    about_mean = np.kron(so_far - so_far.mean(axis=0), np.eye(2, dtype=np.float32))
    paths = steps_of(records, tracker).reshape(len(records), -1) @ about_mean.T
    return (np.einsum("nd,nd->n", paths, paths).astype(float) / tracker.length + 1e-4) ** 0.25


def _evenly(selection: Selection, most: int) -> np.ndarray:
    count = min(selection.count, most)
    return selection.picked(np.arange(count) * selection.count // max(count, 1))


def _positions(records: np.ndarray) -> np.ndarray:
    points = points_of(records)
    return np.c_[points[:, points.shape[1] // 2], records["middle"]].astype(float)
