"""Where in a file each frame lies, and when it is shown, from its packets alone.

Its times are those that `pictures` gives, at the cost of reading the file and not of decoding it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from kinetrace.errors import InputError
from kinetrace.video.clock import NO_CLOCK, Clock
from kinetrace.video.containers import open_video
from kinetrace.video.decoding import count_frames
from kinetrace.video.packets import Absent, decode, is_shown, packets_of
from kinetrace.video.probing import VideoInfo, probe
from kinetrace.video.timing import REORDER_DEPTH, Retimer, with_sorted_stamps

_KEYS_APART = 10  # packets, at least. In some codecs every frame is a key frame


class Key(NamedTuple):
    """A packet from which decoding can begin: the number of its frame, its place among the packets, and its marks."""

    number: int
    place: int
    stamp: int | None
    position: int | None
    size: int


@dataclass(frozen=True, eq=False)
class FrameIndex:
    """
    Attributes
    ----------
    clock
        A step is a frame.
    numbers
        For each packet, in the file's order, the number of its frame. It is negative for one that is not shown.
    keys
        In order, without the start of the file.
    """

    video: VideoInfo
    clock: Clock
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    keys: tuple[Key, ...] = ()


def index_frames(path: Path, threads: int = 1, *, source_fps: float | None = None) -> FrameIndex:
    video = probe(path, source_fps)
    if not video.fps:
        raise InputError(path, NO_CLOCK)
    if video.kind in ("stack", "folder"):
        return FrameIndex(video, _clock(video, [None] * count_frames(video)))
    stamps, is_frame, keys = list[tuple[int | None, int | None]](), list[bool](), list[Key]()
    with open_video(path) as (container, stream):
        tick = float(stream.time_base or 0) if video.cadence else 0
        for place, packet in enumerate(packets_of(path, container, stream)):
            stamps.append((packet.pts, packet.dts))
            is_frame.append(is_shown(packet))
            if packet.is_keyframe and place >= _KEYS_APART + (keys[-1].place if keys else 0):
                keys.append(Key(0, place, packet.pts if packet.dts is None else packet.dts, packet.pos, packet.size))
    shown, decoded = np.array(stamps, float).T * (tick or np.nan)
    places = np.flatnonzero(is_frame)
    places, numbers = places[_in_order_of_showing(shown[places], decoded[places])], np.full(len(stamps), -1)
    numbers[places] = np.arange(len(places))
    first = _first_number(path, numbers)
    numbers -= first
    clock = _clock(video, [None if np.isnan(stamp) else stamp for stamp in shown[places[first:]].tolist()])
    placed = (key._replace(number=int(numbers[key.place])) for key in keys)
    return FrameIndex(video, clock, numbers, tuple(key for key in placed if key.number > 0))


def _in_order_of_showing(shown: np.ndarray, decoded: np.ndarray) -> np.ndarray:
    """From packets' two stamps. That of decoding goes back only where a clock restarts. One with none stays put."""
    order, stamped = np.arange(len(shown)), np.flatnonzero(~np.isnan(shown))
    restarts = np.cumsum(np.diff(decoded[stamped], prepend=np.nan) < 0)
    order[stamped] = stamped[np.lexsort((shown[stamped], restarts))]
    return order


def numbered(
    path: Path, stream: av.VideoStream, packets: Iterable[av.Packet], numbers: Iterable[int], threads: int = 1
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Decode packets whose frames have some numbers. A decoder hands a packet's stamp on, so each goes as that."""

    def stamped() -> Iterator[av.Packet]:
        for packet, number in zip(packets, numbers, strict=False):
            packet.pts, packet.dts = int(number), None
            yield packet

    images = (image for image in decode(path, stream, stamped(), threads) if not isinstance(image, Absent))
    last = -1
    for image, stamp in with_sorted_stamps((image, image.pts) for image in images):
        yield (last := max(int(stamp or 0), last + 1)), image


def _first_number(path: Path, numbers: np.ndarray) -> int:
    """A cut video can open with packets that give no picture. Those after its first key frame leave a hole."""
    with open_video(path) as (container, stream):
        frames = numbered(path, stream, packets_of(path, container, stream), numbers)
        first, second = next(frames)[0], next(frames, None)
        is_in_file_order = bool((np.diff(numbers[: first + 2 * REORDER_DEPTH]) == 1).all())
    return second[0] - 1 if second and first and is_in_file_order else first


def _clock(video: VideoInfo, stamps: list[float | None]) -> Clock:
    assert video.fps
    if video.cadence:
        retimer = Retimer(video.cadence)
        seconds = np.array([retimer.seconds(*pair) for pair in pairwise(chain(stamps, [None]))])
    else:
        seconds = np.arange(len(stamps)) / video.fps
    return Clock(np.append(seconds, seconds[-1] + 1 / video.fps).round(6), np.arange(len(stamps) + 1.0))
