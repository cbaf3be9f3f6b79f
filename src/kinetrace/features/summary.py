"""What any pass over a video finds out about it as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.video.clock import Clock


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
    """

    steps: float
    fingerprint: str
    clock: Clock | None

    def arrays(self) -> dict[str, np.ndarray]:
        clock = {"clock": np.array([self.clock.seconds, self.clock.steps])} if self.clock else {}
        digest = np.frombuffer(bytes.fromhex(self.fingerprint), np.uint8)
        return {"steps": np.array([self.steps], float), "fingerprint": digest, **clock}

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        clock = Clock(*arrays["clock"]) if "clock" in arrays else None
        return cls(float(arrays["steps"][0]), arrays["fingerprint"].tobytes().hex(), clock)
