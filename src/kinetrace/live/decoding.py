"""From one connection's packets to frames with times. A bad packet is passed over."""

from contextlib import suppress

import av

from kinetrace.live.connection import Arrival, Connection
from kinetrace.live.shedding import SHED_SECONDS, SKIP_SECONDS
from kinetrace.video.timing import Cadence, Retimer

_USUAL_FPS = 25


class Decoding:
    """
    Attributes
    ----------
    origin
        The time of its first frame on the feed's clock, once that is known.
    packets
        How many it has been given.
    """

    def __init__(self, connection: Connection) -> None:
        self.stream, self.began, self.period = connection.stream, connection.began, 1 / (connection.fps or _USUAL_FPS)
        self.origin: float | None = None
        self._has_stamps, self._retimer = connection.has_stamps, Retimer(Cadence.even(self.period))
        self._is_skipping, self.packets = False, 0
        self.stream.codec_context.thread_count = 1

    def wants(self, packet: av.Packet, lag: float) -> bool:
        """Once a packet has been left out, no other can be decoded until a key frame."""
        if self._is_skipping and packet.is_keyframe and lag <= SHED_SECONDS:
            self._is_skipping = False
            self.stream.codec_context.flush_buffers()
        self._is_skipping |= lag > SKIP_SECONDS
        return not self._is_skipping

    def frames(self, arrival: Arrival | None) -> list[tuple[av.VideoFrame, float]]:
        """With their times from its first. None gives those that the decoder still holds."""
        images, self.packets = [], self.packets + 1
        with suppress(av.FFmpegError):
            images = self.stream.decode(arrival and arrival.packet)
        return [(image, self._retimer.seconds(self._stamp(image, arrival), None)) for image in images]

    def _stamp(self, image: av.VideoFrame, arrival: Arrival | None) -> float | None:
        if not self._has_stamps:
            return arrival.seconds if arrival else None
        return None if image.pts is None else float(image.pts * (self.stream.time_base or 0))
