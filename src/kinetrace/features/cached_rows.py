"""Rows from a pass over a video, kept in the cache and read by range. If they are evicted, the pass is made again."""

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Protocol

import numpy as np
import safetensors.numpy

from kinetrace.execution.cache import Cache
from kinetrace.features.keys import ContentKey
from kinetrace.features.reserve import reserve, reserved, spooled

_BATCH_ROWS = 4096
_BATCH_BYTES = 16_000_000
_INDEX_BYTES = struct.Struct("<Q")  # a cache entry is the rows, then the index, then this


class NotCachedError(Exception):
    """A result was to be looked up only, and is not there."""


class RowSource(Protocol):
    """Iterating gives batches of rows. After that, `index` describes them."""

    def __iter__(self) -> Iterator[np.ndarray]: ...

    def index(self) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class CachedRows:
    """`begin` starts a pass on so many threads."""

    path: Path
    cache: Cache
    key: ContentKey
    begin: Callable[[int], RowSource]

    def looked_up(self) -> dict[str, np.ndarray] | None:
        """The index, if it is in the cache."""
        with self.cache.read(self.key.hex) as entry:
            if entry is None:
                return None
            file, length = entry
            file.seek(length - _INDEX_BYTES.size)
            (size,) = _INDEX_BYTES.unpack(file.read(_INDEX_BYTES.size))
            file.seek(length - _INDEX_BYTES.size - size)
            return safetensors.numpy.load(file.read(size))

    def found(self, threads: int) -> dict[str, np.ndarray]:
        """The index, from the cache or else from a pass. With no `threads`, that raises `NotCachedError`."""
        if index := self.looked_up():
            return index
        if not threads:
            raise NotCachedError
        return self.store(self.begin(threads))

    def store(self, source: RowSource) -> dict[str, np.ndarray]:
        """Make a pass. Returns its index."""
        self.cache.write(self.key.hex, self._content(source))
        return source.index()

    def hold(self) -> None:
        reserve(self.key.hex, self, partial(self.cache.open_oversized, self.key.hex))

    def read(self, record: np.dtype, count: int, first: int, stop: int) -> Iterator[np.ndarray]:
        if first == stop:
            return
        rows = _batch_rows(record)
        ranges = [
            (start * record.itemsize, min(stop - start, rows) * record.itemsize) for start in range(first, stop, rows)
        ]
        with self.cache.read(self.key.hex) as entry:
            if entry:
                entry[0].seek(ranges[0][0])
                yield from (np.frombuffer(entry[0].read(size), record) for _, size in ranges)
                return
        is_part = stop - first < count  # then the other segments of the recording will be asked for next
        if held := reserve(self.key.hex, self, self._pass_again) if is_part else reserved(self.key.hex):
            yield from (np.frombuffer(held.read(*each), record) for each in ranges)
        else:
            self.key.check()
            yield from in_batches(self.begin(1), first, stop)
            self.key.check()

    def _pass_again(self) -> IO[bytes]:
        """The entry has been evicted or deleted, or could never be written."""
        self.key.check()
        file = spooled(self._content(self.begin(1)), self.path)
        self.cache.write(self.key.hex, iter(partial(file.read, 1 << 20), b""))
        self.cache.trim()
        return file

    def _content(self, source: RowSource) -> Iterator[bytes]:
        yield from (records.tobytes() for records in source)
        self.key.check()
        index = safetensors.numpy.save(source.index())
        yield index + _INDEX_BYTES.pack(len(index))


def _batch_rows(record: np.dtype) -> int:
    return min(_BATCH_ROWS, max(_BATCH_BYTES // record.itemsize, 1))


def in_batches(pieces: Iterable[np.ndarray], first: int, stop: int) -> Iterator[np.ndarray]:
    """Cut a range of rows as the cache does, so that sums over them round the same way."""
    waiting: list[np.ndarray] = []
    passed = held = 0
    for piece in pieces:
        waiting.append(piece[max(first - passed, 0) : stop - passed])
        passed, held = passed + len(piece), held + len(waiting[-1])
        while held >= (size := _batch_rows(piece.dtype)):
            rows = np.concatenate(waiting)
            waiting, held = [rows[size:]], held - size
            yield rows[:size]
        if passed >= stop:
            break
    if held:
        yield np.concatenate(waiting)
