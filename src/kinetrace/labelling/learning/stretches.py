"""The stretches into which a recording is cut for labelling, and the fifth of them that is set aside for checks."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinetrace.data.spans import seconds_within
from kinetrace.video.clock import Clock
from kinetrace.video.regions import Viewport

STRETCH_SECONDS = 4.0
CHECK_EVERY = 5

_LEEWAY_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Stretches:
    """
    Attributes
    ----------
    spans
        (n, 2), in seconds. The last before a gap or the end takes what is left.
    is_check
        Whether each is set aside. That is drawn from the video's name and size, so no model has a say in it.
    """

    spans: np.ndarray
    is_check: np.ndarray

    @classmethod
    def of(cls, viewport: Viewport, clock: Clock, seed: int = 0) -> Self:
        spans = []
        for start, end in clock.recorded:
            starts = start + STRETCH_SECONDS * np.arange(max(round((end - start) / STRETCH_SECONDS), 1))
            spans.append(np.c_[starts, np.r_[starts[1:], end]].round(3))
        size = viewport.path.stat().st_size if viewport.path.is_file() else clock.frames
        name = hashlib.sha256(ascii([viewport.path.absolute().name, size, viewport.box, seed]).encode()).digest()
        luck = np.random.default_rng(int.from_bytes(name)).random(sum(map(len, spans)))
        return cls(np.vstack(spans), luck < 1 / CHECK_EVERY)

    def without_checks_in(self, spans: np.ndarray) -> Self:
        return replace(self, is_check=self.is_check & (seconds_within(spans, self.spans) <= _LEEWAY_SECONDS))

    def done(self, known: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """A bout is not enough for a check. Users accept the suggestions that are right, and those would flatter."""
        return np.where(self.is_check, self.within(scored), self.within(known))

    def within(self, spans: np.ndarray) -> np.ndarray:
        """Whether each lies in some spans, but for a few frames."""
        lengths = np.diff(self.spans)[:, 0]
        return seconds_within(spans, self.spans) >= np.maximum(lengths - _LEEWAY_SECONDS, lengths / 2)

    def number_at(self, seconds: np.ndarray) -> np.ndarray:
        return (self.spans[:, 0].searchsorted(seconds, "right") - 1).clip(min=0)

    def means(self, seconds: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Of the values at some times, in each stretch."""
        numbers, count = self.number_at(seconds), len(self.spans)
        return np.bincount(numbers, values, count) / np.bincount(numbers, minlength=count).clip(min=1)
