"""Dividing the trajectories of a moment among those who move, by where they lie.

Two who pass each other leave no more of a gap than one person's hand and foot do. What tells them apart is that
together they are wider than any one action. Lengths are in shorter sides of the picture.
"""

import numpy as np

from kinetrace.features.records import middle_points_of
from kinetrace.features.selection import FEW_TRAJECTORIES

MOST_GROUPS = 12

_BINS = 64  # along the shorter side
_STRAYS = 0.03  # of the trajectories, on each side of a box
_VALLEY = 0.3  # the most motion at a cut, as a share of the peak on either side
_VALLEY_WIDTH = 1 / 8  # of the breadth


def bins_of(records: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """(n, 2): where each lies in a picture with such sides."""
    return (middle_points_of(records) * (extent * _BINS)).astype(np.intp)


def groups_of(bins: np.ndarray, weights: np.ndarray, breadth: float) -> list[np.ndarray]:
    """The left, top, right and bottom of each group. Motion wider than `breadth` is cut where it is thin.

    Examples
    --------
    >>> bins = np.repeat([[8, 16], [23, 47], [80, 16], [95, 47]], 20, axis=0)
    >>> [box.tolist() for box in groups_of(bins, np.ones(80), breadth=1)]
    [[0.125, 0.25, 0.375, 0.75], [1.25, 0.25, 1.5, 0.75]]
    >>> len(groups_of(bins, np.ones(80), breadth=1.5))
    1
    """
    waiting, boxes = [(bins, weights)], list[np.ndarray]()
    while waiting:
        bins, weights = waiting.pop(0)
        if weights.sum() < FEW_TRAJECTORIES:
            continue
        profiles = [np.bincount(along, weights) for along in bins.T]
        starts, stops = np.array(list(map(_ends, profiles))).T
        axis = int((stops - starts).argmax())
        is_wide = (stops - starts)[axis] > breadth * _BINS and len(boxes) + len(waiting) + 1 < MOST_GROUPS
        if is_wide and (cut := _cut(profiles[axis], breadth)):
            waiting += [(bins[side], weights[side]) for side in (bins[:, axis] < cut, bins[:, axis] >= cut)]
        else:
            boxes.append(np.concatenate([starts, stops]) / _BINS)
    return boxes


def _ends(profile: np.ndarray) -> tuple[int, int]:
    so_far = profile.cumsum()
    first, last = so_far.searchsorted([_STRAYS * so_far[-1], (1 - _STRAYS) * so_far[-1]])
    return first, last + 1


def _cut(profile: np.ndarray, breadth: float) -> int | None:
    """The first bin of the second part. Of the valleys, it takes a deep one that parts the motion well (Otsu, 1979)."""
    reach = max(round(breadth * _VALLEY_WIDTH * _BINS / 2), 1)
    near = np.convolve(profile, np.ones(2 * reach))[reach:][: len(profile) - 1]
    peaks = np.minimum(np.maximum.accumulate(near), np.maximum.accumulate(near[::-1])[::-1])
    before, moments = profile.cumsum(), (profile * np.arange(len(profile))).cumsum()
    before, after = before[:-1], before[-1] - before[:-1]
    if not len(
        at := np.flatnonzero(
            (np.minimum(before, after) > _STRAYS * profile.sum()) & (peaks > 0) & (near <= _VALLEY * peaks)
        )
    ):
        return None
    apart = (moments[-1] - moments[at]) / after[at] - moments[at] / before[at]
    return int(at[np.argmax(before[at] * after[at] * apart**2 * (1 - near[at] / peaks[at]))]) + 1
