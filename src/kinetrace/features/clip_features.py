"""One clip's features, whether computed now or read from the cache."""

import hashlib
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.cache import Cache
from kinetrace.errors import InputError
from kinetrace.features.analysis import Analysis
from kinetrace.features.keys import content_key
from kinetrace.features.people import boxes_key
from kinetrace.features.records import points_of, record_type, restore, speeds_of
from kinetrace.features.sources import Pass, begin_pass
from kinetrace.features.window_features import WindowFeatures
from kinetrace.trajectories.settings import VERSION, TrackerSettings
from kinetrace.trajectories.text_input import is_stored
from kinetrace.trajectories.texture import Strokes, TextureSettings, draw_textures

FEW_TRAJECTORIES = 20
"""A clip with fewer is as good as still. A person who moves gives hundreds a second."""

_BATCH_ROWS = 4096
_FOOTER = struct.Struct("<d16s")  # follows the records in a cache entry: steps and fingerprint


@dataclass(frozen=True, kw_only=True)
class ClipFeatures:
    """A handle on a clip's descriptors, small enough to hold for every clip of a data set.

    Attributes
    ----------
    count
        Number of trajectories.
    steps
        The clip's length, in steps of a trajectory.
    fingerprint
        A digest of the analysed frames: equal for two files that hold the same pictures.
    records
        Reads the trajectories. None if the clip was not tracked.
    windows
        A backbone's features, if one was run: the plain view, then any augmented ones.
    """

    count: int
    steps: float
    fingerprint: str
    tracker: TrackerSettings
    records: Callable[[], Iterable[np.ndarray]] | None
    windows: tuple[WindowFeatures, ...] = ()

    @property
    def too_short(self) -> bool:
        """There is too little of it to judge, whatever it shows."""
        return self.steps < self.tracker.length - 1e-6

    @property
    def still(self) -> bool:
        return self.records is not None and self.count < FEW_TRAJECTORIES

    @property
    def backbone_windows(self) -> WindowFeatures:
        assert self.windows, "the analysis had no backbone"
        return self.windows[0]

    def timed_batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The trajectories' middle times and descriptors, a few thousand at a time."""
        assert self.records, "the analysis did not track"
        return ((records["middle"], restore(records["codes"], self.tracker)) for records in self.records())

    def batches(self) -> Iterator[np.ndarray]:
        return (descriptors for _, descriptors in self.timed_batches())

    def textures(self, settings: TextureSettings) -> tuple[np.ndarray, np.ndarray]:
        """What `draw_textures` gives for the clip."""
        return draw_textures(self._strokes(), settings)

    def _strokes(self) -> Iterator[Strokes]:
        assert self.records, "the analysis did not track"
        length = self.tracker.length
        for records in self.records():
            times = (records["middle"] - length / 2) / max(self.steps - length, 1)
            yield Strokes(times, points_of(records), speeds_of(records, self.tracker))

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        """The descriptors with the given sorted indices."""
        picked, start = [np.empty((0, self.tracker.width), np.uint8)], 0
        for records in self.records() if self.records and len(chosen) else ():
            picked.append(records["codes"][chosen[(start <= chosen) & (chosen < start + len(records))] - start])
            start += len(records)
        return restore(np.concatenate(picked), self.tracker)


def features_of_file(
    path: Path, threads: int, *, analysis: Analysis, cache: Cache, boxes: list[np.ndarray] | None
) -> ClipFeatures:
    """Find a file's descriptors in the cache, or compute them and put them there."""
    if analysis.positions and is_stored(path):
        raise InputError(path, "stored trajectories have no points to draw; give the video")
    key = content_key(
        path,
        ["records", VERSION, is_stored(path), asdict(analysis.video), asdict(analysis.tracker), *boxes_key(boxes)],
    )
    with cache.read(key) as entry:
        if entry:
            file, length = entry
            file.seek(length - _FOOTER.size)
            count = (length - _FOOTER.size) // record_type(analysis.tracker).itemsize
            steps, fingerprint = _FOOTER.unpack(file.read(_FOOTER.size))
    if not entry:
        done = begin_pass(path, analysis, threads, boxes)
        cache.write(key, _entry(done))
        count, steps, fingerprint = done.count, done.steps, done.fingerprint
    if not count and is_stored(path):  # two empty files are not copies of one video
        fingerprint = hashlib.sha256(ascii(path.parts[-2:]).encode()).digest()[:16]
    records = partial(_cached_records, path, analysis, boxes, cache, key)
    return ClipFeatures(
        count=count, steps=steps, fingerprint=fingerprint.hex(), tracker=analysis.tracker, records=records
    )


def features_of_frames(frames: Iterable[np.ndarray], threads: int, *, analysis: Analysis) -> ClipFeatures:
    """The trajectories of frames that exist only in memory."""
    done = begin_pass(frames, analysis, threads)
    records = list(_in_batches(done)).copy
    fingerprint = done.fingerprint.hex()
    return ClipFeatures(
        count=done.count, steps=done.steps, fingerprint=fingerprint, tracker=analysis.tracker, records=records
    )


def with_windows(
    tracked: ClipFeatures | None, views: Sequence[WindowFeatures], tracker: TrackerSettings
) -> ClipFeatures:
    """Add a backbone's features. Length and fingerprint are theirs, so they agree whether or not a clip is tracked."""
    return ClipFeatures(
        count=tracked.count if tracked else 0,
        records=tracked.records if tracked else None,
        steps=views[0].steps,
        fingerprint=views[0].fingerprint,
        tracker=tracker,
        windows=tuple(views),
    )


def _entry(source: Pass) -> Iterator[bytes]:
    yield from (records.tobytes() for records in source)
    yield _FOOTER.pack(source.steps, source.fingerprint)


def _cached_records(
    path: Path, analysis: Analysis, boxes: list[np.ndarray] | None, cache: Cache, key: str
) -> Iterator[np.ndarray]:
    record = record_type(analysis.tracker)
    with cache.read(key) as entry:
        if entry is None:  # evicted or deleted since
            yield from _in_batches(begin_pass(path, analysis, 1, boxes))
            return
        file, length = entry
        count = (length - _FOOTER.size) // record.itemsize
        for start in range(0, count, _BATCH_ROWS):
            yield np.frombuffer(file.read(min(count - start, _BATCH_ROWS) * record.itemsize), record)


def _in_batches(pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Cut rows as the cache does, so that sums over them round the same way."""
    waiting: list[np.ndarray] = []
    for piece in pieces:
        waiting.append(piece)
        while sum(map(len, waiting)) >= _BATCH_ROWS:
            rows = np.concatenate(waiting)
            waiting = [rows[_BATCH_ROWS:]]
            yield rows[:_BATCH_ROWS]
    if sum(map(len, waiting)):
        yield np.concatenate(waiting)
