"""A video's motion in brief, by which a copy is known though it is re-encoded, resized, mirrored or trimmed.

It says how tiny frames change, not how they look: two events before one fixed camera look nearly the same.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from kinetrace.video.resizing import box_overlaps

SIDE = 12
RATE = 10
"""Moments a second."""

UNIT = 127
"""The length of a change."""

_MOST_MOMENTS = 6000  # ten minutes of motion
_ARRAYS = ("moments", "changes", "sizes")
_LAG = 3
_NOISE = 1.0  # grey levels
_BLACK = 24
_LONGEST_INTERVAL_SECONDS = 5


@dataclass(frozen=True, eq=False)
class Signature:
    """
    Attributes
    ----------
    moments
        (n,): when the picture changes, in increasing order.
    changes
        (n, SIDE, SIDE): how it changes then, as int8.
    sizes
        (n,): how much.
    length
        How many moments were looked at.
    """

    moments: np.ndarray
    changes: np.ndarray
    sizes: np.ndarray
    length: int

    def sample(self, count: int) -> "Signature":
        """The largest change in each of so many parts. Faint ones do not outlast compression."""
        if len(self.moments) <= count:
            return self
        edges = [len(self.moments) * part // count for part in range(count + 1)]
        return self[[start + int(self.sizes[start:stop].argmax()) for start, stop in pairwise(edges)]]

    def __getitem__(self, rows: list[int] | slice) -> "Signature":
        return Signature(self.moments[rows], self.changes[rows], self.sizes[rows], self.length)

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}.{name}": getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str, length: int) -> "Signature":
        moments, changes, sizes = (arrays[f"{prefix}.{name}"] for name in _ARRAYS)
        return cls(moments, changes, sizes, length)

    @classmethod
    def join(cls, signatures: Sequence["Signature"]) -> "Signature":
        signatures = signatures or [SignatureRecorder().signature()]
        moments, changes, sizes = (np.concatenate([getattr(each, name) for each in signatures]) for name in _ARRAYS)
        return cls(moments, changes, sizes, 0)


class SignatureRecorder:
    """Takes a video's frames in turn, grey or RGB."""

    def __init__(self) -> None:
        self._recent = deque[np.ndarray](maxlen=_LAG + 1)
        self._moments, self._changes, self._sizes, self._next = list[int](), list[np.ndarray](), list[float](), 0
        self._previous: tuple[float, np.ndarray] | None = None

    def add(self, seconds: float, pixels: np.ndarray) -> None:
        if len(self._moments) >= _MOST_MOMENTS:
            return
        earlier_seconds, earlier = self._previous or (seconds, pixels)
        self._previous = seconds, pixels
        if seconds - earlier_seconds > _LONGEST_INTERVAL_SECONDS:
            self._next = int(seconds * RATE)
            self._recent.clear()
        if self._next > seconds * RATE:
            return
        first, last = _thumbnail(earlier), _thumbnail(pixels)
        while self._next <= seconds * RATE:
            part = (self._next / RATE - earlier_seconds) / (seconds - earlier_seconds or 1)
            self._recent.append(first + np.float32(part) * (last - first))
            if len(self._recent) > _LAG:
                self._note(self._recent[-1] - self._recent[0])
            self._next += 1

    def _note(self, change: np.ndarray) -> None:
        change -= change.mean()  # as when the exposure drifts
        size = float(np.linalg.norm(change))
        if size > _NOISE * SIDE / 2:
            self._moments.append(self._next)
            self._sizes.append(size)
            self._changes.append((change * (UNIT / size)).round().astype(np.int8))

    def signature(self) -> Signature:
        changes = np.array(self._changes, np.int8).reshape(-1, SIDE, SIDE)
        return Signature(np.array(self._moments, np.int64), changes, np.array(self._sizes, np.float32), self._next)


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    picture = _without_bars(_without_bars(grey).T).T
    return np.rint(_means(picture.shape[0]) @ picture.astype(np.float32) @ _means(picture.shape[1]).T)


@lru_cache(maxsize=64)
def _means(pixels: int) -> np.ndarray:
    """(SIDE, pixels) weights. OpenCV's resizing by area takes five times as long."""
    overlaps = box_overlaps(np.arange(SIDE), np.arange(pixels), max(pixels, SIDE))
    return (overlaps / overlaps.sum(axis=1, keepdims=True)).astype(np.float32)


def _without_bars(grey: np.ndarray) -> np.ndarray:
    """Cut equal black bars from the top and the bottom. The dark around a lit subject has no such straight edge."""
    if max(grey[0].max(), grey[-1].max()) > _BLACK:
        return grey
    lit = grey.max(axis=1) > _BLACK
    bar = int(min(lit.argmax(), lit[::-1].argmax()))
    inside = grey[bar : len(grey) - bar]
    edges = inside[[len(inside) // 20, -1 - len(inside) // 20]]
    return inside if (edges > _BLACK).mean() > 0.5 else grey
