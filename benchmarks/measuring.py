"""Measuring a whole program, and printing a table."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(*command: object) -> Usage:
    """Run a command, discarding its output. Memory is its own and its workers', sampled 20 times a second."""
    start, before, peak = time.perf_counter(), psutil.Process().cpu_times(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, str(command))
    after = psutil.Process().cpu_times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Usage(time.perf_counter() - start, cpu, peak / 1e6)


def cpu_seconds() -> float:
    """Of this process and of its workers, alive or ended. `time.process_time` misses the workers."""
    own = psutil.Process()
    times = [each.cpu_times() for each in (own, *own.children(recursive=True))]
    return sum(t.user + t.system + t.children_user + t.children_system for t in times)


def installed(program: str) -> Path:
    return Path(sys.executable).with_name(program)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print(flush=True)


def run_in_folder(main: Callable[[Path], None], description: str | None) -> None:
    """In a temporary one, or in that of the option --keep, where a second run finds what the first has made."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the videos, models and plots here")
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        main(folder)
