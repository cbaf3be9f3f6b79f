"""One video's trajectories, in the cache or in memory, readable by range."""

import hashlib
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from kinetrace.cache import Cache
from kinetrace.errors import InputError
from kinetrace.features.analysis import Analysis
from kinetrace.features.keys import content_key
from kinetrace.features.people import boxes_key
from kinetrace.features.records import record_type
from kinetrace.features.sources import Pass, begin_pass
from kinetrace.features.summary import Summary
from kinetrace.trajectories.settings import VERSION
from kinetrace.trajectories.text_input import is_stored

_BATCH_ROWS = 4096
_INDEX_BYTES = struct.Struct("<Q")  # a cache entry is the records, then the index, then this
_REFILLING = threading.Lock()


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
    """

    read: Callable[[int, int], Iterable[np.ndarray]]
    times: np.ndarray
    before: np.ndarray
    activity: np.ndarray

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
    settings = [VERSION, is_stored(path), asdict(analysis.video), asdict(analysis.tracker), *boxes_key(boxes)]
    entry = _Entry(path, analysis, boxes, cache, content_key(path, ["tracks", *settings]))
    index = entry.index() or entry.fill(threads)
    if not index["before"][-1] and is_stored(path):  # two empty files are not copies of one video
        index["fingerprint"] = np.frombuffer(hashlib.sha256(ascii(path.parts[-2:]).encode()).digest()[:16], np.uint8)
    return TrackTable.of(partial(entry.read, int(index["before"][-1])), index), Summary.of(index)


def table_of_frames(frames: Iterable[np.ndarray], threads: int, *, analysis: Analysis) -> tuple[TrackTable, Summary]:
    """The trajectories of frames that exist only in memory."""
    done = begin_pass(frames, analysis, threads)
    records, index = list(done), done.index()
    return TrackTable.of(partial(_in_batches, records), index), Summary.of(index)


@dataclass(frozen=True)
class _Entry:
    path: Path
    analysis: Analysis
    boxes: list[np.ndarray] | None
    cache: Cache
    key: str

    def index(self) -> dict[str, np.ndarray] | None:
        with self.cache.read(self.key) as entry:
            if entry is None:
                return None
            file, length = entry
            file.seek(length - _INDEX_BYTES.size)
            (size,) = _INDEX_BYTES.unpack(file.read(_INDEX_BYTES.size))
            file.seek(length - _INDEX_BYTES.size - size)
            return safetensors.numpy.load(file.read(size))

    def fill(self, threads: int) -> dict[str, np.ndarray]:
        done = begin_pass(self.path, self.analysis, threads, self.boxes)
        self.cache.write(self.key, _content(done))
        return done.index()

    def read(self, count: int, first: int, stop: int) -> Iterator[np.ndarray]:
        if first == stop:
            return
        if stop - first < count:  # the other segments of the recording will be asked for next
            with _REFILLING:
                if not self.cache.holds(self.key):
                    self.fill(1)
                    self.cache.trim(spare=self.key)
        record = record_type(self.analysis.tracker)
        with self.cache.read(self.key) as entry:
            if entry is None:  # evicted or deleted since
                yield from _in_batches(begin_pass(self.path, self.analysis, 1, self.boxes), first, stop)
                return
            entry[0].seek(first * record.itemsize)
            for start in range(first, stop, _BATCH_ROWS):
                yield np.frombuffer(entry[0].read(min(stop - start, _BATCH_ROWS) * record.itemsize), record)


def _content(source: Pass) -> Iterator[bytes]:
    yield from (records.tobytes() for records in source)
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
