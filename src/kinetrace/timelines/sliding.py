"""What happens when in a long recording."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import numpy as np
from scipy.ndimage import binary_closing, uniform_filter1d

from kinetrace.checks import check_range
from kinetrace.data.clips import is_background
from kinetrace.data.segments import PIECE_SECONDS
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.analysis import Analysis
from kinetrace.features.footage import Footage, reached, signatures_of
from kinetrace.features.pipeline import features_of
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import runtime_for
from kinetrace.text import clock_time, some_of
from kinetrace.timelines.agreement import Agreement, agreement, read_truth, true_intervals
from kinetrace.timelines.intervals import ClassTotal, Interval, class_totals, merge_intervals, without_overlaps
from kinetrace.video.clock import Clock, Grid, Length, required_clock

_log = logging.getLogger("kinetrace")

_STEP_SECONDS = 0.25
_PAUSE_SECONDS = 1.0  # a shorter one is not stillness; nor is one within an action that is shorter than a window
_FEW_MOVING = 5  # trajectories at a time
_WINDOW_SECONDS = 2.0  # for a model that does not know how long its clips were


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
        The centre of each window, and (windows, classes) the smoothed probabilities there.
    gaps
        (n, 2): the stretches in which the recording has no frames. They have no windows and no label.
    start_seconds
        When a player shows the first frame, from which all other times count.
    truth, agreement
        The true intervals and how well these match them, if a table was given.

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
    agreement: Agreement | None = None


def timeline(
    model: Model | PathLike,
    video: PathLike,
    *,
    window: float | str | None = None,
    step: float | str | None = None,
    min_score: float = 0.5,
    truth: PathLike | None = None,
    always_label: bool = False,
    **options: Unpack[RunOptions],
) -> Timeline:
    """Slide a window along a video, and merge what the model says into labelled intervals.

    Still stretches, background, low scores and motion that is unlike the training clips get no label.

    Parameters
    ----------
    model
        A `Model`, or its file.
    video
        A file, or a folder of frames.
    window, step
        In seconds, or in frames as in "16f". By default the window is as long as the typical training
        clip, from 1 to 4 seconds, and the step is a quarter of a second.
    min_score
        An interval lasts while its class is the likeliest, and is kept if its probability reaches this.
    truth
        A table with `label`, `start` and `end`, against which the timeline is measured.
    always_label
        Keep the intervals whose motion is unlike the training clips.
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
    check_range("min_score", min_score, 0.0, 1.0)
    grid = window_grid(model, window, step)
    rows = None if truth is None else read_truth(Path(truth), path, model.classes)
    with single_threaded_libraries():
        features = features_of(path, replace(analysis_along(model, grid), track=True), runtime)
        if reason := model.cannot_judge(features):
            raise InputError(path, reason)
        clock = required_clock(features.summary.clock, path)
        times, frames = _evenly(grid, clock).lay(clock)
        assessed = runtime.progress(model.head.assess_windows(features, clock.steps[frames]), "Judging", len(times))
        decisions, familiar = map(np.array, zip(*assessed, strict=True))
        scores = model.calibration.probabilities(decisions)

    window_seconds = min(float(np.median(np.diff(clock.seconds[frames]))), PIECE_SECONDS)
    intervals: list[Interval] = []
    for start, end in clock.recorded:
        if len(times[own := slice(*times.searchsorted([start - 1e-4, end]))]):
            edges = np.r_[start, (times[own][:-1] + times[own][1:]) / 2, end]
            scores[own], found = _along_stretch(model, features, edges, scores[own], window_seconds, min_score)
            intervals += found
    intervals = _without_strange(intervals, times, familiar | always_label, model, path)
    true = None if rows is None else true_intervals(rows, clock)
    agreed = None if true is None else agreement(intervals, true, clock, _trained_stretches(model, features))
    if agreed and agreed.trained_share:
        _log.warning(
            "%s: the model was trained on %.0f%% of this video, so its agreement with the table is too good; "
            "to measure it, use a recording that it has not seen",
            path,
            max(100 * agreed.trained_share, 1),
        )
    return Timeline(
        path=path,
        duration=clock.duration,
        classes=model.classes,
        intervals=intervals,
        totals=class_totals(intervals, [name for name in model.classes if not is_background(name)]),
        times=times,
        scores=scores,
        gaps=clock.gaps,
        start_seconds=features.summary.start_seconds,
        truth=true,
        agreement=agreed,
    )


