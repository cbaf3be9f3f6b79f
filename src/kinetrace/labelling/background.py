"""Work that goes on behind the page."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from kinetrace.errors import KinetraceError

_log = logging.getLogger("kinetrace")


class Chore:
    """A job on a thread of its own. However often it is asked for while it runs, it runs once more."""

    def __init__(self, name: str, job: Callable[[], None], on_done: Callable[[], None]) -> None:
        self._name, self._job, self._on_done, self._lock = name, job, on_done, threading.Lock()
        self.is_wanted = self.is_busy = False

    def ask(self) -> None:
        with self._lock:
            if not self.is_busy:
                threading.Thread(target=self._work, daemon=True).start()
            self.is_wanted = self.is_busy = True

    def _work(self) -> None:
        while self._takes_turn():
            try:
                self._job()
            except (KinetraceError, OSError) as error:
                _log.error("%s", error)
            except Exception as error:  # whatever it was, the user can go on labelling
                _log.error("%s has failed: %r", self._name, error)
        self._on_done()

    def _takes_turn(self) -> bool:
        with self._lock:
            self.is_busy, self.is_wanted = self.is_wanted, False
            return self.is_busy


class Notices(logging.Handler):
    """Keeps the library's warnings for the page, since its user is not looking at the terminal."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.texts = list[str]()
        self.on_new: Callable[[], None] | None = None

    @contextmanager
    def listening(self) -> Iterator[Self]:
        _log.addHandler(self)
        try:
            yield self
        finally:
            _log.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self.texts:
            self.texts.append(text)
            if self.on_new:
                self.on_new()
