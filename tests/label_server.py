"""``kinetrace label`` as a process of its own."""

import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def labelling(*arguments, browser=False):
    """Its process, whose `address` is its first line. It must end without a traceback."""
    command = [
        sys.executable,
        "-m",
        "kinetrace",
        "label",
        *arguments,
        "-o",
        "labels.csv",
        *["--no-browser"] * (not browser),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.address = process.stdout.readline().strip()
            yield process
        finally:
            process.terminate()
            process.messages = process.communicate()[1]
            print(process.messages)
    assert "Traceback" not in process.messages
    assert "has failed" not in process.messages
