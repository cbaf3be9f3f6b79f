"""Opening a video file, and refusing with a reason what is not a video."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from kinetrace.errors import InputError
from kinetrace.execution import stalls
from kinetrace.video.finding import IMAGE_SUFFIXES
from kinetrace.video.truncation import check_whole

MAX_PIXELS = 8192 * 8192
"""The largest frame that is decoded. 8K video has half as many pixels."""

# FFmpeg can show a text file as a film, and can follow a playlist to other files.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash", "imf"}
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails

# PyAV 18, the last for Python 3.11, fails on a tag that is not UTF-8 unless it is told not to.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open a local file and choose its video stream. Errors inside the block name the file."""
    try:
        check_whole(path)
        with stalls.calling():
            container = _open(path.absolute())
        with container:
            yield container, video_stream(path, container)
    except FileNotFoundError:
        raise InputError(path, "no such file or folder") from None
    except (av.InvalidDataError, av.EOFError):
        raise InputError(path, "not a video, or damaged beyond reading") from None
    except (av.FFmpegError, OSError) as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from None


def _open(path: Path) -> InputContainer:
    """A name such as "12:30.mp4" is not a protocol, nor is "5%d.png" a pattern for other files."""
    options, layout = {"protocol_whitelist": "file"}, None
    if "%" in str(path) and path.suffix.lower() in IMAGE_SUFFIXES:
        options["pattern_type"], layout = "none", "image2"
    return av.open(f"file:{path}", "r", layout, container_options=options, **LENIENT_TAGS)


def footage_streams(container: InputContainer) -> list[VideoStream]:
    """The video streams, without cover art and thumbnails."""
    return [stream for stream in container.streams.video if not stream.disposition & _NOT_FOOTAGE]


def check_frame_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(path, f"its {width}×{height} frames are past the limit of 8192×8192")


def video_stream(path: Path, container: InputContainer) -> VideoStream:
    if container.format.name in _NOT_VIDEO:
        raise InputError(path, "not a video")
    if not (streams := footage_streams(container)):
        raise InputError(path, "holds audio but no video" if container.streams.audio else "holds no video")
    if not (decodable := [stream for stream in streams if stream.codec_context is not None]):
        raise InputError(path, "uses a video codec that FFmpeg cannot decode")
    stream = max(decodable, key=_preference)
    codec = stream.codec_context
    check_frame_size(path, codec.width, codec.height)
    codec.options["max_pixels"] = str(2 * MAX_PIXELS)  # a later frame may claim any size
    return stream


def _preference(stream: VideoStream) -> tuple[bool, int]:
    """As the ffmpeg program chooses: a stream that is marked as the default, and then the largest."""
    return bool(stream.disposition & Disposition.default), stream.codec_context.width * stream.codec_context.height
