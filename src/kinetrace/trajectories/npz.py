"""Trajectories as an ``.npz`` file, written in constant memory."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from kinetrace.files import replacing
from kinetrace.trajectories.extraction import Trajectories
from kinetrace.trajectories.settings import TrackerSettings


def write_npz(path: Path, batches: Iterable[Trajectories], tracker: TrackerSettings, *, comment: bytes = b"") -> int:
    """Write what `numpy.load` reads as the arrays of `Trajectories`, and return the number of rows.

    An array's header needs its length, so each is first spooled to a file of its own.
    """
    latest, rows = Trajectories.empty(tracker), 0
    with replacing(path) as file, ExitStack() as stack:
        spools = {name: stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for name in vars(latest)}
        for latest in batches:
            rows += len(latest)
            for name, array in vars(latest).items():
                spools[name].write(array.astype("<f4", copy=False).tobytes())
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = comment
            for name, spool in spools.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    layout = {"descr": "<f4", "fortran_order": False, "shape": (rows, *vars(latest)[name].shape[1:])}
                    np.lib.format.write_array_header_1_0(member, layout)
                    spool.seek(0)
                    shutil.copyfileobj(spool, member, 1 << 20)
                spool.close()
    return rows
