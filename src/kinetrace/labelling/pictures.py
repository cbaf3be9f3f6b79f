"""Frames for the page's player. It is sent pictures, so it plays whatever kinetrace reads, on kinetrace's own clock."""

import struct

import cv2
import numpy as np

from kinetrace.video.clock import frames_at
from kinetrace.video.frame_index import FrameIndex
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.regions import Box
from kinetrace.video.seeking import Seeker

_HEAD = struct.Struct("<IIdd")  # the request's id; and the frame's number, start and end
_SIZES = (32, 1440)
_QUALITY = 88
_ROUNDING_SECONDS = 0.0005  # a table has milliseconds


class FrameSender:
    """Of one recording, for one tab."""

    def __init__(self, index: FrameIndex, box: Box | None, threads: int) -> None:
        self._index, self._box, self._seeker = index, box, Seeker(index, threads)
        self._framings = dict[int, Framing]()

    def picture(self, request: int, seconds: float, step: int, size: int) -> bytes:
        """A head and a JPEG, of the frame some steps from that at a time. Its shorter side is `size` at most."""
        video, clock = self._index.video, self._index.clock
        number = min(max(int(frames_at(clock, np.array(seconds + _ROUNDING_SECONDS))) + step, 0), clock.frames - 1)
        shown = video.cropped(self._box)
        size = max(min(size, shown.width, shown.height, _SIZES[1]), _SIZES[0])
        if size not in self._framings:
            self._framings = {size: Framing(video, VideoSettings(size=size, crop=self._box))}
        rgb = self._framings[size].rgb(self._seeker.image(number))
        _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])
        return _HEAD.pack(request, number, *clock.seconds[number : number + 2]) + jpeg.tobytes()

    def close(self) -> None:
        self._seeker.close()
