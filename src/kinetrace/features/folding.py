"""Trajectories as method `auto` sees them: a limited draw, all turned to go right, each with its place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from kinetrace.features.records import middle_points_of, restore, steps_of
from kinetrace.features.selection import Selection
from kinetrace.trajectories.mirroring import mirror
from kinetrace.trajectories.settings import TrackerSettings

MOST_DRAWN = 2500
"""Trajectories that stand for a selection. More add time and no accuracy."""

PLACE_WIDTH = 5

_MOST_A_CELL = 128
_LEAST_SPREAD = (0.01, 0.01, 1.0)  # shares of the frame, and steps
_PLACE_SCALE = 0.04  # small beside the descriptors, which alone should decide where a mixture starts from


class Folded(NamedTuple):
    """The records of some draws in pools: each draw's rightward ones, and then its leftward ones, mirrored.

    Attributes
    ----------
    rows
        The descriptors; and then x, y, time, height in the frame and log length.
    shares
        What each row stands for.
    bounds
        Where each pool begins, and the last ends.
    order
        Each row's place among the records.
    """

    rows: np.ndarray
    shares: np.ndarray
    bounds: np.ndarray
    order: np.ndarray


@dataclass(frozen=True)
class Draw:
    """Some of a selection's records, the share that each stands for, and the mean and the spread of x, y and time."""

    records: np.ndarray
    shares: np.ndarray
    tracker: TrackerSettings
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, selection: Selection) -> Self:
        """All records under their `weights_of`, or if they are many, a draw in proportion to those."""
        count, tracker = min(selection.count // selection.every, 2 * MOST_DRAWN), selection.recording.tracker
        records = selection.picked(np.arange(count) * selection.count // max(count, 1))
        weights = weights_of(records, tracker)
        if count > MOST_DRAWN:
            marks = (np.arange(MOST_DRAWN) + 0.5) / MOST_DRAWN * weights.sum()
            drawn, weights = np.unique(weights.cumsum().searchsorted(marks), return_counts=True)
            records = records[drawn]
        return cls._of(records, weights, _positions(records), tracker)

    @classmethod
    def of_cells(cls, video: Selection, spans: np.ndarray) -> list[Self]:
        """Evenly spaced records for each of some spans in order."""
        assert video.recording.tracks
        rows, stretch = video.recording.tracks.rows_before(spans), video.between(spans[0, 0], spans[-1, 1])
        records = stretch.all_records()
        positions, draws = _positions(records), []
        for first, stop in rows - rows[0, 0]:
            count = min(stop - first, _MOST_A_CELL)
            chosen = first + np.arange(count) * (stop - first) // max(count, 1)
            draws.append(
                cls._of(records.take(chosen), records["weight"][chosen], positions[chosen], video.recording.tracker)
            )
        return draws

    def with_records(self, records: np.ndarray) -> Self:
        """Others in the place of its own, with no shares."""
        return replace(self, records=records, shares=np.zeros(len(records), np.float32))

    @classmethod
    def _of(cls, records: np.ndarray, weights: np.ndarray, positions: np.ndarray, tracker: TrackerSettings) -> Self:
        shares = weights / weights.sum(dtype=float)
        centre = shares @ positions
        spread = np.sqrt(shares @ (positions - centre) ** 2) + _LEAST_SPREAD
        return cls(records, shares.astype(np.float32), tracker, centre, spread)


def fold(draws: Sequence[Draw]) -> Folded:
    records, tracker = np.concatenate([draw.records for draw in draws]), draws[0].tracker
    owners = np.arange(len(draws)).repeat([len(draw.records) for draw in draws])
    pools = 2 * owners + (steps_of(records, tracker)[..., 0].sum(axis=1) < 0)
    order = pools.argsort(kind="stable")
    records, leftward = records.take(order), pools[order] % 2 == 1
    rows, positions = restore(records, tracker, PLACE_WIDTH), _positions(records)
    mirror(rows, leftward, tracker)
    height, length = 5 * positions[:, 1], 1.5 * np.log1p(records["travelled"].astype(float))  # spreads of about 1
    centres, spreads = np.array([[d.centre for d in draws], [d.spread for d in draws]])[:, owners]
    rows[:, tracker.width :] = _PLACE_SCALE * np.column_stack([(positions - centres) / spreads, height, length])
    rows[leftward, tracker.width] *= -1
    shares = np.concatenate([draw.shares for draw in draws])[order]
    return Folded(rows, shares, pools[order].searchsorted(np.arange(2 * len(draws) + 1)), order)


@lru_cache(maxsize=2)
def fold_whole(selection: Selection) -> Folded:
    """Remembered, since the channels of a model ask for it in turn."""
    return fold([Draw.of(selection)])


def weights_of(records: np.ndarray, tracker: TrackerSettings) -> np.ndarray:
    """The root of how widely each path ranges, so that a brief action is not outvoted by a long fidget.

    It is multiplied by the number of trajectories that the record stands for.
    """
    so_far = np.tri(tracker.length, dtype=np.float32)
    about_mean = np.kron(so_far - so_far.mean(axis=0), np.eye(2, dtype=np.float32))
    paths = steps_of(records, tracker).reshape(len(records), 2 * tracker.length) @ about_mean.T
    return records["weight"] * (np.einsum("nd,nd->n", paths, paths).astype(float) / tracker.length + 1e-4) ** 0.25


def _positions(records: np.ndarray) -> np.ndarray:
    return np.column_stack([middle_points_of(records), records["middle"]]).astype(float)
