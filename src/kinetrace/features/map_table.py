"""One video's motion maps, in the cache or in memory, readable by range."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.features.analysis import Analysis
from kinetrace.features.cached_rows import CachedRows, in_batches
from kinetrace.features.keys import ContentKey
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.motion_maps import CHANNELS, GRID, SIDE, STEPS, VERSION, motion_maps
from kinetrace.video.reading import Reader, Source
from kinetrace.video.windows import ColourFrame, at_each_step

SLICE = np.dtype([("maps", "i1", (CHANNELS, GRID, GRID))])


@dataclass(frozen=True, eq=False)
class MapTable:
    """A handle on `count` slices. Slice n is of the steps from STEPS × n to STEPS × (n + 1)."""

    read: Callable[[int, int], Iterable[np.ndarray]]
    count: int

    def slices(self, first: int, stop: int) -> np.ndarray:
        """(stop - first, CHANNELS, GRID, GRID), with zeros before and after the video."""
        inside = np.concatenate([each["maps"] for each in self.read(max(first, 0), min(stop, self.count))])
        return np.pad(inside, [(max(-first, 0), max(stop - self.count, 0)), (0, 0), (0, 0), (0, 0)])


def maps_of_file(path: Path, threads: int, analysis: Analysis, cache: Cache) -> MapTable:
    """Find a file's maps in the cache, or compute them and put them there."""
    if is_stored(path):
        raise InputError(path, "a network needs the video, not its stored trajectories")
    key = ContentKey(path, ["maps", VERSION, analysis.source_fps, asdict(replace(analysis.video, size=None))], cache)
    rows = CachedRows(path, cache, key, partial(_MapPass, path, analysis))
    count = int(rows.found(threads)["count"][0])
    return MapTable(partial(rows.read, SLICE, count), count)


def maps_of_frames(frames: Iterable[np.ndarray], analysis: Analysis) -> MapTable:
    slices = list(_MapPass(frames, analysis))
    return MapTable(partial(in_batches, slices), len(slices))


def map_slices(shots: Iterable[ColourFrame]) -> Iterator[np.ndarray]:
    """Steps that do not fill a last slice are left out, unless it is the only one."""
    frames, is_first = [], True
    for shot in at_each_step(shots):
        frames.append(shot.rgb)
        if len(frames) > STEPS:
            yield _slice(frames)
            frames, is_first = frames[-1:], False
    if is_first:
        yield _slice(frames + frames[-1:] * (STEPS + 1 - len(frames)))


def _slice(frames: list[np.ndarray]) -> np.ndarray:
    row = np.empty(1, SLICE)
    row["maps"] = motion_maps(np.array(frames, np.float32))
    return row


class _MapPass:
    """A `RowSource`."""

    def __init__(self, source: Source, analysis: Analysis, threads: int = 1) -> None:
        self._reader, self._count = Reader(source, analysis.video, analysis.source_fps), 0

    def __iter__(self) -> Iterator[np.ndarray]:
        for row in map_slices(self._reader.shots((SIDE, SIDE))):
            self._count += 1
            yield row

    def index(self) -> dict[str, np.ndarray]:
        return {"count": np.array([self._count])}
