"""The `evaluate` verb: cross-validation, a benchmark's protocol, or the test of a saved model."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np

from kinetrace.data.benchmarks import Holdings
from kinetrace.data.clips import Clip, Dataset, class_named, group_digest, is_background
from kinetrace.data.folds import independent_groups
from kinetrace.data.reading import Data, Values, read_data
from kinetrace.data.segments import doubted_stretches, doubts_text
from kinetrace.errors import InputError
from kinetrace.evaluation.cross_validation import cross_validate, judge_clips, plan_folds, report_duplicates
from kinetrace.evaluation.learning_curve import learning_curve
from kinetrace.evaluation.recordings import judge_recordings, recording_trials
from kinetrace.evaluation.results import Evaluation, benchmark_figures, summarise
from kinetrace.evaluation.timeline_figures import timeline_figures
from kinetrace.execution.runtime import PathLike, Runtime
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.examples import Examples
from kinetrace.features.footage import footage_of, overlapping, reached
from kinetrace.features.store import FeatureStore
from kinetrace.features.thinning import is_added, with_less_background
from kinetrace.model.fitting import find_unlabelled, note_background
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import Config, Options, note_unused, read_options, refuse_settings, runtime_for

_log = logging.getLogger("kinetrace")


def evaluate(
    data: Data,
    method: str | None = None,
    *,
    labels: Values = None,
    groups: Values = None,
    config: Config | None = None,
    model: Model | PathLike | None = None,
    group_by: str | None = None,
    folds: int | None = None,
    background: bool = True,
    benchmark: str | None = None,
    annotations: PathLike | None = None,
    split: str | None = None,
    diagnose: bool = False,
    unlabelled: PathLike | Iterable[PathLike] = (),
    **options: Unpack[Options],
) -> Evaluation:
    """Cross-validate a method on a data set, or test a trained model on it.

    Everything is fitted anew inside each training fold.

    Parameters
    ----------
    data, method, labels, groups, config, group_by, background, unlabelled, **options
        As in `train`. Unlabelled footage that copies a test clip is left out of that fold.
    model
        Test this model, on the clips that it was not trained on, in place of cross-validating.
    folds
        The number of stratified, grouped folds: 5 by default. A table's own `split` or `fold`
        column takes their place.
    benchmark
        `data` is the folder of this public benchmark, whose own splits and metric are used.
    annotations, split
        The folder of the benchmark's annotation files, if they are not in `data`; and the one split to run.
    diagnose
        Also find what a report shows: the learning curve, which about doubles the time, and hallucination's errors.

    Returns
    -------
    Evaluation
        The figures, and each test clip's prediction.

    Raises
    ------
    KinetraceError
        If a setting is wrong, or a class is too small for the folds.

    Examples
    --------
    >>> result = kinetrace.evaluate("clips/", folds=3)
    >>> result.clips, result.accuracy > 0.8
    (15, True)
    """
    recipe, run_options, unused = read_options(method, config, options)
    if model is None:
        note_unused(unused)
        store = FeatureStore(Runtime.of(**run_options))
    else:
        given = {"method": method, "config": config, "folds": folds, "benchmark": benchmark}
        refuse_settings(**given, unlabelled=unlabelled or None, **options)
        model = as_model(model)
        store = FeatureStore(runtime_for(model.recipe, run_options))
    found = read_data(
        data, labels=labels, groups=groups, group_by=group_by, benchmark=benchmark, annotations=annotations, split=split
    )
    listed = found.present if isinstance(found, Holdings) else found
    note_background(listed, background)
    with single_threaded_libraries():
        if model is not None:
            return _test(listed, model, background, recipe.seed, store)
        extra = find_unlabelled(unlabelled, recipe)
        plan = plan_folds(listed, recipe, store, count=folds, background=background)
        result = cross_validate(plan, recipe, store, extra, watch=diagnose)[0]
        if diagnose:
            result = replace(result, learning_curve=learning_curve(plan, recipe, store, extra, result.trials))
    return replace(result, benchmark=benchmark_figures(result, found)) if isinstance(found, Holdings) else result


def _test(listed: Dataset, model: Model, background: bool, seed: int, store: FeatureStore) -> Evaluation:
    analysis, wanted = model.recipe.for_prediction, listed.without_split("train")
    names = {name: class_named(name, model.classes) for name in listed.classes}
    unknown = {name for name in wanted.classes if not (names[name] or (model.multi_label and is_background(name)))}
    knows = f"it knows {', '.join(model.classes)}"
    if unknown and unknown == set(wanted.classes):
        raise InputError(listed.source, f"the model has none of its classes; {knows}")
    for name in sorted(unknown):
        cause = f"the model has no class {name!r}, so that is left out of the test; {knows}"
        store.fail(cause, InputError(listed.source, cause))

    background &= model.multi_label or any(map(is_background, model.classes))
    videos = {clip.path for clip in wanted.clips if not unknown.issuperset(clip.labels)}
    rows = listed.where(path in videos for path in listed.paths)
    data = store.placed(rows, analysis, background=background, multi_label=model.multi_label).without_split("train")
    data = data.where(not (clip.labels and unknown.issuperset(clip.labels)) for clip in data.clips)
    data = _in_models_terms(data, model)
    if doubted := doubted_stretches(data):
        _log.warning("%s: %s", data.source, doubts_text(doubted, "count as background"))

    footage, trained = model.seen.beside(footage_of(data), (clip.summary for clip in data.selections))
    used = overlapping(reached(footage, model.recipe.analysis), reached(trained, model.recipe.analysis))
    fresh = _unseen(data, used, model, store)
    videos_tested = [each.video for each, is_fresh in zip(footage, fresh, strict=True) if is_fresh]
    data = data.where(fresh)
    new_recordings = data.segmented and {each.video for each in trained}.isdisjoint(videos_tested)
    group_of = dict(zip(data.clips, independent_groups(data, videos_tested).tolist(), strict=True))
    recorded = data.where(clip.territory for clip in data.clips)
    recordings = recording_trials("test", recorded, group_of, judge_recordings(model, recorded, store))
    result = summarise(
        judge_clips(model, with_less_background(data), group_of, "test", store),
        model.classes,
        model,
        source=data.source,
        grouped=new_recordings or (data.grouped and bool(model.groups)),
        duplicates=report_duplicates(store.features(data.viewports, analysis)),
        failed=list(store.failures.values()),
        source_fps=store.runtime.source_fps,
        seed=seed,
    )
    return replace(result, timeline=timeline_figures(recordings, model.classes, seed))


def _unseen(data: Dataset, used: np.ndarray, model: Model, store: FeatureStore) -> list[bool]:
    """Whether the model has seen neither each clip's footage nor its group. The others are named."""
    seen, trained_groups = dict[Clip, str](), set(model.groups)
    for clip, is_used in zip(data.clips, used, strict=True):
        if is_used and clip.segment:
            seen[clip] = f"or beside the stretch from {clip.span[0]:.1f} s"
        elif is_used:
            seen[clip] = "this video or a copy"
        elif clip.group is not None and group_digest(clip.group) in trained_groups:
            seen[clip] = f"its group, {clip.group!r}"
    if all(clip in seen for clip in data.clips):
        cause = "the model was trained on all of these clips, or on their groups; to cross-validate, give no model"
        raise InputError(data.source, cause if seen else "has no usable clips to test on")
    labelled = {clip.path for clip in data.clips if not is_added(clip)}
    for clip, what in seen.items():
        if not is_added(clip) or clip.path not in labelled:
            store.fail(clip, InputError(clip.path, f"the model was trained on {what}, so it is left out of the test"))
    return [clip not in seen for clip in data.clips]


def _in_models_terms(data: Examples, model: Model) -> Examples:
    """Spell the labels as the model does, and drop those that it lacks."""
    names = {name: class_named(name, model.classes) for name in data.classes}
    clips = (replace(clip, labels=tuple(filter(None, map(names.get, clip.labels)))) for clip in data.clips)
    return replace(data, clips=tuple(clips))
