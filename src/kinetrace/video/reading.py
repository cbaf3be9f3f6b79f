"""A file, a folder of frames or a stream of arrays, read as frames for the tracker."""

from collections import deque
from collections.abc import Iterable, Iterator, Sized
from itertools import chain, islice, repeat
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import av
import numpy as np

from kinetrace.errors import KinetraceError
from kinetrace.video.clock import Clock, Stopwatch
from kinetrace.video.decoding import Orientation, Picture, VideoInfo, count_frames, pictures, probe
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.pacing import Frame, drop_repeats, thin
from kinetrace.video.windows import Shot

Source: TypeAlias = str | PathLike[str] | Iterable[np.ndarray]
"""A path, or uint8 frames of shape (height, width) or RGB (height, width, 3)."""


class Reader:
    """Streams one video at the analysis size and rate.

    Attributes
    ----------
    video
        What is known of the source.
    framing
        How its pictures map to the analysed frames.
    frames_read
        Source frames decoded so far.
    """

    def __init__(self, source: Source, settings: VideoSettings) -> None:
        self._source = source
        self._arrays: Iterator[Picture] | None = None
        if isinstance(source, str | PathLike):
            self.video = probe(Path(source))
        else:
            self.video, self._arrays = _from_arrays(source)
        self.framing = Framing(self.video, settings)
        self.frames_read = 0
        self._fps, self._watch = settings.fps, Stopwatch()

    def count(self) -> int | None:
        """The source's length in frames, or None for an iterator."""
        if self._arrays is None:
            return count_frames(self.video)
        return len(self._source) if isinstance(self._source, Sized) else None

    def frames(self, *, start: int = 0, stop: int | None = None, threads: int = 1) -> Iterator[Frame]:
        """The frames numbered from `start` up to, but not including, `stop`."""
        chosen = islice(self._counted(self._arrays or pictures(self.video, threads=threads)), start, stop)
        frames = (Frame(self.framing.grey(p.image), p.number, steps) for p, steps in self._paced(chosen))
        return frames if self._fps is None else drop_repeats(frames)

    def shots(self) -> Iterator[Shot]:
        """The frames in colour, on the same clock. Repeats are kept: a network expects even time."""
        at = -1.0
        for picture, steps in self._paced(self._counted(self._arrays or pictures(self.video))):
            at += steps
            seconds = np.nan if picture.seconds is None else picture.seconds
            yield Shot(self.framing.rgb(picture.image), picture.number, seconds, at)

    def clock(self) -> Clock | None:
        """That of the frames that were read; or if none were, of all. None if the source has no rate."""
        if not self.frames_read:
            deque(self._paced(self._counted(self._arrays or pictures(self.video))), maxlen=0)
        rate = self.video.fps or self._fps
        return self._watch.clock(1 / rate, self._fps or rate) if rate else None

    def _paced(self, source: Iterable[Picture]) -> Iterator[tuple[Picture, float]]:
        for picture, steps in thin(source, self._fps) if self._fps else zip(source, repeat(1.0)):
            self._watch.keep(steps)
            yield picture, steps

    def _counted(self, source: Iterable[Picture]) -> Iterator[Picture]:
        for picture in source:
            self.frames_read = picture.number + 1
            self._watch.seconds.append(
                picture.number / (self._fps or 1) if picture.seconds is None else picture.seconds
            )
            yield picture


def _from_arrays(arrays: Iterable[np.ndarray]) -> tuple[VideoInfo, Iterator[Picture]]:
    wrapped = _wrap(arrays)
    first = next(wrapped, None)
    if first is None:
        raise KinetraceError("no frames were given")
    video = VideoInfo(
        path=Path("<frames>"),
        width=first.image.width,
        height=first.image.height,
        pixel_aspect=1.0,
        orientation=Orientation(),
        fps=None,
        codec="rawvideo",
    )
    return video, chain([first], wrapped)


def _wrap(arrays: Iterable[np.ndarray]) -> Iterator[Picture]:
    first_shape = None
    for number, array in enumerate(map(np.asarray, arrays)):
        if array.dtype.kind in "UO":
            raise KinetraceError("give one path or an iterable of frames; for several paths there is predict_many")
        first_shape = first_shape or array.shape
        if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,)) or not array.size:
            raise KinetraceError(
                f"frame {number} is {array.dtype} of shape {array.shape}; "
                "frames must be uint8, of shape (height, width) or (height, width, 3)"
            )
        if array.shape != first_shape:
            raise KinetraceError(f"frame {number} has shape {array.shape}, but the first had {first_shape}")
        layout = "gray" if array.ndim == 2 else "rgb24"
        yield Picture(number, None, av.VideoFrame.from_ndarray(np.ascontiguousarray(array), layout))
