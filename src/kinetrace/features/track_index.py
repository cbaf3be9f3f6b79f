"""What is counted of a video's records as they pass, by which they are later found."""

from collections import Counter

import numpy as np

from kinetrace.features.records import speeds_of
from kinetrace.trajectories.settings import TrackerSettings

_MOVING_PIXELS = 0.4  # a step, below which HOF too sees no motion


class TrackIndex:
    def __init__(self, tracker: TrackerSettings) -> None:
        self._tracker = tracker
        self._counts, self._found, self._activity = Counter[float](), Counter[float](), Counter[int]()

    def add(self, records: np.ndarray) -> None:
        if not len(records):
            return
        weights, length = records["weight"].astype(float), self._tracker.length
        middles, at, counts = np.unique(records["middle"], return_inverse=True, return_counts=True)
        self._counts.update(dict(zip(middles.tolist(), counts.tolist(), strict=True)))
        self._found.update(dict(zip(middles.tolist(), np.bincount(at, weights).tolist(), strict=True)))
        moving = weights[:, None] * (speeds_of(records, self._tracker) > _MOVING_PIXELS)
        steps = (records["middle"] - length / 2).astype(int).clip(min=0)[:, None] + np.arange(length)
        activity = np.bincount((steps - steps.min()).ravel(), moving.ravel())
        self._activity.update(dict(enumerate(activity.tolist(), int(steps.min()))))

    def arrays(self) -> dict[str, np.ndarray]:
        """Those of a `TrackTable`."""
        times, first = sorted(self._counts), min(self._activity, default=0)
        activity = np.bincount(np.array([first, *self._activity]) - first, [0, *self._activity.values()])
        return {
            "times": np.array(times, float),
            "before": np.cumsum([0, *map(self._counts.__getitem__, times)]),
            "found_before": np.cumsum([0.0, *map(self._found.__getitem__, times)]),
            "activity": activity.astype(np.float32),
            "first_active": np.array([first]),
        }
