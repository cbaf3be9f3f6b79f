"""Fewer pieces of long recordings, where all of them would swamp the rest or take too long."""

from collections.abc import Sequence

import numpy as np

from kinetrace.data.clips import Clip, is_background
from kinetrace.features.examples import Examples
from kinetrace.features.sampling import equal_shares

_MOST_PIECES = 1500
_MOST_CLIPS = 3000


def with_less_background(data: Examples) -> Examples:
    """Most of a long recording is background. What moves in it teaches more than what is still."""
    added, still = np.array([(is_added(clip), clip.selection.still) for clip in data.clips], bool).reshape(-1, 2).T
    keep, labelled = ~added, int((~added).sum())
    for kind, most in ((still, max(labelled // 2, 20)), (~still, max(2 * labelled, 200))):
        keep[_evenly(np.flatnonzero(added & kind), most)] = True
    return data.where(keep)


def with_fewer_pieces(data: Examples) -> Examples:
    """For the SVMs, to which neighbouring pieces add little. Whole videos and rare classes lose nothing."""
    data = with_less_background(data)
    return _with_fewer(data, [clip.territory is not None for clip in data.clips], _MOST_PIECES)


def with_fewer_clips(data: Examples) -> Examples:
    """For the timeline head, which learns from a few thousand cells. Recordings and rare classes lose nothing."""
    return _with_fewer(data, [clip.territory is None for clip in data.clips], _MOST_CLIPS)


def _with_fewer(data: Examples, among: Sequence[bool], most: int) -> Examples:
    keep, rows = ~np.array(among, np.bool_), np.flatnonzero(among)
    keep[rows[spread_over([data.clips[i].labels for i in rows], most)]] = True
    return data.where(keep)


def spread_over(kinds: Sequence[object], most: int) -> np.ndarray:
    """The sorted indices of at most so many items, evenly spaced in each kind, and as many of each as there can be."""
    members: dict[object, list[int]] = {}
    for index, kind in enumerate(kinds):
        members.setdefault(kind, []).append(index)
    quotas = equal_shares(np.array(list(map(len, members.values()))), most)
    chosen = [_evenly(np.array(own), quota) for own, quota in zip(members.values(), quotas, strict=True)]
    return np.sort(np.concatenate([np.zeros(0, np.int64), *chosen]))


def _evenly(indices: np.ndarray, most: int) -> np.ndarray:
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)]


def is_added(clip: Clip) -> bool:
    return clip.territory is not None and clip.place is None and all(map(is_background, clip.labels))
