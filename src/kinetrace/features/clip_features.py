"""The features of one video, or of a stretch of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinetrace.features.records import points_of, restore, speeds_of
from kinetrace.features.summary import Summary
from kinetrace.features.track_table import TrackTable
from kinetrace.features.window_features import WindowFeatures
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.trajectories.texture import Strokes, TextureSettings, draw_textures

FEW_TRAJECTORIES = 20
"""A clip with fewer is as good as still. A person who moves gives hundreds a second."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ClipFeatures:
    """A handle on a clip's descriptors, small enough to hold for every clip of a data set.

    Attributes
    ----------
    video
        Of the whole video.
    span
        The stretch, in steps. It has the trajectories and the windows whose middles lie in it.
    tracks
        None if the video was not tracked.
    windows
        A backbone's features, if one was run: the plain view, then any augmented ones.
    """

    video: Summary
    tracker: TrackerSettings
    span: tuple[float, float] = (-np.inf, np.inf)
    tracks: TrackTable | None = None
    windows: tuple[WindowFeatures, ...] = ()

    def between(self, start: float, stop: float) -> Self:
        return replace(self, span=(start, stop), windows=tuple(view.between(start, stop) for view in self.windows))

    def segment(self, start_seconds: float, end_seconds: float) -> Self:
        """A labelled stretch. One that is shorter than a trajectory is widened to that length."""
        assert self.video.clock
        start, stop = self.video.clock.steps_at(np.array([start_seconds, end_seconds]))
        extra = max(self.tracker.length - (stop - start), 0) / 2
        return self.between(start - extra, stop + extra)

    @property
    def fingerprint(self) -> str:
        return self.video.fingerprint

    @property
    def count(self) -> int:
        """Number of trajectories."""
        return int(np.diff(self.tracks.rows_before(np.array(self.span)))[0]) if self.tracks else 0

    @property
    def too_short(self) -> bool:
        """There is too little of the video to judge, whatever it shows."""
        return self.video.steps < self.tracker.length - 1e-6

    @property
    def still(self) -> bool:
        return self.tracks is not None and self.count < FEW_TRAJECTORIES

    @property
    def backbone_windows(self) -> WindowFeatures:
        assert self.windows, "the analysis had no backbone"
        return self.windows[0]

    def records(self) -> Iterable[np.ndarray]:
        assert self.tracks, "the analysis did not track"
        return self.tracks.read(*self.tracks.rows_before(np.array(self.span)).tolist())

    def timed_batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The trajectories' middle times and descriptors, a few thousand at a time."""
        return ((records["middle"], restore(records["codes"], self.tracker)) for records in self.records())

    def batches(self) -> Iterator[np.ndarray]:
        return (descriptors for _, descriptors in self.timed_batches())

    def textures(self, settings: TextureSettings) -> tuple[np.ndarray, np.ndarray]:
        """What `draw_textures` gives for the clip."""
        half = self.tracker.length / 2
        first, last = max(self.span[0], half), min(self.span[1], self.video.steps - half)
        strokes = (
            Strokes((r["middle"] - first) / max(last - first, 1), points_of(r), speeds_of(r, self.tracker))
            for r in self.records()
        )
        return draw_textures(strokes, settings)

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        """The descriptors with the given sorted indices."""
        picked, start = [np.empty((0, self.tracker.width), np.uint8)], 0
        for records in self.records() if len(chosen) else ():
            picked.append(records["codes"][chosen[(start <= chosen) & (chosen < start + len(records))] - start])
            start += len(records)
        return restore(np.concatenate(picked), self.tracker)
