"""The entry point of the ``kinetrace`` command: how it ends. It imports little, so that Ctrl-C works from the start."""

import atexit
import gc
import os
import signal
import sys
from types import FrameType

from kinetrace.errors import KinetraceError
from kinetrace.execution.files import remove_drafts
from kinetrace.text import printable


def _interrupted(number: int, frame: FrameType | None) -> None:
    """Leave at once. Whatever was finished is already in place, and workers end with their parent."""
    remove_drafts()
    os.write(2, b"\x1b[?25h\n" * os.isatty(2) + b"interrupted; run the same command to go on\n")
    os._exit(128 + number)


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # kinetrace starts its own threads; this spares BLAS's idle ones
    atexit.register(gc.freeze)  # a last search for cycles among all that was imported takes a tenth of a second
    bytes(30_000_000)  # once glibc has freed so large a block, it reuses smaller ones, and spares their page faults
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # a label that the locale lacks
    for each in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(each) != signal.SIG_IGN:  # as under nohup
            signal.signal(each, _interrupted)
    try:
        from kinetrace.cli.app import app

        app(prog_name="kinetrace")
    except (KinetraceError, OSError, MemoryError) as error:
        cause = "out of memory; try fewer --jobs or a smaller --size" if isinstance(error, MemoryError) else error
        print(f"error: {printable(cause)}", file=sys.stderr)
        sys.exit(2)
