"""What the start of a video says about it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Literal

import av
import av.filter
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from kinetrace.errors import InputError
from kinetrace.video.containers import check_frame_size, footage_streams, open_video
from kinetrace.video.depth import Levels, deep_pixels, is_deep
from kinetrace.video.finding import IMAGE_SUFFIXES, frame_files, missing_frames
from kinetrace.video.packets import first_image, is_shown, packets_of, picture
from kinetrace.video.regions import Box
from kinetrace.video.stacks import first_page, is_stack, is_wide_tiff, open_stack
from kinetrace.video.timing import ARRIVAL_SECONDS, Cadence, measure_cadence, with_sorted_stamps
from kinetrace.video.truncation import is_unfinished

NO_RATE = "states no frame rate; give it as --source-fps"

_PROBED_PACKETS = (120, 2000)  # the second, if the first may be bunched
_SAMPLED_FRAMES = 8
_MAX_CODEC_FPS = 500  # more is the tick of a clock, not a rate
_FIXED_CLOCK_FORMATS = ("h261", "h263")  # they state 29.97, whatever their rate
_LATE_SECONDS = 0.5
_NO_TIMESTAMPS = 0x80  # AVFMT_NOTIMESTAMPS
_FULL_RANGE = Levels(0, 65535)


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
    """
    Attributes
    ----------
    kind
        All but a "video" are sequences of pictures, which can be analysed without a rate.
    width, height
        Stored pixels across and down the upright picture.
    pixel_aspect
        How much wider than high each of those pixels is shown.
    fps
        The usual rate: measured, stated or given. None if it is not known.
    cadence
        How to read the timestamps. None if there are none, and frames are evenly spaced.
    frames
        About how many it has. None for a file that is not short.
    start_seconds
        When a player shows the first frame, which may be after the sound starts.
    levels
        How deep pixels are brought to 8 bits, if they do not fill their range.
    odd_matrix
        FFmpeg cannot convert its colour matrix, so the usual one stands in. Brightness is the same in both.
    problems, repairs
        What its user should be told, and what need only be said when asked.
    """

    path: Path
    kind: Literal["video", "folder", "stack", "picture", "arrays"] = "video"
    width: int
    height: int
    pixel_aspect: float = 1.0
    orientation: Orientation = Orientation()
    codec: str
    fps: float | None
    cadence: Cadence | None = None
    frames: int | None = None
    start_seconds: float = 0.0
    levels: Levels | None = None
    odd_matrix: bool = False
    problems: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()

    @property
    def lacks_rate(self) -> bool:
        return self.kind == "video" and self.fps is None

    def cropped(self, region: Box | None) -> "VideoInfo":
        """As if that had been filmed alone."""
        return replace(self, width=region.w, height=region.h) if region else self


def probe(path: Path, source_fps: float | None = None) -> VideoInfo:
    """Decode a video's first frame and measure its rate. `source_fps` is the rate if it states none."""
    if path.is_dir():
        video = _probe_folder(path)
    elif is_stack(path):
        video = _probe_stack(path)
    else:
        video = _probe_file(path)
    if video.levels:
        video = replace(video, repairs=(*video.repairs, str(video.levels)))
    if video.fps and source_fps and abs(video.fps / source_fps - 1) > 0.01:
        unused = f"states its own rate, {video.fps:.4g} fps, so --source-fps is not used for it"
        video = replace(video, problems=(*video.problems, unused))
    return replace(video, fps=video.fps or source_fps)


def _spread(count: int) -> list[int]:
    """Frames from all over a video. The first alone may be dark."""
    return np.unique(np.linspace(0, count - 1, _SAMPLED_FRAMES).astype(int)).tolist()


def _probe_folder(folder: Path) -> VideoInfo:
    def samples(read: Callable[[Path], np.ndarray]) -> Iterator[np.ndarray]:
        for number in _spread(len(frames)):
            with suppress(InputError):  # decoding names it
                yield read(frames[number])

    frames = frame_files(folder)
    if is_wide_tiff(frames[0]):
        video = _probe_stack(frames[0])
        levels: Levels | None = Levels.measure(samples(first_page))
    else:
        with open_video(frames[0]) as (container, stream):
            first = first_image(frames[0], container, stream)
            video = described(folder, stream, first)
        levels = _unless_full(Levels.measure(samples(lambda f: deep_pixels(picture(f))))) if is_deep(first) else None
    missing = missing_frames(frames)
    return replace(
        video, path=folder, kind="folder", frames=len(frames), levels=levels, problems=(missing,) if missing else ()
    )


def _probe_stack(path: Path) -> VideoInfo:
    with open_stack(path) as stack:
        check_frame_size(path, stack.width, stack.height)
        deep = stack.pixels(0).dtype != np.uint8
        return VideoInfo(
            path=path,
            kind="stack",
            width=stack.width,
            height=stack.height,
            codec="tiff",
            fps=stack.fps,
            frames=len(stack),
            levels=Levels.measure(map(stack.pixels, _spread(len(stack)))) if deep else None,
        )


