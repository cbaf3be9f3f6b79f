"""The recent features of a live picture, as a `Recording` that moves on.

Each kind comes from the lazy pipeline that a file's pass runs, which here is pushed.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import av
import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.pushing import Pushed
from kinetrace.execution.runtime import Runtime
from kinetrace.features.analysis import Analysis
from kinetrace.features.cached_rows import in_batches
from kinetrace.features.map_table import SLICE, MapTable, map_slices
from kinetrace.features.pipeline import window_extractor
from kinetrace.features.records import records_of
from kinetrace.features.selection import Recording, Selection
from kinetrace.features.sources import layout_of
from kinetrace.features.summary import Summary
from kinetrace.features.track_table import TrackTable
from kinetrace.features.window_table import TIMES, WindowTable
from kinetrace.trajectories.describing import Tracks
from kinetrace.trajectories.extraction import smaller_than_patch
from kinetrace.trajectories.tracker import track
from kinetrace.video.clock import Clock
from kinetrace.video.framing import Framing
from kinetrace.video.motion_maps import SIDE, STEPS
from kinetrace.video.pacing import GreyFrame, drop_repeats
from kinetrace.video.probing import VideoInfo
from kinetrace.video.windows import ColourFrame

_SLICES_AHEAD = 3  # of a cell, which its maps reach


class Moment(NamedTuple):
    """A frame that is analysed: the steps since the last, and since the start of its stretch."""

    image: av.VideoFrame
    number: int
    steps: float
    at: float


class LiveFeatures:
    """A stretch is a run of frames without a break. Each begins at a later step than the last one ended."""

    def __init__(self, analysis: Analysis, video: VideoInfo, runtime: Runtime) -> None:
        self._analysis, self.framing = analysis, Framing(video, analysis.video)
        if min(self.framing.size) < analysis.tracker.patch:
            raise InputError(video.path, smaller_than_patch(self.framing.size, analysis.tracker))
        self._kinds: list[_Kind] = [_Tracks(analysis, self.framing)]
        self._kinds += [_Maps(self.framing)] if analysis.maps else []
        self._kinds += [_Windows(analysis, video, runtime)] if analysis.backbone else []

    def begin(self, origin: float) -> None:
        """A stretch, at a step that is a multiple of `STEPS`."""
        for kind in self._kinds:
            kind.begin(origin)

    def give(self, moment: Moment | None, grey: np.ndarray | None = None) -> None:
        """None ends the stretch. `take` must follow."""
        for kind in self._kinds:
            kind.pipeline.give(moment and [kind.frame_of(moment, grey)])

    def take(self) -> None:
        for kind in self._kinds:
            kind.keep(kind.pipeline.take())

    @property
    def settled(self) -> float:
        """The step up to which all features are known."""
        return min(kind.settled for kind in self._kinds)

    def since(self, start: float, clock: Clock) -> Selection:
        """With all that is known from a step on."""
        recording = Recording(summary=Summary(float(clock.steps[-1]), "", clock), tracker=self._analysis.tracker)
        for kind in self._kinds:
            recording = kind.added_to(recording, start)
        return Selection(recording)

    def forget(self, before: float) -> None:
        for kind in self._kinds:
            while len(kind.kept) > 1 and kind.kept[0][0] < before:
                kind.kept.popleft()


class _Kind(ABC):
    """
    Attributes
    ----------
    kept
        What its pipeline has made, each with its last step.
    """

    pipeline: Pushed[Any, Any]

    def __init__(self, stages: Callable[[Iterator[Any]], Iterable[Any]]) -> None:
        self._stages, self.kept, self._origin, self.settled = stages, deque[tuple[float, Any]](), 0.0, 0.0

    def begin(self, origin: float) -> None:
        self.pipeline, self._origin, self.settled = Pushed(self._stages), origin, origin

    @abstractmethod
    def frame_of(self, moment: Moment, grey: Any) -> object:
        """What its pipeline takes."""

    @abstractmethod
    def keep(self, made: list[Any]) -> None: ...

    @abstractmethod
    def added_to(self, recording: Recording, start: float) -> Recording: ...


class _Tracks(_Kind):
    def __init__(self, analysis: Analysis, framing: Framing) -> None:
        self._steps = [0.0]  # the tracker's clock, which lags while frames repeat
        super().__init__(partial(_tracked, analysis, self._steps))
        self._framing, self._tracker, self._waiting = framing, analysis.tracker, list[Tracks]()
        # Single precision would lose count of the steps after a few days.
        self._record = np.dtype([("middle", "<f8"), *analysis.record.descr[1:]])

    def frame_of(self, moment: Moment, grey: Any) -> GreyFrame:
        return GreyFrame(grey, moment.number, moment.steps)

    def keep(self, made: list[Any]) -> None:
        self._waiting += [replace(each, middle=self._origin + each.middle) for each in made]
        self.settled = self._origin + self._steps[0] - self._tracker.length / 2

    def added_to(self, recording: Recording, start: float) -> Recording:
        if self._waiting:
            self.kept.append((self._waiting[-1].middle, records_of(self._waiting, self._record, self._framing.size)))
            self._waiting = []
        records = np.concatenate([np.empty(0, self._record), *(each for last, each in self.kept if last >= start)])
        return replace(recording, tracks=TrackTable.in_memory(records, self._tracker, layout_of(self._framing)))


def _tracked(analysis: Analysis, steps: list[float], frames: Iterator[GreyFrame]) -> Iterator[Tracks]:
    def counted(frame: GreyFrame) -> GreyFrame:
        steps[0] += frame.steps
        return frame

    steps[0] = -1  # the first frame takes no time
    paced = drop_repeats(frames) if analysis.video.fps else frames
    return track(map(counted, paced), analysis.tracker, budget=analysis.budget, prompt=True)


class _Maps(_Kind):
    def __init__(self, framing: Framing) -> None:
        super().__init__(map_slices)
        self._framing, self._count = framing, 0

    def begin(self, origin: float) -> None:
        super().begin(origin)
        self.keep([np.zeros(1, SLICE)] * (int(origin) // STEPS - self._count))

    def frame_of(self, moment: Moment, grey: Any) -> ColourFrame:
        return ColourFrame(self._framing.exact_rgb(moment.image, (SIDE, SIDE)), moment.number, np.nan, moment.at)

    def keep(self, made: list[Any]) -> None:
        self.kept.extend((STEPS * number, each) for number, each in enumerate(made, self._count + 1))
        self._count += len(made)
        self.settled = STEPS * (self._count - _SLICES_AHEAD)

    def added_to(self, recording: Recording, start: float) -> Recording:
        slices, base = [each for _, each in self.kept], self._count - len(self.kept)

        def read(first: int, stop: int) -> list[np.ndarray]:
            return [slices[max(number - base, 0)] for number in range(first, stop)]

        return replace(recording, maps=MapTable(read, self._count))


class _Windows(_Kind):
    def __init__(self, analysis: Analysis, video: VideoInfo, runtime: Runtime) -> None:
        self._extractor = extractor = window_extractor(analysis, runtime)
        super().__init__(lambda shots: (extractor.embed([window], None) for window in extractor.windows(shots)))
        self._framing = Framing(video, extractor.framing)

    def frame_of(self, moment: Moment, grey: Any) -> ColourFrame:
        size = self._extractor.exact_size(self._framing)
        rgb = self._framing.exact_rgb(moment.image, size) if size else self._framing.rgb(moment.image)
        return ColourFrame(rgb, moment.number, np.nan, moment.at)

    def keep(self, made: list[Any]) -> None:
        for record, times in made:
            times[0] += self._origin
            self.kept.append((times[0].max(), (record, times)))
            self.settled = times[0].mean()

    def added_to(self, recording: Recording, start: float) -> Recording:
        if not self.kept:
            return recording
        records, times = zip(*(each for _, each in self.kept), strict=True)
        named = dict(zip(TIMES, np.concatenate(times, axis=1), strict=True))
        return replace(recording, views=(WindowTable(records[0].dtype, partial(in_batches, records), named),))
