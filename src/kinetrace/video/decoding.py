"""Decoding a video, a stack or a folder of frames into pictures with trustworthy numbers and times."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

import av

from kinetrace.errors import InputError
from kinetrace.video.clock import longest_interval
from kinetrace.video.containers import open_video
from kinetrace.video.depth import deep_pixels, image_of, is_deep
from kinetrace.video.finding import frame_files
from kinetrace.video.packets import Absent, decode, is_shown, most_damaged, packets_of, picture
from kinetrace.video.probing import VideoInfo
from kinetrace.video.stacks import first_page, is_wide_tiff, open_stack
from kinetrace.video.timing import REORDER_DEPTH, Retimer, with_sorted_stamps

MAX_HOURS = 72

_THREADED_PIXELS = 500_000  # smaller frames decode sooner than a thread wakes
_UNSPECIFIED_MATRIX = 2

_Decoded = tuple[av.VideoFrame | Absent, float | None]
_Stamped = tuple[av.VideoFrame, float | None]


class SourceFrame(NamedTuple):
    """A decoded frame, its number, and its time from the first frame if the source has a rate."""

    number: int
    seconds: float | None
    image: av.VideoFrame


@dataclass
class Mending:
    """What decoding has had to mend so far: the numbers of damaged frames, and some counts."""

    damaged: list[int] = field(default_factory=list)
    repeats: int = 0
    guessed: int = 0
    restarts: int = 0


def pictures(video: VideoInfo, *, threads: int = 1, mending: Mending | None = None) -> Iterator[SourceFrame]:
    """Every frame, in order. A neighbour stands in for one that is damaged. Frame counts in headers are not used."""
    mending = mending or Mending()
    decoded: Iterable[_Decoded]
    if video.kind in ("stack", "folder"):
        decoded = ((image, None) for image in sequence(video))
    else:
        decoded = _of_file(video, decoding_threads(video, threads))
    for frame in _timed(_mended(decoded, video, mending), video, mending):
        yield frame._replace(image=convertible(frame.image, video))


def decoding_threads(video: VideoInfo, threads: int) -> int:
    return threads if video.width * video.height > _THREADED_PIXELS else 1


def sequence(video: VideoInfo, start: int = 0) -> Generator[av.VideoFrame | Absent, None, None]:
    """The pictures of a stack or a folder, from some number on."""
    return _of_stack(video, start) if video.kind == "stack" else _of_folder(video, start)


def count_frames(video: VideoInfo) -> int:
    """How many frames there are, found by decoding only the start and counting the packets after it.

    The start is where the two differ: a cut video can open with packets that give no picture.
    """
    if video.kind == "folder":
        return len(frame_files(video.path))
    if video.kind == "stack":
        with open_stack(video.path) as stack:
            return len(stack)
    with open_video(video.path) as (container, stream):
        packets = packets_of(video.path, container, stream)
        decoded = sum(1 for _ in decode(video.path, stream, _until_started(packets)))
        return decoded + sum(map(is_shown, packets))


def length_seconds(video: VideoInfo) -> float | None:
    """About how long it lasts, by its frames' number or their stamps. None if it has no rate."""
    if not video.fps:
        return None
    counted = count_frames(video) / video.fps
    if video.kind != "video" or video.cadence is None:
        return counted
    with open_video(video.path) as (container, stream):
        stamps = [p.pts for p in packets_of(video.path, container, stream) if p.pts is not None and is_shown(p)]
        stamped = float((max(stamps) - min(stamps)) * (stream.time_base or 0)) if stamps else 0.0
    return max(counted, stamped + 1 / video.fps)


def _until_started(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    had_key, shown = False, 0
    for packet in packets:
        yield packet
        had_key = had_key or packet.is_keyframe
        shown += had_key and is_shown(packet)
        if shown > 2 * REORDER_DEPTH:
            return


def _of_stack(video: VideoInfo, start: int) -> Generator[av.VideoFrame, None, None]:
    with open_stack(video.path) as stack:
        for pixels in map(stack.pixels, range(start, len(stack))):
            yield image_of(video.levels.apply(pixels) if video.levels else pixels)


def _of_folder(video: VideoInfo, start: int) -> Generator[av.VideoFrame | Absent, None, None]:
    files = frame_files(video.path)
    wide_levels = video.levels if is_wide_tiff(files[0]) else None
    for file in files[start:]:
        try:
            yield image_of(wide_levels.apply(first_page(file))) if wide_levels else picture(file)
        except InputError:
            yield Absent.DAMAGED


def _of_file(video: VideoInfo, threads: int) -> Iterator[_Decoded]:
    with open_video(video.path) as (container, stream):
        tick = float(stream.time_base or 0) if video.cadence else 0
        images = decode(video.path, stream, packets_of(video.path, container, stream), threads)
        yield from with_sorted_stamps(
            (image, None if isinstance(image, Absent) or image.pts is None or not tick else image.pts * tick)
            for image in images
        )


def _mended(decoded: Iterable[_Decoded], video: VideoInfo, mending: Mending) -> Iterator[_Stamped]:
    number = 0
    for number, (image, stamp, absent) in enumerate(_with_stand_ins(decoded, video.fps or 1)):
        if absent is Absent.DAMAGED:
            mending.damaged.append(number)
        mending.repeats += absent is Absent.REPEAT
        yield image, stamp
    if len(damaged := mending.damaged) > most_damaged(number + 1):
        cause = f"{len(damaged)} of its {number + 1} frames cannot be decoded, from frame {damaged[0]} on"
        raise InputError(video.path, f"the video is damaged: {cause}")


def _with_stand_ins(
    stamped: Iterable[_Decoded], fps: float
) -> Iterator[tuple[av.VideoFrame, float | None, Absent | None]]:
    """A decoder reports a bad packet a few frames early, so its stand-in waits for a hole in the stamps."""
    owed = deque[Absent]()
    previous, previous_stamp = None, None
    for image, stamp in stamped:
        if isinstance(image, Absent):
            owed.append(image)
            continue
        room = len(owed) if stamp is None or previous_stamp is None else round((stamp - previous_stamp) * fps) - 1
        for _ in range(min(room, len(owed))):
            yield previous or image, None, owed.popleft()
        yield image, stamp, None
        previous, previous_stamp = image, stamp
    assert previous is not None
    yield from ((previous, None, absent) for absent in owed)


def _timed(stamped: Iterable[_Stamped], video: VideoInfo, mending: Mending) -> Iterator[SourceFrame]:
    if video.cadence is None:
        for number, (image, _) in enumerate(stamped):
            yield SourceFrame(number, number / video.fps if video.fps else None, image)
        return
    retimer, longest = Retimer(video.cadence), longest_interval(video.cadence.period_seconds)
    before, recorded, end = 0.0, 0.0, (av.VideoFrame(), None)
    for number, ((image, stamp), (_, next_stamp)) in enumerate(pairwise(chain(stamped, [end]))):
        seconds = retimer.seconds(stamp, next_stamp)
        recorded, before = recorded + min(seconds - before, longest), seconds
        if recorded > 3600 * MAX_HOURS:
            raise InputError(video.path, f"it runs past the limit of {MAX_HOURS} hours at frame {number}")
        mending.guessed, mending.restarts = retimer.guessed, retimer.restarts
        yield SourceFrame(number, seconds, image)


def convertible(image: av.VideoFrame, video: VideoInfo) -> av.VideoFrame:
    if video.odd_matrix:
        image.colorspace = _UNSPECIFIED_MATRIX
    if video.levels and is_deep(image):
        return image_of(video.levels.apply(deep_pixels(image)))
    return image
