"""When a reader that has fallen behind leaves frames out, and how it says so."""

import logging

from kinetrace.text import clock_time

_log = logging.getLogger("kinetrace")

SHED_SECONDS = 0.5
"""From so far behind, frames are decoded and not judged."""

SKIP_SECONDS = 2.0
"""And from so far, they are not decoded."""

_NOTE_SECONDS = 30.0


class Shedding:
    """Says at once that frames are shed, and then now and again how many."""

    def __init__(self, shown: str) -> None:
        self._shown, self._shed, self._frames, self._first, self._last = shown, 0, 0, 0.0, 0.0

    def count(self, seconds: float, *, shed: bool) -> None:
        if shed and not self._shed:
            self._first, self._frames = seconds, 0
            if not self._last or seconds - self._last > _NOTE_SECONDS:
                _log.warning("%s: falling behind at %s, so frames are shed", self._shown, clock_time(seconds, 1))
        self._shed, self._frames = self._shed + shed, self._frames + 1
        self._last = seconds if shed else self._last
        if seconds - self._first > _NOTE_SECONDS:
            self.tell()

    def tell(self) -> None:
        if self._shed:
            since = clock_time(self._first, 1)
            _log.warning("%s: shed %d of the %d frames since %s", self._shown, self._shed, self._frames, since)
        self._shed = 0
