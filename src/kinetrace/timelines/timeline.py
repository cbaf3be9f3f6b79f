"""The `timeline` verb: what happens when in long recordings."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from kinetrace.data.annotations.entries import AnnotationFile
from kinetrace.data.clips import Dataset
from kinetrace.errors import InputError
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.footage import Footage, reached
from kinetrace.features.inputs import expand
from kinetrace.features.keys import ContentKey
from kinetrace.features.pipeline import features_of, stream_features
from kinetrace.features.selection import Selection
from kinetrace.features.summary import Summary
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import runtime_for
from kinetrace.timelines.agreement import count_agreement
from kinetrace.timelines.intervals import ByClass, Limits
from kinetrace.timelines.judging import note_strange, scores_along
from kinetrace.timelines.results import Timeline
from kinetrace.timelines.saved_scores import Judged, SavedScores
from kinetrace.timelines.sliding import in_windows, usual_window
from kinetrace.timelines.truth import read_truth, true_intervals, true_scoring, within
from kinetrace.video.clock import Clock, Grid, Length, required_clock

_log = logging.getLogger("kinetrace")

_BACKBONE_STEP = Length(0.25)


def timeline(
    model: Model | PathLike,
    video: PathLike,
    *,
    min_score: ByClass = None,
    min_bout: ByClass = None,
    min_gap: ByClass = None,
    truth: PathLike | AnnotationFile | None = None,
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
        A table or another annotation file, against which the timeline is measured.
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
    limits = {"min_score": min_score, "min_bout": min_bout, "min_gap": min_gap}
    (found,) = _timelines(as_model(model), [Path(video)], limits, truth, always_label, window, step, options)
    if isinstance(found, InputError):
        raise found
    return found


def timeline_many(
    model: Model | PathLike,
    paths: PathLike | Iterable[PathLike],
    *,
    min_score: ByClass = None,
    min_bout: ByClass = None,
    min_gap: ByClass = None,
    truth: PathLike | AnnotationFile | None = None,
    always_label: bool = False,
    window: float | str | None = None,
    step: float | str | None = None,
    **options: Unpack[RunOptions],
) -> Iterator[Timeline | InputError]:
    """Find the bouts in many recordings, on all cores or on a cluster.

    Parameters
    ----------
    paths
        Videos, and folders to search.
    truth
        As in `timeline`. For several videos it needs a column `path`, and may leave some out.
    model, min_score, min_bout, min_gap, always_label, window, step, **options
        As in `timeline`.

    Returns
    -------
    Iterator
        A `Timeline` for each video, in order. One that cannot be used gives its `InputError` in its place.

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
    limits = {"min_score": min_score, "min_bout": min_bout, "min_gap": min_gap}
    yield from _timelines(model, [each.path for each in found], limits, truth, always_label, window, step, options)


def _timelines(
    model: Model,
    paths: Sequence[Path],
    given_limits: Mapping[str, ByClass],
    truth: PathLike | AnnotationFile | None,
    always_label: bool,
    window: float | str | None,
    step: float | str | None,
    options: RunOptions,
) -> Iterator[Timeline | InputError]:
    runtime, limits = runtime_for(model.recipe, options), Limits.of(model.actions, **given_limits)
    length, pace = (None if given is None else Length.of(n, given) for n, given in (("window", window), ("step", step)))
    tables = read_truth(AnnotationFile.of(truth), paths, model.classes) if truth is not None and paths else {}
    analysis = in_windows(model.recipe.for_timelines, Grid(length or usual_window(model), pace or _BACKBONE_STEP))

    settings = [repr((length, analysis.grid)), always_label, runtime.source_fps, str(runtime.weights), runtime.device]
    saved = SavedScores(model, settings, runtime.feature_cache)

    def judge(path: Path, features: Selection | InputError) -> Judged:
        if isinstance(features, InputError):
            raise features
        if reason := model.cannot_judge(features):
            raise InputError(path, reason)
        with single_threaded_libraries():
            scores = scores_along(model, features, path, runtime, window=length, always_label=always_label)
        saved.keep(path, judged := Judged(features.summary, scores))
        return judged

    def recall(path: Path, key: ContentKey) -> Judged:
        if not (judged := saved.load(key)):
            return judge(path, features_of(path, analysis, runtime))
        for problem in judged.summary.problems:
            _log.warning("%s: %s", path, problem)
        note_strange(judged.scores, path)
        return judged

    keys = [key if saved.has(key) else None for key in map(saved.key_of, paths)]
    fresh = stream_features([path for path, key in zip(paths, keys, strict=True) if not key], analysis, runtime)
    for path, key in zip(paths, keys, strict=True):
        try:
            summary, scores = recall(path, key) if key else judge(path, next(fresh))
            found = Timeline.of(path, summary, model.classes, scores, limits)
            found = _sampled(found, required_clock(summary.clock, path), pace) if pace else found
            yield _measured(found, tables[path], model, summary) if path in tables else found
        except InputError as error:
            yield error
    deque(fresh, maxlen=0)  # nothing is left, but this ends its progress and trims the cache


def _sampled(found: Timeline, clock: Clock, pace: Length) -> Timeline:
    times = Grid(pace, pace).lay(clock)[0]
    return replace(found, times=times, scores=np.c_[*(np.interp(times, found.times, s) for s in found.scores.T)])


def _measured(found: Timeline, rows: Dataset, model: Model, summary: Summary) -> Timeline:
    clock = required_clock(summary.clock, found.path)
    scoring = true_scoring(rows, clock)
    true, area = within(true_intervals(scoring.bouts, model.classes), scoring.stated), scoring.stated
    names, trained = (
        list(dict.fromkeys([*model.actions, *(t.label for t in true)])),
        _trained_stretches(model, summary),
    )
    tally, onset_errors = count_agreement(within(found.intervals, area), true, names, clock, area, trained)
    agreement = tally.agreement(names, onset_errors)
    if agreement.trained_share:
        _log.warning(
            "%s: the model was trained on %.0f%% of this video, so its agreement with the table is too good; "
            "to measure it, use a recording that it has not seen",
            found.path,
            max(100 * agreement.trained_share, 1),
        )
    return replace(found, truth=true, scored=area, agreement=agreement)


def _trained_stretches(model: Model, summary: Summary) -> list[tuple[float, float]]:
    """Where the model has seen this video or a copy of it, in this video's seconds."""
    (own,), trained = model.seen.beside(
        [Footage(summary.fingerprint, 0, np.inf)], {summary.fingerprint: summary.signature}
    )
    seen = reached((each for each in trained if each.video == own.video), model.recipe.analysis, at_least=0)
    return [(each.start - own.start, each.end - own.start) for each in seen]
