"""Which clips share footage: within one recording, or between copies of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from kinetrace.data.copies import common_clocks
from kinetrace.features.analysis import Analysis
from kinetrace.features.examples import Examples
from kinetrace.features.selection import Selection
from kinetrace.video.signature import Signature

TEST_MARGIN_SECONDS = 1.0
"""In a test each stretch counts as at least so much longer at both ends, since its neighbours resemble it."""


class Footage(NamedTuple):
    """A stretch of the video with some fingerprint, in seconds."""

    video: str
    start: float
    end: float


def footage_of(data: Examples) -> list[Footage]:
    return [Footage(example.selection.fingerprint, *example.span) for example in data.clips]


def signatures_of(clips: Iterable[Selection]) -> dict[str, Signature]:
    return {clip.fingerprint: clip.summary.signature for clip in clips}


def without_copies(footage: Sequence[Footage], signatures: Mapping[str, Signature]) -> list[Footage]:
    """The same stretches, with those of a copy moved to where they lie in the first video that shows them."""
    clocks, moved = common_clocks(signatures), []
    for video, start, end in footage:
        first, offset = clocks.get(video, (video, 0.0))
        moved.append(Footage(first, start + offset, end + offset))
    return moved


def shared_footage(data: Examples) -> list[Footage]:
    return without_copies(footage_of(data), signatures_of(data.selections))


def reached(footage: Iterable[Footage], analysis: Analysis, at_least: float = TEST_MARGIN_SECONDS) -> list[Footage]:
    """The stretches, widened by as far as their features look."""
    widened = []
    for video, start, end in footage:
        reach = max(analysis.reach_seconds(end - start), at_least)
        widened.append(Footage(video, start - reach, end + reach))
    return widened


def overlapping(footage: Sequence[Footage], others: Iterable[Footage]) -> np.ndarray:
    """Whether each of `footage` overlaps one of `others`."""
    starts, ends = defaultdict[str, list[float]](list), defaultdict[str, list[float]](lambda: [-np.inf])
    for video, start, end in sorted(others):
        starts[video].append(start)
        ends[video].append(max(ends[video][-1], end))
    return np.array([ends[v][bisect_left(starts[v], end - 1e-6)] > start + 1e-6 for v, start, end in footage], np.bool_)


def clear_of(footage: Sequence[Footage], tested: np.ndarray) -> np.ndarray:
    """Whether each stretch overlaps none of those that a mask picks."""
    return ~overlapping(footage, compress(footage, tested)) & ~tested
