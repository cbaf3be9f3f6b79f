"""Opening a video file, and refusing with a reason what is not a whole video."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from kinetrace.errors import InputError
from kinetrace.video import watch

MAX_PIXELS = 8192 * 8192
"""The largest frame that is decoded. 8K video has half as many pixels."""

# FFmpeg can show a text file as a film, and can follow a playlist to other files.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash", "imf"}
_OPEN_OPTIONS = {"protocol_whitelist": "file", "pattern_type": "none"}


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open a local file and choose its video stream. Errors inside the block name the file."""
    try:
        _check_whole(path)
        # The "file:" keeps a name such as "12:30.mp4" from being read as a protocol.
        with watch.calling():
            container = av.open(
                f"file:{path.absolute()}", container_options=dict(_OPEN_OPTIONS), metadata_errors="ignore"
            )
        with container:
            yield container, _video_stream(path, container)
    except FileNotFoundError:
        raise InputError(path, "no such file or folder") from None
    except (av.InvalidDataError, av.EOFError):
        raise InputError(path, "not a video, or damaged beyond reading") from None
    except (av.FFmpegError, OSError) as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from None


def _video_stream(path: Path, container: InputContainer) -> VideoStream:
    if container.format.name in _NOT_VIDEO:
        raise InputError(path, "not a video")
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError(path, "holds audio but no video" if container.streams.audio else "holds no video")
    stream = streams[0]
    if stream.codec_context is None:
        raise InputError(path, "uses a video codec that FFmpeg cannot decode")
    if stream.width * stream.height > MAX_PIXELS:
        raise InputError(path, f"its {stream.width}×{stream.height} frames are past the limit of 8192×8192")
    stream.codec_context.options["max_pixels"] = str(2 * MAX_PIXELS)  # a later frame may claim any size
    return stream


def _check_whole(path: Path) -> None:
    """FFmpeg plays a cut-off file up to the cut without complaint, so compare sizes first.

    Frame counts would not do: they are often wrong in files that are whole.
    """
    if path.exists() and not path.is_file():
        raise InputError(path, "not a regular file")
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size == 0:
            raise InputError(path, "the file is empty")
        declared = _declared_size(file, size)
    if declared > size:
        raise InputError(path, f"the file is truncated: it has {size:,} bytes and needs at least {declared:,}")


def _declared_size(file: BinaryIO, size: int) -> int:
    """The size that an AVI, MP4, Matroska or GIF file claims to have; 0 if it makes no claim."""
    head = file.read(128)
    if head[:4] == b"RIFF":
        length = int.from_bytes(head[4:8], "little")
        return 0 if length == 0xFFFFFFFF else length  # without the 8-byte header, which some writers count
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide"):
        return _end_of_boxes(file, size)
    if head[:4] == b"\x1a\x45\xdf\xa3" and 0 < (segment := head.find(b"\x18\x53\x80\x67")) < len(head) - 12:
        digits = 9 - head[segment + 4].bit_length()
        unknown = (1 << 7 * digits) - 1  # written by live recorders
        length = int.from_bytes(head[segment + 4 : segment + 4 + digits]) & unknown
        return 0 if length == unknown else segment + 4 + digits + length
    if head[:4] == b"GIF8":
        file.seek(max(size - 64, 0))
        return 0 if b"\x00;" in file.read() else size + 1
    return 0


def _end_of_boxes(file: BinaryIO, size: int) -> int:
    end = 0
    while end + 8 <= size:
        file.seek(end)
        header = file.read(16)
        length = int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8 or (end + length > size and header[4:8] not in (b"moov", b"mdat", b"moof")):
            return 0  # a box that runs to the end, or a camera maker's trailer
        end += length
    return end
