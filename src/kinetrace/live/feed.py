"""The frames of a source on one clock, through drops and stalls, and never far behind."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import av

from kinetrace.errors import InputError
from kinetrace.live.address import Address
from kinetrace.live.connection import POLL_SECONDS, Arrival, Connection
from kinetrace.live.decoding import Decoding
from kinetrace.live.opening import TIMEOUT_SECONDS, RefusedError
from kinetrace.live.shedding import SHED_SECONDS, Shedding
from kinetrace.text import clock_time
from kinetrace.video.decoding import convertible, pictures
from kinetrace.video.probing import NO_RATE, VideoInfo, described, probe

_log = logging.getLogger("kinetrace")

_GAP_SECONDS = 2.0
_RETRY_SECONDS = 1.0
_MOST_UNDECODED = 1500  # packets before a first frame


class Picture(NamedTuple):
    """A frame, its time from the first, and what the source is like."""

    image: av.VideoFrame
    seconds: float
    video: VideoInfo


class Pause(NamedTuple):
    """Frames are missing, or none has come for so long."""

    seconds: float


def file_feed(path: Path, source_fps: float | None, model_fps: float | None) -> Iterator[Picture]:
    """A file waits for its reader."""
    video = probe(path, source_fps)
    if video.lacks_rate or not (fps := video.fps or model_fps):
        raise InputError(path, NO_RATE)
    unstated = f"states no rate, so it is taken to be at {fps:g} fps; if not, give --source-fps"
    for problem in video.problems if video.fps else (*video.problems, unstated):
        _log.warning("%s: %s", path, problem)
    for number, seconds, image in pictures(video):
        yield Picture(image, number / fps if seconds is None else seconds, video)


class LiveFeed:
    """Time goes on while a connection is lost. A pipe or a file on a server ends, but no other source does."""

    def __init__(self, address: Address, source_fps: float | None, stop: threading.Event) -> None:
        self._address, self._source_fps, self._stop = address, source_fps, stop
        self._video: VideoInfo | None = None
        self._seconds, self._came, self._is_missing = 0.0, time.monotonic(), False  # of the latest frame
        self._shedding = Shedding(address.shown)

    def __iter__(self) -> Iterator[Picture | Pause]:
        said = None
        try:
            while not self._stop.is_set():
                with closing(connection := Connection(self._address, self._source_fps)):
                    before = self._came
                    yield from self._received(connection)
                if self._stop.is_set() or not (error := self._why_again(connection)):
                    return
                if self._video and (self._came > before or error.cause != said):
                    _log.warning("%s: lost at %s (%s); trying again", error.path, self._now(), said := error.cause)
                for _ in range(round(_RETRY_SECONDS / POLL_SECONDS)):
                    yield self._pause()
                    self._stop.wait(POLL_SECONDS)
        finally:
            self._shedding.tell()

    def _why_again(self, connection: Connection) -> InputError | None:
        """None at a source's proper end. It raises what another try would not mend."""
        cause = "the stream ended" if connection.has_ended else f"nothing came for {TIMEOUT_SECONDS:g} s"
        if self._address.kind == "pipe" or connection.is_finite:
            if connection.error or not (self._video and connection.has_ended):
                raise connection.error or InputError(self._address.shown, "no frame of it can be decoded")
            return None
        error = connection.error or InputError(self._address.shown, cause)
        if not self._video and (isinstance(error, RefusedError) or time.monotonic() - self._came > TIMEOUT_SECONDS):
            raise error
        return error

    def _received(self, connection: Connection) -> Iterator[Picture | Pause]:
        decoding, heard = None, time.monotonic()
        while not (connection.has_ended or self._stop.is_set()):
            if arrival := connection.take():
                decoding, heard = decoding or Decoding(connection), time.monotonic()
                yield from self._of_packet(decoding, arrival, connection.lag_of(arrival))
            elif not connection.has_ended:
                patience = max(TIMEOUT_SECONDS, 10 * decoding.period) if decoding else 2 * TIMEOUT_SECONDS
                has_stalled = time.monotonic() - heard > patience
                if has_stalled and self._address.kind != "pipe":
                    return
                if has_stalled and self._video and not self._is_missing:
                    _log.warning("%s: nothing has come since %s; waiting", self._address.shown, self._now())
                if has_stalled or self._is_missing:
                    yield self._pause()
        if decoding and connection.has_ended:
            yield from self._of_packet(decoding, None, 0)

    def _of_packet(self, decoding: Decoding, arrival: Arrival | None, lag: float) -> Iterator[Picture | Pause]:
        if arrival and not decoding.wants(arrival.packet, lag):
            self._shedding.count(self._seconds, shed=True)
            yield self._pause()
            return
        if not (frames := decoding.frames(arrival)) and self._is_missing:
            yield self._pause()
        if not self._video and decoding.packets > _MOST_UNDECODED:
            raise InputError(self._address.shown, "no frame of it can be decoded")
        for image, own_seconds in frames:
            if decoding.origin is None:
                waited = max(decoding.began - self._came, decoding.period)
                decoding.origin = self._seconds + waited if self._video else 0.0
            if not self._video:
                video = described(Path(self._address.shown), decoding.stream, image)
                self._video = replace(video, fps=1 / decoding.period)
                _log.info(
                    "Watching %s (%d×%d) from %s", self._address.shown, video.width, video.height, time.strftime("%X")
                )
            seconds = decoding.origin + own_seconds
            self._note_gap(seconds, decoding.period)
            self._seconds, self._came, self._is_missing = seconds, time.monotonic(), False
            self._shedding.count(seconds, shed=(shed := lag > SHED_SECONDS))
            if not shed:
                yield Picture(convertible(image, self._video), seconds, self._video)

    def _note_gap(self, seconds: float, period: float) -> None:
        missed, usual = seconds - self._seconds - period, max(_GAP_SECONDS, 10 * period)
        if missed > (period if self._is_missing else usual):
            shown, until = self._address.shown, clock_time(seconds, 1)
            _log.warning("%s: missed %.1f s, from %s to %s", shown, missed, self._now(), until)

    def _pause(self) -> Pause:
        self._is_missing = self._video is not None
        return Pause(time.monotonic() - self._came)

    def _now(self) -> str:
        return clock_time(self._seconds, 1)
