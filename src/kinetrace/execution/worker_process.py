"""The inside of a worker process: it takes pickled tasks on standard input, and answers on standard output."""

import logging
import os
import pickle
import queue
import threading
import time
import traceback
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution import headway, stalls
from kinetrace.execution.files import remove_drafts

PULSE_SECONDS = 0.5
IDLE_SECONDS = 30


class _Line(logging.Handler):
    """The way back to the parent, for results, for the log, and for signs of life."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        self._file, self._sending = file, threading.Lock()

    def send(self, kind: str, content: Any = None) -> None:
        message = pickle.dumps((kind, content))
        with self._sending:
            try:
                self._file.write(message)
                self._file.flush()
            except OSError:
                _leave()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", (record.levelno, record.getMessage()))

    def pulse(self) -> None:
        """It stops while FFmpeg is stuck in one call, or the whole process is."""
        while True:
            time.sleep(PULSE_SECONDS)
            if stalls.longest_call() < PULSE_SECONDS:
                self.send("pulse", headway.frames_read)


def serve() -> NoReturn:
    line, tasks = _Line(os.fdopen(os.dup(1), "wb")), queue.SimpleQueue[bytes]()
    os.dup2(2, 1)  # a library that prints must not garble the answers
    # On Windows, loading NumPy hangs while a thread waits on standard input (numpy#24290). So the tasks move off it.
    inbox = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    logging.getLogger("kinetrace").addHandler(line)

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(inbox))
        finally:  # the parent has finished, or died
            _leave()

    for target in (listen, line.pulse):
        threading.Thread(target=target, daemon=True).start()
    while True:
        try:
            task = tasks.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            _leave()
        try:
            line.send("result", _run(task))
        except (KinetraceError, OSError, MemoryError) as error:
            line.send("error", error)
        except Exception:
            line.send("error", RuntimeError(f"in a worker process:\n{traceback.format_exc()}"))


def _run(task: bytes) -> Any:
    from kinetrace.execution.threads import single_threaded_libraries

    folder, job, item, threads = pickle.loads(task)
    os.chdir(folder)
    headway.frames_read = 0
    job, item = pickle.loads(job), pickle.loads(item)
    with single_threaded_libraries():
        try:
            return job(item, threads)
        except InputError as error:
            return error


def _leave() -> NoReturn:
    remove_drafts()
    os._exit(0)
