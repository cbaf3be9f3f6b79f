"""Finding videos that show the same footage, though re-encoded, resized, mirrored or trimmed.

They are compared by how tiny frames change, not by how they look: two events before one fixed
camera look nearly the same.
"""

from collections.abc import Iterator, Sequence

import numpy as np

SIDE = 12
RATE = 10
MAX_SECONDS = 600

_LAG = 3
_NOISE = 1.0  # grey levels
_PROBES = 4
_ALIKE = 0.9
_MIN_SHARED = 6  # moments
_BLOCK = 20_000


def motion_signature(seconds: np.ndarray, thumbnails: np.ndarray) -> np.ndarray:
    """How the (n, SIDE, SIDE) frames change at `RATE` moments a second, as unit vectors; zero where they do not."""
    at = np.interp(np.arange(0, seconds[-1], 1 / RATE), seconds, np.arange(len(seconds)))
    before, part = at.astype(int), (at % 1)[:, None, None]
    frames = (1 - part) * thumbnails[before] + part * thumbnails[np.minimum(before + 1, len(seconds) - 1)]
    change = frames[_LAG:] - frames[:-_LAG]
    change -= change.sum(axis=(1, 2), keepdims=True) / SIDE**2  # as when the exposure drifts
    size = np.sqrt(np.square(change).sum(axis=(1, 2), keepdims=True))
    return np.where(size > _NOISE * SIDE / 2, change / size.clip(min=1e-6), 0).astype(np.float16)


def near_duplicates(signatures: Sequence[np.ndarray]) -> list[tuple[int, int]]:
    """Pairs of indices. A few moments of each video are looked for in all others, and a hit is checked along both."""
    pairs: set[tuple[int, int]] = set()
    for one, other, shift, mirrored in _candidates(signatures):
        pair = min(one, other), max(one, other)
        if pair not in pairs and _agree(signatures[one][..., :: -1 if mirrored else 1], signatures[other], shift):
            pairs.add(pair)
    return sorted(pairs)


def _candidates(signatures: Sequence[np.ndarray]) -> Iterator[tuple[int, int, int, bool]]:
    moving = [np.flatnonzero(each.any(axis=(1, 2))) for each in signatures]
    places = [(video, at) for video, moments in enumerate(moving) for at in moments.tolist()]
    probes = [
        (video, int(part[len(part) // 2]), mirrored)
        for video, moments in enumerate(moving)
        if len(moments) >= _MIN_SHARED
        for part in np.array_split(moments, _PROBES)
        for mirrored in (False, True)
    ]
    wanted = np.array([signatures[v][at, :, :: -1 if m else 1].ravel() for v, at, m in probes], np.float32)
    for start in range(0, len(places), _BLOCK):
        block = np.array([signatures[video][at].ravel() for video, at in places[start : start + _BLOCK]], np.float32)
        for first in range(0, len(probes), 1000):
            for probe, place in np.argwhere(wanted[first : first + 1000] @ block.T > _ALIKE - 0.05).tolist():
                (one, at, mirrored), (other, there) = probes[first + probe], places[start + place]
                if one != other:
                    yield one, other, there - at, mirrored


def _agree(one: np.ndarray, other: np.ndarray, shift: int) -> bool:
    one, other = one[max(-shift, 0) :], other[max(shift, 0) :]
    one, other = one[: len(other)].astype(np.float32), other[: len(one)].astype(np.float32)
    either = one.any(axis=(1, 2)) | other.any(axis=(1, 2))
    return bool(either.sum() >= _MIN_SHARED and np.median((one * other).sum(axis=(1, 2))[either]) > _ALIKE)
