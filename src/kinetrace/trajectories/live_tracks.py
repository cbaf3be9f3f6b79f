"""Following points from frame to frame, and pruning the tracks that say nothing."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from kinetrace.simd import brief_kernel, inline, item, kernel
from kinetrace.trajectories.camera import Motion
from kinetrace.trajectories.pyramid import Pyramid
from kinetrace.video.pacing import MIN_STEPS

# Limits in full-size pixels.
MIN_DEVIATION = math.sqrt(3)
_MAX_DEVIATION = 50.0
_MAX_JUMP = 20.0
_MAX_JUMP_SHARE = 0.7


@dataclass(frozen=True)
class Paths:
    """Finished tracks that began in the same frame.

    Attributes
    ----------
    levels
        The pyramid level of each of the n tracks.
    points
        (n, length + 1, 2): the position at each step, in full-size pixels.
    own_steps
        (n, length, 2): each step without the camera's share.
    visits
        (n, frames, 2): the position in each frame that was crossed, in the level's pixels.
    own_visits
        The same without the camera's share, from the first.
    times
        When those frames were, in steps from the first.
    start
        When the first was, in steps from the start of the video.
    """

    levels: np.ndarray
    points: np.ndarray
    own_steps: np.ndarray
    visits: np.ndarray
    own_visits: np.ndarray
    times: list[float]
    start: float

    def __getitem__(self, keep: np.ndarray) -> "Paths":
        arrays = (self.levels, self.points, self.own_steps, self.visits, self.own_visits)
        levels, points, own_steps, visits, own_visits = (array.compress(keep, axis=0) for array in arrays)
        return Paths(levels, points, own_steps, visits, own_visits, self.times, self.start)


@dataclass
class _Cohort:
    """Tracks that began in the same frame, and so will end in the same frame."""

    count: int
    start: float
    times: list[float]


class LiveTracks:
    """The tracks that are being followed: a queue of rows, oldest first."""

    def __init__(self, pyramid: Pyramid, length: int) -> None:
        self._pyramid, self._length = pyramid, length
        self._cohorts: deque[_Cohort] = deque()
        self._head = self._tail = 0
        self._clock = 0.0
        self._occupied = np.zeros(len(pyramid.grid_points), np.bool_)
        # For each track and frame: x and y, then the scene's own motion so far along x and y.
        self._trails = np.empty((0, math.ceil(length / MIN_STEPS) + 1, 4), np.float32)
        self._levels = np.empty(0, np.int32)  # -1 once a track is lost

    @property
    def oldest_moves(self) -> int:
        """How many moves the oldest track has made."""
        return len(self._cohorts[0].times) - 1 if self._cohorts else 0

    def seed(self, textured: np.ndarray) -> None:
        """Start a track at each textured grid point whose cell holds none."""
        if self._tail + len(textured) > len(self._levels):
            live, room = slice(self._head, self._tail), 2 * len(textured)
            self._trails, self._levels = (_with_room(rows[live], room) for rows in (self._trails, self._levels))
            self._head, self._tail = 0, self._tail - self._head
        grid = self._pyramid.grid_points, self._pyramid.grid_levels
        count = _seed(textured, self._occupied, *grid, self._trails[self._tail :], self._levels[self._tail :])
        self._cohorts.append(_Cohort(count, self._clock, [0.0]))
        self._tail += count

    def advance(self, motion: Motion, steps: float) -> list[Paths]:
        """Move on to the next frame. Returns the tracks that end there and are plausible."""
        self._clock += steps
        for cohort in self._cohorts:
            cohort.times.append(cohort.times[-1] + steps)
        ending = sum(cohort.times[-1] >= self._length - 1e-6 for cohort in self._cohorts)
        cohorts = np.array([(c.count, len(c.times) - 1) for c in self._cohorts], np.int64).reshape(-1, 2)
        _advance(
            self._trails[self._head :],
            self._levels[self._head :],
            cohorts,
            ending,
            self._pyramid.table,
            self._pyramid.stride,
            motion.cameras,
            motion.flow,
            motion.own,
            self._occupied,
        )
        return [self._finish(self._cohorts.popleft()) for _ in range(ending)]

    def _finish(self, cohort: _Cohort) -> Paths:
        rows = slice(self._head, self._head + cohort.count)
        self._head = rows.stop
        frames = np.interp(np.arange(self._length + 1), cohort.times, np.arange(len(cohort.times)))
        arrays = _prune(self._trails[rows], self._levels[rows], len(cohort.times), frames, self._pyramid.factors)
        return Paths(*arrays, cohort.times, cohort.start)


def _with_room(rows: np.ndarray, room: int) -> np.ndarray:
    larger = np.empty((len(rows) + room, *rows.shape[1:]), rows.dtype)
    larger[: len(rows)] = rows
    return larger


@brief_kernel
def _seed(
    textured: np.ndarray,
    occupied: np.ndarray,
    points: np.ndarray,
    point_levels: np.ndarray,
    trails: np.ndarray,
    levels: np.ndarray,
) -> int:
    count = 0
    for cell in range(len(textured)):
        if textured[cell] and not occupied[cell]:
            start, levels[count] = trails[count, 0], point_levels[cell]
            start[0], start[1], start[2], start[3] = points[cell, 0], points[cell, 1], 0, 0
            count += 1
    return count


@kernel
def _advance(
    trails: np.ndarray,
    levels: np.ndarray,
    cohorts: np.ndarray,
    ending: int,
    table: np.ndarray,
    stride: int,
    cameras: np.ndarray,
    flow: np.ndarray,
    own: np.ndarray,
    occupied: np.ndarray,
) -> None:
    """`cohorts` has each one's size and the frame that it moves to. The first `ending` occupy no cell."""
    occupied[:], stop = False, 0
    for cohort in range(len(cohorts)):
        start, stop, frame = stop, stop + cohorts[cohort, 0], cohorts[cohort, 1]
        for n in range(start, stop):
            k = levels[n]
            if k < 0:
                continue
            width, height, row_length, flow_start = table[k, 0], table[k, 1], table[k, 2], 2 * table[k, 3]
            before, after, h = trails[n, frame - 1], trails[n, frame], cameras[k]
            x, y = before[0], before[1]
            along = flow_start + (min(round(y), height - 1) + 1) * row_length + min(round(x), width - 1) + 1
            down = along + (height + 2) * row_length
            nearness = 1 / (h[2, 0] * x + h[2, 1] * y + h[2, 2])
            after[0] = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) * nearness + flow[along]
            after[1] = (h[1, 0] * x + h[1, 1] * y + h[1, 2]) * nearness + flow[down]
            after[2], after[3] = before[2] + own[along], before[3] + own[down]
            if not (0 < after[0] < width and 0 < after[1] < height):
                levels[n] = -1
                continue
            column, row = int(np.float64(after[0]) / stride), int(np.float64(after[1]) / stride)
            columns, rows, grid_start = table[k, 4], table[k, 5], table[k, 6]
            if cohort >= ending and column < columns and row < rows:
                occupied[grid_start + row * columns + column] = True


