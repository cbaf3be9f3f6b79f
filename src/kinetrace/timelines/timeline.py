"""The `timeline` verb: what happens when in long recordings."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Unpack

import numpy as np

from kinetrace.data.annotations.entries import AnnotationFile
from kinetrace.errors import InputError
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.inputs import expand
from kinetrace.features.keys import ContentKey
from kinetrace.features.pipeline import features_of, stream_features
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import runtime_for
from kinetrace.timelines.intervals import ByClass, Limits
from kinetrace.timelines.judges import in_windows, usual_window
from kinetrace.timelines.judging import note_strange, scores_along
from kinetrace.timelines.results import Timeline
from kinetrace.timelines.saved_scores import Judged, SavedScores
from kinetrace.timelines.truth import measured, read_truth
from kinetrace.video.clock import Clock, Grid, Length, required_clock
from kinetrace.video.regions import Box, Regions, Viewport, lone_region

_log = logging.getLogger("kinetrace")

_BACKBONE_STEP = Length(0.25)


def timeline(
    model: Model | PathLike,
    video: PathLike,
    *,
    region: Sequence[int] | None = None,
    min_score: ByClass = None,
    min_bout: ByClass = None,
    min_gap: ByClass = None,
    truth: PathLike | AnnotationFile | None = None,
    always_label: bool = False,
    whole_frame: bool = False,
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
    region
        Judge only this (x, y, width, height) in pixels, as if it had been filmed alone.
    min_score
        The probability that a bout must reach. A class that is named with one under 0.5 also wins more easily.
        This and the next two are one number, or a dict by class in which the key None stands for the others.
    min_bout, min_gap
        In seconds. A shorter gap between two bouts of a class is closed, and then a shorter bout is dropped.
    truth
        A table or another annotation file, against which the timeline is measured.
    always_label
        Keep the bouts whose motion is unlike the training clips.
    whole_frame
        Judge all motion together. By default, movers that are well apart get bouts of their own.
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
    model, regions = as_model(model), lone_region(region)
    limits = Limits.of(model.actions, min_score=min_score, min_bout=min_bout, min_gap=min_gap)
    job = _Job(model, model.regions_to_judge(regions), limits, always_label, whole_frame, window, step, options)
    (found,) = job.timelines([Path(video)], truth)
    if isinstance(found, InputError):
        raise found
    return found


def timeline_many(
    model: Model | PathLike,
    paths: PathLike | Iterable[PathLike],
    *,
    regions: Regions | None = None,
    min_score: ByClass = None,
    min_bout: ByClass = None,
    min_gap: ByClass = None,
    truth: PathLike | AnnotationFile | None = None,
    always_label: bool = False,
    whole_frame: bool = False,
    window: float | str | None = None,
    step: float | str | None = None,
    **options: Unpack[RunOptions],
) -> Iterator[Timeline | InputError]:
    """Find the bouts in many recordings, on all cores or on a cluster.

    Parameters
    ----------
    paths
        Videos, and folders to search.
    regions
        Each one's name and (x, y, width, height). They are judged as in `timeline`, from one decoding.
    truth
        As in `timeline`. For several videos it needs a column `path`, and may leave some out.
    model, min_score, min_bout, min_gap, always_label, whole_frame, window, step, **options
        As in `timeline`.

    Returns
    -------
    Iterator
        A `Timeline` for each video and region, in order. One that cannot be used gives its `InputError` in its place.

    Raises
    ------
    KinetraceError
        If an option is wrong, or the model or the table cannot be used.

    Examples
    --------
    >>> [each.path.name for each in kinetrace.timeline_many("model.safetensors", ["long.mp4", "new.mp4"])]
    ['long.mp4', 'new.mp4']
    """
    model, (found, errors) = as_model(model), expand(paths)
    yield from errors
    limits = Limits.of(model.actions, min_score=min_score, min_bout=min_bout, min_gap=min_gap)
    job = _Job(model, model.regions_to_judge(regions), limits, always_label, whole_frame, window, step, options)
    yield from job.timelines([each.path for each in found], truth)


class _Job:
    """What is the same for all videos."""

    def __init__(
        self,
        model: Model,
        regions: Mapping[str | None, Box | None],
        limits: Limits,
        always_label: bool,
        whole_frame: bool,
        window: float | str | None,
        step: float | str | None,
        options: RunOptions,
    ) -> None:
        self._model, self._regions, self._limits = model, regions, limits
        self._runtime = runtime = runtime_for(model.recipe, options)
        length = None if window is None else Length.of("window", window)
        self._pace = None if step is None else Length.of("step", step)
        grid = Grid(length or usual_window(model), self._pace or _BACKBONE_STEP)
        self._analysis = in_windows(model.recipe.for_timelines, grid)
        self._scores = partial(scores_along, window=length, always_label=always_label, whole_frame=whole_frame)
        settings = [repr((length, self._analysis.grid)), always_label, whole_frame]
        settings += [runtime.source_fps, str(runtime.weights), runtime.device]
        self._saved = SavedScores(model, settings, runtime.feature_cache)

    def timelines(
        self, paths: Sequence[Path], truth: PathLike | AnnotationFile | None
    ) -> Iterator[Timeline | InputError]:
        model, saved, tables = self._model, self._saved, {}
        if truth is not None and paths:
            tables = read_truth(AnnotationFile.of(truth), paths, self._regions, model.classes)
        viewports = [Viewport(path, box) for path in paths for box in self._regions.values()]
        keys = [key if saved.has(key) else None for key in map(saved.key_of, viewports)]
        new = [viewport for viewport, key in zip(viewports, keys, strict=True) if not key]
        fresh = stream_features(new, self._analysis, self._runtime)
        for viewport, key, name in zip(viewports, keys, cycle(self._regions)):
            try:
                summary, scores = self._recall(viewport, key) if key else self._judge(viewport, next(fresh))
                found = Timeline.of(viewport, summary, model.classes, scores, self._limits, name)
                found = _sampled(found, required_clock(summary.clock, found.path), self._pace) if self._pace else found
                yield measured(found, tables[viewport], model, summary) if viewport in tables else found
            except InputError as error:
                yield error
        deque(fresh, maxlen=0)  # nothing is left, but this ends its progress and trims the cache

    def _judge(self, viewport: Viewport, features: Selection | InputError) -> Judged:
        if isinstance(features, InputError):
            raise features
        if reason := self._model.cannot_judge(features):
            raise InputError(viewport.path, reason)
        with single_threaded_libraries():
            judged = Judged(features.summary, self._scores(self._model, features, viewport, self._runtime))
        self._saved.keep(viewport, judged)
        return judged

    def _recall(self, viewport: Viewport, key: ContentKey) -> Judged:
        if not (judged := self._saved.load(key)):
            return self._judge(viewport, features_of(viewport, self._analysis, self._runtime))
        for problem in judged.summary.problems:
            _log.warning("%s: %s", viewport.path, problem)
        note_strange(judged.scores, viewport)
        return judged


def _sampled(found: Timeline, clock: Clock, pace: Length) -> Timeline:
    times = Grid(pace, pace).lay(clock)[0]
    return replace(found, times=times, scores=np.c_[*(np.interp(times, found.times, s) for s in found.scores.T)])
