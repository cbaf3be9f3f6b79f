"""Whether a clip is like the training clips of the class that it is about to be given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from kinetrace.channels.base import TrainingSet, unit
from kinetrace.channels.vectors import Vectors, lengths, products, weighted_sums
from kinetrace.model.calibration import Calibration, rare_classes

# The shares of clips of its own kind, and otherwise judged right, that each test may refuse.
_BY_WORDS = 0.003
_BY_EVIDENCE = 0.012

_FEWEST_CLIPS = 20  # limits that are set on fewer refuse far more than their share
_TIGHT = 0.7  # of a class's usual likeness in words. Where its own clips can have less, that says nothing of strangers


@dataclass(frozen=True)
class Familiarity:
    """Two tests, both set on held-out training clips. Likeness is the mean cosine with a class's training clips.

    Where the classes are alike and tight, strange motion shows in its words. Where they are varied, any words may
    occur, and it shows in weak evidence: a low sum of the Fisher vector's likeness and the decision value.

    Attributes
    ----------
    fisher, words
        Each class's mean unit vector.
    factors
        Of the Fisher likeness and of the decision value, in that sum.
    least_evidence, least_words
        For each class.
    """

    fisher: np.ndarray
    words: np.ndarray
    factors: np.ndarray
    least_evidence: np.ndarray
    least_words: np.ndarray

    @classmethod
    def fit(cls, fisher: Vectors, words: Vectors, decisions: np.ndarray, data: TrainingSet) -> Self:
        """`decisions` are the held-out ones. With too few that were right, every clip passes."""
        (fisher_means, like_fisher), (words_means, like_words) = (_likeness(each, data) for each in (fisher, words))
        anything = np.full(data.targets.shape[1], -np.inf)
        lenient = cls(fisher_means, words_means, np.ones(2), anything, anything)
        calibration = Calibration.fit(decisions, data.targets, multi_label=data.multi_label)
        said = calibration.probabilities(decisions).argmax(axis=1)
        moving = np.array([not selection.still for selection in data.selections])
        rows = np.flatnonzero(data.targets[np.arange(len(said)), said] & moving & ~np.isnan(decisions).any(axis=1))
        if len(rows) < _FEWEST_CLIPS:
            return lenient
        said, sizes = said[rows], np.bincount(said[rows], minlength=len(anything))

        def by_class(values: np.ndarray) -> np.ndarray:
            return np.bincount(said, values, len(sizes)) / sizes.clip(min=1)

        own_words = like_words[rows, said]
        usual_words = by_class(own_words).clip(min=1e-6)
        least_share = _low_end(own_words / usual_words[said], _BY_WORDS)
        least_words = usual_words * least_share if least_share >= _TIGHT else anything

        both = np.c_[like_fisher[rows, said], decisions[rows, said]]
        factors = 1 / both.std(axis=0).clip(min=1e-6)
        evidence, rare = both @ factors, rare_classes(data.targets.sum(axis=0))
        handicaps = rare * (by_class(evidence) - np.median(evidence)).clip(max=0)
        least_evidence = handicaps + _low_end(evidence - handicaps[said], _BY_EVIDENCE)
        least_evidence, least_words = (np.where(sizes > 0, least, -np.inf) for least in (least_evidence, least_words))
        return replace(lenient, factors=factors, least_evidence=least_evidence, least_words=least_words)

    def margins(self, fisher: np.ndarray, words: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """(2, classes): by how much each test is passed."""
        evidence = np.c_[self.fisher @ unit(fisher), decisions] @ self.factors
        return np.array([evidence - self.least_evidence, self.words @ unit(words) - self.least_words]).clip(max=1e6)

    def arrays(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**arrays)


def _likeness(vectors: Vectors, data: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean unit vector; and each clip's likeness to each class, from when it was held out."""
    scales = 1 / lengths(vectors).clip(min=1e-12)

    def means(among: np.ndarray | bool) -> np.ndarray:
        members = data.targets.T & among
        return weighted_sums(members * scales / members.sum(axis=1, keepdims=True).clip(min=1), vectors)

    likeness = np.zeros(data.targets.shape)
    for fold in data.held_out:
        likeness[fold.test] = (products(vectors, means(fold.train)) * scales[:, None])[fold.test]
    return means(True), likeness


def _low_end(values: Sequence[float] | np.ndarray, share: float) -> float:
    """What about this share of new values falls below, by an exponential tail through the lowest of these.

    A plain quantile could never lie below the least value, however few there are.
    """
    values, count = np.sort(values), max(len(values) // 10, 5)
    return values[count] - (values[count] - values[:count]).mean() * np.log(count / (len(values) * share))
