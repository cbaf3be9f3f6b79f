"""One pass over whatever holds a clip's trajectories: a video, or the 2013 programs' stored text."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.threads import batches
from kinetrace.features.analysis import Analysis
from kinetrace.features.records import make_records, speeds_of
from kinetrace.features.summary import Summariser, Summary
from kinetrace.trajectories.boxes import Boxes, PeopleBoxes
from kinetrace.trajectories.extraction import smaller_than_patch
from kinetrace.trajectories.settings import Camera, TrackerSettings
from kinetrace.trajectories.text_input import camera_of, is_stored, read_trajectories
from kinetrace.trajectories.tracker import track
from kinetrace.video.framing import VideoSettings
from kinetrace.video.pacing import GreyFrame
from kinetrace.video.probing import NO_RATE, VideoInfo, probe
from kinetrace.video.reading import Reader, Source

_MOVING_PIXELS = 0.4  # a step, below which HOF too sees no motion
_TRACKS_AT_ONCE = 16
_PROGRAMS = {"moving": "DenseTrackStab", "fixed": "DenseTrack"}


class Pass(ABC):
    """Iterating gives batches of records. After that, `index` describes them."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._record = analysis, analysis.record
        self._counts: Counter[float] = Counter()
        self._found: Counter[float] = Counter()
        self._activity: Counter[int] = Counter()
        self._summary: Summary | None = None  # set by `_records` at its end

    @abstractmethod
    def _records(self) -> Iterator[np.ndarray]: ...

    def __iter__(self) -> Iterator[np.ndarray]:
        for records in self._records():
            weights, length = records["weight"].astype(float), self._analysis.tracker.length
            middles, at, counts = np.unique(records["middle"], return_inverse=True, return_counts=True)
            self._counts.update(dict(zip(middles.tolist(), counts.tolist(), strict=True)))
            self._found.update(dict(zip(middles.tolist(), np.bincount(at, weights).tolist(), strict=True)))
            moving = weights[:, None] * (speeds_of(records, self._analysis.tracker) > _MOVING_PIXELS)
            steps = (records["middle"] - length / 2).astype(int).clip(min=0)[:, None] + np.arange(length)
            activity = np.bincount((steps - steps.min()).ravel(), moving.ravel())
            self._activity.update(dict(enumerate(activity.tolist(), int(steps.min()))))
            yield records

    def index(self) -> dict[str, np.ndarray]:
        """The arrays of a `Summary` and of a `TrackTable`."""
        assert self._summary
        times = sorted(self._counts)
        before = np.cumsum([0, *map(self._counts.__getitem__, times)])
        activity = np.bincount([0, *self._activity], [0, *self._activity.values()]).astype(np.float32)
        found = np.cumsum([0.0, *map(self._found.__getitem__, times)])
        table = {"times": np.array(times, float), "before": before, "found_before": found, "activity": activity}
        return self._summary.arrays() | table


def begin_pass(source: Source, analysis: Analysis, threads: int, boxes: Boxes | None = None) -> Pass:
    if isinstance(source, Path) and is_stored(source):
        return _StoredPass(source, analysis)
    return _VideoPass(source, analysis, threads, boxes)


class _VideoPass(Pass):
    def __init__(self, source: Source, analysis: Analysis, threads: int, boxes: Boxes | None) -> None:
        super().__init__(analysis)
        self._source, self._threads, self._boxes = source, threads, boxes

    def _records(self) -> Iterator[np.ndarray]:
        reader = Reader(self._source, self._analysis.video, self._analysis.source_fps)
        summariser, steps = Summariser(reader), -1.0  # the first frame takes no time

        def noted(frame: GreyFrame) -> GreyFrame:
            nonlocal steps
            steps += frame.steps
            summariser.add(frame.number, frame.grey)
            return frame

        frames = map(noted, reader.frames(threads=self._threads))
        people = None if self._boxes is None else PeopleBoxes(self._boxes, reader.framing)
        tracker, size = self._analysis.tracker, np.array(reader.framing.size, np.float32)
        found = track(frames, tracker, people=people, budget=self._analysis.budget, threads=self._threads)
        for batch in batches(found, _TRACKS_AT_ONCE):
            middles, weights = np.repeat([(t.middle, t.weight) for t in batch], [len(t.points) for t in batch], 0).T
            descriptors, points, travelled = (
                np.concatenate([getattr(each, name) for each in batch])
                for name in ("descriptors", "points", "travelled")
            )
            yield make_records(self._record, middles, descriptors, (points + 0.5) / size, travelled, weights)
        self._summary = summariser.summary(steps)
        if min(reader.framing.size) < self._analysis.tracker.patch:
            raise InputError(reader.video.path, smaller_than_patch(reader.framing.size, self._analysis.tracker))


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
        self._summary = Summary(tracker.length, digest.hexdigest()[:32], None)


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
