"""Following points from frame to frame, and pruning the tracks that say nothing."""

import math
from dataclasses import dataclass

import numpy as np

from kinetrace.simd import kernel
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
        (frames, n, 2): the position in each frame that was crossed, in the level's pixels.
    times
        When those frames were, in steps from the first.
    """

    levels: np.ndarray
    points: np.ndarray
    own_steps: np.ndarray
    visits: np.ndarray
    times: list[float]

    def __getitem__(self, keep: np.ndarray) -> "Paths":
        return Paths(self.levels[keep], self.points[keep], self.own_steps[keep], self.visits[:, keep], self.times)


class Cohort:
    """Live tracks that began in the same frame, and so will end in the same frame."""

    def __init__(self, pyramid: Pyramid, cells: np.ndarray, length: int) -> None:
        self._pyramid, self._length = pyramid, length
        self._levels = pyramid.grid_levels[cells]
        self._alive = np.ones(len(cells), np.bool_)
        # For each frame and track: x and y, then the scene's own motion so far along x and y.
        self._trail = np.empty((math.ceil(length / MIN_STEPS) + 1, len(cells), 4), np.float32)
        self._trail[0, :, :2], self._trail[0, :, 2:] = pyramid.grid_points[cells], 0
        self.times = [0.0]

    @property
    def finished(self) -> bool:
        return self.times[-1] >= self._length - 1e-6

    def advance(self, motion: Motion, steps: float, occupied: np.ndarray) -> None:
        """Move on to the next frame. Unless that ends the tracks, mark their grid cells as occupied."""
        self.times.append(self.times[-1] + steps)
        _advance(
            self._trail,
            len(self.times) - 1,
            self._levels,
            self._alive,
            self._pyramid.table,
            self._pyramid.stride,
            motion.cameras,
            motion.flow,
            motion.own,
            not self.finished,
            occupied,
        )

    def paths(self) -> Paths:
        """The finished tracks, less those that are lost, static, erratic or made of one jump."""
        frames = np.interp(np.arange(self._length + 1), self.times, np.arange(len(self.times)))
        kept = np.empty(len(self._levels), np.int64)
        tracks = np.empty((len(kept), self._length + 1, 4), np.float32)
        count = _prune(self._trail, frames, self._pyramid.factors[self._levels], self._alive, kept, tracks)
        kept, tracks = kept[:count], tracks[:count]
        visits = self._trail[: len(self.times), kept, :2]
        return Paths(self._levels[kept], tracks[..., :2], np.diff(tracks[..., 2:], axis=1), visits, self.times)


@kernel
def _advance(
    trail: np.ndarray,
    frame: int,
    levels: np.ndarray,
    alive: np.ndarray,
    table: np.ndarray,
    stride: int,
    cameras: np.ndarray,
    flow: np.ndarray,
    own: np.ndarray,
    occupy: bool,
    occupied: np.ndarray,
) -> None:
    for n in range(len(levels)):
        if not alive[n]:
            continue
        k = levels[n]
        width, height, row_length, flow_start = table[k, 0], table[k, 1], table[k, 2], table[k, 3]
        x, y = trail[frame - 1, n, 0], trail[frame - 1, n, 1]
        along = flow_start + (min(round(y), height - 1) + 1) * row_length + min(round(x), width - 1) + 1
        down = along + (height + 2) * row_length
        depth = cameras[k, 2, 0] * x + cameras[k, 2, 1] * y + cameras[k, 2, 2]
        to_x = np.float32((cameras[k, 0, 0] * x + cameras[k, 0, 1] * y + cameras[k, 0, 2]) / depth + flow[along])
        to_y = np.float32((cameras[k, 1, 0] * x + cameras[k, 1, 1] * y + cameras[k, 1, 2]) / depth + flow[down])
        if not (0 < to_x < width and 0 < to_y < height):
            alive[n] = False
            continue
        trail[frame, n, 0], trail[frame, n, 1] = to_x, to_y
        trail[frame, n, 2] = trail[frame - 1, n, 2] + own[along]
        trail[frame, n, 3] = trail[frame - 1, n, 3] + own[down]
        column, row = int(np.float64(to_x) / stride), int(np.float64(to_y) / stride)
        columns, rows, grid_start = table[k, 4], table[k, 5], table[k, 6]
        if occupy and column < columns and row < rows:
            occupied[grid_start + row * columns + column] = True


@kernel
def _prune(
    trail: np.ndarray,
    frames: np.ndarray,
    factors: np.ndarray,
    alive: np.ndarray,
    kept: np.ndarray,
    out: np.ndarray,
) -> int:
    """Read each trail at the fractional `frames`, in full-size pixels, and keep the plausible ones."""
    count, points = 0, len(frames)
    for n in range(len(alive)):
        if not alive[n]:
            continue
        sum_x = sum_y = sum_xx = sum_yy = 0.0
        for t in range(points):
            before = int(frames[t])
            part = np.float32(frames[t] - before)
            for c in range(4):
                value = trail[before, n, c]
                if part > 0:
                    value += part * (trail[before + 1, n, c] - value)
                out[count, t, c] = value * factors[n]
            x, y = np.float64(out[count, t, 0]), np.float64(out[count, t, 1])
            sum_x, sum_y, sum_xx, sum_yy = sum_x + x, sum_y + y, sum_xx + x * x, sum_yy + y * y
        variance = max(sum_xx - sum_x * sum_x / points, sum_yy - sum_y * sum_y / points) / points
        if not MIN_DEVIATION**2 <= variance <= _MAX_DEVIATION**2:
            continue
        length = longest = 0.0
        for t in range(1, points):
            dx, dy = out[count, t, 0] - out[count, t - 1, 0], out[count, t, 1] - out[count, t - 1, 1]
            step = math.sqrt(dx * dx + dy * dy)
            length, longest = length + step, max(longest, step)
        if not (longest > _MAX_JUMP and longest > _MAX_JUMP_SHARE * length):
            kept[count] = n
            count += 1
    return count
