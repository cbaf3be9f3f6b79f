"""A folder of checksummed entries that may be deleted at any time."""

import errno
import logging
import os
import shutil
import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from kinetrace.execution.files import UnwritableError, remove_abandoned, replacing

_log = logging.getLogger("kinetrace")

_SUFFIX = ".features"
_CHECKSUM_BYTES = 4
_SPARE_BYTES = 500_000_000

_checked: dict[Path, tuple[int, ...]] = {}


@dataclass(frozen=True)
class Cache:
    """Entries are written whole and renamed into place, so processes can share the folder. Keys are 40 hex digits."""

    folder: Path
    limit_bytes: int

    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        """Take all the chunks, and keep them if the disk allows. It is never filled to the brim: outputs need room."""
        checksum, chunks = zlib.crc32(key.encode()), iter(chunks)
        try:
            with replacing(self.folder / f"{key}{_SUFFIX}", durable=False) as file:
                for number, chunk in enumerate(chunks):
                    if number % 100 == 0 and _nearly_full(self.folder):
                        raise OSError(errno.ENOSPC, "the disk is nearly full")
                    file.write(chunk)
                    checksum = zlib.crc32(chunk, checksum)
                file.write(checksum.to_bytes(_CHECKSUM_BYTES))
        except UnwritableError as error:
            cause = getattr(error.__cause__, "strerror", "an entry's name is taken")
            _log.warning("%s: the cache cannot be written (%s), so work is done more than once", self.folder, cause)
            deque(chunks, maxlen=0)

    @contextmanager
    def read(self, key: str) -> Iterator[tuple[BinaryIO, int] | None]:
        """An entry's file and the length of its content, or None if it is missing or damaged."""
        path = self.folder / f"{key}{_SUFFIX}"
        try:
            file = path.open("rb")
        except OSError:
            yield None
            return
        with file:
            length = os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES
            yield (file, length) if _is_intact(path, file, key, length) else None

    def holds(self, key: str) -> bool:
        with self.read(key) as entry:
            return entry is not None

    def load(self, key: str) -> bytes | None:
        """The whole of a small entry."""
        with self.read(key) as entry:
            return entry and entry[0].read(entry[1])

    def renew(self, keys: Iterable[str]) -> None:
        """Mark entries as just used."""
        for key in keys:
            with suppress(OSError):
                os.utime(self.folder / f"{key}{_SUFFIX}")

    def open_oversized(self, key: str) -> BinaryIO | None:
        """An entry that is too large to be kept. Whoever holds it open can read it even after `trim`."""
        with self.read(key) as entry:
            if entry and entry[1] + _CHECKSUM_BYTES > self.limit_bytes:
                return os.fdopen(os.dup(entry[0].fileno()), "rb")
        return None

    def trim(self) -> None:
        """Delete entries down to the limit, and what killed runs left behind.

        One that is larger than the limit goes first, since no room can be made for it. Then go the least recently used.
        """
        remove_abandoned(self.folder)
        entries = self._entries()
        excess = sum(size for _, size, _ in entries) - self.limit_bytes
        for _, size, path in sorted(entries, key=lambda entry: (entry[1] <= self.limit_bytes, entry)):
            if excess <= 0:
                break
            with suppress(OSError):
                path.unlink()
            excess -= size

    def usage(self) -> tuple[int, int]:
        """How many entries there are, and their bytes."""
        entries = self._entries()
        return len(entries), sum(size for _, size, _ in entries)

    def clear(self) -> int:
        """Delete every entry, and nothing else that lies in the folder. Returns the bytes freed."""
        remove_abandoned(self.folder, 0)
        entries = self._entries()
        for _, _, path in entries:
            path.unlink(missing_ok=True)
        return sum(size for _, size, _ in entries)

    def _entries(self) -> list[tuple[float, int, Path]]:
        """When each was last used, its size, and its path. A user's own ``.features`` file is not among them."""
        entries = []
        for path in self.folder.glob("[0-9a-f]" * 40 + _SUFFIX):
            with suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        return entries


def _nearly_full(folder: Path) -> bool:
    disk = shutil.disk_usage(folder)
    return disk.free < min(_SPARE_BYTES, disk.total / 20)


def _is_intact(path: Path, file: BinaryIO, key: str, length: int) -> bool:
    """An entry is checked once while it stays unchanged, since a long recording's is read for each of its segments."""

    def state() -> tuple[int, ...]:
        status = os.fstat(file.fileno())
        return status.st_ino, status.st_size, status.st_mtime_ns

    if _checked.get(path) == state():
        return True
    checksum = zlib.crc32(key.encode())
    for start in range(0, length, 1 << 20):
        checksum = zlib.crc32(file.read(min(length - start, 1 << 20)), checksum)
    if file.read() != checksum.to_bytes(_CHECKSUM_BYTES):
        return False
    with suppress(OSError):
        os.utime(path, ns=(time.time_ns(),) * 2)  # marks it as recently used
    _checked[path] = state()
    file.seek(0)
    return True
