"""One video's trajectories, in the cache or in memory, readable by range."""

import hashlib
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Self

import numpy as np
import safetensors.numpy

from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.features.analysis import Analysis
from kinetrace.features.keys import ContentKey
from kinetrace.features.people import boxes_key
from kinetrace.features.records import record_type
from kinetrace.features.reserve import reserve, reserved, spooled
from kinetrace.features.sources import Pass, begin_pass
from kinetrace.features.summary import Summary
from kinetrace.trajectories.settings import VERSION
from kinetrace.trajectories.text_input import is_stored

_BATCH_ROWS = 4096
_INDEX_BYTES = struct.Struct("<Q")  # a cache entry is the records, then the index, then this


@dataclass(frozen=True, eq=False)
class TrackTable:
    """A handle on records that are in order of time.

    Attributes
    ----------
    read
        Gives the records from one row up to another, a few thousand at a time.
    times, before
        The distinct middle times; and the number of records before each, and last of all records.
    activity
        For each step of the video, how many trajectories move in it.
    hold
        Keeps the records at hand if they are larger than the cache. Call it before that is trimmed.
    """

    read: Callable[[int, int], Iterable[np.ndarray]]
    times: np.ndarray
    before: np.ndarray
    activity: np.ndarray
    hold: Callable[[], None] | None = None

    @classmethod
    def of(cls, read: Callable[[int, int], Iterable[np.ndarray]], index: Mapping[str, np.ndarray]) -> Self:
        return cls(read, index["times"], index["before"], index["activity"])

    def rows_before(self, steps: np.ndarray) -> np.ndarray:
        return self.before[self.times.searchsorted(steps)]


def table_of_file(
    path: Path, threads: int, *, analysis: Analysis, cache: Cache, boxes: list[np.ndarray] | None
) -> tuple[TrackTable, Summary]:
    """Find a file's trajectories in the cache, or compute them and put them there."""
    if analysis.positions and is_stored(path):
        raise InputError(path, "stored trajectories have no points to draw; give the video")
    settings = [VERSION, is_stored(path), analysis.source_fps, asdict(analysis.video), asdict(analysis.tracker)]
    entry = _Entry(path, analysis, boxes, cache, ContentKey(path, ["tracks", *settings, *boxes_key(boxes)]))
    index = entry.index() or entry.fill(threads)
    if not index["before"][-1] and is_stored(path):  # two empty files are not copies of one video
        index["fingerprint"] = np.frombuffer(hashlib.sha256(ascii(path.parts[-2:]).encode()).digest()[:16], np.uint8)
    table = TrackTable.of(partial(entry.read, int(index["before"][-1])), index)
    return replace(table, hold=entry.hold), Summary.of(index)


def table_of_frames(frames: Iterable[np.ndarray], threads: int, *, analysis: Analysis) -> tuple[TrackTable, Summary]:
    """The trajectories of frames that exist only in memory."""
    done = begin_pass(frames, analysis, threads)
    records, index = list(done), done.index()
    return TrackTable.of(partial(_in_batches, records), index), Summary.of(index)


@dataclass(frozen=True, eq=False)
class _Entry:
    path: Path
    analysis: Analysis
    boxes: list[np.ndarray] | None
    cache: Cache
    key: ContentKey

    def index(self) -> dict[str, np.ndarray] | None:
        with self.cache.read(self.key.hex) as entry:
            if entry is None:
                return None
            file, length = entry
            file.seek(length - _INDEX_BYTES.size)
            (size,) = _INDEX_BYTES.unpack(file.read(_INDEX_BYTES.size))
            file.seek(length - _INDEX_BYTES.size - size)
            return safetensors.numpy.load(file.read(size))

    def fill(self, threads: int) -> dict[str, np.ndarray]:
        done = begin_pass(self.path, self.analysis, threads, self.boxes)
        self.cache.write(self.key.hex, self._content(done))
        return done.index()

    def hold(self) -> None:
        reserve(self.key.hex, self, partial(self.cache.open_oversized, self.key.hex))

    def read(self, count: int, first: int, stop: int) -> Iterator[np.ndarray]:
        if first == stop:
            return
        record = record_type(self.analysis.tracker)
        ranges = [
            (start * record.itemsize, min(stop - start, _BATCH_ROWS) * record.itemsize)
            for start in range(first, stop, _BATCH_ROWS)
        ]
        with self.cache.read(self.key.hex) as entry:
            if entry:
                entry[0].seek(ranges[0][0])
                yield from (np.frombuffer(entry[0].read(size), record) for _, size in ranges)
                return
        is_part = stop - first < count  # then the other segments of the recording will be asked for next
        if held := reserve(self.key.hex, self, self._track_again) if is_part else reserved(self.key.hex):
            yield from (np.frombuffer(held.read(*each), record) for each in ranges)
        else:
            self.key.check()
            yield from _in_batches(begin_pass(self.path, self.analysis, 1, self.boxes), first, stop)
            self.key.check()

    def _track_again(self) -> IO[bytes]:
        """The entry has been evicted or deleted, or could never be written."""
        self.key.check()
        file = spooled(self._content(begin_pass(self.path, self.analysis, 1, self.boxes)), self.path)
        self.cache.write(self.key.hex, iter(partial(file.read, 1 << 20), b""))
        self.cache.trim()
        return file

    def _content(self, source: Pass) -> Iterator[bytes]:
        yield from (records.tobytes() for records in source)
        self.key.check()
        index = safetensors.numpy.save(source.index())
        yield index + _INDEX_BYTES.pack(len(index))


def _in_batches(pieces: Iterable[np.ndarray], first: int, stop: int) -> Iterator[np.ndarray]:
    """Cut a range of rows as the cache does, so that sums over them round the same way."""
    waiting: list[np.ndarray] = []
    passed = held = 0
    for piece in pieces:
        waiting.append(piece[max(first - passed, 0) : stop - passed])
        passed, held = passed + len(piece), held + len(waiting[-1])
        while held >= _BATCH_ROWS:
            rows = np.concatenate(waiting)
            waiting, held = [rows[_BATCH_ROWS:]], held - _BATCH_ROWS
            yield rows[:_BATCH_ROWS]
        if passed >= stop:
            break
    if held:
        yield np.concatenate(waiting)
