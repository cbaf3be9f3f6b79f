"""One video's trajectories, in the cache or in memory, readable by range."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.execution.pushing import Pushed
from kinetrace.execution.threads import batches
from kinetrace.features.analysis import Analysis
from kinetrace.features.cached_rows import CachedRows, in_batches
from kinetrace.features.keys import ContentKey
from kinetrace.features.people import boxes_key
from kinetrace.features.sources import VideoPass, begin_pass
from kinetrace.features.summary import Summary
from kinetrace.features.track_index import TrackIndex
from kinetrace.trajectories.settings import VERSION, TrackerSettings
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.framing import Framing
from kinetrace.video.pacing import GreyFrame, drop_repeats
from kinetrace.video.reading import Reader

_FRAMES_AT_ONCE = 16
_REGIONS_AT_ONCE = 200  # each holds a file open, and macOS allows 256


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
    activity, first_active
        For each step from that one on, how many trajectories move in it.
    area, extent
        Points are shares of this x, y, width and height in the source. Its sides, as multiples of the shorter one.
    hold
        Keeps the records at hand if they are larger than the cache. Call it before that is trimmed.
    """

    record: np.dtype
    read: Callable[[int, int], Iterable[np.ndarray]]
    times: np.ndarray
    before: np.ndarray
    found_before: np.ndarray
    activity: np.ndarray
    first_active: int
    area: np.ndarray
    extent: np.ndarray
    hold: Callable[[], None] | None = None

    @classmethod
    def of(
        cls, record: np.dtype, read: Callable[[int, int], Iterable[np.ndarray]], index: Mapping[str, np.ndarray]
    ) -> Self:
        arrays = {name: index[name] for name in ("times", "before", "found_before", "activity", "area", "extent")}
        return cls(record, read, first_active=int(index["first_active"][0]), hold=None, **arrays)

    @classmethod
    def in_memory(cls, records: np.ndarray, tracker: TrackerSettings, layout: Mapping[str, np.ndarray]) -> Self:
        """`layout` has the `area` and the `extent`."""
        index = TrackIndex(tracker)
        index.add(records)
        return cls.of(records.dtype, partial(in_batches, [records]), {**layout, **index.arrays()})

    def rows_before(self, steps: np.ndarray) -> np.ndarray:
        return self.before[self.times.searchsorted(steps)]

    def found_in(self, spans: np.ndarray) -> np.ndarray:
        """The number of trajectories, described or not, in each (start, stop)."""
        return np.diff(self.found_before[self.times.searchsorted(spans)])[..., 0]


def tables_of_file(
    path: Path, threads: int, *, analyses: Sequence[Analysis], cache: Cache, boxes: list[np.ndarray] | None
) -> list[tuple[TrackTable, Summary]]:
    """Find a file's trajectories in the cache, or compute them and put them there.

    The analyses differ only in their regions, which share one decoding.
    """
    entries = [_entry(path, analysis, cache, boxes) for analysis in analyses]
    indices = [entry.looked_up() for entry in entries]
    if len(new := [n for n, index in enumerate(indices) if not index]) > 1 and threads and not is_stored(path):
        for some in batches(iter(new), _REGIONS_AT_ONCE):
            for n, index in zip(some, _in_step([(entries[n], analyses[n]) for n in some], threads, boxes), strict=True):
                indices[n] = index
    return [_table(e, analyses[0].record, index or e.found(threads)) for e, index in zip(entries, indices, strict=True)]


def _entry(path: Path, analysis: Analysis, cache: Cache, boxes: list[np.ndarray] | None) -> CachedRows:
    if analysis.positions and is_stored(path):
        raise InputError(path, "stored trajectories have no points to draw; give the video")
    settings = [VERSION, is_stored(path), analysis.source_fps, asdict(analysis.video), asdict(analysis.tracker)]
    key = ContentKey(path, ["tracks", analysis.budget, *settings, *boxes_key(boxes)], cache)
    return CachedRows(path, cache, key, partial(begin_pass, path, analysis, boxes=boxes))


def _table(entry: CachedRows, record: np.dtype, index: dict[str, np.ndarray]) -> tuple[TrackTable, Summary]:
    if not index["before"][-1] and is_stored(entry.path):  # two empty files are not copies of one video
        digest = hashlib.sha256(ascii(entry.path.parts[-2:]).encode()).digest()
        index["fingerprint"] = np.frombuffer(digest[:16], np.uint8)
    table = TrackTable.of(record, partial(entry.read, record, int(index["before"][-1])), index)
    return replace(table, hold=entry.hold), Summary.of(index)


def _in_step(
    wanted: Sequence[tuple[CachedRows, Analysis]], threads: int, boxes: list[np.ndarray] | None
) -> list[dict[str, np.ndarray]]:
    """Make several passes from one reader's frames. Returns their indices."""
    first_entry, first = wanted[0]
    reader = Reader(first_entry.path, first.video, first.source_fps)
    framings = [Framing(reader.video, analysis.video) for _, analysis in wanted]

    def stored(n: int, frames: Iterator[GreyFrame]) -> Iterator[dict[str, np.ndarray]]:
        entry, analysis = wanted[n]
        paced = drop_repeats(frames) if analysis.video.fps else frames
        yield entry.store(VideoPass(reader, framings[n], paced, analysis, 1, boxes))

    with ExitStack() as stack:
        passes = [stack.enter_context(closing(Pushed(partial(stored, n)))) for n in range(len(wanted))]
        for batch in batches(reader.frames_under(framings, threads), _FRAMES_AT_ONCE):
            for some in batches(zip(passes, zip(*batch, strict=True), strict=True), threads):
                for each, frames in some:
                    each.give(frames)
                for each, _ in some:
                    each.take()
        return [index for each in passes for index in each.finish()]


def table_of_frames(frames: Iterable[np.ndarray], threads: int, *, analysis: Analysis) -> tuple[TrackTable, Summary]:
    """The trajectories of frames that exist only in memory."""
    done = begin_pass(frames, analysis, threads)
    records, index = list(done), done.index()
    return TrackTable.of(analysis.record, partial(in_batches, records), index), Summary.of(index)
