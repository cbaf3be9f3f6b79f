"""Labelled runs of cells to learn from: the scored stretches of recordings, and reels that are joined from clips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain, pairwise
from typing import Self

import numpy as np

from kinetrace.data.clips import Scoring
from kinetrace.data.spans import covered, union
from kinetrace.features.examples import Example, Examples
from kinetrace.features.footage import TEST_MARGIN_SECONDS
from kinetrace.features.selection import Selection
from kinetrace.sequences.cells import lay_cells
from kinetrace.sequences.movers import breadth_in, breadth_of
from kinetrace.sequences.pace import moving
from kinetrace.sequences.windows import WINDOWS

_PASSES = 3  # through the clips, so that none is known by its neighbours
_REST_CHANCE = 0.4
_REST_CELLS = (3, 30)
_MEASURED_CELLS = 300


@dataclass(frozen=True)
class Strip:
    """Cells that follow each other. Each array has a row for each.

    Attributes
    ----------
    cells
        Its number among all of the `Material`.
    targets
        Whether it has each action.
    known
        Whether that was scored. If not, it is only seen from its neighbours.
    still
        Whether nothing moves in it.
    examples
        The clip or piece that it belongs to.
    """

    cells: np.ndarray
    targets: np.ndarray
    known: np.ndarray
    still: np.ndarray
    examples: np.ndarray

    @classmethod
    def join(cls, strips: Sequence["Strip"]) -> Self:
        return cls(*(np.concatenate([getattr(strip, each.name) for strip in strips]) for each in fields(cls)))


@dataclass
class Material:
    """Strips, and the spans of video behind their cells, in the order of their numbers.

    Attributes
    ----------
    actions
        The classes but background.
    recorded, joined
        The strips that recordings gave, and those that were made up.
    """

    actions: Sequence[str]
    recorded: list[Strip] = field(default_factory=list)
    joined: list[Strip] = field(default_factory=list)
    sources: list[tuple[Selection, np.ndarray]] = field(default_factory=list)
    count: int = 0

    def _number(self, video: Selection, spans: np.ndarray) -> np.ndarray:
        self.sources.append((video, spans))
        self.count += len(spans)
        return np.arange(self.count - len(spans), self.count)

    def add_recording(self, data: Examples, pieces: Sequence[int], margin_seconds: float) -> np.ndarray:
        """The territories of some of a recording's pieces, kept clear of the others'. Returns the spans it took."""
        pieces = sorted(pieces, key=lambda i: data.clips[i].territory or ())
        territories = [territory for i in pieces if (territory := data.clips[i].territory)]
        video, scoring = Selection(data.clips[pieces[0]].selection.recording), territories[0].scoring
        clock = video.summary.clock
        assert clock
        margin = max(margin_seconds, TEST_MARGIN_SECONDS)
        area, taken = union(union(each[:2] for each in territories) + np.array([margin, -margin])), []
        starts = np.array([each.start for each in territories])
        for spans in lay_cells(video):
            seconds = clock.seconds_at(spans)
            middles = seconds.mean(axis=1)
            targets, known = cell_targets(scoring, self.actions, seconds)
            in_view = np.convolve(known, np.ones(2 * np.abs(WINDOWS).max() + 1))[np.abs(WINDOWS).max() :][: len(known)]
            owners = np.array(pieces)[starts.searchsorted(middles, "right") - 1]
            for run in runs(covered(area, middles) & (in_view > 0)):
                cells, still = self._number(video, spans[run]), moving(video, spans[run]) < 1
                self.recorded.append(Strip(cells, targets[run], known[run], still, owners[run]))
                taken.append((seconds[run][0, 0], seconds[run][-1, 1]))
        return union(taken)

    def add_reels(self, data: Examples, reels: Sequence[Sequence[int]], *, rests: bool, seed: int) -> None:
        """Join each reel's clips in random order, with `rests` between some."""
        random = np.random.default_rng(seed)
        for reel in reels:
            clips, parts = {i: self._clip(data.clips[i], i) for i in reel}, []
            pauses = {i: self.rest(data.clips[i], i) for i in reel if rests}
            for i in np.concatenate([random.permutation(reel) for _ in range(_PASSES)]):
                parts.append(clips[i])
                if rests and random.random() < _REST_CHANCE:
                    parts += [pauses[i]] * round(np.exp(random.uniform(*np.log(_REST_CELLS))))
            self.joined.append(Strip.join(parts))

    def _clip(self, clip: Example, index: int) -> Strip:
        video, spans = clip.selection, np.vstack(lay_cells(clip.selection))
        targets = np.tile(np.isin(self.actions, clip.labels), (len(spans), 1))
        known, still = np.ones(len(spans), np.bool_), moving(video, spans) < 1
        return Strip(self._number(video, spans), targets, known, still, np.full(len(spans), index))

    def breadth(self) -> float:
        """The `breadth_of` its actions, from some of each one's cells that move."""
        whole = Strip.join([*self.recorded, *self.joined])
        moves = (np.unique(whole.cells[has & whole.known & ~whole.still]) for has in whole.targets.T)
        by_class = [own[:: len(own) // _MEASURED_CELLS + 1].tolist() for own in moves]
        firsts, widths = np.cumsum([0, *(len(spans) for _, spans in self.sources)]), {}
        for cell in sorted(set(chain(*by_class))):  # each video is then read at one go
            video, spans = self.sources[source := firsts.searchsorted(cell, "right") - 1]
            widths[cell] = breadth_in(video, spans[cell - firsts[source]])
        return breadth_of([[widths[cell] for cell in own] for own in by_class])

    def rest(self, clip: Example, index: int) -> Strip:
        """One cell of background, in which the video's last picture stands still."""
        video = Selection(clip.selection.recording)
        assert video.summary.clock
        start = video.summary.clock.steps[-1] + video.recording.tracker.length
        span = start + np.array([[0, video.recording.tracker.cell_steps]])
        nothing, yes = np.zeros((1, len(self.actions)), np.bool_), np.ones(1, np.bool_)
        return Strip(self._number(video, span), nothing, yes, yes, np.array([index]))


def cell_targets(scoring: Scoring, actions: Sequence[str], seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each cell has each action, and whether that is known.

    A cell has the labels of its middle, and of any bout so brief that its own middle lies in the cell.
    """

    def within(spans: np.ndarray) -> np.ndarray:
        brief = np.diff(spans.mean(axis=1).searchsorted(seconds))[:, 0] > 0
        return covered(spans, seconds.mean(axis=1)) | brief

    targets, known = np.zeros((len(seconds), len(actions)), np.bool_), within(scoring.known)
    for name, bouts in scoring.bouts.items():
        if name in actions:
            targets[:, actions.index(name)] = within(bouts)
        else:
            known &= ~within(bouts)
    return targets, known


def runs(on: np.ndarray) -> Iterator[slice]:
    """
    Examples
    --------
    >>> [(run.start, run.stop) for run in runs(np.array([True, True, False, True]))]
    [(0, 2), (3, 4)]
    """
    changes = np.flatnonzero(np.diff(on, prepend=False, append=False)).tolist()
    return (slice(start, stop) for start, stop in list(pairwise(changes))[::2])
