"""Progress and messages, which go to standard error, and the exit status."""

import logging
import os
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from kinetrace.errors import InputError
from kinetrace.text import printable

_SECONDS_BETWEEN_LINES = 15
_RECALLED = 2000  # messages, which are not repeated


class Terminal(logging.Handler):
    """Shows the library's log and its progress: as bars on a terminal, and otherwise as a few lines."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__()
        self._quiet, self._done, self._failed = quiet, 0, 0
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._bars = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
        )
        self._interactive = self._console.is_interactive and not quiet
        self._last_line, self._noted, self.has_no_reader = time.monotonic(), deque[str](maxlen=_RECALLED), False

    @contextmanager
    def running(self) -> Iterator["Terminal"]:
        """Take over the log; at the end, exit with 1 if some inputs failed and with 2 if all did."""
        log = logging.getLogger("kinetrace")
        level = log.level
        log.addHandler(self)
        log.setLevel(logging.INFO)
        try:
            yield self
        finally:
            if self._interactive:
                self._bars.stop()
            log.removeHandler(self)
            log.setLevel(level)
        if self._failed:
            raise typer.Exit(1 if self._done else 2)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            self.fail(record.getMessage())
        elif record.levelno < logging.WARNING:
            self.say(record.getMessage())
        elif record.getMessage() not in self._noted:
            self._noted.append(record.getMessage())
            self._console.print(f"note: {printable(record.getMessage())}", style="yellow")

    def fail(self, error: InputError | str) -> None:
        self._failed += 1
        if (message := f"error: {printable(error)}") not in self._noted:
            self._noted.append(message)
            self._console.print(message, style="red")

    def say(self, message: str) -> None:
        if not self._quiet:
            self._console.print(printable(message))

    def result(self, *lines: str) -> None:
        """Write a result to standard output, clear of the bars."""
        self._done += 1
        covered = self._bars.live.is_started and sys.stdout.isatty()
        if covered:
            self._bars.stop()
        try:
            print(*lines, sep="\n", end="\n" * bool(lines), flush=True)
        except BrokenPipeError:  # the reader has had enough, but files that were asked for must still be written
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self.has_no_reader = True
        if covered:
            self._bars.start()

    def progress(self, items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        if self._interactive:
            self._bars.start()
        task, finished = self._bars.add_task(description, total=total), list[float]()
        for item in items:
            yield item
            self._bars.advance(task)
            finished.append(now := time.monotonic())
            waited = now - max(self._last_line, finished[0])
            if not self._interactive and len(finished) < total and waited > _SECONDS_BETWEEN_LINES:
                self.say(
                    f"{description}: {len(finished)} of {total}, about {_seconds_left(finished, total):.0f} s left"
                )
                self._last_line = now
        self._bars.remove_task(task)


def _seconds_left(finished: Sequence[float], total: int) -> float:
    """From when the later half of the items were finished. The first ones also wait for workers and for compiling."""
    recent = max(len(finished) // 2, 1)
    return (finished[-1] - finished[-1 - recent]) / recent * (total - len(finished))
