"""From a probability for each moment to labelled intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from kinetrace.checks import check_range, suggestion
from kinetrace.data.clips import class_named
from kinetrace.data.spans import total, union
from kinetrace.errors import KinetraceError
from kinetrace.timelines.scores import SUREST, Interval, Scores

ByClass: TypeAlias = float | Mapping[str | None, float] | None
"""One value for all classes, or one for each that is named. The key None stands for the others."""


@dataclass(frozen=True)
class ClassTotal:
    """How often a class was seen, for how long any mover showed it, and when first."""

    count: int
    seconds: float
    first_onset: float | None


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
    >>> scores = Scores.of_whole(np.c_[edges[:-1], edges[1:]], wave, ("wave",), exclusive=True)
    >>> [(each.start, each.end) for each in find_intervals(scores, Limits.of(["wave"]))]
    [(0.0, 1.0), (1.5, 2.0)]
    >>> [(each.start, each.end, each.score) for each in find_intervals(scores, Limits.of(["wave"], min_gap=1))]
    [(0.0, 2.0, 0.9)]
    """
    return intervals_of(scores, likeliest(scores, limits), limits)


def likeliest(scores: Scores, limits: Limits, bonus: np.ndarray | float = 1.0) -> np.ndarray:
    """(cells, actions): whether each is the likeliest label there, if its probability counts `bonus` times."""
    favour = _favour(np.where(limits.named | (not scores.exclusive), limits.min_score, np.nan))
    favoured = scores.probabilities * favour * bonus
    if scores.exclusive:
        return np.c_[scores.background, favoured].argmax(axis=1)[:, None] == 1 + np.arange(len(scores.actions))
    return favoured > 1 - scores.probabilities


def intervals_of(scores: Scores, chosen: np.ndarray, limits: Limits) -> list[Interval]:
    """Of the cells that are `chosen` for each action, as far as they meet the limits."""
    chosen = chosen.copy()
    for index in np.flatnonzero(limits.min_score > 0).tolist():
        runs = scores.runs(on := chosen[:, index])
        for first, stop in runs[_peaks(scores.probabilities[:, index], runs) < limits.min_score[index]]:
            on[first:stop] = False
    for index in np.flatnonzero(limits.min_gap).tolist():
        _close_gaps(scores, chosen, index, limits.min_gap[index])
    found = []
    for name, on, own, least in zip(scores.actions, chosen.T, scores.probabilities.T, limits.min_bout, strict=True):
        runs = scores.runs(on)
        for run, (start, end), peak in zip(
            runs, scores.seconds(runs).tolist(), _peaks(own, runs).tolist(), strict=True
        ):
            if end - start >= least - 1e-6:
                score, mover = min(round(peak, 4), SUREST), int(scores.movers[run[0]])
                found.append(Interval(start, end, name, score, scores.box(*run), mover))
    return sorted(found)


def bouts_by_threshold(scores: Scores, action: str, thresholds: Sequence[float]) -> list[np.ndarray]:
    """The spans that `find_intervals` gives one action, with each of some values as its `min_score` alone."""
    own = scores.probabilities[:, index := scores.actions.index(action)]
    others = np.c_[scores.background, np.delete(scores.probabilities, index, axis=1)]
    rival = others.max(axis=1) if scores.exclusive else 1 - own
    runs = (scores.runs(own * favour > rival) for favour in _favour(np.array(thresholds)))
    return [
        union(scores.seconds(own_runs[_peaks(own, own_runs) >= t]))
        for own_runs, t in zip(runs, thresholds, strict=True)
    ]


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
        seconds = round(total(union((each.start, each.end) for each in own)), 3)
        totals[name] = ClassTotal(len(own), seconds, min((each.start for each in own), default=None))
    return totals
