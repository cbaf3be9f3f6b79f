"""When each frame of a video is shown, and windows laid along that."""

import re
from array import array
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from kinetrace.checks import check_range
from kinetrace.errors import InputError, KinetraceError

NO_CLOCK = "has no times: give a video, or the rate of its frames as --source-fps"

ORDINARY_FPS = 30
"""The pace of frames where neither their source nor a model has a rate."""

_TICK = 1e-5
_SUSTAINED_FRAMES = 8


def longest_interval(period_seconds: float) -> float:
    """How long a frame may stay on screen. Any longer is a *gap* in the recording, of which nothing is known."""
    return max(5.0, 10 * period_seconds)


def _gaps(seconds: np.ndarray) -> np.ndarray:
    intervals = np.diff(seconds)
    period = float(np.median(intervals)) if len(intervals) else 0.0
    before = np.flatnonzero(intervals > longest_interval(period))
    return np.c_[seconds[before] + period, seconds[before + 1]]


@dataclass(frozen=True, eq=False)
class Clock:
    """The start of every source frame, and last the video's end: in its own seconds, and in analysis steps."""

    seconds: np.ndarray
    steps: np.ndarray

    @property
    def duration(self) -> float:
        return float(self.seconds[-1])

    @property
    def frames(self) -> int:
        return len(self.seconds) - 1

    @cached_property
    def gaps(self) -> np.ndarray:
        """(n, 2): the start and end of each gap, in seconds."""
        return _gaps(self.seconds)

    @property
    def recorded(self) -> np.ndarray:
        """(n + 1, 2): the stretches around the gaps."""
        return np.r_[0, self.gaps.ravel(), self.duration].reshape(-1, 2)

    @property
    def recorded_seconds(self) -> float:
        return float(np.diff(self.recorded).sum())

    @cached_property
    def quickest_steps(self) -> float:
        """From frame to frame, at the quickest pace that is kept up. Many cameras slow down while nothing moves."""
        run = min(_SUSTAINED_FRAMES, self.frames)
        return float((self.steps[run:] - self.steps[:-run]).min() / run)

    def frame_start(self, number: float) -> float:
        """Past the end, frames go on at the mean rate."""
        beyond = max(number - self.frames, 0) * self.duration / self.frames
        return float(self.seconds[int(min(number, self.frames))] + beyond)

    def steps_at(self, seconds: np.ndarray) -> np.ndarray:
        return np.interp(seconds, self.seconds, self.steps)

    def seconds_at(self, steps: np.ndarray) -> np.ndarray:
        return np.interp(steps, self.steps, self.seconds)


def required_clock(clock: Clock | None, path: Path) -> Clock:
    if clock is None:
        raise InputError(path, NO_CLOCK)
    return clock


class Stopwatch:
    """Notes the frames as they pass."""

    def __init__(self) -> None:
        self.seconds, self._kept, self._steps = array("d"), array("d"), array("d")

    def keep(self, steps: float) -> None:
        """The latest frame is analysed, so many steps after the last one that was."""
        self._kept.append(self.seconds[-1])
        self._steps.append(self._steps[-1] + steps if self._steps else 0.0)

    def gaps(self) -> np.ndarray:
        return _gaps(np.array(self.seconds))

    def clock(self, frame_seconds: float, steps_a_second: float) -> Clock:
        seconds = np.append(self.seconds, self.seconds[-1] + frame_seconds)
        end = self._steps[-1] + (seconds[-1] - self._kept[-1]) * steps_a_second
        steps = np.interp(seconds, np.append(self._kept, seconds[-1]), np.append(self._steps, end))
        return Clock(seconds.round(6), steps)  # a sum of gaps is a hair off


@dataclass(frozen=True)
class Length:
    """A length of time, in seconds or in frames of the source."""

    amount: float
    in_frames: bool = False

    @classmethod
    def of(cls, name: str, given: float | str) -> Self:
        """From seconds, or from text such as "0.5", "2s" or "16f"."""
        in_frames = False
        if isinstance(given, str):
            if not (match := re.fullmatch(r"\s*(?:(\d+)\s*f|(\d*[.,]?\d+)\s*s?)\s*", given.lower())):
                raise KinetraceError(f"{name} must be seconds, such as 0.5, or frames, such as 16f, not {given!r}")
            in_frames, given = bool(match[1]), float(match[1] or match[2].replace(",", "."))
        check_range(name, given, 1.0 if in_frames else 0.01, 100_000.0)
        return cls(float(given), in_frames)

    def steps_on(self, clock: Clock) -> float:
        """At the video's usual pace."""
        seconds, steps = np.diff(clock.seconds), np.diff(clock.steps)
        return self.amount * float(np.median(steps if self.in_frames else steps / seconds))


@dataclass(frozen=True)
class Grid:
    """Windows whose centres lie a `step` apart, from the first frame on, but for those in gaps.

    The video's ends cut them short.
    """

    window: Length
    step: Length

    def lay(self, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
        """Each window's centre in seconds, and (windows, 2) its first frame and the one after its last."""
        if self.step.in_frames:
            centres = clock.seconds[: -1 : int(self.step.amount)]
        else:
            numbers = np.ceil((clock.recorded - _TICK) / self.step.amount).astype(int)
            centres = np.concatenate([np.arange(first, stop) for first, stop in numbers]) * self.step.amount
        if self.window.in_frames:
            first = frames_at(clock, centres) - int(self.window.amount) // 2
            stop = first + int(self.window.amount)
        else:
            first = frames_at(clock, centres - self.window.amount / 2)
            stop = clock.seconds.searchsorted(centres + self.window.amount / 2 - _TICK)
        return centres, np.c_[first, stop].clip(0, clock.frames)


def frames_at(clock: Clock, seconds: np.ndarray) -> np.ndarray:
    """The frame that is on screen at each time."""
    return clock.seconds.searchsorted(seconds + _TICK) - 1
