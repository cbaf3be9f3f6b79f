"""One video's trajectories, in the cache or in memory, readable by range."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.features.analysis import Analysis
from kinetrace.features.cached_rows import CachedRows, in_batches
from kinetrace.features.keys import ContentKey
from kinetrace.features.people import boxes_key
from kinetrace.features.sources import begin_pass
from kinetrace.features.summary import Summary
from kinetrace.trajectories.settings import VERSION
from kinetrace.trajectories.text_input import is_stored


@dataclass(frozen=True, eq=False)
class TrackTable:
    """A handle on records that are in order of time.

    Attributes
    ----------
    record
        Their type.
    read
        Gives the records from one row up to another, a few thousand at a time.
    times, before
        The distinct middle times; and the number of records before each, and last of all records.
    found_before
        The same for the trajectories that the records stand for.
    activity
        For each step of the video, how many trajectories move in it.
    hold
        Keeps the records at hand if they are larger than the cache. Call it before that is trimmed.
    """

    record: np.dtype
    read: Callable[[int, int], Iterable[np.ndarray]]
    times: np.ndarray
    before: np.ndarray
    found_before: np.ndarray
    activity: np.ndarray
    hold: Callable[[], None] | None = None

    @classmethod
    def of(
        cls, record: np.dtype, read: Callable[[int, int], Iterable[np.ndarray]], index: Mapping[str, np.ndarray]
    ) -> Self:
        return cls(record, read, index["times"], index["before"], index["found_before"], index["activity"])

    def rows_before(self, steps: np.ndarray) -> np.ndarray:
        return self.before[self.times.searchsorted(steps)]

    def found_in(self, spans: np.ndarray) -> np.ndarray:
        """The number of trajectories, described or not, in each (start, stop)."""
        return np.diff(self.found_before[self.times.searchsorted(spans)])[..., 0]


def table_of_file(
    path: Path, threads: int, *, analysis: Analysis, cache: Cache, boxes: list[np.ndarray] | None
) -> tuple[TrackTable, Summary]:
    """Find a file's trajectories in the cache, or compute them and put them there."""
    if analysis.positions and is_stored(path):
        raise InputError(path, "stored trajectories have no points to draw; give the video")
    settings = [VERSION, is_stored(path), analysis.source_fps, asdict(analysis.video), asdict(analysis.tracker)]
    key = ContentKey(path, ["tracks", analysis.budget, *settings, *boxes_key(boxes)], cache)
    entry = CachedRows(path, cache, key, partial(begin_pass, path, analysis, boxes=boxes))
    index = entry.found(threads)
    if not index["before"][-1] and is_stored(path):  # two empty files are not copies of one video
        index["fingerprint"] = np.frombuffer(hashlib.sha256(ascii(path.parts[-2:]).encode()).digest()[:16], np.uint8)
    table = TrackTable.of(analysis.record, partial(entry.read, analysis.record, int(index["before"][-1])), index)
    return replace(table, hold=entry.hold), Summary.of(index)


def table_of_frames(frames: Iterable[np.ndarray], threads: int, *, analysis: Analysis) -> tuple[TrackTable, Summary]:
    """The trajectories of frames that exist only in memory."""
    done = begin_pass(frames, analysis, threads)
    records, index = list(done), done.index()
    return TrackTable.of(analysis.record, partial(in_batches, records), index), Summary.of(index)
