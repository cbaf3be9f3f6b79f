"""The figures of timelines, pooled over the tested recordings."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from scipy.stats import chi2

from kinetrace.data.clips import is_background
from kinetrace.data.spans import common
from kinetrace.evaluation.metrics import middle_of, resamples
from kinetrace.evaluation.recordings import RecordingTrial
from kinetrace.timelines.agreement import Agreement, ClassAgreement, Tally, count_agreement, count_events, spans_of
from kinetrace.timelines.intervals import Limits, bouts_by_threshold
from kinetrace.timelines.results import Timeline
from kinetrace.timelines.truth import true_intervals, within
from kinetrace.video.clock import required_clock

THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)

_Range = tuple[float, float]


@dataclass(frozen=True)
class Threshold:
    """What a class's `min_score` would give, with the other classes' left as they are."""

    min_score: float
    found: int
    recall: float | None
    false_alarms: int
    false_alarms_per_hour: float


@dataclass(frozen=True, kw_only=True)
class ClassEvents(ClassAgreement):
    """`recall` is the share of true bouts that were found. Intervals are of 95%."""

    recall: float | None
    recall_interval: _Range | None
    false_alarms_per_hour_interval: _Range
    thresholds: list[Threshold]


@dataclass(frozen=True, kw_only=True)
class TimelineFigures(Agreement):
    """An `Agreement` of all tested recordings together.

    Attributes
    ----------
    frame_accuracy_interval, mean_f1_interval, segment_f1_interval
        Of 95%. The last is at an overlap of 0.5.
    recordings
        Each one's fold and `Timeline`, which has its truth and its own agreement.
    """

    per_class: dict[str, ClassEvents]  # type: ignore[assignment]
    frame_accuracy_interval: _Range | None
    mean_f1_interval: _Range | None
    segment_f1_interval: _Range | None
    recordings: list[tuple[str, Timeline]] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        recordings = [
            {"path": str(each.path), "fold": fold, "agreement": each.agreement and asdict(each.agreement)}
            | ({"region": each.area} if each.area else {})
            for fold, each in self.recordings
        ]
        return asdict(replace(self, recordings=[])) | {"recordings": recordings}


def timeline_figures(trials: Sequence[RecordingTrial], classes: Sequence[str], seed: int) -> TimelineFigures | None:
    if not trials:
        return None
    truths = [within(true_intervals(trial.scoring.bouts, classes), trial.area) for trial in trials]
    labels = {*classes, *(bout.label for true in truths for bout in true)}
    names = sorted(name for name in labels if not is_background(name))
    recordings, by_group, onset_errors = [], dict[int, list[Tally]](), list[float]()
    for trial, true in zip(trials, truths, strict=True):
        actions, clock = trial.scores.actions, required_clock(trial.summary.clock, trial.viewport.path)
        found = Timeline.of(trial.viewport, trial.summary, actions, trial.scores, Limits.of(actions))
        intervals = within(found.intervals, trial.area)
        tally, errors = count_agreement(intervals, true, names, clock, trial.area)
        own = tally.agreement(names, errors)
        recordings.append(
            (trial.fold, replace(found, intervals=intervals, truth=true, scored=trial.area, agreement=own))
        )
        by_group.setdefault(trial.group, []).append(tally)
        onset_errors += errors
    groups = list(map(Tally.sum, by_group.values()))
    whole, drawn = Tally.sum(groups), [Tally.sum([groups[i] for i in draw]) for draw in resamples(len(groups), seed)]
    pooled, bouts = whole.agreement(names, onset_errors), sum(map(len, truths))

    def interval(figure: Callable[[Tally], float | None]) -> _Range | None:
        values = [value for tally in drawn if (value := figure(tally)) is not None]
        return middle_of(values) if values and len(groups) > 1 else None

    def of_share(figure: Callable[[Tally], float | None], bouts: int) -> _Range | None:
        """Resampling would call no error at all certain, so no interval is narrower than for independent bouts."""
        share = figure(whole)
        return None if share is None else _around(_wilson(share, max(bouts, 1)), interval(figure))

    def events(index: int, name: str) -> ClassEvents:
        own, true = pooled.per_class[name], int(whole.events[index, :2].sum())
        poisson = np.nan_to_num(chi2.ppf([0.025, 0.975], 2 * own.false_alarms + np.array([0, 2]))) / 2
        rates = interval(lambda t: t.an_hour(t.events[index, 2]))
        return ClassEvents(
            **vars(own),
            recall=own.found / true if true else None,
            recall_interval=of_share(
                lambda t: t.events[index, 0] / n if (n := t.events[index, :2].sum()) else None, true
            ),
            false_alarms_per_hour_interval=_around(list(map(whole.an_hour, poisson)), rates),
            thresholds=_thresholds(trials, [spans_of(each, name) for each in truths], name, whole),
        )

    return TimelineFigures(
        **vars(replace(pooled, per_class={name: events(index, name) for index, name in enumerate(names)})),
        frame_accuracy_interval=of_share(lambda tally: tally.frame_accuracy, bouts),
        mean_f1_interval=of_share(lambda tally: tally.mean_f1, bouts),
        segment_f1_interval=of_share(lambda tally: tally.segment_f1(0.5), bouts),
        recordings=recordings,
    )


def _wilson(share: float, count: int) -> _Range:
    doubt = 1.96**2 / count
    middle, half = share + doubt / 2, (doubt * share * (1 - share) + doubt**2 / 4) ** 0.5
    return max((middle - half) / (1 + doubt), 0.0), min((middle + half) / (1 + doubt), 1.0)


def _around(one: Sequence[float], other: _Range | None) -> _Range:
    ends = [*one, *(other or ())]
    return float(min(ends)), float(max(ends))


def _thresholds(
    trials: Sequence[RecordingTrial], truths: Sequence[np.ndarray], name: str, whole: Tally
) -> list[Threshold]:
    counts = np.zeros((len(THRESHOLDS), 3), np.int64)
    for trial, true in zip(trials, truths, strict=True):
        if name in trial.scores.actions:
            bouts = bouts_by_threshold(trial.scores, name, THRESHOLDS)
            counts += [count_events(common(spans, trial.area), true) for spans in bouts]
    true_count = sum(map(len, truths))
    return [
        Threshold(least, found, found / true_count if true_count else None, false, whole.an_hour(false))
        for least, (found, _, false) in zip(THRESHOLDS, counts.tolist(), strict=True)
    ]
