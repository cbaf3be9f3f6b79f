"""Worker processes, each with one task at a time, so that a crash or a hang costs only that task.

They are fresh interpreters that never import the caller's main module. A script needs no guard for
them, and a notebook works as a script does.
"""

import atexit
import json
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kinetrace.execution.worker_process import IDLE_SECONDS, PULSE_SECONDS

_START = (
    "import json, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = json.loads(sys.argv[1]); "
    "from kinetrace.execution.worker_process import serve; serve()"
)
_AHEAD = 50  # tasks for each process that may be done while an earlier one is not

_idle: list["_Process"] = []


@dataclass(frozen=True)
class Task:
    """``job(item, threads)`` in a working folder. The job and the item are pickled."""

    folder: str
    job: bytes
    item: bytes
    threads: int


@dataclass(frozen=True)
class Lost:
    """In place of the result of a task that took its process with it."""

    cause: str


class _Process:
    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[tuple[_Process, str, Any]] | None = None
        self.parent, self.used_at, self.silent_seconds = os.getpid(), time.monotonic(), 0.0
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, json.dumps([os.path.abspath(path) for path in sys.path])],  # noqa: PTH100
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent, whose end then ends it
        )
        threading.Thread(target=self._listen, daemon=True).start()

    @classmethod
    def hire(cls) -> "_Process":
        with suppress(IndexError):
            while True:
                process = _idle.pop()
                if process.parent != os.getpid():
                    continue
                if process._child.poll() is None and time.monotonic() - process.used_at < IDLE_SECONDS - 5:
                    return process
                process.stop()
        return cls()

    def _listen(self) -> None:
        assert self._child.stdout
        kind = ""
        with self._child.stdout as answers:
            while kind != "ended":
                try:
                    kind, content = pickle.load(answers)
                except Exception:  # whatever a message that is cut off raises
                    kind, content = "ended", None
                if inbox := self.inbox:
                    inbox.put((self, kind, content))

    def begin(self, task: Task, inbox: "queue.SimpleQueue[tuple[_Process, str, Any]]") -> None:
        assert self._child.stdin
        self.inbox, self.silent_seconds = inbox, 0.0
        try:
            pickle.dump(pickle.dumps((task.folder, task.job, task.item, task.threads)), self._child.stdin)
            self._child.stdin.flush()
        except OSError:
            inbox.put((self, "ended", None))

    def rest(self) -> None:
        self.inbox, self.used_at = None, time.monotonic()
        _idle.append(self)

    def stop(self) -> int:
        """End it, giving it a moment to remove what it was writing, and return its exit status."""
        assert self._child.stdin
        self.inbox = None
        with suppress(OSError):
            self._child.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        self._child.kill()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        return self._child.returncode


@atexit.register
def _stop_idle() -> None:
    while _idle:
        if (process := _idle.pop()).parent == os.getpid():
            process.stop()


def run_tasks(
    tasks: Sequence[Task], processes: int, stall_seconds: float, on_headway: Callable[[int, int], None] | None = None
) -> Iterator[Any]:
    """Each task's result, or `Lost`, in order.

    A task whose process dies is tried once more, since the cause may lie elsewhere. One whose process gives no
    sign of life for `stall_seconds` is not. `on_headway` is told a task's number and the frames that it has read.
    """
    inbox = queue.SimpleQueue[tuple[_Process, str, Any]]()
    busy, results, retried, begun = dict[_Process, int](), dict[int, Any](), set[int](), 0

    def begin(number: int) -> None:
        busy[process := _Process.hire()] = number
        process.begin(tasks[number], inbox)

    def receive(process: _Process, kind: str, content: Any) -> None:
        process.silent_seconds = 0.0
        if kind == "pulse" and on_headway:
            on_headway(busy[process], content)
        elif kind == "log":
            logging.getLogger("kinetrace").log(content[0], "%s", content[1])
        elif kind == "error":
            raise content
        elif kind == "result":
            results[busy.pop(process)] = content
            process.rest()
        elif kind == "ended":
            number, status = busy.pop(process), process.stop()
            if number in retried:
                results[number] = Lost(f"the process that read it crashed or was killed, twice (status {status})")
            else:
                retried.add(number)
                begin(number)

    try:
        for wanted in range(len(tasks)):
            while wanted not in results:
                while len(busy) < processes and begun < min(len(tasks), wanted + _AHEAD * processes):
                    begin(begun)
                    begun += 1
                start = time.monotonic()
                with suppress(queue.Empty):
                    if (message := inbox.get(timeout=PULSE_SECONDS))[0] in busy:
                        receive(*message)
                waited = min(time.monotonic() - start, 2 * PULSE_SECONDS)  # more means that we were suspended
                for process in list(busy):
                    process.silent_seconds += waited
                    if process.silent_seconds > stall_seconds:
                        results[busy.pop(process)] = Lost(f"the decoder hung on it for {stall_seconds:g} s")
                        process.stop()
            yield results.pop(wanted)
    finally:
        for process in busy:
            process.stop()
