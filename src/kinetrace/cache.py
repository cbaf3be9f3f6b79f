"""A folder of checksummed entries that may be deleted at any time."""

import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from kinetrace.files import PARTIAL_SUFFIX, replacing

_SUFFIX = ".features"
_CHECKSUM_BYTES = 4
_ABANDONED_SECONDS = 24 * 3600

_checked: dict[Path, tuple[int, ...]] = {}


@dataclass(frozen=True)
class Cache:
    """Entries are written whole and renamed into place, so processes can share the folder."""

    folder: Path
    limit_bytes: int

    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        checksum = zlib.crc32(key.encode())
        with replacing(self.folder / f"{key}{_SUFFIX}") as file:
            for chunk in chunks:
                file.write(chunk)
                checksum = zlib.crc32(chunk, checksum)
            file.write(checksum.to_bytes(_CHECKSUM_BYTES))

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

    def trim(self, *, spare: str | None = None) -> None:
        """Delete the least recently used entries down to the limit, and what killed runs left behind."""
        entries = []
        for path in self.folder.glob("*"):
            with suppress(OSError):
                status = path.stat()
                if path.suffix == _SUFFIX and path.stem != spare:
                    entries.append((status.st_mtime, status.st_size, path))
                elif path.suffix == PARTIAL_SUFFIX and status.st_mtime < time.time() - _ABANDONED_SECONDS:
                    path.unlink()
        excess = sum(size for _, size, _ in entries) - self.limit_bytes
        for _, size, path in sorted(entries):
            if excess <= 0:
                break
            with suppress(OSError):
                path.unlink()
            excess -= size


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
