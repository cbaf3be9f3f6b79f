"""Telling motion from what only fools the flow: cuts, sensor noise, and overlays such as a running clock."""

import math
from collections import deque

import numpy as np

from kinetrace.simd import LANES, brief_kernel, inline, load, splat, total
from kinetrace.trajectories.live_tracks import Paths
from kinetrace.trajectories.pyramid import Pyramid, image_at
from kinetrace.video.pacing import MIN_STEPS

SHORTEST_LENGTH = 8
"""A track of fewer steps cannot be judged."""

_JUMP_SHARE = 0.9
_BLEND_SHARE, _BLEND_FRAMES = 0.95, 13  # a change of rate can spread a cut over two moves, which shows among many
_LAG = 3  # frames between two patches that are compared. Flow is fitted to the noise of neighbouring ones

# A track is convincing if following it leaves so little of its patch's change, or a little more on a smooth path.
_LEFT = 0.3
_LEFT_IF_SMOOTH = 0.7
_SMOOTH = 0.4

_USUAL_SHARE = 0.05
_ENOUGH = 10
_SAMPLED, _CLEAR = 16, 4  # if so many of a sample of a cohort convince, the rest need not be looked at


class Verifier:
    """Drops tracks that are made of one move, as those across a cut are, and those that follow nothing.

    Many tracks of a real subject are not convincing by themselves, for they lie at its edges or it changes shape. But
    among noise and digits next to none is. So all are kept while some share of the recent ones convince. Otherwise only
    those are, if they are too many for chance.
    """

    def __init__(self, pyramid: Pyramid, length: int) -> None:
        self._table, self._length = pyramid.table, length
        self._images = deque[np.ndarray](maxlen=int(length / MIN_STEPS) + 2)
        self._recent = deque[tuple[float, int, float]]()  # each cohort's start, tracks, and convincing tracks

    def see(self, earlier: np.ndarray, later: np.ndarray) -> None:
        """Take the pyramids of the next move."""
        if self._images:
            self._images.pop()
        self._images += earlier, later

    def verified(self, paths: Paths, keep: np.ndarray) -> np.ndarray:
        """Which are left of the tracks to `keep`, all of which end with the last move."""
        if not keep.any():
            return keep
        rows = np.flatnonzero(keep)
        largest, largest_two, smoothness = _moves(paths.own_visits, rows)
        kept, is_motion = np.zeros_like(keep), largest < _JUMP_SHARE
        if len(paths.times) >= _BLEND_FRAMES:
            is_motion &= largest_two < _BLEND_SHARE
        rows, limits = rows[is_motion], np.where(smoothness[is_motion] > _SMOOTH, _LEFT_IF_SMOOTH, _LEFT)
        if not len(rows):
            return kept
        while self._recent and self._recent[0][0] <= paths.start - self._length:
            self._recent.popleft()
        sample = slice(None, None, math.ceil(len(rows) / _SAMPLED))
        convincing = self._change_left(paths, rows[sample].copy()) < limits[sample]
        is_clear = np.count_nonzero(convincing) >= _CLEAR
        if not is_clear:
            convincing = self._change_left(paths, rows) < limits
        self._recent.append((paths.start, len(rows), len(rows) * int(np.count_nonzero(convincing)) / len(convincing)))
        tracks, convinced = sum(each[1] for each in self._recent), sum(each[2] for each in self._recent)
        if is_clear or convinced >= _USUAL_SHARE * tracks:
            kept[rows] = True
        elif convinced >= _ENOUGH:
            kept[rows[convincing]] = True
        return kept

    def _change_left(self, paths: Paths, rows: np.ndarray) -> np.ndarray:
        """How much a patch changes if it follows the track, against how much if it stays where it was."""
        frames, changes = len(paths.times), np.zeros((2, len(rows)))
        for last in range(frames - 1, 0, -_LAG):
            first = max(last - _LAG, 0)
            earlier, later = self._images[first - frames], self._images[last - frames]
            _add_changes(earlier, later, self._table, paths.levels, paths.visits, rows, first, last, changes)
        return changes[0] / (changes[1] + 1)


@brief_kernel
def _moves(visits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of the squared moves, the share of the largest and of the largest two in a row; and neighbours' correlation."""
    shares = np.empty((3, len(rows)))
    for n, row in enumerate(rows):
        squares, most, most_of_two, products, last_x, last_y = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0
        for frame in range(1, visits.shape[1]):
            x = np.float64(visits[row, frame, 0] - visits[row, frame - 1, 0])
            y = np.float64(visits[row, frame, 1] - visits[row, frame - 1, 1])
            square = x * x + y * y
            squares += square
            products += x * last_x + y * last_y
            most, most_of_two = max(most, square), max(most_of_two, square + last_x * last_x + last_y * last_y)
            last_x, last_y = x, y
        shares[0, n], shares[1, n], shares[2, n] = most / squares, most_of_two / squares, products / squares
    return shares


@brief_kernel
def _add_changes(
    earlier: np.ndarray,
    later: np.ndarray,
    table: np.ndarray,
    levels: np.ndarray,
    visits: np.ndarray,
    rows: np.ndarray,
    first: int,
    last: int,
    out: np.ndarray,
) -> None:
    for n, row in enumerate(rows):
        level = levels[row]
        if min(table[level, 0], table[level, 1]) >= LANES:
            before, after = image_at(earlier, table, level), image_at(later, table, level)
            start, end = _corner(visits[row, first], table[level]), _corner(visits[row, last], table[level])
            out[0, n] += _change(before, start, after, end)
            out[1, n] += _change(before, start, after, start)


@inline
def _corner(point: np.ndarray, size: np.ndarray) -> tuple[int, int]:
    """The row and column, in a framed image, at which the 8×8 patch around a point begins."""
    left, top = round(point[0]) - LANES // 2, round(point[1]) - LANES // 2
    return min(max(top, 0), size[1] - LANES) + 1, min(max(left, 0), size[0] - LANES) + 1


@inline
def _change(before: np.ndarray, start: tuple[int, int], after: np.ndarray, end: tuple[int, int]) -> float:
    """The summed squared difference of two patches, apart from their brightness."""
    sums, squares = splat(0), splat(0)
    for y in range(LANES):
        difference = load(after, (end[0] + y, end[1])) - load(before, (start[0] + y, start[1]))
        sums += difference
        squares += difference * difference
    return total(squares) - total(sums) ** 2 / LANES**2
