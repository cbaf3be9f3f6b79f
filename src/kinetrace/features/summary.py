"""What any pass over a video finds out about it as a whole."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kinetrace.video.clock import Clock
from kinetrace.video.origin import Origin, origin_of
from kinetrace.video.pacing import most_steps
from kinetrace.video.reading import Reader
from kinetrace.video.regions import Box
from kinetrace.video.signature import Signature, SignatureRecorder


@dataclass(frozen=True, eq=False)
class Summary:
    """
    Attributes
    ----------
    steps
        The video's length, in steps of a trajectory.
    fingerprint
        A digest of the analysed frames: equal for two files that hold the same pictures.
    clock
        None if the source has no rate, and none was given.
    signature
        By which a copy is known that is not identical.
    problems
        What its user should be told.
    start_seconds
        When a player shows the first frame.
    origin
        None if it is from no video file.
    """

    steps: float
    fingerprint: str
    clock: Clock | None
    signature: Signature = field(default_factory=lambda: SignatureRecorder().signature())
    problems: tuple[str, ...] = ()
    start_seconds: float = 0.0
    origin: Origin | None = None

    def arrays(self) -> dict[str, np.ndarray]:
        facts = json.dumps([float(self.steps), self.signature.length, self.problems, self.start_seconds, self.origin])
        arrays = {
            "facts": np.frombuffer(facts.encode(), np.uint8),
            "fingerprint": np.frombuffer(bytes.fromhex(self.fingerprint), np.uint8),
            **self.signature.arrays("signature"),
        }
        return arrays | ({"clock": np.array([self.clock.seconds, self.clock.steps])} if self.clock else {})

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        steps, length, problems, start_seconds, *origin = json.loads(arrays["facts"].tobytes())
        clock = Clock(*arrays["clock"]) if "clock" in arrays else None
        signature = Signature.from_arrays(arrays, "signature", length)
        fingerprint, own = arrays["fingerprint"].tobytes().hex(), Origin.of(origin[0]) if any(origin) else None
        return cls(steps, fingerprint, clock, signature, tuple(problems), start_seconds, own)


class Summariser:
    """Takes the analysed frames that a reader gives of some area, in turn."""

    def __init__(self, reader: Reader, area: Box) -> None:
        self._area = area
        self._reader, self._digest, self._recorder = reader, hashlib.sha256(), SignatureRecorder()

    def add(self, number: int, pixels: np.ndarray) -> None:
        self._digest.update(pixels.data)
        self._recorder.add(self._reader.pace_seconds(number), pixels)

    def summary(self, steps: float) -> Summary:
        reader = self._reader
        return Summary(
            min(steps, most_steps(reader.frames_read)),
            self._digest.hexdigest()[:32],
            reader.clock(),
            self._recorder.signature(),
            tuple(reader.problems()),
            reader.video.start_seconds,
            origin_of(reader.video, self._area),
        )
