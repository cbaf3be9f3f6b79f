"""One pass over whatever holds a clip's trajectories: a video, or the 2013 programs' stored text."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.threads import batches
from kinetrace.features.analysis import Analysis
from kinetrace.features.records import make_records, records_of
from kinetrace.features.summary import Summariser, Summary
from kinetrace.features.track_index import TrackIndex
from kinetrace.trajectories.boxes import Boxes, PeopleBoxes
from kinetrace.trajectories.extraction import smaller_than_patch
from kinetrace.trajectories.settings import Camera, TrackerSettings
from kinetrace.trajectories.text_input import camera_of, is_stored, read_trajectories
from kinetrace.trajectories.tracker import track
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.pacing import GreyFrame
from kinetrace.video.probing import NO_RATE, VideoInfo, probe
from kinetrace.video.reading import Reader, Source

_TRACKS_AT_ONCE = 16
_PROGRAMS = {"moving": "DenseTrackStab", "fixed": "DenseTrack"}


class Pass(ABC):
    """Iterating gives batches of records. After that, `index` describes them."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._record, self._index = analysis, analysis.record, TrackIndex(analysis.tracker)
        self._facts: dict[str, np.ndarray] = {}  # set by `_records` at its end

    @abstractmethod
    def _records(self) -> Iterator[np.ndarray]: ...

    def __iter__(self) -> Iterator[np.ndarray]:
        for records in self._records():
            self._index.add(records)
            yield records

    def index(self) -> dict[str, np.ndarray]:
        """The arrays of a `Summary` and of a `TrackTable`."""
        return self._facts | self._index.arrays()


def begin_pass(source: Source, analysis: Analysis, threads: int, boxes: Boxes | None = None) -> Pass:
    if isinstance(source, Path) and is_stored(source):
        return _StoredPass(source, analysis)
    reader = Reader(source, analysis.video, analysis.source_fps)
    return VideoPass(reader, reader.framing, reader.frames(threads=threads), analysis, threads, boxes)


class VideoPass(Pass):
    """Over the `frames` that a reader gives under a framing."""

    def __init__(
        self,
        reader: Reader,
        framing: Framing,
        frames: Iterable[GreyFrame],
        analysis: Analysis,
        threads: int,
        boxes: Boxes | None,
    ) -> None:
        super().__init__(analysis)
        self._reader, self._framing, self._frames, self._threads = reader, framing, frames, threads
        self._people = None if boxes is None else PeopleBoxes(boxes, framing)
        self._summariser, self._steps = Summariser(reader, framing.area), -1.0  # the first frame takes no time

    def _noted(self) -> Iterator[GreyFrame]:
        """Of a rest, the summary takes the last frame alone."""
        for frame, following in pairwise(chain(self._frames, [None])):
            assert frame
            self._steps += frame.steps
            if not (frame.still and following and following.still):
                self._summariser.add(frame.number, frame.grey)
            yield frame

    def _records(self) -> Iterator[np.ndarray]:
        tracker, size, frames = self._analysis.tracker, self._framing.size, self._noted()
        if min(size) < tracker.patch:
            raise InputError(self._reader.video.path, smaller_than_patch(size, tracker))
        found = track(frames, tracker, people=self._people, budget=self._analysis.budget, threads=self._threads)
        yield from (records_of(batch, self._record, size) for batch in batches(found, _TRACKS_AT_ONCE))
        self._facts = self._summariser.summary(self._steps).arrays() | layout_of(self._framing)


def layout_of(framing: Framing) -> dict[str, np.ndarray]:
    """The arrays of a `TrackTable` that say where its points lie."""
    return {"area": np.array(framing.area), "extent": np.divide(framing.size, min(framing.size))}


class _StoredPass(Pass):
    def __init__(self, path: Path, analysis: Analysis) -> None:
        super().__init__(analysis)
        self._path = path

    def _records(self) -> Iterator[np.ndarray]:
        tracker, digest = self._analysis.tracker, hashlib.sha256()
        for batch in read_trajectories(self._path, tracker=tracker):
            if self._analysis.video != VideoSettings() or tracker.subtract_background:
                raise InputError(self._path, "stored trajectories suit only a model that was trained on such files")
            if (camera := camera_of(batch)) not in (None, tracker.camera):
                found, wanted = _PROGRAMS[camera], _PROGRAMS[tracker.camera]
                raise InputError(self._path, f"holds the output of {found}, and the model is for that of {wanted}")
            digest.update(batch.header.tobytes())
            last_frames, places, lengths = batch.header[:, 0], batch.header[:, None, 7:9], batch.header[:, 5]
            yield make_records(self._record, last_frames - tracker.length / 2, batch.descriptors, places, lengths)
        # The text does not say how long it lasts, so an empty file counts as a still clip.
        summary = Summary(tracker.length, digest.hexdigest()[:32], None)
        self._facts = summary.arrays() | {"area": np.zeros(4), "extent": np.ones(2)}


@dataclass(frozen=True)
class StoredInfo:
    """What the start of a file of stored trajectories says about it."""

    camera: Camera | None


def probe_source(
    path: Path, threads: int, *, tracker: TrackerSettings, source_fps: float | None
) -> VideoInfo | StoredInfo:
    if not is_stored(path):
        if (video := probe(path, source_fps)).lacks_rate:
            raise InputError(path, NO_RATE)
        return video
    first = next(read_trajectories(path, tracker=tracker), None)
    return StoredInfo(None if first is None else camera_of(first))
