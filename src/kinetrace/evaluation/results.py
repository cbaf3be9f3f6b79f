"""The result of an evaluation."""

import logging
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from kinetrace.channels.stream_errors import StreamErrors
from kinetrace.data.benchmarks import BENCHMARKS, Holdings
from kinetrace.data.clips import Clip
from kinetrace.errors import InputError
from kinetrace.evaluation.metrics import ClassFigures, Outcomes, accuracy_interval, resampled_interval
from kinetrace.evaluation.timeline_figures import TimelineFigures
from kinetrace.features.analysis import Analysis
from kinetrace.model.model import Model, Prediction
from kinetrace.model.recipe import Recipe

_log = logging.getLogger("kinetrace")


@dataclass(frozen=True)
class Trial:
    """One test of one clip. Trials of the same `group` are not independent."""

    fold: str
    clip: Clip
    group: int
    prediction: Prediction

    @property
    def right(self) -> bool:
        return self.prediction.reason is None and set(self.prediction.labels) == set(self.clip.labels)

    def to_dict(self) -> dict[str, Any]:
        start, end = self.clip.span if self.clip.segment else (None, None)
        return {
            "path": str(self.clip.path),
            "start": None if start is None else round(float(start), 3),
            "end": None if end is None else round(float(end), 3),
            "fold": self.fold,
            "true": list(self.clip.labels),
            "predicted": list(self.prediction.labels),
            "right": self.right,
            "reason": self.prediction.reason,
            "scores": self.prediction.scores,
        } | ({"region": self.clip.region} if self.clip.region else {})


@dataclass(frozen=True)
class Difference:
    """A gain in accuracy on the same clips, with its 95% interval from resampling groups.

    It is `within_noise` unless both that interval and a sign test of the clips say otherwise.
    """

    gain: float
    interval: tuple[float, float]
    within_noise: bool


def difference(trials: Sequence[Trial], others: Sequence[Trial], seed: int) -> Difference:
    right = {(trial.fold, trial.clip): trial.right for trial in others}
    shared = [trial for trial in trials if (trial.fold, trial.clip) in right]
    gains = np.array([trial.right - right[trial.fold, trial.clip] for trial in shared])
    low, high = resampled_interval(gains, np.array([trial.group for trial in shared]), seed)
    noise = low <= 0 <= high or binomtest(int((gains > 0).sum()), np.count_nonzero(gains)).pvalue > 0.05
    return Difference(float(gains.mean()), (low, high), bool(noise))


@dataclass(frozen=True)
class CurvePoint:
    """The accuracy with so many training clips a fold, and what all of them gain over that."""

    clips: int
    accuracy: float
    behind_all: Difference


@dataclass(frozen=True)
class FoldFigures:
    name: str
    clips: int
    accuracy: float
    mean_class_accuracy: float
    mean_average_precision: float


@dataclass(frozen=True, kw_only=True)
class BenchmarkFigures:
    """A benchmark's own figure: the mean of `metric` over its splits.

    It can be set beside published ones only if the run is `complete`. `shortfalls` says why it is not.
    """

    name: str
    metric: str
    score: float
    splits: dict[str, float]
    complete: bool
    shortfalls: list[str]


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How well a method or a model did on clips that it had not seen. Shares run from 0 to 1.

    Attributes
    ----------
    method, classes, multi_label, clips, source
        What was tested, on how many clips, and from which folder or table.
    accuracy, accuracy_interval
        The share of test clips, over all folds, that got exactly their labels; and its 95% interval.
    mean_class_accuracy, mean_average_precision
        Means over the classes that have test clips.
    majority_baseline
        The accuracy of always giving the commonest answer.
    grouped
        Whether the data named groups, or was segments of several recordings; those were then kept whole.
    per_class, folds
        The figures of each class, and of each fold.
    timeline
        For recordings: how well their whole timelines agree with the table. The other figures are then of pieces that
        were cut at the true boundaries, which is easier.
    benchmark
        A public benchmark's own figure, if one was run.
    confusion
        Counts with a row for each true class and a column for each predicted one, in `classes` order.
    duplicates
        Sets of files that show the same footage. No model was tested on footage that it had seen in another.
    failed
        Videos and rows that could not be used. They are in no figure.
    learning_curve, stream_errors
        Empty unless they were asked for. The second is for method hallucinate.
    recipe, analysis
        The settings as they were given, and the analysis that the last fold chose.
    trials
        For each test clip, in the data's order: its `clip`, `fold` and `prediction`, and whether that was `right`.
        `predictions` lists only those. Videos that `failed` are left out.

    Examples
    --------
    >>> trial = kinetrace.evaluate("clips/", folds=2).trials[0]
    >>> trial.clip.labels, trial.prediction.label
    (('jump',), 'jump')
    """

    method: str
    classes: list[str]
    multi_label: bool
    clips: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    mean_class_accuracy: float
    mean_average_precision: float
    majority_baseline: float
    grouped: bool
    per_class: dict[str, ClassFigures]
    confusion: list[list[int]]
    folds: list[FoldFigures]
    duplicates: list[list[str]]
    failed: list[InputError]
    timeline: TimelineFigures | None = None
    benchmark: BenchmarkFigures | None = None
    learning_curve: list[CurvePoint] = field(default_factory=list)
    stream_errors: list[StreamErrors] = field(default_factory=list, repr=False)
    source: Path = field(repr=False)
    recipe: Recipe = field(repr=False)
    analysis: Analysis = field(repr=False)
    trials: list[Trial] = field(repr=False)

    @property
    def predictions(self) -> list[Prediction]:
        return [trial.prediction for trial in self.trials]

    def commonest_confusions(self, most: int = 20) -> list[tuple[str, str, int]]:
        """A true class, what it was taken for, and how often."""
        pairs = [(n, i, j) for i, row in enumerate(self.confusion) for j, n in enumerate(row) if n and i != j]
        return [(self.classes[i], self.classes[j], n) for n, i, j in sorted(pairs, reverse=True)[:most]]

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data, with each test clip's result in "predictions"."""
        plain = asdict(replace(self, failed=[], trials=[], timeline=None))
        figures = {each.name: plain[each.name] for each in fields(self) if each.repr}
        failed = [{"path": error.path, "cause": error.cause} for error in self.failed]
        figures["timeline"] = self.timeline and self.timeline.to_dict()
        return figures | {"failed": failed, "predictions": [trial.to_dict() for trial in self.trials]}


