"""Finding videos that show the same footage, in a time that grows with their number and not with its square.

Every moment of every video is hashed by the signs of some projections of its change (M. Charikar, "Similarity
estimation techniques from rounding algorithms", STOC 2002). A few moments of each video are looked up, and a hit is
then checked along both videos.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kinetrace.video.signature import RATE, SIDE, UNIT, Signature

_ALIKE = 0.9  # a cosine
_WORTH_CHECKING = 0.8
_MIN_SHARED = 6  # moments
_SURELY_SHARED = 50  # any fewer must be half of one video, since a repeated movement can match for a second or two
_EQUAL_WEIGHTS = 10  # so that no single event, such as a light going on, makes two videos copies
_PROBES = 8
_TABLES = 12
_MOST_IN_BUCKET = 16
_BLOCK = 4096


class Copy(NamedTuple):
    """What video `one` shows at some time, `other` shows `later_seconds` later."""

    one: int
    other: int
    later_seconds: float


def find_copies(signatures: Sequence[Signature]) -> list[Copy]:
    """Each pair once, with `one` before `other`."""
    best: dict[tuple[int, int], tuple[float, int]] = {}
    for one, other, shift, mirrored in sorted(set(_candidates(signatures))):
        likeness = _likeness(signatures[one], signatures[other], shift, mirrored)
        pair, shift = ((one, other), shift) if one < other else ((other, one), -shift)
        if likeness > best.get(pair, (_ALIKE, 0))[0]:
            best[pair] = likeness, shift
    return [Copy(*pair, shift / RATE) for pair, (_, shift) in sorted(best.items())]


def common_clocks(signatures: Mapping[str, Signature]) -> dict[str, tuple[str, float]]:
    """For each video, the first of its copies, and the seconds to add to its times to get that one's."""
    names, neighbours = list(signatures), defaultdict[int, list[tuple[int, float]]](list)
    for one, other, later in find_copies(list(signatures.values())):
        neighbours[one].append((other, -later))
        neighbours[other].append((one, later))
    clocks: dict[str, tuple[str, float]] = {}
    for index, first in enumerate(names):
        waiting = [(index, 0.0)]
        while waiting:
            video, offset = waiting.pop()
            if names[video] not in clocks:
                clocks[names[video]] = first, offset
                waiting += [(other, offset + more) for other, more in neighbours[video]]
    return clocks


def _candidates(signatures: Sequence[Signature]) -> Iterator[tuple[int, int, int, bool]]:
    """Two videos, the shift in moments at which they may agree, and whether one is mirrored."""
    usable = [video for video, each in enumerate(signatures) if len(each.moments) >= _MIN_SHARED]
    if len(usable) < 2:
        return
    videos, moments, changes = _joined(usable, [signatures[video] for video in usable])
    askers, asked_at, asked = _joined(usable, [signatures[video].sample(_PROBES) for video in usable])
    bits = len(moments).bit_length() + 4
    for table in range(_TABLES):
        planes = np.random.default_rng(table).normal(size=(SIDE * SIDE, bits)).astype(np.float32)
        codes = _codes(changes, planes)
        order = np.lexsort((np.random.default_rng(table).random(len(codes)), codes))  # a full bucket is sampled
        for mirrored, wanted in ((False, asked), (True, asked[:, :, ::-1])):
            probes, places = _lookup(codes[order], _codes(wanted, planes))
            places = order[places]
            others = videos[places] != askers[probes]
            probes, places = probes[others], places[others]
            cosines = np.einsum("nij,nij->n", wanted[probes], changes[places], dtype=np.int32) / UNIT**2
            probes, places = probes[cosines > _WORTH_CHECKING], places[cosines > _WORTH_CHECKING]
            hits = np.c_[askers[probes], videos[places], moments[places] - asked_at[probes]]
            yield from ((one, other, shift, mirrored) for one, other, shift in hits.tolist())


def _joined(videos: Sequence[int], signatures: Sequence[Signature]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    owners = np.repeat(videos, [len(each.moments) for each in signatures])
    joined = Signature.join(signatures)
    return owners, joined.moments, joined.changes


def _codes(changes: np.ndarray, planes: np.ndarray) -> np.ndarray:
    blocks = (changes[start : start + _BLOCK].reshape(-1, len(planes)) for start in range(0, len(changes), _BLOCK))
    return np.concatenate([(block @ planes > 0) @ (1 << np.arange(planes.shape[1])) for block in blocks])


def _lookup(sorted_codes: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of an index into `wanted` and of a place that has its code."""
    first, stop = sorted_codes.searchsorted(wanted), sorted_codes.searchsorted(wanted, "right")
    probes, nth = np.nonzero(np.arange(_MOST_IN_BUCKET) < (stop - first)[:, None])
    return probes, first[probes] + nth


def _likeness(one: Signature, other: Signature, shift: int, mirrored: bool) -> float:
    """The median cosine over the moments of `one` that `other` covers, weighted by their size."""
    there = one.moments + shift
    covered = (there >= 0) & (there < other.length)
    half = min(len(one.moments), len(other.moments)) / 2
    if covered.sum() < min(max(half, _MIN_SHARED), _SURELY_SHARED):
        return 0.0
    ours, there = one.changes[covered][:, :, :: -1 if mirrored else 1] / UNIT, there[covered]
    sizes, medians = one.sizes[covered], []
    weights = sizes.clip(max=np.sort(sizes)[-_EQUAL_WEIGHTS:][0])
    for neighbour in (-1, 0, 1):  # a trimmed copy's moments may fall between the original's
        theirs = _changes_at(other, there) + _changes_at(other, there + neighbour)
        cosines = np.einsum("nij,nij->n", ours, theirs) / np.linalg.norm(theirs, axis=(1, 2)).clip(min=1e-9)
        medians.append(np.quantile(cosines, 0.5, weights=weights, method="inverted_cdf"))
    return float(max(medians))


def _changes_at(signature: Signature, moments: np.ndarray) -> np.ndarray:
    """Zeros where it is still."""
    rows = signature.moments.searchsorted(moments).clip(max=len(signature.moments) - 1)
    return signature.changes[rows] * (signature.sizes[rows] * (signature.moments[rows] == moments))[:, None, None]
