"""Cutting a stream of colour frames into windows of a fixed number of frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class ColourFrame:
    """An RGB frame, its number and time in the source, and its time `at` in steps of the analysis clock."""

    rgb: np.ndarray
    number: int
    seconds: float
    at: float
    after: "ColourFrame | None" = None


def with_successors(shots: Iterable[ColourFrame]) -> Iterator[ColourFrame]:
    """Give each shot the one `after` it, so that flow is between neighbours however frames are then sampled."""
    previous = None
    for shot in shots:
        if previous:
            yield replace(previous, after=shot)
        previous = shot
    if previous:
        yield previous


def at_each_step(shots: Iterable[ColourFrame]) -> Iterator[ColourFrame]:
    """The shot that is on screen at step 0, 1 and so on, up to the last one's time."""
    step, shown = 0, None
    for shot in shots:
        while shown and step < shot.at - 1e-6:
            yield shown
            step += 1
        shown = shot
    if shown and step <= shown.at + 1e-6:
        yield shown


@dataclass(frozen=True)
class Window:
    """Shots in time order, and the `order` in which a network sees them.

    `first` and `last` bound the stretch of video that the window stands for.
    """

    shots: list[ColourFrame]
    order: np.ndarray
    first: ColourFrame
    last: ColourFrame


def sliding_windows(
    shots: Iterable[ColourFrame], *, length: int, hop: int, frames: int, on_steps: bool = False
) -> Iterator[Window]:
    """Windows of `length` steps that start every `hop` steps, each sampled evenly at `frames` frames.

    If half a hop or more is left over, a last window ends with the video. A video that is shorter
    than one window is spread over one. With `on_steps`, only frames that `at_each_step` gives are taken.
    """
    recent: deque[ColourFrame] = deque()
    start, shot = 0, None
    for shot in shots:
        recent.append(shot)
        while shot.at >= start + length - 1 - 1e-6:
            yield _sampled(list(recent), start, length, frames, on_steps)
            start += hop
        while len(recent) > 1 and recent[1].at <= shot.at - length - 1:
            recent.popleft()
    if shot is None:
        return
    end = 1 + (int(shot.at + 1e-6) if on_steps else shot.at)
    if start == 0 or end - (start - hop + length) >= hop / 2:
        span = min(length, end)
        yield _sampled(list(recent), end - span, span, frames, on_steps)


def windows_over(shots: Iterable[ColourFrame], spans: np.ndarray, *, frames: int) -> Iterator[Window]:
    """A window for each (start, stop) in steps. Starts and stops must not decrease."""
    shots, recent = iter(shots), deque[ColourFrame]()
    for start, stop in spans:
        while (not recent or recent[-1].at < stop - 1) and (shot := next(shots, None)):
            recent.append(shot)
            while len(recent) > 1 and recent[1].at <= start:
                recent.popleft()
        yield _sampled(list(recent), start, max(stop - start, 1), frames)
    deque(shots, maxlen=0)


def _sampled(shots: list[ColourFrame], start: float, length: float, frames: int, on_steps: bool = False) -> Window:
    times = np.array([shot.at for shot in shots])
    wanted = np.r_[start, start + np.arange(frames) * length / frames, start + length - 1]
    wanted = np.floor(wanted) if on_steps else wanted
    first, *picks, last = (times.searchsorted(wanted + 1e-6, "right") - 1).clip(min=0)  # what was on screen then
    distinct, order = np.unique(picks, return_inverse=True)
    return Window([shots[i] for i in distinct], order, shots[first], shots[last])


def whole_clip(shots: Iterable[ColourFrame], *, frames: int) -> Iterator[Window]:
    """One window for the whole video: looped if it is short, and sampled evenly if it is long."""
    kept: list[ColourFrame] = []
    stride, shot = 1, None
    for shot in shots:
        while len(kept) * stride <= shot.at + 0.5:  # a slow video's shot lasts several steps
            kept.append(shot)
            if len(kept) > 4 * frames:  # the length is not known yet, and memory must not grow with it
                kept, stride = kept[::2], 2 * stride
    if shot is not None:
        chosen = [kept[i * len(kept) // frames] for i in range(frames)] if len(kept) > frames else kept
        yield Window(chosen, np.arange(frames) % len(chosen), kept[0], shot)