def _along_stretch(
    model: Model, features: Selection, edges: np.ndarray, scores: np.ndarray, window_seconds: float, min_score: float
) -> tuple[np.ndarray, list[Interval]]:
    """The smoothed scores and the intervals of a stretch that has no gap."""
    assert features.summary.clock
    cells_a_second = len(scores) / (edges[-1] - edges[0])
    window_cells = window_seconds * cells_a_second
    scores = uniform_filter1d(scores, 2 * max(round(window_cells / 4), 1) + 1, axis=0, mode="nearest")
    chosen = scores >= (min(min_score, 0.5) if model.multi_label else scores.max(axis=1, keepdims=True))
    chosen &= [not is_background(name) for name in model.classes]
    moving = _without_gaps(_moving(features, features.summary.clock.steps_at(edges)), _PAUSE_SECONDS * cells_a_second)
    chosen &= _without_gaps(chosen & moving, window_cells) | np.isin(model.classes, model.resting_classes)
    intervals = [each for each in merge_intervals(edges, chosen, scores, model.classes) if each.score >= min_score]
    return scores, intervals if model.multi_label else without_overlaps(intervals)


def _without_strange(
    intervals: list[Interval], times: np.ndarray, familiar: np.ndarray, model: Model, path: Path
) -> list[Interval]:
    """Most windows cut through an action, so an interval needs only one that is like its class's training clips."""
    kept, strange = [], []
    for each in intervals:
        own = familiar[
            slice(*times.searchsorted([each.start - 1e-6, each.end + 1e-6])), model.classes.index(each.label)
        ]
        if own.any() or each.label in model.resting_classes:
            kept.append(each)
        else:
            strange.append(f"{clock_time(each.start, 2)} to {clock_time(each.end, 2)}")
    if strange:
        _log.warning("%s: no label where the motion is unlike the training clips: %s", path, some_of(strange))
    return kept


def _trained_stretches(model: Model, features: Selection) -> list[tuple[float, float]]:
    """Where the model has seen this video or a copy of it, in this video's seconds."""
    (own,), trained = model.seen.beside([Footage(features.fingerprint, 0, np.inf)], signatures_of([features]))
    seen = reached((each for each in trained if each.video == own.video), model.recipe.analysis, at_least=0)
    return [(each.start - own.start, each.end - own.start) for each in seen]


def window_grid(model: Model, window: float | str | None, step: float | str | None) -> Grid:
    usual = min(max(model.clip_seconds or _WINDOW_SECONDS, 1.0), PIECE_SECONDS)
    return Grid(
        Length.of("window", usual if window is None else window),
        Length.of("step", _STEP_SECONDS if step is None else step),
    )


def _evenly(grid: Grid, clock: Clock) -> Grid:
    """The same in seconds, so that a frame that is held has windows too."""
    period = float(np.median(np.diff(clock.seconds)))
    window, step = (Length(each.amount * (period if each.in_frames else 1)) for each in (grid.window, grid.step))
    if step.amount > window.amount:
        raise KinetraceError(f"a step of {step.amount:g} s would skip video between windows of {window.amount:g} s")
    return Grid(window, step)


def analysis_along(model: Model, grid: Grid) -> Analysis:
    """A backbone that took each training clip whole takes each window whole."""
    analysis = model.recipe.for_prediction
    return replace(analysis, grid=grid) if analysis.backbone and not analysis.backbone.window else analysis


def _moving(features: Selection, edges: np.ndarray) -> np.ndarray:
    """Whether something moves in each cell, of shape (cells, 1)."""
    assert features.recording.tracks
    so_far = np.r_[0, features.recording.tracks.activity.cumsum()]
    activity = np.diff(np.interp(edges, np.arange(len(so_far)), so_far))
    return (activity >= _FEW_MOVING * np.diff(edges))[:, None]


def _without_gaps(on: np.ndarray, longest: float) -> np.ndarray:
    """Fill the short gaps in each column."""
    cells = int(longest) + 1
    return binary_closing(np.pad(on, ((cells, cells), (0, 0))), np.ones((cells, 1)))[cells:-cells]
