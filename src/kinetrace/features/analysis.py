"""The settings that decide a clip's features, and their choice from training videos."""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kinetrace.errors import KinetraceError
from kinetrace.features.people import PeopleSettings
from kinetrace.features.records import record_type
from kinetrace.networks.settings import BackboneSettings
from kinetrace.trajectories.settings import Camera, TrackerSettings
from kinetrace.video.clock import Grid
from kinetrace.video.framing import VideoSettings
from kinetrace.video.motion_maps import STEPS
from kinetrace.video.pacing import most_steps
from kinetrace.video.probing import VideoInfo
from kinetrace.video.regions import Box

# The tracker's patch and limits, in pixels and frames, were made for video of about this kind.
_SIZES = (120, 160, 200, 240)
_MAX_FPS = 30

_SPARE_STEPS = 2  # in a short clip, so that trajectories can start in several frames


@dataclass(frozen=True)
class Analysis:
    """Everything between a video and its features.

    Attributes
    ----------
    track
        Whether trajectories are computed.
    budget
        About how many of them are described for each step, at most. They are then stored compactly.
    positions
        Whether their points are needed, which stored text does not have.
    maps
        Whether motion maps are computed.
    backbone
        The backbone to run, if any.
    grid
        Windows to run it on, in place of its own.
    views
        Augmented views to run it on, besides the plain one.
    flow_is_target
        The flow network's features are hallucinated, so only the plain view needs them.
    people
        How people are found, if they are.
    source_fps
        The rate of sources that state none. It belongs to a run, and no model keeps it.
    """

    video: VideoSettings = field(default_factory=VideoSettings)
    tracker: TrackerSettings = field(default_factory=TrackerSettings)
    track: bool = True
    budget: int | None = None
    positions: bool = False
    maps: bool = False
    backbone: BackboneSettings | None = None
    grid: Grid | None = None
    views: int = 0
    flow_is_target: bool = False
    people: PeopleSettings | None = None
    source_fps: float | None = None

    @property
    def record(self) -> np.dtype:
        return record_type(self.tracker, compact=self.budget is not None)

    @property
    def too_short(self) -> str:
        """What to tell the user about a clip in which no trajectory fits."""
        frames, fps = self.tracker.length + 1, self.video.fps
        if fps is None:
            return f"too short: a trajectory needs {frames} frames"
        return f"too short: a clip must last {frames / fps:.2f} s, and have at least {frames // 2} frames"

    def reach_seconds(self, seconds: float) -> float:
        """How far beyond each end of a stretch, which lasts so long, its features look."""
        if self.video.fps is None:
            return 0.0
        length = self.tracker.length
        window, hop = (self.backbone.window, self.backbone.hop) if self.backbone else (0, 0)
        window = max(window, 4 * STEPS) if self.maps else window
        widening = max(max(length, hop) - seconds * self.video.fps, 0)
        return (widening + length + window) / 2 / self.video.fps

    def within(self, region: Box | None) -> Self:
        """The same of a region, which takes the place of any crop."""
        return replace(self, video=replace(self.video, crop=tuple(region), crop_frame=None)) if region else self

    def settled_by(self, videos: Sequence[VideoInfo]) -> Self:
        """Fill in the size, rate and crop frame that the user left open, from the typical video.

        The choices are coarse, so that the folds of a data set nearly always share their features. If no video
        has a rate, that stays open, and each frame is a step.
        """
        video = self.video
        if video.crop and video.crop_frame is None:
            video = replace(video, crop_frame=Counter((v.width, v.height) for v in videos).most_common(1)[0][0])
        if video.size is None:
            side = min(video.crop[2:]) if video.crop else statistics.median(min(v.width, v.height) for v in videos)
            video = replace(video, size=min(_SIZES, key=lambda size: abs(size - side)))
        if video.fps is None and (rates := [v.fps for v in videos if v.fps]):
            video = replace(video, fps=_analysis_rate(rates))
        return replace(self, video=video)

    def fitted_to(self, videos: Sequence[VideoInfo]) -> Self:
        """Shorten the trajectories, if most videos cannot hold one, to fit nearly all. The rate must be settled."""
        cells = self.tracker.temporal_cells
        steps = sorted(each for each in map(self.steps_in, videos) if each >= cells)
        if not steps or steps[len(steps) // 2] >= self.tracker.length:
            return self
        length = int(max(steps[len(steps) // 10] - _SPARE_STEPS, cells) // cells * cells)
        return replace(self, tracker=replace(self.tracker, length=length))

    def steps_in(self, video: VideoInfo) -> float:
        if video.frames is None:
            return math.inf
        pace = self.video.fps / video.fps if self.video.fps and video.fps else 1
        return min(round((video.frames - 1) * pace), most_steps(video.frames))

    def matching_stored(self, cameras: Sequence[Camera], *, keep: Collection[str]) -> Self:
        """The analysis that treats new videos as the 2013 programs treated those of some stored files.

        The tracker's settings that are named in `keep` stay as the user gave them.
        """
        if self.video != VideoSettings():
            raise KinetraceError("stored trajectories are already computed, so size, fps and crop cannot be set")
        if self.tracker.subtract_background:
            raise KinetraceError("stored trajectories are already computed, so no background can be subtracted")
        found: dict[str, Any] = {"preset": "original"} | ({"camera": statistics.mode(cameras)} if cameras else {})
        return replace(self, tracker=replace(self.tracker, **{k: v for k, v in found.items() if k not in keep}))


def _analysis_rate(rates: list[float]) -> float:
    """The median rate, divided by a whole number if it is high: 50 becomes 25, and 60 becomes 30."""
    rate = statistics.median_low(rates)
    if rate < 1:
        return max(round(rate, 2), 0.01)
    return float(round(rate / math.ceil(rate / (1.05 * _MAX_FPS))))