def _probe_file(path: Path) -> VideoInfo:
    with open_video(path) as (container, stream):
        first = first_image(path, container, stream)
        video, problems = described(path, stream, first), []
        start_seconds = _start_seconds(container, stream, first)
        levels = _unless_full(Levels.measure(_deep_samples(path, container, stream, first))) if is_deep(first) else None
        if len(streams := footage_streams(container)) > 1:
            choice = (
                f"of its {len(streams)} video streams, number {stream.index} is read ({first.width}×{first.height})"
            )
            video = replace(video, repairs=(*video.repairs, choice))
    with open_video(path) as (container, stream):
        stamps = _first_stamps(path, container, stream)
        cadence = _cadence(container, stream, stamps)
    if is_unfinished(path):
        problems.append("the recording is unfinished, and is read up to where it stops")
    if start_seconds >= _LATE_SECONDS:
        problems.append(
            f"a player shows its first frame at {start_seconds:.2f} s. Subtitles allow for that; "
            "all other times, also those of a table, count from the first frame"
        )
    return replace(
        video,
        kind="picture" if cadence is None and path.suffix.lower() in IMAGE_SUFFIXES else "video",
        fps=1 / cadence.period_seconds if cadence else None,
        cadence=cadence,
        frames=len(stamps) if len(stamps) < _PROBED_PACKETS[0] else None,
        start_seconds=start_seconds,
        levels=levels,
        problems=tuple(problems),
    )


def described(path: Path, stream: VideoStream, first: av.VideoFrame) -> VideoInfo:
    odd_matrix = not _converts(first)
    width, height, aspect = first.width, first.height, float(stream.sample_aspect_ratio or 1)
    orientation = _orientation(first)
    if orientation.transpose:
        width, height, aspect = height, width, 1 / aspect
    return VideoInfo(
        path=path,
        width=width,
        height=height,
        pixel_aspect=aspect,
        orientation=orientation,
        codec=stream.codec_context.codec.canonical_name,
        fps=None,
        odd_matrix=odd_matrix,
        repairs=("its colour matrix is uncommon, so hues may be off; brightness is not",) if odd_matrix else (),
    )


def _converts(image: av.VideoFrame) -> bool:
    try:
        image.reformat(16, 16, "rgb24", interpolation="POINT", threads=1)
    except av.FFmpegError:
        return False
    return True


def _orientation(image: av.VideoFrame) -> Orientation:
    # PyAV 18 frees a colour profile's name twice, and crashes, once it has listed it among the side data.
    graph = av.filter.Graph()
    source = graph.add_buffer(width=image.width, height=image.height, format=image.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("sidedata", "mode=delete:type=ICC_PROFILE"), graph.add("buffersink")).configure()
    graph.push(image)
    matrix = graph.pull().side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # The shown position is (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return Orientation(transpose=True, flip_x=c < 0, flip_y=b < 0)
    return Orientation(flip_x=a < 0, flip_y=d < 0)


def _start_seconds(container: InputContainer, stream: VideoStream, first: av.VideoFrame) -> float:
    if first.pts is None or container.start_time is None or not stream.time_base:
        return 0.0
    return max(round(first.pts * float(stream.time_base) - container.start_time / av.time_base, 3), 0.0)


def _unless_full(levels: Levels) -> Levels | None:
    return None if levels == _FULL_RANGE else levels


def _deep_samples(
    path: Path, container: InputContainer, stream: VideoStream, first: av.VideoFrame
) -> Iterator[np.ndarray]:
    yield deep_pixels(first)
    for at in _spread(container.duration)[1:] if container.duration else ():
        with suppress(av.FFmpegError, InputError):
            container.seek((container.start_time or 0) + at)
            yield deep_pixels(first_image(path, container, stream))


def has_no_stamps(container: InputContainer) -> bool:
    """FFmpeg makes them up for a raw stream, at 25 fps unless the codec's own headers state a rate."""
    name = container.format.name
    return bool(container.format.flags & _NO_TIMESTAMPS) or name.endswith("_pipe") or name == "image2"


def stated_rate(container: InputContainer, stream: VideoStream) -> float | None:
    """In the codec's own headers."""
    rate = 0 if container.format.name in _FIXED_CLOCK_FORMATS else float(stream.codec_context.framerate or 0)
    return rate if 0 < rate <= _MAX_CODEC_FPS else None


def _cadence(container: InputContainer, stream: VideoStream, stamps: list[float | None]) -> Cadence | None:
    by_codec = Cadence.even(1 / rate) if (rate := stated_rate(container, stream)) else None
    if has_no_stamps(container) and not by_codec:
        return None
    if len(stamps) == 1 and stream.guessed_rate:
        return Cadence.even(1 / float(stream.guessed_rate))
    return measure_cadence(stamps) or by_codec


def _first_stamps(path: Path, container: InputContainer, stream: VideoStream) -> list[float | None]:
    """Those of showing, if all packets have one. Those of decoding serve too, since they are in order."""
    tick, shown, decoded = float(stream.time_base or 0), list[float | None](), list[float | None]()
    for packet in filter(is_shown, packets_of(path, container, stream)):
        shown.append(None if packet.pts is None else packet.pts * tick)
        decoded.append(None if packet.dts is None else packet.dts * tick)
        if len(shown) >= _PROBED_PACKETS[1] or (len(shown) == _PROBED_PACKETS[0] and _are_well_apart(shown)):
            break
    return decoded if None in shown else [stamp for _, stamp in with_sorted_stamps((None, each) for each in shown)]


def _are_well_apart(stamps: list[float | None]) -> bool:
    known = sorted(stamp for stamp in stamps if stamp is not None)
    return len(known) > 1 and bool(np.median(np.diff(known)) >= ARRIVAL_SECONDS)
