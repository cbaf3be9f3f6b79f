"""From a probability for each moment to labelled intervals."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np

from kinetrace.checks import check_range, suggestion
from kinetrace.data.clips import class_named
from kinetrace.errors import KinetraceError

_SUREST = 0.9999  # only a table's own labels have a score of 1
_TRACE = 0.01  # a probability under any threshold that is of use

ByClass: TypeAlias = float | Mapping[str | None, float] | None
"""One value for all classes, or one for each that is named. The key None stands for the others."""


@dataclass(frozen=True, order=True)
class Interval:
    """A label from `start` to `end`, in the video's own seconds, with the highest probability that it reaches."""

    start: float
    end: float
    label: str
    score: float = 1.0


@dataclass(frozen=True)
class ClassTotal:
    """How often and how long a class was seen, and when first."""

    count: int
    seconds: float
    first_onset: float | None


@dataclass(frozen=True, eq=False)
class Scores:
    """Each action's probability in each cell of a video.

    Attributes
    ----------
    cells
        (n, 2): their starts and ends, in seconds. They adjoin, but across a gap in the recording.
    probabilities
        (n, actions).
    exclusive
        Whether a moment has one action at most.
    strange
        The bouts that were cleared.
    """

    cells: np.ndarray
    probabilities: np.ndarray
    actions: tuple[str, ...]
    exclusive: bool
    strange: list[Interval] = field(default_factory=list)

    @property
    def background(self) -> np.ndarray:
        """The probability of no action."""
        rest = 1 - self.probabilities.sum(axis=1) if self.exclusive else (1 - self.probabilities).prod(axis=1)
        return rest.clip(min=0)

    def runs(self, on: np.ndarray) -> np.ndarray:
        """(n, 2): the first cell of each unbroken run of a mask, and the one after its last."""
        goes_on = on[:-1] & on[1:] & (self.cells[1:, 0] - self.cells[:-1, 1] < 1e-6)
        return np.c_[np.flatnonzero(on & ~np.r_[False, goes_on]), np.flatnonzero(on & ~np.r_[goes_on, False]) + 1]

    def seconds(self, runs: np.ndarray) -> np.ndarray:
        return np.c_[self.cells[runs[:, 0], 0], self.cells[runs[:, 1] - 1, 1]].round(3)

    def clear(self, bouts: Collection[Interval], kept: Collection[Interval]) -> None:
        """Make bouts background. Their flanks go too, or a lower threshold would find a bout on either side."""
        middles = self.cells.mean(axis=1)
        self.strange.extend(bouts)
        for index, action in enumerate(self.actions):
            inside, spared = (_within(middles, each, action) for each in (bouts, kept))
            own = self.probabilities[:, index]
            for first, stop in self.runs((own > _TRACE) & ~spared):
                if inside[first:stop].any():
                    if self.exclusive:  # the others keep their odds
                        self.probabilities[first:stop] /= (1 - own[first:stop, None]).clip(min=1 - _SUREST)
                    own[first:stop] = 0
            self.probabilities[inside, slice(None) if self.exclusive else index] = 0


def _within(times: np.ndarray, bouts: Collection[Interval], action: str) -> np.ndarray:
    inside = np.zeros(len(times), np.bool_)
    for bout in bouts:
        if bout.label == action:
            inside[slice(*times.searchsorted([bout.start, bout.end]))] = True
    return inside


@dataclass(frozen=True)
class Limits:
    """What a user asks of each action's bouts: a probability (NaN for none), and seconds.

    `named` says whether the probability was given for that action by name.
    """

    min_score: np.ndarray
    min_bout: np.ndarray
    min_gap: np.ndarray
    named: np.ndarray

    @classmethod
    def of(
        cls, actions: Sequence[str], *, min_score: ByClass = None, min_bout: ByClass = None, min_gap: ByClass = None
    ) -> Self:
        named = (
            [class_named(str(name), actions) for name in min_score if name] if isinstance(min_score, Mapping) else []
        )
        return cls(
            _for_each(actions, "min_score", min_score, unset=np.nan, most=1.0),
            _for_each(actions, "min_bout", min_bout, unset=0.0, most=100_000.0),
            _for_each(actions, "min_gap", min_gap, unset=0.0, most=100_000.0),
            np.array([action in named for action in actions], np.bool_),
        )


