"""Decoding a video, or a folder of frames, into pictures with trustworthy times."""

import heapq
import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.stream import VideoStream

from kinetrace.errors import InputError
from kinetrace.video import watch
from kinetrace.video.containers import open_video
from kinetrace.video.finding import frame_files, missing_frames

MAX_HOURS = 72

_REORDER_DEPTH = 8
_PROBED_PACKETS = 120
_THREADED_PIXELS = 500_000  # smaller frames decode sooner than a thread wakes


class Picture(NamedTuple):
    """A decoded frame, its number, and its time from the first frame if the source has a clock."""

    number: int
    seconds: float | None
    image: av.VideoFrame


@dataclass(frozen=True, kw_only=True)
class Orientation:
    """What turns a stored frame upright: a transposition, then flips."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        pixels = pixels.swapaxes(0, 1) if self.transpose else pixels
        return pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]


@dataclass(frozen=True, kw_only=True)
class VideoInfo:
    """What the start of a video says about it.

    Attributes
    ----------
    width, height
        Stored pixels across and down the upright picture.
    pixel_aspect
        How much wider than high each of those pixels is shown.
    fps
        The usual rate, measured from timestamps. None for a folder of frames.
    gaps
        What is missing from a folder of frames.
    """

    path: Path
    width: int
    height: int
    pixel_aspect: float
    orientation: Orientation
    fps: float | None
    codec: str
    gaps: str | None = None


def probe(path: Path) -> VideoInfo:
    """Decode a video's first frame and measure its rate."""
    if path.is_dir():
        frames = frame_files(path)
        return replace(_describe(path, frames[0], timed=False), gaps=missing_frames(frames))
    return _describe(path, path, timed=True)


def _describe(path: Path, file: Path, *, timed: bool) -> VideoInfo:
    with open_video(file) as (container, stream):
        packets = watch.each_call(container.demux(stream))
        head = list(islice(packets, _PROBED_PACKETS))
        first = next(_decode(file, stream, (p for part in (head, packets) for p in part), threads=1))
        orientation = _orientation(first)
        width, height, aspect = first.width, first.height, float(stream.sample_aspect_ratio or 1)
        if orientation.transpose:
            width, height, aspect = height, width, 1 / aspect
        return VideoInfo(
            path=path,
            width=width,
            height=height,
            pixel_aspect=aspect,
            orientation=orientation,
            fps=_rate(stream, head) if timed else None,
            codec=stream.codec_context.codec.canonical_name,
        )


def _orientation(image: av.VideoFrame) -> Orientation:
    matrix = image.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # The shown position is (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return Orientation(transpose=True, flip_x=c < 0, flip_y=b < 0)
    return Orientation(flip_x=a < 0, flip_y=d < 0)


def _rate(stream: VideoStream, packets: list[av.Packet]) -> float:
    stamps = sorted({stamp for p in packets if (stamp := p.dts if p.pts is None else p.pts) is not None})
    gaps = [later - earlier for earlier, later in pairwise(stamps)]
    if not gaps or not stream.time_base:
        return float(stream.guessed_rate or 25)
    # The mean of the ordinary gaps: the median alone would keep the rounding of a coarse clock.
    usual = statistics.median_low(gaps)
    return 1 / (statistics.fmean(g for g in gaps if abs(g - usual) <= 0.34 * usual) * float(stream.time_base))


def pictures(video: VideoInfo, *, threads: int = 1) -> Iterator[Picture]:
    """Every frame that decodes, in order. Frame counts in headers are never consulted."""
    if video.fps is None:
        for number, file in enumerate(frame_files(video.path)):
            with open_video(file) as (container, stream):
                image = next(_decode(file, stream, watch.each_call(container.demux(stream)), threads=1))
            yield Picture(number, None, image)
        return
    with open_video(video.path) as (container, stream):
        helpers = threads if video.width * video.height > _THREADED_PIXELS else 1
        images = _decode(video.path, stream, watch.each_call(container.demux(stream)), helpers)
        for picture in _timed(images, float(stream.time_base or 0), 1 / video.fps):
            if (picture.seconds or 0) > 3600 * MAX_HOURS:
                raise InputError(
                    video.path, f"its clock runs past the limit of {MAX_HOURS} hours at frame {picture.number}"
                )
            yield picture


def count_frames(video: VideoInfo) -> int:
    """How many frames decode, found by decoding only the start and counting the packets after it.

    The start is where the two differ: a cut video can open with packets that give no picture.
    """
    if video.fps is None:
        return len(frame_files(video.path))
    with open_video(video.path) as (container, stream):
        packets = (packet for packet in watch.each_call(container.demux(stream)) if packet.size)
        decoded = sum(1 for _ in _decode(video.path, stream, _until_started(packets), threads=1))
        return decoded + sum(not packet.is_discard for packet in packets)


def _until_started(packets: Iterator[av.Packet]) -> Iterator[av.Packet | None]:
    after_key = 0
    for packet in packets:
        yield packet
        after_key += after_key > 0 or packet.is_keyframe
        if after_key > 2 * _REORDER_DEPTH:
            break
    yield None  # flushes the decoder


def _decode(
    path: Path, stream: VideoStream, packets: Iterable[av.Packet | None], threads: int
) -> Iterator[av.VideoFrame]:
    """Like a player, pass over a stray bad packet; but refuse a video that has many."""
    stream.thread_type, stream.thread_count = "AUTO", threads
    good = bad = 0
    for packet in packets:
        try:
            with watch.calling():
                images = stream.decode(packet)
        except av.FFmpegError:
            bad += good > 0
            if bad > 2 + good // 50:
                raise InputError(path, f"the video is damaged: decoding fails after frame {good}") from None
            continue
        good += len(images)
        yield from images
    if not good:
        raise InputError(path, "no frame of it can be decoded")


def _timed(images: Iterator[av.VideoFrame], tick_seconds: float, period_seconds: float) -> Iterator[Picture]:
    seconds, previous = 0.0, None
    for number, (image, stamp) in enumerate(_with_sorted_stamps(images)):
        if number:
            gap = 0 if stamp is None or previous is None else (stamp - previous) * tick_seconds
            seconds += gap if gap > 0 else period_seconds  # a missing stamp, or a clock that restarts
        previous = stamp
        yield Picture(number, seconds, image)


def _with_sorted_stamps(images: Iterator[av.VideoFrame]) -> Iterator[tuple[av.VideoFrame, int | None]]:
    """AVI files with B-frames give their pictures in order, but their timestamps shuffled."""
    waiting: deque[av.VideoFrame] = deque()
    stamps: list[int] = []

    def release() -> tuple[av.VideoFrame, int | None]:
        image = waiting.popleft()
        return image, None if image.pts is None else heapq.heappop(stamps)

    for image in images:
        if image.pts is not None:
            while stamps and image.pts < stamps[0]:  # the clock has restarted
                yield release()
            heapq.heappush(stamps, image.pts)
        waiting.append(image)
        if len(waiting) > _REORDER_DEPTH:
            yield release()
    while waiting:
        yield release()
