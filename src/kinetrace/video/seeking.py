"""Any frame of a video, by its number, without decoding all that comes before it."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice

import av

from kinetrace.errors import InputError
from kinetrace.video.containers import open_video
from kinetrace.video.decoding import convertible, decoding_threads, sequence
from kinetrace.video.frame_index import FrameIndex, Key, numbered
from kinetrace.video.packets import Absent, packets_of
from kinetrace.video.timing import REORDER_DEPTH

_HELD_PIXELS = 100_000_000
_MOST_HELD = 250

_Frames = Iterator[tuple[int, av.VideoFrame]]


class Seeker:
    """Keeps its place, and the latest frames, so that playing and stepping back are cheap. It is for one thread."""

    def __init__(self, index: FrameIndex, threads: int = 1) -> None:
        self.index, self._threads = index, decoding_threads(index.video, threads)
        held = min(_HELD_PIXELS // (index.video.width * index.video.height) + 2, _MOST_HELD)
        self._recent = deque[tuple[int, av.VideoFrame]](maxlen=held)
        self._frames: _Frames = iter(())
        self._file: tuple[av.container.InputContainer, av.VideoStream] | None = None
        self._open, self._keys = ExitStack(), {(key.position, key.size): key for key in index.keys}

    def image(self, number: int) -> av.VideoFrame:
        """A neighbour stands in for one that is damaged."""
        try:
            if self._must_seek(number):
                self._recent.clear()
                self._frames = self._of_sequence(number) if self._is_sequence else self._of_file(number)
            while (not self._recent or self._recent[-1][0] < number) and (frame := next(self._frames, None)):
                self._recent.append(frame)
        except (av.FFmpegError, OSError) as error:
            self.close()
            raise InputError(self.index.video.path, f"frame {number} cannot be read ({error.strerror})") from None
        if not self._recent:
            raise InputError(self.index.video.path, f"frame {number} cannot be decoded")
        earlier = (image for own, image in reversed(self._recent) if own <= number)
        return convertible(next(earlier, self._recent[0][1]), self.index.video)

    def close(self) -> None:
        self._recent.clear()
        self._frames, self._file = iter(()), None
        self._open.close()

    @property
    def _is_sequence(self) -> bool:
        return self.index.video.kind in ("stack", "folder")

    def _must_seek(self, number: int) -> bool:
        if not self._recent or number < self._recent[0][0]:
            return True
        if self._is_sequence:
            return number > self._recent[-1][0] + REORDER_DEPTH
        key = self._key_before(number)
        return key is not None and key.number > self._recent[-1][0] + REORDER_DEPTH

    def _key_before(self, number: int) -> Key | None:
        """Frames just after a key frame may depend on earlier ones, or be taken for those, so it lies well before."""
        after = bisect_right(self.index.keys, number - REORDER_DEPTH, key=lambda key: key.number)
        return self.index.keys[after - 1] if after else None

    def _of_sequence(self, number: int) -> _Frames:
        with closing(sequence(self.index.video, start := max(number - 1, 0))) as images:
            yield from ((own, image) for own, image in enumerate(images, start) if not isinstance(image, Absent))

    def _of_file(self, number: int) -> _Frames:
        path, key = self.index.video.path, self._key_before(number)
        place = key.place if key else 0
        if not (packets := key and self._sought(key)):
            self.close()
            packets = islice(packets_of(path, *self._opened()), place, None)
        frames = numbered(path, self._opened()[1], packets, self.index.numbers[place:], self._threads)
        return islice(frames, 1 if key else 0, None)

    def _opened(self) -> tuple[av.container.InputContainer, av.VideoStream]:
        if not self._file:
            self._file = self._open.enter_context(open_video(self.index.video.path))
        return self._file

    def _sought(self, key: Key) -> Iterator[av.Packet] | None:
        """The packets from a key frame on. No seek is believed until it has led to a packet that is known."""
        container, stream = self._opened()
        for offset, in_bytes in ((key.stamp, False), (key.position, True)):
            if offset is None or key.position is None:
                continue
            with suppress(av.FFmpegError):
                container.seek(offset, stream=stream, unsupported_byte_offset=in_bytes)
                packets = packets_of(self.index.video.path, container, stream)
                for packet in packets:
                    if found := self._keys.get((packet.pos, packet.size)):
                        if found.place > key.place:
                            break
                        return islice(chain([packet], packets), key.place - found.place, None)
        return None