def _for_each(actions: Sequence[str], name: str, given: ByClass, *, unset: float, most: float) -> np.ndarray:
    values: dict[str | None, float] = {}
    for label, value in given.items() if isinstance(given, Mapping) else [(None, given)] if given is not None else []:
        check_range(name, value, 0.0, most)
        action = None if label is None else class_named(str(label), actions)
        if action is None and label is not None:
            raise KinetraceError(f"{name}: the model has no action {label!r}; {suggestion(str(label), actions)}")
        values[action] = value
    return np.array([values.get(action, values.get(None, unset)) for action in actions], float)


def find_intervals(scores: Scores, limits: Limits) -> list[Interval]:
    """A bout lasts while its action is the likeliest label. Then short gaps are closed, and short bouts dropped.

    Examples
    --------
    >>> edges, wave = np.arange(7) / 2, np.array([[0.9], [0.8], [0.3], [0.6], [0.1], [0.0]])
    >>> scores = Scores(np.c_[edges[:-1], edges[1:]], wave, ("wave",), exclusive=True)
    >>> [(each.start, each.end) for each in find_intervals(scores, Limits.of(["wave"]))]
    [(0.0, 1.0), (1.5, 2.0)]
    >>> find_intervals(scores, Limits.of(["wave"], min_gap=1))
    [Interval(start=0.0, end=2.0, label='wave', score=0.9)]
    """
    favoured = scores.probabilities * _favour(np.where(limits.named | (not scores.exclusive), limits.min_score, np.nan))
    if scores.exclusive:
        chosen = np.c_[scores.background, favoured].argmax(axis=1)[:, None] == 1 + np.arange(len(scores.actions))
    else:
        chosen = favoured > 1 - scores.probabilities
    for on, own, least in zip(chosen.T, scores.probabilities.T, limits.min_score, strict=True):
        runs = scores.runs(on)
        for first, stop in runs[_peaks(own, runs) < least]:
            on[first:stop] = False
    for index in np.flatnonzero(limits.min_gap).tolist():
        _close_gaps(scores, chosen, index, limits.min_gap[index])
    found = []
    for name, on, own, least in zip(scores.actions, chosen.T, scores.probabilities.T, limits.min_bout, strict=True):
        runs = scores.runs(on)
        for (start, end), peak in zip(scores.seconds(runs).tolist(), _peaks(own, runs).tolist(), strict=True):
            if end - start >= least - 1e-6:
                found.append(Interval(start, end, name, min(round(peak, 4), _SUREST)))
    return sorted(found)


def bouts_by_threshold(scores: Scores, action: str, thresholds: Sequence[float]) -> list[np.ndarray]:
    """The spans that `find_intervals` gives one action, with each of some values as its `min_score` alone."""
    own = scores.probabilities[:, index := scores.actions.index(action)]
    others = np.c_[scores.background, np.delete(scores.probabilities, index, axis=1)]
    rival = others.max(axis=1) if scores.exclusive else 1 - own
    runs = (scores.runs(own * favour > rival) for favour in _favour(np.array(thresholds)))
    return [scores.seconds(each[_peaks(own, each) >= least]) for each, least in zip(runs, thresholds, strict=True)]


def _favour(min_score: np.ndarray) -> np.ndarray:
    """A threshold under a half counts an action's probability for more, so that it wins from there up."""
    return np.where(min_score < 0.5, (1 - min_score) / min_score.clip(min=1e-6), 1.0)


def _peaks(values: np.ndarray, runs: np.ndarray) -> np.ndarray:
    return np.maximum.reduceat(np.r_[values, 0], runs.ravel())[::2] if len(runs) else np.empty(0)


def _close_gaps(scores: Scores, chosen: np.ndarray, index: int, shortest: float) -> None:
    """Whatever else lay in a gap gives way, unless actions may overlap."""
    on = chosen[:, index]
    gaps = scores.runs(~on)
    stretches = scores.runs(np.ones_like(on))
    inner = ~np.isin(gaps[:, 0], stretches[:, 0]) & ~np.isin(gaps[:, 1], stretches[:, 1])
    for first, stop in gaps[inner & (np.diff(scores.seconds(gaps))[:, 0] < shortest - 1e-6)]:
        chosen[first:stop] &= not scores.exclusive
        on[first:stop] = True


def class_totals(intervals: Sequence[Interval], classes: Sequence[str]) -> dict[str, ClassTotal]:
    totals = {}
    for name in classes:
        own = [each for each in intervals if each.label == name]
        seconds = round(sum(each.end - each.start for each in own), 3)
        totals[name] = ClassTotal(len(own), seconds, min((each.start for each in own), default=None))
    return totals
