"""Following points from frame to frame, and pruning the tracks that say nothing."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from kinetrace.simd import brief_kernel, inline, item, kernel
from kinetrace.trajectories.camera import Motion
from kinetrace.trajectories.pyramid import Pyramid, flow_at, grid_at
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
    first_move: int
    start: float


class LiveTracks:
    """The tracks that are being followed: a queue, oldest first. The flow has every `step`-th row."""

    def __init__(self, pyramid: Pyramid, length: int, step: int) -> None:
        self._pyramid, self._length, self._step = pyramid, length, step
        self._cohorts: deque[_Cohort] = deque()
        self._head = self._tail = self._moves = 0
        self._clock = 0.0
        self._occupied = np.zeros(len(pyramid.grid_points), np.bool_)
        # For each of the last frames and each track: x and y, then the scene's own motion so far along x and y.
        # Both axes are rings, so that a move reads one stretch of memory and writes another.
        self._trails = np.empty((math.ceil(length / MIN_STEPS) + 1, 1, 4), np.float32)
        self._levels = np.empty(1, np.int32)  # -1 once a track is lost
        self._steps = deque[float](maxlen=len(self._trails))  # of the last moves

    @property
    def oldest_moves(self) -> int:
        """How many moves the oldest track has made."""
        return self._moves - self._cohorts[0].first_move if self._cohorts else 0

    def seed(self, textured: np.ndarray) -> None:
        """Start a track at each textured grid point whose cell holds none."""
        if (most := self._tail - self._head + len(textured)) > len(self._levels):
            self._grow(1 << most.bit_length())
        grid, now = (self._pyramid.grid_points, self._pyramid.grid_levels), self._moves % len(self._trails)
        count = _seed(textured, self._occupied, *grid, self._trails[now], self._levels, self._tail)
        self._cohorts.append(_Cohort(count, self._moves, self._clock))
        self._tail += count

    def _grow(self, size: int) -> None:
        rows = np.arange(self._head, self._tail)
        trails, levels = np.empty((len(self._trails), size, 4), np.float32), np.empty(size, np.int32)
        old, new = rows % len(self._levels), rows % size
        trails[:, new], levels[new] = self._trails[:, old], self._levels[old]
        self._trails, self._levels = trails, levels

    def advance(self, motion: Motion, steps: float) -> list[Paths]:
        """Move on to the next frame. Returns the tracks that end there and are plausible."""
        self._clock += steps
        self._moves += 1
        self._steps.append(steps)
        ending = []
        while self._cohorts and self._clock - self._cohorts[0].start >= self._length - 1e-6:
            ending.append(self._cohorts.popleft())
        before, after = (self._trails[move % len(self._trails)] for move in (self._moves - 1, self._moves))
        rows = (self._head, self._head + sum(cohort.count for cohort in ending), self._tail)
        layout = (self._pyramid.table, self._pyramid.stride, self._step)
        _advance(before, after, self._levels, rows, *layout, motion.cameras, motion.flow, motion.own, self._occupied)
        return [self._finish(cohort) for cohort in ending]

    def _finish(self, cohort: _Cohort) -> Paths:
        rows = (self._head, self._head + cohort.count)
        self._head = rows[1]
        times = list(accumulate(list(self._steps)[cohort.first_move - self._moves :], initial=0.0))
        frames = np.interp(np.arange(self._length + 1), times, np.arange(len(times)))
        moves = (cohort.first_move, len(times))
        return Paths(
            *_prune(self._trails, self._levels, rows, moves, frames, self._pyramid.factors), times, cohort.start
        )


@brief_kernel
def _seed(
    textured: np.ndarray,
    occupied: np.ndarray,
    points: np.ndarray,
    point_levels: np.ndarray,
    now: np.ndarray,
    levels: np.ndarray,
    tail: int,
) -> int:
    cells, count = np.empty(len(textured), np.uint64), np.uint64(0)
    for cell in range(len(textured)):
        cells[count] = cell
        count += np.uint64(textured[cell] > occupied[cell])
    for i in range(count):
        n, cell = np.uint64((tail + np.int64(i)) & (len(levels) - 1)), cells[i]
        now[n, 0], now[n, 1], now[n, 2], now[n, 3] = points[cell, 0], points[cell, 1], 0, 0
        levels[n] = point_levels[cell]
    return int(np.int64(count))


@kernel
def _advance(
    before: np.ndarray,
    after: np.ndarray,
    levels: np.ndarray,
    rows: tuple[int, int, int],
    table: np.ndarray,
    stride: int,
    step: int,
    cameras: np.ndarray,
    flow: np.ndarray,
    own: np.ndarray,
    occupied: np.ndarray,
) -> None:
    """`rows` are the first track, the first that goes on after this move and so occupies a cell, and the stop."""
    occupied[:], (row, going_on, stop), ring, per_pixel = False, rows, len(levels) - 1, (1 + 1e-12) / stride
    while row < stop:
        k = levels[row & ring]
        if k < 0:
            row += 1
            continue
        # Tracks of one level follow each other.
        width, height, columns, grid_rows = table[k, 0], table[k, 1], table[k, 4], table[k, 5]
        field, own_field, grid = (
            flow_at(flow, table, k, step),
            flow_at(own, table, k, step),
            grid_at(occupied, table, k),
        )
        (a, b, c), (d, e, f), (g, h, i) = _three(cameras[k, 0]), _three(cameras[k, 1]), _three(cameras[k, 2])
        while row < stop and item(levels, row & ring) == k:
            n = np.uint64(row & ring)
            x, y = before[n, 0], before[n, 1]
            column, line = min(int(np.rint(x)), width - 1) + 1, min(int(np.rint(y)), height - 1)
            above, below = (line >> (step - 1)) + 1, min(((line + step - 1) >> (step - 1)) + 1, field.shape[1] - 2)
            nearness = 1 / (g * x + h * y + i)
            to_x = np.float32((a * x + b * y + c) * nearness + _read(field, 0, above, below, column))
            to_y = np.float32((d * x + e * y + f) * nearness + _read(field, 1, above, below, column))
            after[n, 0], after[n, 2] = to_x, before[n, 2] + _read(own_field, 0, above, below, column)
            after[n, 1], after[n, 3] = to_y, before[n, 3] + _read(own_field, 1, above, below, column)
            if not (0 < to_x < width and 0 < to_y < height):
                levels[n] = -1
            elif row >= going_on:
                cell_x, cell_y = int(to_x * per_pixel), int(to_y * per_pixel)
                if cell_x < columns and cell_y < grid_rows:
                    grid[np.uint64(cell_y), np.uint64(cell_x)] = True
            row += 1


@inline
def _three(row: np.ndarray) -> tuple[float, float, float]:
    return row[0], row[1], row[2]


@inline
def _read(field: np.ndarray, c: int, above: int, below: int, column: int) -> float:
    return (item(field, (c, above, column)) + item(field, (c, below, column))) * np.float32(0.5)


@brief_kernel
def _prune(
    trails: np.ndarray,
    levels: np.ndarray,
    rows: tuple[int, int],
    moves: tuple[int, int],
    frames: np.ndarray,
    factors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of `Paths` for the tracks in some rows that are neither lost, static, erratic nor made of one jump.

    `moves` are the number of their first frame, and how many they crossed. They are read at the fractional `frames`.
    """
    length, (first, crossed), ring = len(frames) - 1, moves, len(levels) - 1
    slots = (first + np.arange(crossed)) % len(trails)
    wanted = _wandering(trails, levels, rows, slots, factors)
    most = len(wanted)
    kept, visits = np.empty(most, np.int32), np.empty((most, crossed, 2), np.float32)
    points, own_steps = np.empty((most, length + 1, 2), np.float32), np.empty((most, length, 2), np.float32)
    own_visits, count = np.empty_like(visits), 0
    for row in wanted:
        n = row & ring
        factor, track, visit, own_visit = factors[levels[n]], points[count], visits[count], own_visits[count]
        for frame in range(crossed):
            for c in range(2):
                visit[frame, c], own_visit[frame, c] = (
                    item(trails, (slots[frame], n, c)),
                    item(trails, (slots[frame], n, 2 + c)),
                )
        for t in range(length + 1):
            track[t, 0], track[t, 1] = _at(visit, frames[t], 0) * factor, _at(visit, frames[t], 1) * factor
        _, _, std_x, std_y, travelled, longest = measure_track(track)
        is_jump = longest > _MAX_JUMP and longest > _MAX_JUMP_SHARE * travelled
        if is_jump or not MIN_DEVIATION <= max(std_x, std_y) <= _MAX_DEVIATION:
            continue
        for t in range(length):
            for c in range(2):
                own_steps[count, t, c] = (_at(own_visit, frames[t + 1], c) - _at(own_visit, frames[t], c)) * factor
        kept[count] = levels[n]
        count += 1
    return kept[:count], points[:count], own_steps[:count], visits[:count], own_visits[:count]


@kernel
def _wandering(
    trails: np.ndarray, levels: np.ndarray, rows: tuple[int, int], slots: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """The rows of the tracks that are not lost, and went as far from their start as any must that is not static."""
    wanted, count, ring = np.empty(rows[1] - rows[0], np.int64), 0, len(levels) - 1
    for row in range(rows[0], rows[1]):
        n, furthest = row & ring, np.float32(0)
        x, y = item(trails, (slots[0], n, 0)), item(trails, (slots[0], n, 1))
        for slot in slots:
            furthest = max(furthest, max(abs(item(trails, (slot, n, 0)) - x), abs(item(trails, (slot, n, 1)) - y)))
        wanted[count] = row
        count += levels[n] >= 0 and furthest * factors[levels[n]] >= MIN_DEVIATION
    return wanted[:count]


@inline
def _at(visits: np.ndarray, frame: float, c: int) -> float:
    before = int(frame)
    value = item(visits, (before, c))
    return value if frame == before else value + np.float32(frame - before) * (item(visits, (before + 1, c)) - value)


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
