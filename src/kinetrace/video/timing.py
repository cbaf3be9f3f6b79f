"""From a file's timestamps to a rate, and to times that always advance.

A stamp is not believed if it is absent, as in program streams, or if the next frame's is almost the same. Such a
*bunch* comes from a recorder that stamps frames as they arrive, or from a muxer that clamps a clock which has stepped
back. Only its last stamp says anything. A frame whose stamp is not believed follows the one before at the usual rate.
"""

import heapq
import statistics
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

_Item = TypeVar("_Item")

REORDER_DEPTH = 8

ARRIVAL_SECONDS = 0.015
"""Frames that are closer than this may have been stamped on arrival."""

_CLAMPED_SECONDS = 0.003  # these are always doubted. A phone's slow motion has 240 frames a second
_MOST_BEHIND_SECONDS = 1.0
_SPARSE_SLACK_SECONDS = 0.5


@dataclass(frozen=True)
class Cadence:
    """
    Attributes
    ----------
    period_seconds
        The usual time from frame to frame.
    bunch_seconds
        Stamps that are closer are a bunch.
    sparse
        Only some frames have a stamp, and it may be a neighbour's. So it is believed only if it shows a jump.
    """

    period_seconds: float
    bunch_seconds: float
    sparse: bool = False

    @classmethod
    def even(cls, period_seconds: float, *, sparse: bool = False) -> "Cadence":
        return cls(period_seconds, min(period_seconds / 4, _CLAMPED_SECONDS), sparse)


def measure_cadence(stamps: Sequence[float | None]) -> Cadence | None:
    """From the stamps, in seconds, of consecutive frames. None if they never advance."""
    known = [(number, stamp) for number, stamp in enumerate(stamps) if stamp is not None]
    periods = _periods(known)
    ends = [this for this, after in pairwise(known) if not 0 <= after[1] - this[1] < ARRIVAL_SECONDS]
    between_bunches = [period for period in _periods(ends) if period > 0]
    if len(between_bunches) > 1 and statistics.median_low(between_bunches) > 2 * statistics.median_low(periods):
        period = _usual(between_bunches)
        return Cadence(period, period / 2)
    if not (advancing := [period for period in periods if period > 0]):
        return None
    if len(known) < len(stamps) / 2:
        return Cadence.even(statistics.median_low(advancing), sparse=True)
    return Cadence.even(_usual(advancing))


def _periods(known: Sequence[tuple[int, float]]) -> list[float]:
    return [(end - start) / (last - first) for (first, start), (last, end) in pairwise(known) if end >= start]


def _usual(periods: Sequence[float]) -> float:
    """The mean of the ordinary ones: the median alone would keep the rounding of a coarse clock."""
    median = statistics.median_low(periods)
    return statistics.fmean(period for period in periods if abs(period - median) <= 0.34 * median)


def with_sorted_stamps(stamped: Iterable[tuple[_Item, float | None]]) -> Iterator[tuple[_Item, float | None]]:
    """Undo the shuffle of B-frames. Packets have it, and in AVI files so do the stamps of decoded images."""
    waiting: deque[tuple[_Item, bool]] = deque()
    stamps: list[float] = []

    def release() -> tuple[_Item, float | None]:
        item, has_stamp = waiting.popleft()
        return item, heapq.heappop(stamps) if has_stamp else None

    for item, stamp in stamped:
        if stamp is not None:
            while stamps and stamp < stamps[0]:  # the clock has restarted
                yield release()
            heapq.heappush(stamps, stamp)
        waiting.append((item, stamp is not None))
        if len(waiting) > REORDER_DEPTH:
            yield release()
    while waiting:
        yield release()


class Retimer:
    """Gives each frame in turn its time from the first.

    Attributes
    ----------
    guessed
        How many frames had no stamp to believe.
    restarts
        How often the clock went back.
    """

    def __init__(self, cadence: Cadence) -> None:
        self._cadence = cadence
        self._now = -cadence.period_seconds
        self._origin: float | None = None
        self._last_stamp = 0.0
        self.guessed = self.restarts = 0

    def seconds(self, stamp: float | None, next_stamp: float | None) -> float:
        period, bunch = self._cadence.period_seconds, self._cadence.bunch_seconds
        if stamp is None or (next_stamp is not None and self._is_bunched(stamp, next_stamp)):
            self.guessed += 1
            self._now += period
            return self._now
        due = self._now + period
        if (
            self._cadence.sparse
            and self._origin is not None
            and abs(stamp - self._origin - due) < _SPARSE_SLACK_SECONDS
        ):
            self._now = due
            return due
        if self._origin is None or stamp < self._last_stamp or stamp - self._origin < self._now - _MOST_BEHIND_SECONDS:
            self.restarts += self._origin is not None
            self._origin = stamp - due
        seconds, self._last_stamp = stamp - self._origin, stamp
        self._now = seconds if seconds >= self._now + bunch else self._now + period / 2  # the stamps soon catch up
        return self._now

    def _is_bunched(self, stamp: float, next_stamp: float) -> bool:
        """A looser bunch is known by coming late, after a pause that its frames would fill."""
        period, apart = self._cadence.period_seconds, next_stamp - stamp
        is_late = self._origin is not None and stamp - self._origin > self._now + 1.1 * period
        return 0 <= apart < max(self._cadence.bunch_seconds, min(ARRIVAL_SECONDS, period / 3) if is_late else 0)
