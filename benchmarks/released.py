"""The command line of release 0.1.0, from this repository's history, to time beside today's."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

COMMIT = "b064655"


def released_command(folder):
    """Unpack it into a folder. It runs on today's dependencies."""
    archive = subprocess.check_output(["git", "archive", COMMIT, "src"], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return ["env", f"PYTHONPATH={folder / 'src'}", sys.executable, "-m", "kinetrace"]
