"""`Stream`: frames and their times in, events out."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

import av
import numpy as np

from kinetrace.checks import check_range
from kinetrace.errors import KinetraceError
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.execution.threads import batches, single_threaded_libraries
from kinetrace.live.bouts import Change
from kinetrace.live.clock import LiveClock
from kinetrace.live.events import Event, in_order
from kinetrace.live.features import LiveFeatures, Moment
from kinetrace.live.region import LiveRegion, Task
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import runtime_for
from kinetrace.text import clock_time
from kinetrace.timelines.intervals import ByClass, Limits
from kinetrace.timelines.judges import judge_of, usual_window
from kinetrace.video.clock import ORDINARY_FPS, longest_interval
from kinetrace.video.depth import image_of
from kinetrace.video.framing import Framing
from kinetrace.video.probing import VideoInfo
from kinetrace.video.reading import checked_frame
from kinetrace.video.regions import Box, Regions

_log = logging.getLogger("kinetrace")

DEFAULT_DELAY_SECONDS = 4.0

CARRIED_SECONDS = 60.0
"""An event may last through a break of so long."""

_BRIDGE_SECONDS = 3.0  # around a break, in which an open event is not ended by a lull
_RATE_FRAMES = 10


class Stream:
    """Finds events in frames as they come. With a delay as long as an unbroken video, they are those of `timeline`.

    Parameters
    ----------
    model
        A `Model`, or its file.
    delay
        The seconds for which a moment waits to be decided. What follows it helps to tell what it was.
    regions
        Each one's name and (x, y, width, height). They are judged as if they had been filmed alone.
    min_score, min_bout, min_gap, always_label, whole_frame, **options
        As in `timeline`. An event is reported once it has met the limits.

    Examples
    --------
    >>> import av
    >>> stream, events = kinetrace.Stream("model.safetensors", delay=2), []
    >>> with av.open("long.mp4") as video:
    ...     for frame in video.decode(video=0):
    ...         events += stream.push(frame.to_ndarray(format="rgb24"), frame.time)
    >>> [(each.event, each.label) for each in events + stream.close()]
    [('start', 'jump'), ('end', 'jump'), ('start', 'wave'), ('end', 'wave')]
    """

    def __init__(
        self,
        model: Model | PathLike,
        *,
        delay: float = DEFAULT_DELAY_SECONDS,
        regions: Regions | None = None,
        min_score: ByClass = None,
        min_bout: ByClass = None,
        min_gap: ByClass = None,
        always_label: bool = False,
        whole_frame: bool = False,
        **options: Unpack[RunOptions],
    ) -> None:
        check_range("delay", delay, 0.0, 600.0)
        model, self._delay = as_model(model), delay
        runtime = runtime_for(model.recipe, options)
        self._analysis = analysis = model.recipe.for_timelines
        if analysis.people or (analysis.backbone and not analysis.backbone.window):
            why = "looks for people" if analysis.people else "takes each video whole (window = 0 in [backbone])"
            raise KinetraceError(f"a model that {why} needs a file; use timeline, or train another")
        limits = Limits.of(model.actions, min_score=min_score, min_bout=min_bout, min_gap=min_gap)
        judge = judge_of(model, usual_window(model).amount * (analysis.video.fps or ORDINARY_FPS))
        self._task, self._jobs = Task(model, judge, limits, always_label, whole_frame, runtime.alone()), runtime.jobs
        self._areas, self._regions = model.regions_to_judge(regions), dict[str | None, LiveRegion]()
        self._clock, self._next_tick = LiveClock(analysis.video.fps), 0.0
        self._shape: tuple[int, ...] | None = None
        self._is_told, self._odd_frames = False, 0

    def push(self, frame: np.ndarray, seconds: float) -> list[Event]:
        """Take the next frame.

        Parameters
        ----------
        frame
            uint8 pixels, grey or RGB, of the same size as the last.
        seconds
            Its time, on any clock that does not go back. Over 5 seconds since the last frame are a break.

        Returns
        -------
        list of Event
            What is now decided. That is mostly nothing.

        Raises
        ------
        KinetraceError
            If the frame or its time is not as above, or a region lies outside it.

        Examples
        --------
        >>> kinetrace.Stream("model.safetensors").push(np.zeros((120, 160), np.uint8), 0.0)
        []
        """
        height, width = (pixels := checked_frame(frame, self._shape, "the frame")).shape[:2]
        video = VideoInfo(path=Path("<frames>"), kind="arrays", width=width, height=height, fps=None, codec="rawvideo")
        events = self.push_image(image_of(pixels), seconds, video)
        self._shape = pixels.shape
        return events

    def push_image(self, image: av.VideoFrame, seconds: float, video: VideoInfo) -> list[Event]:
        """`push` for a decoded frame. One of another size than the first is scaled to that."""
        check_range("seconds", seconds, -1e12, 1e12)
        if seconds < self._clock.latest:
            raise KinetraceError(f"the frames' times must not decrease, and {seconds} follows {self._clock.latest}")
        events, waited = [], seconds - self._clock.latest
        longest = longest_interval(1 / (video.fps or self._analysis.video.fps or 1))
        self._odd_frames = 0 if 0 < waited <= longest else self._odd_frames + 1
        if self._odd_frames == _RATE_FRAMES:
            _log.warning("nothing can be found in frames that are %g s apart; are their times in seconds?", waited)
        if waited > max(CARRIED_SECONDS, longest):
            events = self.close()
        elif waited > longest:
            events = self.interrupt()
        with single_threaded_libraries():
            if not self._regions:
                self._regions = {name: self._new_region(area, video) for name, area in self._areas.items()}
            begins = not self._clock.is_running
            if not (steps := self._clock.tick(float(seconds))):
                return events
            for region in self._regions.values() if begins else ():
                region.begin(self._clock.origin)
            self._feed(Moment(image, 0, steps, self._clock.steps - self._clock.origin))
            if self._clock.steps >= self._next_tick:
                self._next_tick = self._clock.steps + self._analysis.tracker.cell_steps - 1e-6
                events += self._events(self._advanced(is_end=False))
        return events

    def interrupt(self) -> list[Event]:
        """Say that frames are missing. All up to here is decided now, and open events may go on after the break.

        Returns
        -------
        list of Event
            Those that were still waiting.
        """
        return self._end_stretch(is_break=True)

    def close(self) -> list[Event]:
        """End the video. Any frame that follows begins a new one.

        Returns
        -------
        list of Event
            Those that were still waiting, and the end of each open one.
        """
        events = self._end_stretch(is_break=False)
        events += self._events((name, change) for name, each in self._regions.items() for change in each.finish())
        self._regions, self._clock, self._shape, self._next_tick = {}, LiveClock(self._analysis.video.fps), None, 0.0
        return in_order(events)

    def _end_stretch(self, *, is_break: bool) -> list[Event]:
        if not self._clock.is_running:
            return []
        with single_threaded_libraries():
            self._clock.stop()
            self._feed(None)
            return self._events(self._advanced(is_end=True, is_break=is_break))

    def _new_region(self, area: Box | None, video: VideoInfo) -> LiveRegion:
        return LiveRegion(self._task, LiveFeatures(self._analysis.within(area), video, self._task.runtime))

    def _feed(self, moment: Moment | None) -> None:
        features = [region.features for region in self._regions.values()]
        greys = Framing.greys([each.framing for each in features], moment.image) if moment else [None] * len(features)
        for some in batches(zip(features, greys, strict=True), self._jobs):
            for each, grey in some:
                each.give(moment, grey)
            for each, _ in some:
                each.take()

    def _advanced(self, *, is_end: bool, is_break: bool = False) -> list[tuple[str | None, Change]]:
        """A bout is due when its start has waited, and that is looked at once in each cell."""
        clock = self._clock.recent(min(region.undecided for region in self._regions.values()))
        if clock.frames > _RATE_FRAMES and not self._is_told and (reason := self._task.model.too_few_frames(clock)):
            _log.warning("expect wrong events from a source with %s", reason)
            self._is_told = True
        due = self._clock.step_before(clock, self._delay) + 2 * self._analysis.tracker.cell_steps
        bridge = _BRIDGE_SECONDS if is_break or self._clock.since_break < self._delay + 2 * _BRIDGE_SECONDS else 0.0
        return [
            (name, change)
            for name, region in self._regions.items()
            for change in region.advance(clock, np.inf if is_end else due, is_end=is_end, bridge_seconds=bridge)
        ]

    def _events(self, changes: Iterable[tuple[str | None, Change]]) -> list[Event]:
        events = []
        for region, (kind, bout) in changes:
            assert bout.box
            start, end = self._clock.own_times(bout.start, bout.end)
            facts: dict[str, Any] = {
                "start": start,
                "label": bout.label,
                "score": bout.score,
                "region": region,
                "box": bout.box,
            }
            if kind == "strange":
                where = clock_time(start, 1) + ("" if region is None else f" in {region}")
                _log.info("No event at %s: its motion is unlike the training clips of %s", where, bout.label)
            else:
                events.append(Event(event=kind, end=end if kind == "end" else None, **facts))
        return in_order(events)
