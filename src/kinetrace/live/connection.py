"""One connection to a live source. A thread takes its packets as they come, so it is known how long each has waited."""

import atexit
import threading
import time
import weakref
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from queue import Empty, Full, Queue
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from kinetrace.errors import InputError
from kinetrace.live.address import Address
from kinetrace.live.opening import TIMEOUT_SECONDS, RefusedError, cause_of, opened
from kinetrace.video.containers import video_stream
from kinetrace.video.probing import NO_RATE, has_no_stamps, stated_rate

POLL_SECONDS = 0.1

_MOST_PACKETS = 300
_MOST_BYTES = 32_000_000
_LONGEST_SECONDS = 5.0  # of a packet. More is a jump of its clock

_running = weakref.WeakSet["Connection"]()


@atexit.register
def _close_all() -> None:
    for connection in list(_running):
        connection.close()
        connection.wait()


class Arrival(NamedTuple):
    """A packet, when it came by this machine's clock, and how long those before it last."""

    packet: av.Packet
    came: float
    seconds: float


class Connection:
    """
    Attributes
    ----------
    began
        When it was asked for, by this machine's clock.
    stream, is_finite, fps, has_stamps
        They are known once a packet has come. Without stamps of their own, frames have those of an `Arrival`.
    has_ended, error
        Whether all of its packets have been taken, and any reason for that but its end.
    """

    stream: VideoStream
    fps: float | None

    def __init__(self, address: Address, source_fps: float | None) -> None:
        self._address, self._source_fps, self._closed = address, source_fps, threading.Event()
        self._arrivals, self._first_came = Queue[Arrival | None](_MOST_PACKETS), 0.0
        self.began, self.is_finite, self.has_stamps = time.monotonic(), False, True
        self.has_ended = False
        self.error: InputError | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        _running.add(self)

    def take(self) -> Arrival | None:
        """None if nothing comes for a moment."""
        try:
            arrival = self._arrivals.get(timeout=POLL_SECONDS)
        except Empty:
            return None
        self.has_ended = arrival is None
        return arrival

    def lag_of(self, arrival: Arrival) -> float:
        """How far its reader is behind. A source that runs ahead of the clock, as a piped file does, can wait."""
        now = time.monotonic()
        late = now - self._first_came - arrival.seconds
        is_held_up = self._arrivals.qsize() >= self._arrivals.maxsize - 1
        return 0.0 if self.is_finite else late if is_held_up else min(late, now - arrival.came)

    def close(self) -> None:
        """After this, none of its packets may be decoded."""
        self._closed.set()

    def wait(self) -> None:
        """For its thread, which must not call back from FFmpeg into a Python that has shut down.

        One that waits for a pipe or for HTTP does so in Python, and can be left to that.
        """
        self._thread.join(POLL_SECONDS if self._address.kind in ("pipe", "http") else 3 * TIMEOUT_SECONDS)

    def _run(self) -> None:
        try:
            with opened(self._address, self._closed) as (container, self.is_finite):
                self.stream = video_stream(Path(self._address.shown), container)
                try:
                    self._receive(container)
                except (av.FFmpegError, OSError, HTTPException) as error:
                    self.error = InputError(self._address.shown, cause_of(error))
                self._put(None)
                self._closed.wait()  # its decoder belongs to the container
        except InputError as error:
            self.error = error
            self._put(None)

    def _receive(self, container: InputContainer) -> None:
        self.has_stamps = not has_no_stamps(container) and container.format.name != "avi"  # whose are out of order
        if has_no_stamps(container):
            self.fps = stated_rate(container, self.stream) or self._source_fps
        else:
            self.fps = float(self.stream.guessed_rate or 0) or None
        if not (self.fps or self.has_stamps) and (self._address.kind == "pipe" or self.is_finite):
            raise RefusedError(self._address.shown, NO_RATE)
        seconds, last = 0.0, None
        for packet in container.demux(self.stream):
            if self._closed.is_set():
                return
            if not packet.size:
                continue
            came = time.monotonic()
            if last is None:
                self._first_came = came
                self._arrivals.maxsize = min(max(_MOST_BYTES // packet.size, 4), _MOST_PACKETS)
            elif self.has_stamps and packet.dts is not None and last.packet.dts is not None:
                seconds += min(max(float((packet.dts - last.packet.dts) * packet.time_base), 0), _LONGEST_SECONDS)
            else:
                seconds += 1 / self.fps if self.fps else came - last.came
            self._put(last := Arrival(packet, came, seconds))

    def _put(self, arrival: Arrival | None) -> None:
        while not self._closed.is_set():
            with suppress(Full):
                return self._arrivals.put(arrival, timeout=POLL_SECONDS)
        return None
