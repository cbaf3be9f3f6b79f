"""Which stretch to label next."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from kinetrace.data.spans import covered
from kinetrace.labelling.learning.stretches import CHECK_EVERY, Stretches
from kinetrace.labelling.learning.suggesting import Judgement, Lesson

_RANDOM_AT_FIRST = 20  # stretches. A head that has seen fewer does not know what it doubts
_NEIGHBOURS_DOUBT = 0.7
_RECENT = 4

Reason = Literal["doubt", "random", "check"]


class Candidates(NamedTuple):
    """For each of a recording's stretches: whether it is done; and if known, its doubt and whether it shows motion."""

    stretches: Stretches
    done: np.ndarray
    doubts: np.ndarray | None = None
    moves: np.ndarray | None = None

    @classmethod
    def of(cls, lesson: Lesson, judgement: Judgement | None) -> "Candidates":
        """What is known already is in no doubt."""
        stretches, known, middles = lesson.stretches, lesson.scoring.known, lesson.cells.middles
        doubts = stretches.means(middles, judgement.doubts * ~covered(known, middles)) if judgement else None
        return cls(
            stretches, stretches.done(known, lesson.scored), doubts, stretches.means(middles, lesson.cells.moves) > 0
        )


class Choice(NamedTuple):
    recording: int
    stretch: int
    reason: Reason


class Chooser:
    """It offers no stretch twice until all have been offered, so a user may pass one over."""

    def __init__(self, seed: int | None = None) -> None:
        self._random, self._offered = np.random.default_rng(seed), list[Choice]()

    def next(self, recordings: Sequence[Candidates | None]) -> Choice | None:
        """The most doubtful stretch; but one in five is a check, drawn by chance alone. None if all are done."""
        ready = {number: each for number, each in enumerate(recordings) if each}
        if all(each.done.all() for each in ready.values()):
            return None
        firsts = dict(zip(ready, np.cumsum([0, *(len(each.done) for each in ready.values())]).tolist(), strict=False))
        done, is_check, doubts, moves = (
            np.concatenate(own) for own in zip(*map(_columns, ready.values()), strict=True)
        )
        offered = [firsts[each.recording] + each.stretch for each in self._offered if each.recording in firsts]
        free = ~done & ~np.isin(np.arange(len(done)), offered)
        if not free.any():
            self._offered, free = [], ~done
        checks, others, turn = free & is_check, free & ~is_check, len(self._offered) + 1
        reason: Reason
        if checks.any() and (turn % CHECK_EVERY == 0 or not others.any()):
            reason, place = "check", self._random.choice(np.flatnonzero(checks))
        elif doubts[others].any() and done.sum() >= _RANDOM_AT_FIRST:
            for last in offered[-_RECENT:]:  # the head may not have learned from these yet
                doubts[max(last - 1, 0) : last + 2] *= _NEIGHBOURS_DOUBT
            reason, place = "doubt", (doubts * others).argmax()
        else:  # where little happens, chance alone would show nothing but stillness
            wanted = others & moves if turn % 2 and (others & moves).any() else others
            reason, place = "random", self._random.choice(np.flatnonzero(wanted))
        recording = max(number for number, first in firsts.items() if first <= place)
        self._offered.append(Choice(recording, int(place) - firsts[recording], reason))
        return self._offered[-1]


def _columns(own: Candidates) -> tuple[np.ndarray, ...]:
    doubts = np.zeros(len(own.done)) if own.doubts is None else own.doubts
    return own.done, own.stretches.is_check, doubts, np.zeros_like(own.done) if own.moves is None else own.moves
