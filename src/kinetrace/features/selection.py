"""What is judged: a stretch of a recording whose features are at hand."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kinetrace.features.map_table import MapTable
from kinetrace.features.records import restore
from kinetrace.features.summary import Summary
from kinetrace.features.track_table import TrackTable
from kinetrace.features.window_table import WindowFeatures, WindowTable
from kinetrace.trajectories.settings import TrackerSettings

FEW_TRAJECTORIES = 20
"""A clip with fewer is as good as still. A person who moves gives hundreds a second."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    """A handle on one video's features, small enough to hold for every video of a data set.

    Attributes
    ----------
    tracks
        None if the video was not tracked.
    maps
        Its motion maps, if they were computed.
    views
        A backbone's features, if one was run: of the plain view, then of any augmented ones.
    """

    summary: Summary
    tracker: TrackerSettings
    tracks: TrackTable | None = None
    maps: MapTable | None = None
    views: tuple[WindowTable, ...] = ()

    @property
    def no_records(self) -> np.ndarray:
        assert self.tracks, "the analysis did not track"
        return np.empty(0, self.tracks.record)

    def with_records(self, records: np.ndarray) -> Self:
        """In the place of its own."""
        assert self.tracks, "the analysis did not track"
        return replace(self, tracks=TrackTable.in_memory(records, self.tracker, vars(self.tracks)))


@dataclass(frozen=True, eq=False)
class Selection:
    """A stretch of a recording, in steps. It has the trajectories and the windows whose middles lie in it.

    A `Draw` takes only one in `every` of its records.
    """

    recording: Recording
    span: tuple[float, float] = (-np.inf, np.inf)
    every: int = 1

    def between(self, start: float, stop: float) -> Self:
        return replace(self, span=(start, stop))

    def segment(self, start_seconds: float, end_seconds: float) -> Self:
        """A labelled stretch. One that is shorter than a trajectory is widened to that length."""
        assert self.summary.clock
        start, stop = self.summary.clock.steps_at(np.array([start_seconds, end_seconds]))
        extra = max(self.recording.tracker.length - (stop - start), 0) / 2
        return self.between(start - extra, stop + extra)

    @property
    def summary(self) -> Summary:
        return self.recording.summary

    @property
    def fingerprint(self) -> str:
        return self.summary.fingerprint

    @cached_property
    def count(self) -> int:
        """Number of records."""
        tracks = self.recording.tracks
        return int(np.diff(tracks.rows_before(np.array(self.span)))[0]) if tracks else 0

    @cached_property
    def found(self) -> int:
        """Number of trajectories that those stand for."""
        tracks = self.recording.tracks
        return round(float(tracks.found_in(np.array(self.span)))) if tracks else 0

    @property
    def too_short(self) -> bool:
        """There is too little of the video to judge, whatever it shows."""
        return self.summary.steps < self.recording.tracker.length - 1e-6

    @property
    def still(self) -> bool:
        return self.recording.tracks is not None and self.found < FEW_TRAJECTORIES

    @property
    def views(self) -> tuple[WindowFeatures, ...]:
        return tuple(view.between(*self.span) for view in self.recording.views)

    @property
    def windows(self) -> WindowFeatures:
        """A backbone's features of the plain view."""
        return self._window_table.between(*self.span)

    @property
    def window_spans(self) -> np.ndarray:
        """Their `spans` alone."""
        return self._window_table.times["spans"][self._window_table.rows_between(*self.span)]

    def window_batches(self) -> Iterable[np.ndarray]:
        """Or their features as records, a few hundred at a time."""
        return self._window_table.batches(*self.span)

    @property
    def _window_table(self) -> WindowTable:
        assert self.recording.views, "the analysis had no backbone"
        return self.recording.views[0]

    def records(self) -> Iterable[np.ndarray]:
        """The trajectories in order of time, a few thousand at a time."""
        tracks = self.recording.tracks
        assert tracks, "the analysis did not track"
        return tracks.read(*tracks.rows_before(np.array(self.span)).tolist())

    def all_records(self) -> np.ndarray:
        return np.concatenate([self.recording.no_records, *self.records()])

    def timed_batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Their middle times and descriptors."""
        return ((records["middle"], restore(records, self.recording.tracker)) for records in self.records())

    def batches(self) -> Iterator[np.ndarray]:
        return (descriptors for _, descriptors in self.timed_batches())

    def picked(self, chosen: np.ndarray) -> np.ndarray:
        """The records with the given sorted indices."""
        picked, start = [self.recording.no_records], 0
        for records in self.records() if len(chosen) else ():
            picked.append(records.take(chosen[(start <= chosen) & (chosen < start + len(records))] - start))
            start += len(records)
        return np.concatenate(picked)

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        """Their descriptors."""
        return restore(self.picked(chosen), self.recording.tracker)
