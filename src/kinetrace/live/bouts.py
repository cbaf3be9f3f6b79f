"""One mover's bouts while its cells are decided: which have started, and which have ended."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from kinetrace.timelines.intervals import Limits, intervals_of, likeliest
from kinetrace.timelines.scores import Interval, Scores

_RECALLED_SECONDS = 30.0  # besides what the limits need
_RECHECK_SECONDS = 1.0
_BONUS = 2.0
_SLACK = 2e-3  # times are rounded to milliseconds


class Change(NamedTuple):
    """A bout that is "strange" was unlike the training clips to its end, and never started."""

    event: Literal["start", "end", "strange"]
    bout: Interval


class LiveBouts:
    """It finds intervals as a timeline does, in the recent cells and the undecided ones, and tells what is news."""

    def __init__(self, limits: Limits) -> None:
        self._longest_gap, self._now = float(limits.min_gap.max(initial=0)), -np.inf
        self._recall_seconds = _RECALLED_SECONDS + limits.min_bout.max(initial=0) + 2 * self._longest_gap
        self._limits, self._recent, self._chosen = limits, list[Scores](), np.zeros((0, len(limits.named)), np.bool_)
        self._open, self._ended, self._doubted = dict[str, Interval](), dict[str, float](), dict[str, Interval]()

    def update(
        self, scores: Scores, decided: int, accepts: Callable[[Interval], bool], *, bridge_seconds: float = 0.0
    ) -> Iterator[Change]:
        """`scores` are of the open cells, of which some are now `decided`. An open bout lasts through a bridge."""
        if not decided:
            return
        known, chosen = self._remembered(scores, decided)
        now, limits = float(scores.cells[decided - 1, 1]), self._limits
        gaps, least = (dict(zip(scores.actions, each, strict=True)) for each in (limits.min_gap, limits.min_bout))
        for bout in intervals_of(known, chosen, self._for_open(scores.actions, bridge_seconds)) if self._open else ():
            if (own := self._open.get(bout.label)) and bout.start < own.end - _SLACK < bout.end:
                score = max(bout.score, own.score)
                self._open[bout.label] = replace(bout, start=own.start, end=min(bout.end, now), score=score)
        yield from self._close(now, {name: max(gap, bridge_seconds) for name, gap in gaps.items()})
        stale, self._now = self._now - self._longest_gap - _SLACK, now  # older ones are cut off from their past
        for bout in intervals_of(known, chosen, limits):
            if bout.end < stale or bout.label in self._open or bout.start < self._ended.get(bout.label, 0) - _SLACK:
                continue
            if now - bout.start > max(least[bout.label] - _SLACK, _SLACK) and self._passes(bout, accepts):
                self._open[bout.label] = replace(bout, end=min(bout.end, now))
                self._doubted.pop(bout.label, None)
                yield Change("start", bout)
                yield from self._close(now, {bout.label: gaps[bout.label]})
            elif bout.label in self._doubted and bout.end < now - _SLACK:
                middles = self._recent[0].cells.mean(axis=1)
                self._chosen[(bout.start < middles) & (middles < bout.end), scores.actions.index(bout.label)] = False
                yield Change("strange", self._doubted.pop(bout.label))

    def _remembered(self, scores: Scores, decided: int) -> tuple[Scores, np.ndarray]:
        """The recent cells and these, and their labels.

        Each cell is decided with another future in view, so labels that are about as likely would take turns. The
        last one has a bonus, unless all the rest is decided at once.
        """
        chosen, held = likeliest(scores, self._limits), self._chosen[-1:].any(axis=0)
        for row in range(decided if decided < len(chosen) else 0):
            held = chosen[row] = likeliest(scores[row : row + 1], self._limits, np.where(held, _BONUS, 1))[0]
        known, chosen = Scores.join([*self._recent, scores]), np.vstack([self._chosen, chosen])
        stop = len(self._chosen) + decided
        kept = slice(int(known.cells[:, 1].searchsorted(known.cells[stop - 1, 1] - self._recall_seconds)), stop)
        self._recent, self._chosen = [known[kept]], chosen[kept].copy()
        return known, chosen

    def _for_open(self, actions: Sequence[str], bridge_seconds: float) -> Limits:
        """A bout that has met its limits need not do so again."""
        limits, is_open = self._limits, np.isin(actions, list(self._open))
        min_score, min_bout = (np.where(is_open, 0, each) for each in (limits.min_score, limits.min_bout))
        min_gap = np.maximum(limits.min_gap, bridge_seconds * is_open)
        return replace(limits, min_score=min_score, min_bout=min_bout, min_gap=min_gap)

    def finish(self) -> Iterator[Change]:
        yield from self._close(np.inf, dict.fromkeys(self._open, 0.0))
        yield from (Change("strange", bout) for bout in self._doubted.values())

    def _close(self, now: float, gaps: dict[str, float]) -> Iterator[Change]:
        for label, gap in gaps.items():
            if (bout := self._open.get(label)) and now - bout.end > max(gap - _SLACK, _SLACK):
                self._ended[label] = bout.end
                yield Change("end", self._open.pop(label))

    def _passes(self, bout: Interval, accepts: Callable[[Interval], bool]) -> bool:
        """One that did not is looked at again when there is more of it."""
        doubted = self._doubted.get(bout.label)
        if doubted and bout.start < doubted.end and bout.end < doubted.end + _RECHECK_SECONDS:
            return False
        if accepts(bout):
            return True
        self._doubted[bout.label] = bout
        return False
