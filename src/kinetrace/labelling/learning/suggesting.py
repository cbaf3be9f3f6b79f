"""Suggestions for a recording: from the user's labels, and from a saved model until those outweigh it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kinetrace.data.clips import Scoring, class_named
from kinetrace.data.spans import total, union
from kinetrace.labelling.learning.quick_head import QuickHead
from kinetrace.labelling.learning.short_cells import ShortCells
from kinetrace.labelling.learning.stretches import Stretches
from kinetrace.timelines.scores import Scores

_SAVED_MODEL_SECONDS = 300  # it counts as so much labelling


class SavedModelScores(NamedTuple):
    """What a saved model says of a recording: (cells, actions) probabilities, and the spans that it was trained on."""

    actions: tuple[str, ...]
    probabilities: np.ndarray
    seen: np.ndarray = union([])


@dataclass(frozen=True, eq=False)
class Lesson:
    """A recording that is ready to be learned from, with its labels.

    `scored` are the spans that the user has called so. The scoring knows those, and the time of every bout.
    """

    cells: ShortCells
    stretches: Stretches
    scoring: Scoring
    scored: np.ndarray
    saved_scores: SavedModelScores | None = None


class Judgement(NamedTuple):
    """The probabilities along a recording, and for each cell a doubt from 0 to 1."""

    scores: Scores
    doubts: np.ndarray


@dataclass(frozen=True)
class Suggester:
    """`weight` is that of the head beside a saved model."""

    head: QuickHead | None
    weight: float
    multi_label: bool

    @classmethod
    def fit(cls, lessons: Sequence[Lesson], *, multi_label: bool) -> Self:
        labelled = [(each.cells, each.scoring) for each in lessons if len(each.scoring.known)]
        seconds = sum(total(scoring.known) for _, scoring in labelled)
        head = QuickHead.fit(labelled, multi_label=multi_label)
        return cls(head, seconds / (seconds + _SAVED_MODEL_SECONDS), multi_label)

    def judge(self, lesson: Lesson) -> Judgement | None:
        """The doubt is from before decoding, which is sure of whole stretches on little evidence."""
        if self.head and lesson.saved_scores:
            alone, decoded = self.head.probabilities(lesson.cells)
            (actions, alone), (_, decoded) = (self._blended(own, lesson.saved_scores) for own in (alone, decoded))
        elif self.head:
            actions, (alone, decoded) = self.head.actions, self.head.probabilities(lesson.cells)
        elif lesson.saved_scores:
            actions, alone, decoded = (
                lesson.saved_scores.actions,
                lesson.saved_scores.probabilities,
                lesson.saved_scores.probabilities,
            )
        else:
            return None
        return Judgement(
            Scores.of_whole(lesson.cells.seconds, decoded, actions, not self.multi_label), self._doubts(alone)
        )

    def _blended(self, own: np.ndarray, saved_scores: SavedModelScores) -> tuple[tuple[str, ...], np.ndarray]:
        """Of a class that only one of the two knows, the other has no say."""
        assert self.head
        theirs = [class_named(name, self.head.actions) or name for name in saved_scores.actions]
        actions = tuple(dict.fromkeys([*self.head.actions, *theirs]))
        ours, saved = np.zeros((2, len(own), len(actions)))
        ours[:, : own.shape[1]], saved[:, list(map(actions.index, theirs))] = own, saved_scores.probabilities
        only_ours, only_saved = ~np.isin(actions, theirs), ~np.isin(actions, self.head.actions)
        if self.multi_label:
            weights = np.where(only_ours, 1, np.where(only_saved, 0, self.weight))
            return actions, weights * ours + (1 - weights) * saved
        ours_filled = np.where(only_saved, saved, ours * (1 - saved[:, only_saved].sum(axis=1, keepdims=True)))
        saved_filled = np.where(only_ours, ours, saved * (1 - ours[:, only_ours].sum(axis=1, keepdims=True)))
        return actions, self.weight * ours_filled + (1 - self.weight) * saved_filled

    def _doubts(self, probabilities: np.ndarray) -> np.ndarray:
        """One less the margin between the two likeliest labels."""
        if self.multi_label:
            return 1 - np.abs(2 * probabilities - 1).min(axis=1)
        ranked = np.sort(np.c_[1 - probabilities.sum(axis=1), probabilities], axis=1)
        return (1 - ranked[:, -1] + ranked[:, -2]).clip(0, 1)
