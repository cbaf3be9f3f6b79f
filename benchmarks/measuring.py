"""Measuring a whole process, and printing a table."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process does the starting.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / 1e6 * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes]))
"""


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(*command: object) -> Usage:
    """Run a command, discarding its output."""
    return Usage(*json.loads(subprocess.check_output([sys.executable, "-c", _LAUNCHER, *map(str, command)])))


def installed(program: str) -> Path:
    return Path(sys.executable).with_name(program)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
