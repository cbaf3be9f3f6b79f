"""Which motion decided a label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import numpy as np

from kinetrace.checks import check_range, suggestion
from kinetrace.data.clips import class_named
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.pipeline import features_of
from kinetrace.features.records import points_of
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model, Prediction, as_model
from kinetrace.model.options import runtime_for
from kinetrace.timelines.judges import in_windows, usual_window
from kinetrace.video.clock import Clock, Grid, Length, required_clock
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.probing import probe
from kinetrace.video.regions import lone_region

MAX_TRAJECTORIES = 3_000_000
"""About a quarter of an hour of people moving."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Explanation:
    """Why a model gives a clip its score for one class: ``decision == intercept + shares.sum() + other``.

    Attributes
    ----------
    path, prediction
        The video, and what the model says about it.
    label
        The class that is explained.
    decision, intercept
        The classifier's value for it, before calibration; and the part of that which every clip gets.
    shares
        (n,): what each trajectory adds to that. Empty for a method that predicts without trajectories.
    other
        What no trajectory accounts for, such as a backbone's part.
    points, middles
        (n, 16, 2) each trajectory's path in the source's pixels, and (n,) the time of its middle in seconds.
    times, evidence
        Evidence over time: the trajectories' shares a second, or without them the decision value of each window.
    start, end
        The stretch that was judged, in seconds.
    clock, video, source_fps
        How the video was read, which a drawing needs.

    Examples
    --------
    >>> found = kinetrace.explain("model.safetensors", "new.mp4")
    >>> bool(np.isclose(found.intercept + found.shares.sum(), found.decision, atol=0.001))
    True
    """

    path: Path
    prediction: Prediction
    label: str
    decision: float
    intercept: float
    other: float
    start: float
    end: float
    shares: np.ndarray = field(repr=False)
    points: np.ndarray = field(repr=False)
    middles: np.ndarray = field(repr=False)
    times: np.ndarray = field(repr=False)
    evidence: np.ndarray = field(repr=False)
    clock: Clock = field(repr=False)
    video: VideoSettings = field(repr=False)
    source_fps: float | None = field(default=None, repr=False)


def explain(
    model: Model | PathLike,
    video: PathLike,
    *,
    label: str | None = None,
    start: float | None = None,
    end: float | None = None,
    region: Sequence[int] | None = None,
    **options: Unpack[RunOptions],
) -> Explanation:
    """Divide a model's decision among a video's trajectories. `draw_explanation` shows the result.

    Parameters
    ----------
    model
        A `Model`, or its file.
    video
        A file, or a folder of frames.
    label
        The class to explain. By default, the one that the video is given.
    start, end
        Judge only this stretch, in seconds.
    region
        And only this (x, y, width, height) in pixels, as if it had been filmed alone.
    **options
        The `RunOptions`.

    Returns
    -------
    Explanation
        Each trajectory's share of the decision.

    Raises
    ------
    KinetraceError
        If the video cannot be read or judged, or the model has no such class.

    Examples
    --------
    >>> kinetrace.explain("model.safetensors", "new.mp4").label
    'wave'
    """
    model, path = as_model(model), Path(video)
    runtime = runtime_for(model.recipe, options)
    known = None if label is None else class_named(label, model.classes)
    if label is not None and known is None:
        raise KinetraceError(f"the model has no class {label!r}; {suggestion(label, model.classes)}")
    (area,) = model.regions_to_judge(lone_region(region)).values()
    whole, analysis = start is None and end is None, model.recipe.for_prediction.within(area)
    along = in_windows(analysis, Grid(usual_window(model), Length(1.0)))
    with single_threaded_libraries():
        clip = features_of(path, analysis if whole else along, runtime)
        clock = required_clock(clip.summary.clock, path)
        start, end = start or 0.0, min(np.inf if end is None else end, clock.duration)
        check_range("start", start, 0.0, clock.duration)
        if start >= end:
            raise InputError(path, f"the stretch from {start:g} to {end:g} s is empty")
        clip = clip if whole else clip.segment(start, end)
        if clip.count > MAX_TRAJECTORIES:
            raise InputError(path, f"has over {MAX_TRAJECTORIES:,} trajectories to explain; give a start and an end")
        if (prediction := model.judge(clip, path, always_label=known is not None)).label is None:
            advice = "; name a class as --label" if model.judge(clip, always_label=True).label else ""
            raise InputError(path, f"there is no label to explain: {prediction.reason}{advice}")
        label = known or prediction.label
        index = model.classes.index(label)
        decision = float(model.head.decide(clip)[index])
        shares, intercept = model.head.attribute(clip, index)
        points, middles = _paths(clip, path, analysis.video)
        if len(shares):
            times, evidence = _shares_over_time(shares, middles, clock, clip.recording.tracker.length)
        else:  # a backbone that took the clip whole must now take it in parts
            in_parts = features_of(path, along, runtime) if whole and along.grid else clip
            times, evidence = _decisions_over_time(model, in_parts, index, clock)
    return Explanation(
        path=path,
        prediction=prediction,
        label=label,
        decision=decision,
        intercept=intercept,
        other=decision - intercept - float(shares.sum()),
        start=start,
        end=end,
        shares=shares,
        points=points,
        middles=clock.seconds_at(middles),
        times=times,
        evidence=evidence,
        clock=clock,
        video=analysis.video,
        source_fps=runtime.source_fps,
    )


def _paths(clip: Selection, path: Path, settings: VideoSettings) -> tuple[np.ndarray, np.ndarray]:
    """Points in the source's pixels, and middles in steps."""
    framing = Framing(probe(path), settings)
    points, middles = [np.empty((0, clip.recording.tracker.length + 1, 2), np.float32)], [np.empty(0)]
    for records in clip.records() if clip.recording.tracks else ():
        points.append((points_of(records) * np.array(framing.size, np.float32) - 0.5) * framing.zoom + framing.origin)
        middles.append(records["middle"].astype(float))
    return np.concatenate(points), np.concatenate(middles)


def _shares_over_time(
    shares: np.ndarray, middles: np.ndarray, clock: Clock, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each share is spread over the life of its trajectory."""
    firsts = (middles - length / 2).round().astype(int)
    by_step = np.convolve(np.bincount(firsts - firsts.min(), shares), np.full(length, 1 / length))
    steps = firsts.min() + np.arange(len(by_step)) + 0.5
    return clock.seconds_at(steps), by_step * clock.steps[-1] / clock.duration


def _decisions_over_time(model: Model, clip: Selection, index: int, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """The decision value of each of a backbone's windows by itself."""
    middles = clip.window_spans.mean(axis=1) if clip.recording.views else np.empty(0)
    decisions = model.head.decide_windows(clip, np.c_[middles, middles]) if clip.recording.views else ()
    return clock.seconds_at(middles), np.array([each[index] for each in decisions])