@brief_kernel
def _prune(
    trail: np.ndarray, levels: np.ndarray, crossed: int, frames: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Read each trail at the fractional `frames`, and give the arrays of `Paths` for the ones that are
    neither lost, static, erratic nor made of one jump.
    """
    most, length = len(levels), len(frames) - 1
    kept, visits = np.empty(most, np.int32), np.empty((most, crossed, 2), np.float32)
    points, own_steps = np.empty((most, length + 1, 2), np.float32), np.empty((most, length, 2), np.float32)
    own_visits, count = np.empty_like(visits), 0
    for n in range(most):
        if levels[n] < 0:
            continue
        factor, track = factors[levels[n]], points[count]
        for t in range(length + 1):
            track[t, 0], track[t, 1] = _at(trail, frames[t], n, 0) * factor, _at(trail, frames[t], n, 1) * factor
        _, _, std_x, std_y, travelled, longest = measure_track(track)
        is_jump = longest > _MAX_JUMP and longest > _MAX_JUMP_SHARE * travelled
        if is_jump or not MIN_DEVIATION <= max(std_x, std_y) <= _MAX_DEVIATION:
            continue
        for c in range(2):
            for t in range(length):
                own_steps[count, t, c] = (
                    _at(trail, frames[t + 1], n, 2 + c) - _at(trail, frames[t], n, 2 + c)
                ) * factor
            for frame in range(crossed):
                visits[count, frame, c], own_visits[count, frame, c] = trail[n, frame, c], trail[n, frame, 2 + c]
        kept[count] = levels[n]
        count += 1
    return kept[:count], points[:count], own_steps[:count], visits[:count], own_visits[:count]


@inline
def _at(trail: np.ndarray, frame: float, n: int, c: int) -> float:
    before = int(frame)
    value = item(trail, (n, before, c))
    return value if frame == before else value + np.float32(frame - before) * (item(trail, (n, before + 1, c)) - value)


@inline
def measure_track(track: np.ndarray) -> tuple[float, float, float, float, float, float]:
    """Of points (n, 2): the mean x and y, their standard deviations, the path's length and its longest step."""
    sum_x = sum_y = sum_xx = sum_yy = travelled = longest = 0.0
    for t in range(len(track)):
        x, y = np.float64(track[t, 0]), np.float64(track[t, 1])
        sum_x, sum_y, sum_xx, sum_yy = sum_x + x, sum_y + y, sum_xx + x * x, sum_yy + y * y
        if t:
            step = math.sqrt((x - track[t - 1, 0]) ** 2 + (y - track[t - 1, 1]) ** 2)
            travelled, longest = travelled + step, max(longest, step)
    mean_x, mean_y = sum_x / len(track), sum_y / len(track)
    var_x, var_y = max(sum_xx / len(track) - mean_x**2, 0.0), max(sum_yy / len(track) - mean_y**2, 0.0)
    return mean_x, mean_y, math.sqrt(var_x), math.sqrt(var_y), travelled, longest
