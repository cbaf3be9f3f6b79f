"""The `evaluate` verb: cross-validation, a benchmark's protocol, or the test of a saved model."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from kinetrace.analysis.cross_validation import cross_validate, judge_clips, plan_folds, report_duplicates
from kinetrace.analysis.learning_curve import learning_curve
from kinetrace.analysis.results import Evaluation, benchmark_figures, summarise
from kinetrace.datasets.benchmarks import Holdings
from kinetrace.datasets.clips import Clip, Dataset, group_digest, is_background, spellings
from kinetrace.datasets.folds import GAP_SECONDS, footage_of, independent_groups, touching
from kinetrace.datasets.reading import read_data
from kinetrace.errors import InputError
from kinetrace.features.store import FeatureStore
from kinetrace.methods.fitting import find_footage
from kinetrace.methods.model import Model, as_model
from kinetrace.methods.options import Config, Options, refuse_settings, split_options
from kinetrace.runtime import PathLike, Runtime
from kinetrace.threads import single_threaded_libraries


def evaluate(
    data: PathLike,
    method: str | None = None,
    *,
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
    data, method, config, group_by, background, unlabelled, **options
        As in `train`. Unlabelled footage that is identical to a test clip is left out of that fold.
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
    """
    recipe, run_options = split_options(method, config, options)
    store = FeatureStore(Runtime.of(**run_options))
    if model is not None:
        given = {"method": method, "config": config, "folds": folds, "benchmark": benchmark}
        refuse_settings(**given, unlabelled=unlabelled or None, **options)
    found = read_data(Path(data), group_by=group_by, benchmark=benchmark, annotations=annotations, split=split)
    listed = found.present if isinstance(found, Holdings) else found
    with single_threaded_libraries():
        if model is not None:
            return _test(listed, as_model(model), background, recipe.seed, store)
        footage = find_footage(unlabelled, recipe, store)
        plan = plan_folds(listed, recipe, store, count=folds, background=background)
        result = cross_validate(plan, recipe, store, footage, watch=diagnose)[0]
        if diagnose:
            result = replace(result, learning_curve=learning_curve(plan, recipe, store, footage, result.trials))
    return replace(result, benchmark=benchmark_figures(result, found)) if isinstance(found, Holdings) else result


def _test(listed: Dataset, model: Model, background: bool, seed: int, store: FeatureStore) -> Evaluation:
    analysis, wanted = model.recipe.for_prediction, listed.without_split("train")
    _in_models_terms(wanted, model)  # an unknown class is refused before any work
    background &= model.multi_label or any(map(is_background, model.classes))
    videos = set(wanted.paths)
    data = store.placed(listed.where(path in videos for path in listed.paths), analysis, background=background)
    data, clips = store.clips(_in_models_terms(data.without_split("train"), model), analysis)

    seen, trained_groups = dict[Clip, str](), set(model.groups)
    used = touching(footage_of(data, [clip.fingerprint for clip in clips]), model.footage, GAP_SECONDS)
    for clip, is_used in zip(data.clips, used, strict=True):
        if is_used:
            seen[clip] = "this video" if clip.segment is None else f"or beside the stretch from {clip.span[0]:.1f} s"
        elif clip.group is not None and group_digest(clip.group) in trained_groups:
            seen[clip] = f"its group, {clip.group!r}"
    if len(seen) == len(data):
        cause = "the model was trained on all of these clips, or on their groups; to cross-validate, give no model"
        raise InputError(data.source, cause if seen else "has no usable clips to test on")
    for clip, what in seen.items():
        store.fail(clip, InputError(clip.path, f"the model was trained on {what}, so it is left out of the test"))
    data, clips = store.clips(data.where(clip not in seen for clip in data.clips), analysis)
    groups = independent_groups(data, [clip.fingerprint for clip in clips])
    return summarise(
        judge_clips(model, data, groups, "test", store),
        model.classes,
        model,
        source=data.source,
        grouped=data.grouped and bool(model.groups),
        duplicates=report_duplicates(store.features(data.paths, analysis)),
        failed=list(store.failures.values()),
        seed=seed,
    )


def _in_models_terms(data: Dataset, model: Model) -> Dataset:
    """Spell the labels as the model does. To a multi-label model, background is no label."""
    usual = spellings([*model.classes, *data.classes])
    known = {usual[name]: (name,) for name in model.classes}
    names = {name: known.get(usual[name], () if model.multi_label and is_background(name) else None) for name in usual}
    if unknown := [name for name in data.classes if names[name] is None]:
        raise InputError(data.source, f"the model has no class {unknown[0]!r}; it knows {', '.join(model.classes)}")
    clips = (replace(c, labels=tuple(own for name in c.labels for own in names[name] or ())) for c in data.clips)
    return replace(data, clips=tuple(clips))
