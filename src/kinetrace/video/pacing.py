"""Bringing frames to the analysis rate.

No frame is ever duplicated or blended. A faster video is thinned, repeated frames are dropped,
and each frame that remains says how many steps of the analysis clock have passed since the one
before. The tracker spreads the motion between two frames over those steps, so a trajectory covers
the same time in every video.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kinetrace.simd import inline, item, kernel
from kinetrace.video.decoding import SourceFrame

MIN_STEPS = 0.75
"""Frames closer than this many steps are thinned out."""

_MAX_HOLD_STEPS = 12
"""A picture that is held longer shows a scene at rest, not a slow camera."""

_BLOCK = 8
_NOISE_LEVELS = 2
_REPEAT_SHARE = 0.2


@dataclass(frozen=True)
class GreyFrame:
    """A frame for the tracker.

    Attributes
    ----------
    grey
        8-bit pixels, of shape (height, width).
    number
        Its place in the source, from 0.
    steps
        Time since the frame before, in steps of a trajectory.
    still
        Nothing has moved since the frame before, so no flow need be computed.
    """

    grey: np.ndarray
    number: int
    steps: float = 1.0
    still: bool = False


def thin(
    pictures: Iterable[SourceFrame], fps: float, longest_seconds: float = np.inf
) -> Iterator[tuple[SourceFrame, float]]:
    """The pictures to keep, each with the steps since the last. Without a clock, a picture is a step.

    A gap counts for `longest_seconds` only, so that no work grows with it.
    """
    last = None
    for picture in pictures:
        if last is None or picture.seconds is None:
            steps = 1.0
        else:
            steps = steps_over(min(picture.seconds - last, longest_seconds), fps)
        if steps:
            last = picture.seconds
            yield picture, steps


def steps_over(seconds: float, fps: float) -> float:
    """From one picture that is kept to the next. 0 if that is too soon."""
    if (steps := seconds * fps) < MIN_STEPS:
        return 0
    # 29.97 for 30, or a clock in whole milliseconds, is no reason to interpolate.
    return round(steps) if abs(steps - round(steps)) < 0.05 * min(steps, 2) else steps


def most_steps(frames: int) -> int:
    """The length with which so many frames are credited at most: a few slides are no clip, however long they last."""
    return 2 * frames - 1


def drop_repeats(frames: Iterable[GreyFrame]) -> Iterator[GreyFrame]:
    """Drop frames that only repeat the one before, and give their time to the next.

    Re-encoding leaves a repeat slightly different, so it is known by a change that is within the
    noise, or small beside the last real one. Frames are compared with the last one *kept*: slow
    motion that is mistaken for a repeat adds up until it counts, and is not lost.

    Once the scene is at rest, each frame is passed on as still, so that the clock of a live stream moves on.
    """
    frames = iter(frames)
    if (kept := next(frames, None)) is None:
        return
    yield kept
    held, last_change, resting = 0.0, 0.0, False
    for frame in frames:
        change = _change(kept.grey, frame.grey)
        is_slight = change < _REPEAT_SHARE * last_change and held < _MAX_HOLD_STEPS
        held += frame.steps
        if change > _NOISE_LEVELS and not is_slight:
            yield replace(frame, steps=held)
            kept, held, last_change, resting = frame, 0.0, change, False
        elif resting or held > _MAX_HOLD_STEPS:
            yield GreyFrame(kept.grey, frame.number, held, still=True)
            held, last_change, resting = 0.0, 0.0, True
    if held:
        yield GreyFrame(kept.grey, frame.number, held, still=True)


@kernel
def _change(a: np.ndarray, b: np.ndarray) -> int:
    """The mean absolute difference in the block that differs most, in grey levels. Edges are mirrored."""
    (height, width), half, most = a.shape, _BLOCK // 2, 0
    sums = np.zeros(width + _BLOCK, np.int16)  # of each column's last rows
    for y in range(-half, height + half - 1):
        _add_differences(a[_mirrored(y, height)], b[_mirrored(y, height)], 1, sums[half:])
        if y >= half - 1:
            for x in range(half):
                sums[x], sums[half + width + x] = (
                    sums[half + _mirrored(x - half, width)],
                    sums[half + _mirrored(width + x, width)],
                )
            most = max(most, _largest_sum(sums, width))
            first = _mirrored(y - _BLOCK + 1, height)
            _add_differences(a[first], b[first], -1, sums[half:])
    return round(most / _BLOCK**2)


@inline
def _mirrored(index: int, size: int) -> int:
    return max(size - 1 - abs(size - 1 - abs(index)), 0)


@inline
def _add_differences(a: np.ndarray, b: np.ndarray, sign: int, sums: np.ndarray) -> None:
    for x in range(len(a)):
        sums[x] += np.int16(sign) * np.int16(np.uint8(max(a[x], b[x]) - min(a[x], b[x])))


@inline
def _largest_sum(sums: np.ndarray, width: int) -> int:
    most = np.int16(0)
    for x in range(width):
        block = np.int16(0)
        for i in range(_BLOCK):
            block = np.int16(block + item(sums, x + i))
        most = max(most, block)
    return int(most)
