"""The records of the last two videos that the cache could not keep. A recording's segments are read one by one."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from kinetrace.errors import KinetraceError

_MOST_VIDEOS = 2  # threads may be at the end of one and the start of the next
_IN_MEMORY_BYTES = 250_000_000


class Reserved:
    """An open file that threads may share. It is closed when the last of them lets go."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._reading = file, threading.Lock()
        weakref.finalize(self, file.close)

    def read(self, start: int, size: int) -> bytes:
        with self._reading:
            self._file.seek(start)
            return self._file.read(size)


_reserved: dict[str, Reserved] = {}
_filling = threading.RLock()


def reserved(key: str) -> Reserved | None:
    return _reserved.get(key)


def reserve(key: str, owner: object, open_file: Callable[[], IO[bytes] | None]) -> Reserved | None:
    """Keep a file while its `owner` lives, or until later ones displace it."""
    with _filling:
        if key not in _reserved and (file := open_file()):
            for oldest in list(_reserved)[: max(len(_reserved) + 1 - _MOST_VIDEOS, 0)]:
                _reserved.pop(oldest, None)
            _reserved[key] = Reserved(file)
            weakref.finalize(owner, _reserved.pop, key, None)
        return _reserved.get(key)


def spooled(chunks: Iterable[bytes], video: Path) -> IO[bytes]:
    """In memory, or if they are large in the system's temporary folder."""
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
    try:
        for chunk in chunks:
            file.write(chunk)
        file.seek(0)
    except BaseException as error:
        file.close()
        if isinstance(error, OSError):
            cause = f"neither the cache nor the temporary folder can hold its features ({error.strerror})"
            raise KinetraceError(f"{video}: {cause}; give a --cache that has room") from None
        raise
    return file