def summarise(
    trials: list[Trial],
    classes: Sequence[str],
    model: Model,
    *,
    source: Path,
    grouped: bool,
    duplicates: list[list[str]],
    failed: list[InputError],
    source_fps: float | None,
    seed: int,
) -> Evaluation:
    for trial in trials:
        if trial.prediction.reason and not trial.clip.territory:  # a recording is judged by its timeline
            _log.warning("%s: counted as an error: %s", trial.clip, trial.prediction.reason)
    outcomes, overall = _outcomes(trials, classes), _figures("", trials, classes)
    return Evaluation(
        method=model.recipe.method,
        classes=list(classes),
        multi_label=model.multi_label,
        clips=len(trials),
        accuracy=overall.accuracy,
        accuracy_interval=accuracy_interval(outcomes.right, np.array([trial.group for trial in trials]), seed),
        mean_class_accuracy=overall.mean_class_accuracy,
        mean_average_precision=overall.mean_average_precision,
        majority_baseline=outcomes.majority_baseline(),
        grouped=grouped,
        per_class=outcomes.per_class(),
        confusion=outcomes.confusion(),
        folds=_by_fold(trials, classes),
        duplicates=duplicates,
        failed=failed,
        source=source,
        recipe=model.recipe,
        analysis=replace(model.recipe.analysis, source_fps=source_fps),
        trials=trials,
    )


def benchmark_figures(result: Evaluation, holdings: Holdings) -> BenchmarkFigures:
    """Videos with no label are left out: Charades' own evaluation ranks them last, which comes to the same."""
    name = str(holdings.listed.benchmark)
    metric, shortfalls = BENCHMARKS[name].metric, list(holdings.shortfalls)
    folds = _by_fold([trial for trial in result.trials if trial.clip.labels], result.classes)
    splits = {fold.name: getattr(fold, metric) for fold in folds}
    if unrun := {split for clip in holdings.listed.clips for split, _ in clip.roles} - set(splits):
        shortfalls.append(f"{len(unrun)} of its splits could not be run")
    if result.failed:
        shortfalls.append(f"{len(result.failed)} of its videos or segments could not be used")
    score = statistics.fmean(splits.values() or [0.0])
    return BenchmarkFigures(
        name=name, metric=metric, score=score, splits=splits, complete=not shortfalls, shortfalls=shortfalls
    )


def _outcomes(trials: Sequence[Trial], classes: Sequence[str]) -> Outcomes:
    truth = np.array([[name in trial.clip.labels for name in classes] for trial in trials])
    return Outcomes([trial.prediction for trial in trials], truth, classes)


def _by_fold(trials: Sequence[Trial], classes: Sequence[str]) -> list[FoldFigures]:
    names = dict.fromkeys(trial.fold for trial in trials)
    return [_figures(name, [trial for trial in trials if trial.fold == name], classes) for name in names]


def _figures(name: str, trials: Sequence[Trial], classes: Sequence[str]) -> FoldFigures:
    outcomes = _outcomes(trials, classes)
    tested = [(c.recall, c.average_precision) for c in outcomes.per_class().values() if c.clips]
    recall, precision = np.mean(np.array(tested or [(0, 0)], float), axis=0).tolist()
    return FoldFigures(name, len(trials), float(outcomes.right.mean()), recall, precision)
