"""One clip's quantised descriptors, whether computed now or read from the cache."""

import hashlib
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.features.analysis import Analysis
from kinetrace.features.cache import Cache, content_key
from kinetrace.features.quantising import restore
from kinetrace.features.sources import Pass, begin_pass
from kinetrace.trajectories.settings import VERSION, TrackerSettings
from kinetrace.trajectories.text_input import is_stored

FEW_TRAJECTORIES = 20
"""A clip with fewer is as good as still. A person who moves gives hundreds a second."""

_BATCH_ROWS = 4096
_FOOTER = struct.Struct("<d16s")  # follows the codes in a cache entry: steps and fingerprint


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
    """

    count: int
    steps: float
    fingerprint: str
    tracker: TrackerSettings
    codes: Callable[[], Iterable[np.ndarray]]

    @property
    def too_short(self) -> bool:
        """There is too little of it to judge, whatever it shows."""
        return self.steps < self.tracker.length - 1e-6

    def batches(self) -> Iterator[np.ndarray]:
        """The descriptors, a few thousand rows at a time."""
        return (restore(codes, self.tracker) for codes in self.codes())

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        """The descriptors with the given sorted indices."""
        picked, start = [np.empty((0, self.tracker.width), np.uint8)], 0
        for codes in self.codes() if len(chosen) else ():
            picked.append(codes[chosen[(start <= chosen) & (chosen < start + len(codes))] - start])
            start += len(codes)
        return restore(np.concatenate(picked), self.tracker)


def features_of_file(path: Path, threads: int, *, analysis: Analysis, cache: Cache) -> ClipFeatures:
    """Find a file's descriptors in the cache, or compute them and put them there."""
    key = content_key(
        path, ["trajectories", VERSION, is_stored(path), asdict(analysis.video), asdict(analysis.tracker)]
    )
    with cache.read(key) as entry:
        if entry:
            file, length = entry
            file.seek(length - _FOOTER.size)
            count = (length - _FOOTER.size) // analysis.tracker.width
            steps, fingerprint = _FOOTER.unpack(file.read(_FOOTER.size))
    if not entry:
        done = begin_pass(path, analysis, threads)
        cache.write(key, _entry(done))
        count, steps, fingerprint = done.count, done.steps, done.fingerprint
    if not count and is_stored(path):  # two empty files are not copies of one video
        fingerprint = hashlib.sha256(ascii(path.parts[-2:]).encode()).digest()[:16]
    codes = partial(_cached_codes, path, analysis, cache, key)
    return ClipFeatures(count=count, steps=steps, fingerprint=fingerprint.hex(), tracker=analysis.tracker, codes=codes)


def features_of_frames(frames: Iterable[np.ndarray], threads: int, *, analysis: Analysis) -> ClipFeatures:
    """The descriptors of frames that exist only in memory."""
    done = begin_pass(frames, analysis, threads)
    codes = list(_in_batches(done)).copy
    return ClipFeatures(
        count=done.count, steps=done.steps, fingerprint=done.fingerprint.hex(), tracker=analysis.tracker, codes=codes
    )


def _entry(source: Pass) -> Iterator[bytes]:
    yield from (codes.tobytes() for codes in source)
    yield _FOOTER.pack(source.steps, source.fingerprint)


def _cached_codes(path: Path, analysis: Analysis, cache: Cache, key: str) -> Iterator[np.ndarray]:
    width = analysis.tracker.width
    with cache.read(key) as entry:
        if entry is None:  # evicted or deleted since
            yield from _in_batches(begin_pass(path, analysis, threads=1))
            return
        file, length = entry
        count = (length - _FOOTER.size) // width
        for start in range(0, count, _BATCH_ROWS):
            yield np.frombuffer(file.read(min(count - start, _BATCH_ROWS) * width), np.uint8).reshape(-1, width)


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
