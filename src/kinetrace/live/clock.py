"""The clock of a live stream. Inside it, time counts from 0 and stands still during a break."""

from bisect import bisect_left, bisect_right

import numpy as np

from kinetrace.video.clock import ORDINARY_FPS, Clock
from kinetrace.video.motion_maps import STEPS
from kinetrace.video.pacing import steps_over

_LOOK_BACK_SECONDS = 8.0  # for the check of a bout that has begun
_SLACK = 1e-3  # bouts' times are rounded to that


class LiveClock:
    """With no `fps`, each frame is a step.

    Attributes
    ----------
    latest
        The time of the last frame, on the frames' own clock.
    is_running, origin, steps
        Whether a stretch has begun and not ended; the step of its first frame; and that of its last.
    """

    def __init__(self, fps: float | None) -> None:
        self._fps, self._period = fps, 1 / (fps or ORDINARY_FPS)
        self._marks, self._starts, self._offsets = list[tuple[float, float]](), list[float](), list[float]()
        self.latest, self.is_running, self.origin, self.steps = -1e15, False, 0.0, 0.0

    def tick(self, seconds: float) -> float:
        """Note a frame. Returns the steps since the last one that was analysed, or 0 if this one is not to be."""
        if self.is_running:
            self._period = min(seconds - self.latest, 2 * self._period) or self._period  # a long wait is no new rate
            now = seconds - self._offsets[-1]
            waited = now - self._marks[-1][0]
            steps = steps_over(waited, self._fps) if self._fps else float(waited > 0)
            self.steps += steps
        else:
            now, steps = self._marks[-1][0] if self._marks else 0.0, 1.0
            self.origin = self.steps = (self.steps // STEPS + 2) * STEPS if self._marks else 0.0
            self._starts.append(now)
            self._offsets.append(seconds - now)
        self.latest, self.is_running = seconds, True
        if steps:
            self._marks.append((now, self.steps))
        return steps

    def stop(self) -> None:
        """The stretch ends when its last frame does."""
        end = self.latest - self._offsets[-1] + self._period
        self.steps += (end - self._marks[-1][0]) * self._fps if self._fps else 1
        self._marks.append((end, self.steps))
        self.is_running = False

    @property
    def since_break(self) -> float:
        """In seconds."""
        return self._marks[-1][0] - self._starts[-1] if self._starts[1:] else np.inf

    def recent(self, needed_step: float) -> Clock:
        """From well before a step. What lies earlier is forgotten."""
        seconds, steps = np.array(self._marks).T.copy()
        first = max(int(seconds.searchsorted(np.interp(needed_step, steps, seconds) - _LOOK_BACK_SECONDS)) - 1, 0)
        del self._marks[:first]
        return Clock(seconds[first:], steps[first:])

    def step_before(self, clock: Clock, seconds: float) -> float:
        """The step at so long before a clock's end. That may lie before its start."""
        then = clock.seconds[-1] - seconds
        return float(clock.steps_at(then) - max(clock.seconds[0] - then, 0) * (self._fps or 1 / self._period))

    def own_times(self, start: float, end: float) -> tuple[float, float]:
        """A bout's start and end on the frames' clock."""
        first, last = bisect_right(self._starts, start + _SLACK) - 1, bisect_left(self._starts, end - _SLACK) - 1
        return round(start + self._offsets[first], 3), round(end + self._offsets[max(first, last)], 3)
