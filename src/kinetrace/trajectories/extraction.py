"""Trajectories of one video, in the source's pixels and frames."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.checks import check_range, checked_source_fps
from kinetrace.errors import KinetraceError
from kinetrace.execution.threads import job_count, opencv_on_one_thread
from kinetrace.simd import brief_kernel
from kinetrace.trajectories.boxes import Boxes, PeopleBoxes
from kinetrace.trajectories.describing import Tracks
from kinetrace.trajectories.live_tracks import measure_track
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.trajectories.tracker import track
from kinetrace.video.framing import VideoSettings
from kinetrace.video.reading import Reader, Source

_log = logging.getLogger("kinetrace")

HEADER_FIELDS = (
    "frame", "mean_x", "mean_y", "std_x", "std_y", "length", "scale", "x_position", "y_position", "t_position"
)  # fmt: skip


@dataclass(frozen=True)
class Trajectories:
    """Float32 arrays with one row for each trajectory. Shapes are those of the default settings.

    Attributes
    ----------
    header
        (n, 10): the `HEADER_FIELDS`.
    shape, hog, hof, mbhx, mbhy
        The descriptors, with 30, 96, 108, 96 and 96 columns.
    points
        (n, 16, 2): x and y at each step.

    Examples
    --------
    >>> found = kinetrace.extract_trajectories("new.mp4")
    >>> found.descriptors.shape == (len(found), 426)
    True
    """

    header: np.ndarray
    shape: np.ndarray
    hog: np.ndarray
    hof: np.ndarray
    mbhx: np.ndarray
    mbhy: np.ndarray
    points: np.ndarray

    def __len__(self) -> int:
        return len(self.header)

    @property
    def descriptors(self) -> np.ndarray:
        """(n, 426): the five descriptors side by side."""
        return np.hstack([self.shape, self.hog, self.hof, self.mbhx, self.mbhy])

    @classmethod
    def from_rows(
        cls, header: np.ndarray, descriptors: np.ndarray, points: np.ndarray, tracker: TrackerSettings
    ) -> Self:
        return cls(
            header=header, points=points, **{name: descriptors[:, tracker.columns[name]] for name in tracker.sizes}
        )

    @classmethod
    def empty(cls, tracker: TrackerSettings) -> Self:
        shapes = [(0, len(HEADER_FIELDS)), (0, tracker.width), (0, tracker.length + 1, 2)]
        header, descriptors, points = (np.empty(shape, np.float32) for shape in shapes)
        return cls.from_rows(header, descriptors, points, tracker)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        return cls(**{name: np.concatenate([vars(b)[name] for b in batches]) for name in vars(batches[0])})


def stream_trajectories(
    source: Source,
    *,
    tracker: TrackerSettings | None = None,
    video: VideoSettings | None = None,
    source_fps: float | None = None,
    boxes: Boxes | None = None,
    start_frame: int = 0,
    stop_frame: int | None = None,
    jobs: int | None = None,
) -> Iterator[Trajectories]:
    """Improved dense trajectories in batches, one for each frame in which some end.

    Memory does not grow with the video, unless `source` is an iterator of frames: its length, which
    the last header field needs, is known only at its end, so the batches wait until then.

    Parameters
    ----------
    source
        A video, a folder of numbered frames, or uint8 frames: grey, or RGB with channels last.
    tracker
        Settings of the trajectories.
    video
        Size, rate and crop at which to analyse. By default every frame is used as it is.
    source_fps
        The rate of a source that states none. It matters only if `video` has a rate.
    boxes
        Where the people are, to keep them out of the camera estimate: a box file, or for each frame
        an array (n, 4) of left, top, right and bottom in the source's pixels.
    start_frame, stop_frame
        Use only this range of frames, as a slice would.
    jobs
        Threads. The result does not depend on their number.

    Returns
    -------
    Iterator
        Batches of `Trajectories`.

    Raises
    ------
    KinetraceError
        If the video or the boxes cannot be read, or the range of frames lies outside it.

    Examples
    --------
    >>> sum(len(batch) for batch in kinetrace.stream_trajectories("new.mp4")) > 0
    True
    """
    tracker, video, threads = tracker or TrackerSettings(), video or VideoSettings(), job_count(jobs)
    check_range("start_frame", start_frame, 0, 2**62)
    if stop_frame is not None:
        check_range("stop_frame", stop_frame, start_frame, 2**62)
    reader = Reader(source, video, checked_source_fps(source_fps))
    count, people = reader.count(), None if boxes is None else PeopleBoxes(boxes, reader.framing)
    if count is not None and start_frame >= count:
        raise KinetraceError(f"{reader.video.path} ends at frame {count - 1}, so it cannot start at {start_frame}")
    if count is not None and people:
        people.require(len(range(count)[:stop_frame]))
    if count is not None and video.fps is None and len(range(count)[start_frame:stop_frame]) <= tracker.length:
        _log.warning("%s: too short: a trajectory needs %d frames", reader.video.path, tracker.length + 1)
    if min(reader.framing.size) < tracker.patch:
        _log.warning("%s: %s", reader.video.path, smaller_than_patch(reader.framing.size, tracker))
    frames = reader.frames(start=start_frame, stop=stop_frame, threads=threads)
    found: Iterable[Tracks] = opencv_on_one_thread(track(frames, tracker, people=people, threads=threads))
    if count is None:
        found, count = list(found), reader.frames_read
    used = range(count)[start_frame:stop_frame]
    frames_a_step = reader.video.fps / video.fps if reader.video.fps and video.fps else 1
    for tracks in found:
        middle = (tracks.last_frame - frames_a_step * tracker.length / 2 - start_frame) / max(len(used), 1)
        yield _in_source(tracks, middle, reader, tracker)
    for problem in reader.problems():
        _log.warning("%s: %s", reader.video.path, problem)


def extract_trajectories(
    source: Source,
    *,
    tracker: TrackerSettings | None = None,
    video: VideoSettings | None = None,
    source_fps: float | None = None,
    boxes: Boxes | None = None,
    start_frame: int = 0,
    stop_frame: int | None = None,
    jobs: int | None = None,
) -> Trajectories:
    """All of a video's trajectories at once.

    Parameters
    ----------
    source, tracker, video, source_fps, boxes, start_frame, stop_frame, jobs
        As in `stream_trajectories`.

    Returns
    -------
    Trajectories
        Ordered by their last frame.

    Raises
    ------
    KinetraceError
        If the video or the boxes cannot be read, or the range of frames lies outside it.

    Examples
    --------
    >>> kinetrace.extract_trajectories("new.mp4").points.shape[1:]
    (16, 2)
    """
    batches = stream_trajectories(
        source,
        tracker=tracker,
        video=video,
        source_fps=source_fps,
        boxes=boxes,
        start_frame=start_frame,
        stop_frame=stop_frame,
        jobs=jobs,
    )
    return Trajectories.join([Trajectories.empty(tracker or TrackerSettings()), *batches])


def smaller_than_patch(size: tuple[int, int], tracker: TrackerSettings) -> str:
    return f"frames of {size[0]}×{size[1]} are smaller than a patch of {tracker.patch} pixels, so nothing is tracked"


def _in_source(tracks: Tracks, t_position: float, reader: Reader, tracker: TrackerSettings) -> Trajectories:
    framing, video = reader.framing, reader.video
    points, header = np.empty_like(tracks.points), np.empty((len(tracks.points), len(HEADER_FIELDS)), np.float32)
    when, frame_size = (float(tracks.last_frame), t_position), (video.width, video.height)
    _locate(tracks.points, tracks.scales, framing.zoom, framing.origin, frame_size, when, points, header)
    return Trajectories.from_rows(header, tracks.descriptors, points, tracker)


@brief_kernel
def _locate(
    analysed: np.ndarray,
    scales: np.ndarray,
    zoom: np.ndarray,
    origin: np.ndarray,
    frame_size: tuple[int, int],
    when: tuple[float, float],
    points: np.ndarray,
    header: np.ndarray,
) -> None:
    for n in range(len(points)):
        for t in range(points.shape[1]):
            for c in range(2):
                points[n, t, c] = analysed[n, t, c] * zoom[c] + origin[c]
        x, y, std_x, std_y, travelled, _ = measure_track(points[n])
        for i, value in enumerate((when[0], x, y, std_x, std_y, travelled, np.float64(scales[n] * zoom[1]))):
            header[n, i] = value
        for i, share in enumerate((x / frame_size[0], y / frame_size[1], when[1])):
            header[n, 7 + i] = min(max(share, 0.0), 0.999)
