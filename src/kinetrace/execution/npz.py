"""``.npz`` files, written in constant memory."""

import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from kinetrace.execution.files import replacing

Arrays = Mapping[str, np.ndarray]


def write_npz(
    path: Path,
    batches: Iterable[Arrays],
    *,
    empty: Arrays | None = None,
    comment: bytes = b"",
    claim: Callable[[], Path] | None = None,
) -> Counter[str]:
    """Write the arrays that joining the batches by name would give, and return their lengths.

    An array's header needs its length, so each is first spooled to a file of its own. `empty` gives
    the shapes for when there is no batch. `claim` is that of `replacing`.
    """
    latest, rows, spools = dict(empty or {}), Counter[str](), dict[str, IO[bytes]]()
    with replacing(path, claim=claim) as file, ExitStack() as stack:
        for batch in batches:
            for name, array in batch.items():
                if name not in spools:
                    spools[name] = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
                spools[name].write(array.tobytes())
                latest[name] = array
                rows[name] += len(array)
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = comment
            for name, array in latest.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    layout = {"descr": array.dtype.str, "fortran_order": False, "shape": (rows[name], *array.shape[1:])}
                    np.lib.format.write_array_header_1_0(member, layout)
                    if name in spools:
                        with spools[name] as spool:
                            spool.seek(0)
                            shutil.copyfileobj(spool, member, 1 << 20)
    return rows


def rows_in(path: Path, name: str) -> int | None:
    """The length of one array, or None if any part of the file is damaged."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as member:
            np.lib.format.read_magic(member)
            return None if archive.testzip() else np.lib.format.read_array_header_1_0(member)[0][0]
    except Exception:  # what damage raises depends on where it lies
        return None
