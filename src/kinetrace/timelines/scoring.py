"""From the cells of a stream to each mover's probabilities. `timeline` decides them at the end, `watch` sooner."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kinetrace.codebooks.blocks import row_blocks
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_clip
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model
from kinetrace.sequences.decoding import Decoder
from kinetrace.sequences.movers import PLACE, USUAL_BREADTH, Movers, own_part, places_in
from kinetrace.timelines.judges import Judge

_CELLS_AT_ONCE = 256


class Scored(NamedTuple):
    """One mover's cells that were still open, and each action's probability in them.

    Attributes
    ----------
    decided
        So many of them are now final. The others are as they would be if the stream ended here.
    """

    mover: int
    places: np.ndarray
    probabilities: np.ndarray
    decided: int


class Scorer:
    """
    Attributes
    ----------
    places
        Of all movers, in order of time.
    """

    def __init__(self, model: Model, judge: Judge, runtime: Runtime, *, whole_frame: bool = False) -> None:
        breadth = model.timeline_head.breadth if model.timeline_head else USUAL_BREADTH
        sees_whole_frame = whole_frame or model.recipe.analysis.backbone is not None
        self._judge, self._runtime, self._movers = judge, runtime, Movers(np.inf if sees_whole_frame else breadth)
        self._lanes, self._described = dict[int, _Lane](), 0
        self.places = np.empty(0, PLACE)

    def push(self, video: Selection, cells: np.ndarray, *, is_end: bool = False) -> None:
        """Take the next cells, all of whose trajectories the video has. Unless a stretch ends, the last ones wait."""
        self.places = np.concatenate([self.places, self._movers.places(video, cells)])
        new = self.places[self._described :]
        if len(new) and not is_end:
            new = new[new["span"][:, 1] + self._judge.reach_steps <= new["span"][-1, 1]]
        if not len(new):
            return
        self._described += len(new)
        by_mover = new[new["mover"].argsort(kind="stable")]
        parts = np.split(by_mover, np.flatnonzero(np.diff(by_mover["mover"])) + 1)
        blocks = [block for own in parts for block in row_blocks(own, _CELLS_AT_ONCE)]
        jobs = ((video, places_in(self.places, *_reached(self._judge, block)), block) for block in blocks)
        found = for_each_clip(partial(_described, self._judge), jobs, self._runtime)
        alive, last = set(places_in(new, *new["span"][-1])["mover"].tolist()), None
        for described, block in zip(self._runtime.progress(found, "Judging", len(blocks)), blocks, strict=True):
            mover = int(block["mover"][0])
            if last is not None and last != mover and last not in alive:
                self._lanes[last].end()  # now, to free its memory
            if mover not in self._lanes:
                self._lanes[mover] = _Lane(self._judge, self._stillness(video, block) if mover else described[:0])
            self._lanes[last := mover].add(block, described)
        for mover in self._lanes.keys() - alive:
            self._lanes[mover].end()

    def _stillness(self, video: Selection, places: np.ndarray) -> np.ndarray:
        """What went before a mover that appears."""
        nothing = replace(video, recording=video.recording.with_records(video.recording.no_records))
        return self._judge.describe(nothing, places["span"][:1])

    def scored(self, until: float = np.inf) -> Iterator[Scored]:
        """Decide the cells that end by some step."""
        for mover, lane in list(self._lanes.items()):
            if lane.places:
                yield lane.scored(mover, until)
            if lane.has_ended and not lane.places:
                del self._lanes[mover]

    @property
    def movers(self) -> Collection[int]:
        """Those that have not ended, or not been decided to their end."""
        return self._lanes.keys()

    @property
    def undecided(self) -> float:
        """The step at which the first open cell begins."""
        opened = (lane.places[0]["span"][0, 0] for lane in self._lanes.values() if lane.places)
        return min([*opened, *self.places["span"][self._described :][:1, 0]], default=np.inf)

    def forget(self, before: float) -> None:
        """The places of cells that end before some step."""
        count = min(int(self.places["span"][:, 1].searchsorted(before)), self._described)
        self.places, self._described = self.places[count:], self._described - count


def _reached(judge: Judge, own: np.ndarray) -> tuple[float, float]:
    return own["span"][0, 0] - judge.reach_steps, own["span"][-1, 1] + judge.reach_steps


def _described(judge: Judge, job: tuple[Selection, np.ndarray, np.ndarray]) -> np.ndarray:
    video, places, own = job
    return judge.describe(own_part(video.between(*_reached(judge, own)), places, own["mover"][0]), own["span"])


class _Lane:
    """One mover's cells until they are decided. The evidence of the latest changes as more follow."""

    def __init__(self, judge: Judge, before: np.ndarray) -> None:
        self._judge, self._described, self._decoders = judge, before, list(map(Decoder, judge.chains))
        self.places, self._evidence, self.has_ended = list[np.ndarray](), list[np.ndarray](), False

    def add(self, places: np.ndarray, described: np.ndarray) -> None:
        judge, held = self._judge, np.concatenate([self._described, described])
        if again := min(judge.ahead, len(self._evidence[-1])) if self._evidence else 0:
            self._evidence[-1] = self._evidence[-1][:-again]
        self._evidence.append(judge.evidence(held, np.arange(len(self._described) - again, len(held))))
        self.places.append(places)
        self._described = held[max(len(held) - judge.behind - judge.ahead, 0) :].copy()

    def end(self) -> None:
        self.has_ended, self._described = True, np.empty(0)

    def scored(self, mover: int, until: float) -> Scored:
        places, evidence = np.concatenate(self.places), np.concatenate(self._evidence)
        count = int(places["span"][:, 1].searchsorted(until + 1e-6))
        probabilities = np.hstack([each.push(evidence[:, n], count)[:, 1:] for n, each in enumerate(self._decoders)])
        if self.has_ended:  # where it went after its last motion is not known
            probabilities[np.flatnonzero(np.r_[True, places["moves"]])[-1] :] = 0
        self.places, self._evidence = ([rows[count:]] if count < len(rows) else [] for rows in (places, evidence))
        return Scored(mover, places, probabilities, count)
