"""A file, a folder of frames or a stream of arrays, read as frames for the tracker."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain, islice, repeat
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np

from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution import headway
from kinetrace.execution.threads import made_ahead
from kinetrace.text import clock_time, some_of
from kinetrace.video.clock import ORDINARY_FPS, Clock, Stopwatch, longest_interval
from kinetrace.video.decoding import Mending, SourceFrame, count_frames, pictures
from kinetrace.video.depth import image_of
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.pacing import GreyFrame, drop_repeats, thin
from kinetrace.video.probing import NO_RATE, VideoInfo, probe
from kinetrace.video.windows import ColourFrame

Source: TypeAlias = str | PathLike[str] | Iterable[np.ndarray]
"""A path, or uint8 frames of shape (height, width) or RGB (height, width, 3)."""

_BATCH_PIXELS = 2_000_000


class Reader:
    """Streams one video at the analysis size and rate.

    `source_fps` is the rate of a source that states none. Without it, each picture of a sequence is one step.

    Attributes
    ----------
    video
        What is known of the source.
    framing
        How its pictures map to the analysed frames.
    frames_read
        Source frames decoded so far.
    """

    def __init__(self, source: Source, settings: VideoSettings, source_fps: float | None = None) -> None:
        self._source = source
        self._arrays: Iterator[SourceFrame] | None = None
        if isinstance(source, str | PathLike):
            self.video = probe(Path(source), source_fps)
        else:
            self.video, self._arrays = _from_arrays(source, source_fps)
        if settings.fps and self.video.lacks_rate:
            raise InputError(self.video.path, NO_RATE)
        self.framing = Framing(self.video, settings)
        self.frames_read = 0
        self._fps, self._watch, self._mending = settings.fps, Stopwatch(), Mending()

    def count(self) -> int | None:
        """The source's length in frames, or None for an iterator."""
        if self._arrays is None:
            return count_frames(self.video)
        return len(self._source) if isinstance(self._source, Sized) else None

    def frames(self, *, start: int = 0, stop: int | None = None, threads: int = 1) -> Iterator[GreyFrame]:
        """The frames numbered from `start` up to, but not including, `stop`."""
        chosen = islice(self._pictures(threads), start, stop)
        frames = (GreyFrame(self.framing.grey(p.image), p.number, steps) for p, steps in self._paced(chosen))
        paced = frames if self._fps is None else drop_repeats(frames)
        if threads == 1 or self._arrays:  # a caller's iterator may belong to its thread
            return paced
        return made_ahead(paced, min(_BATCH_PIXELS // math.prod(self.framing.size) + 1, 32))

    def frames_under(self, framings: Sequence[Framing], threads: int) -> Iterator[list[GreyFrame]]:
        """Each frame under several framings, from one decoding. Repeats are still among them."""
        for picture, steps in self._paced(self._pictures(threads)):
            yield [GreyFrame(grey, picture.number, steps) for grey in Framing.greys(framings, picture.image)]

    def shots(self, size: tuple[int, int] | None = None) -> Iterator[ColourFrame]:
        """The frames in colour, on the same clock. Repeats are kept: a network expects even time.

        With a (width, height), they are those of `Framing.exact_rgb`.
        """
        at = -1.0
        for picture, steps in self._paced(self._pictures()):
            at += steps
            seconds = np.nan if picture.seconds is None else picture.seconds
            rgb = self.framing.exact_rgb(picture.image, size) if size else self.framing.rgb(picture.image)
            yield ColourFrame(rgb, picture.number, seconds, at)

    def clock(self) -> Clock | None:
        """That of the frames that were read; or if none were, of all. None if the source has no rate."""
        if not self.frames_read:
            deque(self._paced(self._pictures()), maxlen=0)
        rate = self.video.fps or self._fps
        return self._watch.clock(1 / rate, self._fps or rate) if rate else None

    def pace_seconds(self, number: int) -> float:
        """When a frame that was read is shown. Without any rate this only sets a pace, and is no time to report."""
        return self._watch.seconds[number]

    def problems(self) -> list[str]:
        """What the user should be told about the frames that were read."""
        problems = list(self.video.problems)
        if self._fps and not self.video.fps and self._arrays is None:
            problems.append(f"states no rate, so it is taken to be at {self._fps:g} fps; if not, give --source-fps")
        if damaged := self._mending.damaged:
            problems.append(f"damaged frames, for which a neighbour stands in: {some_of(damaged, 10)}")
        if self.video.cadence and self.frames_read and len(gaps := self._watch.gaps()):
            spans = [f"from {clock_time(start, 2)} to {clock_time(end, 2)}" for start, end in gaps]
            problems.append(f"its clock jumps, leaving a gap with no frames and no label: {some_of(spans)}")
        return problems

    def repairs(self) -> list[str]:
        """What else was mended, at no cost to the result."""
        repairs, mending = list(self.video.repairs), self._mending
        if mending.repeats:
            repairs.append(f"{mending.repeats:,} frames are stored empty, and repeat the one before")
        if (guessed := mending.guessed - len(mending.damaged) - mending.repeats) > 0:
            repairs.append(f"{guessed:,} frames have no timestamp, or a bunched one, and follow at the usual rate")
        if mending.restarts:
            repairs.append(f"its clock goes back, and time is counted on from there (restarts: {mending.restarts:,})")
        return repairs

    def _paced(self, source: Iterable[SourceFrame]) -> Iterator[tuple[SourceFrame, float]]:
        longest = longest_interval(1 / (self.video.fps or 1))
        for picture, steps in thin(source, self._fps, longest) if self._fps else zip(source, repeat(1.0)):
            self._watch.keep(steps)
            yield picture, steps

    def _pictures(self, threads: int = 1) -> Iterator[SourceFrame]:
        for picture in self._arrays or pictures(self.video, threads=threads, mending=self._mending):
            self.frames_read = headway.frames_read = picture.number + 1
            self._watch.seconds.append(
                picture.number / (self._fps or ORDINARY_FPS) if picture.seconds is None else picture.seconds
            )
            yield picture


def _from_arrays(arrays: Iterable[np.ndarray], fps: float | None) -> tuple[VideoInfo, Iterator[SourceFrame]]:
    wrapped = (SourceFrame(n, n / fps if fps else None, image_of(a)) for n, a in enumerate(checked_frames(arrays)))
    first = next(wrapped)
    width, height = first.image.width, first.image.height
    video = VideoInfo(path=Path("<frames>"), kind="arrays", width=width, height=height, fps=fps, codec="rawvideo")
    return video, chain([first], wrapped)


def checked_frames(arrays: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Refuse what is not uint8 frames of one size, grey or RGB."""
    shape = None
    for number, array in enumerate(map(np.asarray, arrays)):
        if array.dtype.kind in "UO":
            raise KinetraceError("give one path or an iterable of frames; for several paths there is predict_many")
        shape = checked_frame(array, shape, f"frame {number}").shape
        yield array
    if shape is None:
        raise KinetraceError("no frames were given")


def checked_frame(frame: np.ndarray, first_shape: tuple[int, ...] | None, name: str) -> np.ndarray:
    array = np.asarray(frame)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,)) or not array.size:
        raise KinetraceError(
            f"{name} is {array.dtype} of shape {array.shape}; "
            "frames must be uint8, of shape (height, width) or (height, width, 3)"
        )
    if array.shape != (first_shape or array.shape):
        raise KinetraceError(f"{name} has shape {array.shape}, but the first had {first_shape}")
    return array
