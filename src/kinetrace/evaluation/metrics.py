"""Figures of merit, from predictions and the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score

from kinetrace.model.model import Prediction

_RESAMPLES = 2000


@dataclass(frozen=True, kw_only=True)
class ClassFigures:
    """One class's results. A figure is None where it is undefined, as precision is for a class never predicted."""

    clips: int
    unjudged: int
    precision: float | None
    recall: float | None
    average_precision: float | None


class Outcomes:
    """Predictions beside the truth, as arrays of shape (clips, classes).

    A clip is right if it gets exactly its own labels. One that was not judged is wrong, and is never retrieved.
    """

    def __init__(self, predictions: Sequence[Prediction], truth: np.ndarray, classes: Sequence[str]) -> None:
        self._classes, self._truth = classes, truth
        self._chosen = np.array([[name in p.labels for name in classes] for p in predictions])
        self._scores = np.array([[p.scores.get(name, -1.0) for name in classes] for p in predictions])
        self._unjudged = np.array([p.reason is not None for p in predictions])
        self.right = (self._chosen == truth).all(axis=1) & ~self._unjudged

    def confusion(self) -> list[list[int]]:
        """How many clips of the row's class were given the column's."""
        return (self._truth.T.astype(int) @ self._chosen).tolist()

    def majority_baseline(self) -> float:
        """The accuracy of always giving the commonest answer."""
        return float(np.unique(self._truth, axis=0, return_counts=True)[1].max() / len(self._truth))

    def per_class(self) -> dict[str, ClassFigures]:
        figures = {}
        for name, true, chosen, scores in zip(
            self._classes, self._truth.T, self._chosen.T, self._scores.T, strict=True
        ):
            figures[name] = ClassFigures(
                clips=int(true.sum()),
                unjudged=int(self._unjudged[true].sum()),
                precision=float(true[chosen].mean()) if chosen.any() else None,
                recall=float(chosen[true].mean()) if true.any() else None,
                average_precision=self._average_precision(true, scores) if true.any() else None,
            )
        return figures

    def _average_precision(self, true: np.ndarray, scores: np.ndarray) -> float:
        judged = ~self._unjudged
        if not true[judged].any():
            return 0.0
        return float(average_precision_score(true[judged], scores[judged]) * judged[true].mean())


def accuracy_interval(right: np.ndarray, groups: np.ndarray, seed: int) -> tuple[float, float]:
    """A 95% interval, from resampling whole groups.

    Resampling collapses to a point when every clip is right, so the interval is never narrower than
    Wilson's for as many independent clips.
    """
    low, high = resampled_interval(right, groups, seed)
    wilson = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return float(min(low, wilson.low)), float(max(high, wilson.high))


def resampled_interval(values: np.ndarray, groups: np.ndarray, seed: int) -> tuple[float, float]:
    """A 95% interval for the mean, from drawing whole groups with replacement."""
    groups = np.unique(groups, return_inverse=True)[1]
    sums, sizes = np.bincount(groups, values), np.bincount(groups)
    return middle_of([sums[draw].sum() / sizes[draw].sum() for draw in resamples(len(sizes), seed)])


def resamples(count: int, seed: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    return (random.integers(count, size=count) for _ in range(_RESAMPLES))


def middle_of(values: Sequence[float]) -> tuple[float, float]:
    """The range of the middle 95%."""
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


@dataclass(frozen=True)
class Reliability:
    """For each tenth of probability that was used: the mean stated, the share that was right, and the count."""

    stated: np.ndarray
    right: np.ndarray
    counts: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.abs(self.stated - self.right) @ self.counts / max(self.counts.sum(), 1))


def reliability(
    predictions: Sequence[Prediction], truths: Sequence[Sequence[str]], *, multi_label: bool
) -> Reliability:
    """Of each clip's label, or with several labels of all its scores."""
    pairs = [
        (score, name in truth)
        for prediction, truth in zip(predictions, truths, strict=True)
        for name, score in prediction.scores.items()
        if multi_label or name == prediction.label
    ]
    scores, right = np.array(pairs, float).reshape(-1, 2).T
    _, bins, counts = np.unique(np.minimum(scores * 10, 9).astype(int), return_inverse=True, return_counts=True)
    return Reliability(np.bincount(bins, scores) / counts, np.bincount(bins, right) / counts, counts)
