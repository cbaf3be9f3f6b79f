"""One region of a live picture, from its features to the changes in its bouts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kinetrace.execution.runtime import Runtime
from kinetrace.live.bouts import Change, LiveBouts
from kinetrace.live.features import LiveFeatures
from kinetrace.model.model import Model
from kinetrace.sequences.cells import cells_between
from kinetrace.sequences.movers import RECENT_CELLS
from kinetrace.timelines.intervals import Limits
from kinetrace.timelines.judges import Judge
from kinetrace.timelines.judging import is_familiar, scores_of
from kinetrace.timelines.scores import Interval
from kinetrace.timelines.scoring import Scorer
from kinetrace.video.clock import Clock


@dataclass(frozen=True)
class Task:
    """What is the same for all regions."""

    model: Model
    judge: Judge
    limits: Limits
    always_label: bool
    whole_frame: bool
    runtime: Runtime


class LiveRegion:
    def __init__(self, task: Task, features: LiveFeatures) -> None:
        self._task, self.features, self._bouts = task, features, dict[int, LiveBouts]()
        self._scorer = Scorer(task.model, task.judge, task.runtime, whole_frame=task.whole_frame)
        self._cell_steps, self._origin, self._laid = task.model.recipe.analysis.tracker.cell_steps, 0.0, 0.0

    def begin(self, origin: float) -> None:
        """A stretch. Its cells follow the last one's as if nothing had been missed."""
        self._origin = self._laid = origin
        self.features.begin(origin)

    def advance(self, clock: Clock, until: float, *, is_end: bool, bridge_seconds: float) -> Iterator[Change]:
        """Judge what is new, and decide up to a step. If the stretch ends, that is with the clock."""
        task, end = self._task, clock.steps[-1]
        cells = cells_between(self._origin, end, self._cell_steps, after=self._laid)
        cells = cells if is_end else cells[:-1][cells[:-1, 1] <= self.features.settled]
        lead = 2 * task.judge.reach_steps + (RECENT_CELLS + 3) * self._cell_steps
        video = self.features.since(self._laid - lead, clock)
        self._scorer.push(video, cells, is_end=is_end)
        self._laid = cells[-1, 1] if len(cells) else self._laid
        for scored in self._scorer.scored(until):
            bouts = self._bouts.get(scored.mover) or self._bouts.setdefault(scored.mover, LiveBouts(task.limits))
            accepts, scores = partial(self._accepts, clock, scored.mover), scores_of(scored, task.model, video)
            yield from bouts.update(scores, scored.decided, accepts, bridge_seconds=bridge_seconds)
        for mover in sorted(self._bouts.keys() - self._scorer.movers):
            yield from self._bouts.pop(mover).finish()
        self._scorer.forget(clock.steps[0])
        self.features.forget(min(clock.steps[0], self._laid - lead))

    @property
    def undecided(self) -> float:
        """The step from which cells are still open."""
        return min(self._laid, self._scorer.undecided)

    def finish(self) -> Iterator[Change]:
        for bouts in self._bouts.values():
            yield from bouts.finish()

    def _accepts(self, clock: Clock, mover: int, bout: Interval) -> bool:
        """By the part of it whose features are still at hand."""
        if self._task.always_label:
            return True
        start = max(bout.start, clock.seconds[0])
        recent, video = replace(bout, start=start, end=max(bout.end, start)), self.features.since(-np.inf, clock)
        return is_familiar(self._task.model, video, self._scorer.places, mover, recent)
