"""From a stream's packets to its images. Like a player, it passes over a stray bad packet."""

from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from kinetrace.errors import InputError
from kinetrace.execution import stalls
from kinetrace.video.containers import open_video

_VP8_SHOWN = 0x10  # a bit of a frame's first byte (RFC 6386, section 9.1)
_PATIENCE = 50  # damage may lie at the start, and be little of the whole


class Absent(Enum):
    """In place of the image of a packet that gives none."""

    DAMAGED = "damaged"
    REPEAT = "repeat"  # Theora stores a repeated frame as an empty packet


def packets_of(path: Path, container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """The stream's packets, without a last one that is cut off, and without any junk after it."""
    held, count, largest = None, 0, 0
    try:
        for packet in stalls.each_call(container.demux(stream)):
            if packet.size or packet.pts is not None:  # else it is PyAV's mark of the end
                if held is not None:
                    yield held
                held, count, largest = packet, count + 1, max(largest, packet.size)
    except av.InvalidDataError:
        size = path.stat().st_size
        if held is None or size - (held.pos or 0) > 3 * largest + size / 50:
            raise InputError(path, f"the video is damaged: reading fails after frame {count}") from None
    if held is not None and not (held.is_corrupt and count > 1):
        yield held


def most_damaged(frames: int) -> int:
    return 2 + frames // 50


def is_shown(packet: av.Packet) -> bool:
    """An edit list can hide a packet, and VP8 has frames that only serve to predict others."""
    if packet.size and packet.stream.name in ("vp8", "libvpx"):
        return bool(memoryview(packet)[0] & _VP8_SHOWN)
    return not packet.is_discard


def decode(
    path: Path, stream: VideoStream, packets: Iterable[av.Packet], threads: int = 1
) -> Iterator[av.VideoFrame | Absent]:
    """The images in order. It gives up if far more packets fail than a whole video may have."""
    if not (codec := stream.codec_context).is_open:
        codec.thread_type, codec.thread_count = "AUTO", threads
    good = bad = 0
    for packet in _then_flush(packets):
        if packet is not None and not packet.size:
            yield Absent.REPEAT
            continue
        try:
            with stalls.calling():
                images = stream.decode(packet)
        except av.FFmpegError:
            bad += good > 0
            if bad > _PATIENCE + most_damaged(good):
                raise InputError(path, f"the video is damaged: decoding fails after frame {good}") from None
            if good or (packet is not None and packet.is_keyframe):  # a stream may begin between key frames
                yield Absent.DAMAGED
            continue
        good += len(images)
        yield from images
    if not good:
        raise InputError(path, "no frame of it can be decoded")


def first_image(path: Path, container: InputContainer, stream: VideoStream) -> av.VideoFrame:
    images = decode(path, stream, packets_of(path, container, stream))
    return next(image for image in images if not isinstance(image, Absent))


def picture(path: Path) -> av.VideoFrame:
    with open_video(path) as (container, stream):
        return first_image(path, container, stream)


def _then_flush(packets: Iterable[av.Packet]) -> Iterator[av.Packet | None]:
    yield from packets
    yield None
