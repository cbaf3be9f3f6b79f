"""A short video of each event, from the frames that have just passed."""

import logging
import re
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from kinetrace.errors import KinetraceError
from kinetrace.execution.files import check_writable, replacing
from kinetrace.live.events import Event
from kinetrace.live.feed import Picture
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.pacing import steps_over
from kinetrace.video.writing import encode_mp4

_log = logging.getLogger("kinetrace")

_MARGIN_SECONDS = 2.0
_LONGEST_SECONDS = 10.0  # of an event
_MOST_KEPT_SECONDS = 120.0
_SIZE, _FPS = 360, 30
_MOST_WAITING = 3

_Frames = list[tuple[float, np.ndarray]]


class Clips:
    """Frames are kept as JPEG, and a thread of its own encodes them.

    Events are reported about `late_seconds` after they start, and `stamp` names that time in a file's name.
    """

    def __init__(self, folder: Path, late_seconds: float, stamp: Callable[[float], str]) -> None:
        check_writable(folder / "clip.mp4")
        self._folder, self._stamp, self._frames = folder, stamp, deque[tuple[float, np.ndarray]]()
        self._kept_seconds = min(late_seconds + _LONGEST_SECONDS + 2 * _MARGIN_SECONDS, _MOST_KEPT_SECONDS)
        self._open, self._due = dict[object, list[Path]](), dict[Path, tuple[float, float]]()
        self._writer, self._writing = ThreadPoolExecutor(1), dict[Path, Future[None]]()
        self._framing: Framing | None = None

    def see(self, picture: Picture) -> None:
        image, seconds, video = picture
        self._write(until=seconds)
        if self._frames and not steps_over(seconds - self._frames[-1][0], _FPS):
            return
        size = max(min(video.width, video.height, _SIZE), 32)
        self._framing = self._framing or Framing(video, VideoSettings(size=size))
        self._frames.append(
            (seconds, cv2.imencode(".jpg", self._framing.rgb(image), [cv2.IMWRITE_JPEG_QUALITY, 90])[1])
        )
        while self._frames[0][0] < seconds - self._kept_seconds:
            self._frames.popleft()

    def with_clip(self, event: Event) -> Event:
        """Its file appears once its last frame has passed."""
        own = self._open.setdefault(key := (event.start, event.label, event.region), [])
        if event.end is None:
            own.append(path := self._new_path(event))
            start = max(event.start, self._frames[0][0])
            self._due[path] = (start - _MARGIN_SECONDS, start + _LONGEST_SECONDS + _MARGIN_SECONDS)
            return replace(event, clip=path)
        if (path := own.pop(0)) in self._due:
            first, last = self._due[path]
            self._due[path] = (first, min(last, max(event.end, first + _MARGIN_SECONDS) + _MARGIN_SECONDS))
        if not own:
            del self._open[key]
        return replace(event, clip=path)

    def flush(self) -> None:
        """Write those that are due with the frames that there are."""
        self._write(until=np.inf)

    def close(self) -> None:
        self.flush()
        self._writer.shutdown()

    def _new_path(self, event: Event) -> Path:
        words = (re.sub(r"\W+", "-", each)[:30] for each in (event.region, event.label) if each)
        stem = "_".join([self._stamp(event.start), *words])
        paths = (self._folder / f"{stem}{f'_{n}' if n > 1 else ''}.mp4" for n in count(1))
        return next(path for path in paths if not (path in self._due or path in self._writing or path.exists()))

    def _write(self, until: float) -> None:
        for path, (first, last) in list(self._due.items()):
            if last < until:
                del self._due[path]
                frames = [frame for frame in self._frames if first <= frame[0] <= last]
                self._writing[path] = self._writer.submit(_save, path, frames)
        for path, writing in list(self._writing.items()):
            if writing.done() or len(self._writing) > _MOST_WAITING:
                self._writing.pop(path).result()


def _save(path: Path, frames: _Frames) -> None:
    """A full disk is no reason to stop watching."""
    pictures = ((seconds - frames[0][0], cv2.imdecode(jpeg, cv2.IMREAD_COLOR)) for seconds, jpeg in frames)
    try:
        with replacing(path) as file:
            encode_mp4(file, pictures, is_drawing=False)  # type: ignore[arg-type]
    except KinetraceError as error:
        _log.error("%s", error)
