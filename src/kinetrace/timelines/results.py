"""The timeline of one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from kinetrace.features.summary import Summary
from kinetrace.timelines.agreement import Agreement
from kinetrace.timelines.intervals import ClassTotal, Limits, class_totals, find_intervals
from kinetrace.timelines.scores import Interval, Scores
from kinetrace.video.clock import required_clock
from kinetrace.video.regions import Box, Viewport


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline:
    """What happens when in one video. Times are in seconds.

    Attributes
    ----------
    path, duration, classes
        The video, its length, and the model's classes.
    region, area
        The name of the region that was judged, if one was, and its x, y, width and height.
    intervals
        Each has `start`, `end`, `label`, `score`, a `box` of x, y, width and height, and the number of its `mover`.
        They are in order of their starts. Those of different movers, or of a multi-label model, may overlap.
    totals
        The `count`, `seconds` and `first_onset` of each class but background.
    times, scores
        Moments along the video, and (moments, classes) the probabilities there. Of several movers, the highest.
    by_mover
        The same for each mover, with where that is.
    frame_times
        When each of its frames is shown.
    gaps
        (n, 2): the stretches in which the recording has no frames. They have no moments and no label.
    start_seconds
        When a player shows the first frame, from which all other times count.
    truth, scored, agreement
        If a table was given: the true intervals, (n, 2) the stretches that were compared, and how well they match.

    Examples
    --------
    >>> kinetrace.timeline("model.safetensors", "long.mp4").totals["squat"].count
    0
    """

    path: Path
    duration: float
    classes: tuple[str, ...]
    intervals: list[Interval]
    totals: dict[str, ClassTotal]
    times: np.ndarray = field(repr=False)
    scores: np.ndarray = field(repr=False)
    region: str | None = None
    area: Box | None = None
    by_mover: Scores | None = field(default=None, repr=False)
    frame_times: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    gaps: np.ndarray = field(default_factory=lambda: np.empty((0, 2)), repr=False)
    start_seconds: float = 0.0
    truth: list[Interval] | None = None
    scored: np.ndarray | None = field(default=None, repr=False)
    agreement: Agreement | None = None

    @property
    def title(self) -> str:
        """The video's name, and any region's."""
        return self.path.name if self.region is None else f"{self.path.name}: {self.region}"

    @classmethod
    def of(
        cls,
        viewport: Viewport,
        summary: Summary,
        classes: Sequence[str],
        scores: Scores,
        limits: Limits,
        region: str | None = None,
    ) -> Self:
        clock, intervals = required_clock(summary.clock, viewport.path), find_intervals(scores, limits)
        times, highest = scores.overall()
        return cls(
            path=viewport.path,
            region=region or (viewport.box and str(viewport.box)),
            area=viewport.box,
            by_mover=scores,
            duration=clock.duration,
            classes=tuple(classes),
            intervals=intervals,
            totals=class_totals(intervals, scores.actions),
            times=times,
            scores=highest[:, [scores.actions.index(name) if name in scores.actions else -1 for name in classes]],
            frame_times=clock.seconds[:-1],
            gaps=clock.gaps,
            start_seconds=summary.start_seconds,
        )
