"""What happens when in a long recording."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, Unpack

import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.footage import Footage, reached, signatures_of
from kinetrace.features.pipeline import features_of
from kinetrace.features.selection import Selection
from kinetrace.features.summary import Summary
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import runtime_for
from kinetrace.timelines.agreement import Agreement, count_agreement
from kinetrace.timelines.intervals import ByClass, ClassTotal, Interval, Limits, Scores, class_totals, find_intervals
from kinetrace.timelines.judging import scores_along
from kinetrace.timelines.sliding import in_windows, usual_window
from kinetrace.timelines.truth import read_truth, true_intervals, true_scoring, within
from kinetrace.video.clock import Grid, Length, required_clock

_log = logging.getLogger("kinetrace")

_BACKBONE_STEP = Length(0.25)


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline:
    """What happens when in one video. Times are in seconds.

    Attributes
    ----------
    path, duration, classes
        The video, its length, and the model's classes.
    intervals
        Each has `start`, `end`, `label` and `score`. They are in order of their starts.
        Those of a multi-label model may overlap.
    totals
        The `count`, `seconds` and `first_onset` of each class but background.
    times, scores
        Moments along the video, and (moments, classes) the probabilities there.
    gaps
        (n, 2): the stretches in which the recording has no frames. They have no moments and no label.
    start_seconds
        When a player shows the first frame, from which all other times count.
    truth, scored, agreement
        If a table was given: the true intervals, (n, 2) the stretches that were compared, and how well they match.

    Examples
    --------
    >>> kinetrace.timeline("model.safetensors", "long.mp4").totals["squat"].count
    0
    """

    path: Path
    duration: float
    classes: tuple[str, ...]
    intervals: list[Interval]
    totals: dict[str, ClassTotal]
    times: np.ndarray = field(repr=False)
    scores: np.ndarray = field(repr=False)
    gaps: np.ndarray = field(default_factory=lambda: np.empty((0, 2)), repr=False)
    start_seconds: float = 0.0
    truth: list[Interval] | None = None
    scored: np.ndarray | None = field(default=None, repr=False)
    agreement: Agreement | None = None

    @classmethod
    def of(cls, path: Path, summary: Summary, classes: Sequence[str], scores: Scores, limits: Limits) -> Self:
        clock, intervals = required_clock(summary.clock, path), find_intervals(scores, limits)
        by_name = dict(zip(scores.actions, scores.probabilities.T, strict=True))
        return cls(
            path=path,
            duration=clock.duration,
            classes=tuple(classes),
            intervals=intervals,
            totals=class_totals(intervals, scores.actions),
            times=scores.cells.mean(axis=1),
            scores=np.transpose([by_name.get(name, scores.background) for name in classes]),
            gaps=clock.gaps,
            start_seconds=summary.start_seconds,
        )


def timeline(
    model: Model | PathLike,
    video: PathLike,
    *,
    min_score: ByClass = None,
    min_bout: ByClass = None,
    min_gap: ByClass = None,
    truth: PathLike | None = None,
    always_label: bool = False,
    window: float | str | None = None,
    step: float | str | None = None,
    **options: Unpack[RunOptions],
) -> Timeline:
    """Find the bouts of each class in a recording. A bout lasts while its class is the likeliest.

    Parameters
    ----------
    model
        A `Model`, or its file.
    video
        A file, or a folder of frames.
    min_score
        The probability that a bout must reach. A class that is named with one under 0.5 also wins more easily.
        This and the next two are one number, or a dict by class in which the key None stands for the others.
    min_bout, min_gap
        In seconds. A shorter gap between two bouts of a class is closed, and then a shorter bout is dropped.
    truth
        A table with `label`, `start` and `end`, against which the timeline is measured.
    always_label
        Keep the bouts whose motion is unlike the training clips.
    window
        Slide the model's classifier of clips along the video, on windows of this length, in place of what it learned
        for timelines. In seconds, or in frames as in "16f".
    step
        How far apart the `times` and `scores` of the result are, in the same units. By default, about 0.2 seconds.
    **options
        The `RunOptions`.

    Returns
    -------
    Timeline
        The intervals, their totals, and the scores along the video.

    Raises
    ------
    InputError
        If the video or the table cannot be used.

    Examples
    --------
    >>> [each.label for each in kinetrace.timeline("model.safetensors", "long.mp4").intervals][:2]
    ['jump', 'wave']
    """
    model, path = as_model(model), Path(video)
    runtime = runtime_for(model.recipe, options)
    limits = Limits.of(model.actions, min_score=min_score, min_bout=min_bout, min_gap=min_gap)
    length, pace = (None if given is None else Length.of(n, given) for n, given in (("window", window), ("step", step)))
    rows = None if truth is None else read_truth(Path(truth), path, model.classes)
    analysis = in_windows(model.recipe.for_timelines, Grid(length or usual_window(model), pace or _BACKBONE_STEP))
    with single_threaded_libraries():
        features = features_of(path, analysis, runtime)
        if reason := model.cannot_judge(features):
            raise InputError(path, reason)
        clock = required_clock(features.summary.clock, path)
        scores = scores_along(model, features, path, runtime, window=length, always_label=always_label)
    found = Timeline.of(path, features.summary, model.classes, scores, limits)
    if pace:
        times = Grid(pace, pace).lay(clock)[0]
        found = replace(found, times=times, scores=np.c_[*(np.interp(times, found.times, s) for s in found.scores.T)])
    if rows is None:
        return found
    scoring = true_scoring(rows, clock)
    true, area = within(true_intervals(scoring.bouts, model.classes), scoring.stated), scoring.stated
    names, trained = (
        list(dict.fromkeys([*model.actions, *(t.label for t in true)])),
        _trained_stretches(model, features),
    )
    tally, onset_errors = count_agreement(within(found.intervals, area), true, names, clock, area, trained)
    agreement = tally.agreement(names, onset_errors)
    if agreement.trained_share:
        _log.warning(
            "%s: the model was trained on %.0f%% of this video, so its agreement with the table is too good; "
            "to measure it, use a recording that it has not seen",
            path,
            max(100 * agreement.trained_share, 1),
        )
    return replace(found, truth=true, scored=area, agreement=agreement)


def _trained_stretches(model: Model, features: Selection) -> list[tuple[float, float]]:
    """Where the model has seen this video or a copy of it, in this video's seconds."""
    (own,), trained = model.seen.beside([Footage(features.fingerprint, 0, np.inf)], signatures_of([features]))
    seen = reached((each for each in trained if each.video == own.video), model.recipe.analysis, at_least=0)
    return [(each.start - own.start, each.end - own.start) for each in seen]
