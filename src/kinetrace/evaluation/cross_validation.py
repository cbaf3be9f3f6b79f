"""Choosing folds, and training and testing on each."""

import hashlib
import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kinetrace.checks import check_range
from kinetrace.data.clips import Dataset
from kinetrace.data.copies import common_clocks
from kinetrace.data.folds import (
    DEFAULT_FOLDS,
    Fold,
    automatic_folds,
    blocks_of_time,
    given_folds,
    independent_groups,
)
from kinetrace.data.segments import doubted_stretches, doubts_text
from kinetrace.errors import InputError
from kinetrace.evaluation.recordings import RecordingTrial, judge_recordings, recording_trials
from kinetrace.evaluation.results import Evaluation, Trial, summarise
from kinetrace.evaluation.saved_folds import SavedFold, fold_key, load_fold, save_fold
from kinetrace.evaluation.timeline_figures import timeline_figures
from kinetrace.execution.spreading import for_each_clip
from kinetrace.features.examples import Examples
from kinetrace.features.footage import Footage, clear_of, reached, shared_footage, signatures_of
from kinetrace.features.selection import Selection
from kinetrace.features.store import FeatureStore
from kinetrace.features.thinning import with_less_background
from kinetrace.model.camera_choice import doubts_camera, with_fixed_camera
from kinetrace.model.class_checks import check_classes, report_oddities
from kinetrace.model.fitting import choose_analysis, fit
from kinetrace.model.model import Model, Prediction
from kinetrace.model.recipe import Recipe
from kinetrace.model.reused_streams import reused_streams
from kinetrace.model.timeline_training import with_timeline_head
from kinetrace.video.regions import Viewport

_log = logging.getLogger("kinetrace")


@dataclass(frozen=True)
class Plan:
    """The usable clips, the group and the footage of each, and the folds. Any method can run on it."""

    data: Examples
    groups: np.ndarray
    footage: list[Footage]
    folds: list[Fold]
    duplicates: list[list[str]]

    @property
    def grouped(self) -> bool:
        """Groups were given, or whole recordings stand for them."""
        sides = ((self.data.where(fold.train).viewports, self.data.where(fold.test).viewports) for fold in self.folds)
        return self.data.grouped or (self.data.segmented and all(set(a).isdisjoint(b) for a, b in sides))


def plan_folds(listed: Dataset, recipe: Recipe, store: FeatureStore, *, count: int | None, background: bool) -> Plan:
    if count is not None:
        check_range("folds", count, 2, 100_000)
    if listed.benchmark and not listed.clips:
        raise InputError(listed.source, f"holds no video of {listed.benchmark} under its published name")
    if given := bool(listed.benchmark or given_folds(listed)):
        if count:
            raise InputError(listed.source, "gives its own folds or split, so their number cannot be set")
    elif not listed.segmented:
        least = count or DEFAULT_FOLDS
        check_classes(listed, at_least=least, purpose=f"{least}-fold cross-validation (see --folds)")
    if not listed.segmented:
        check_classes(listed, at_least=1, purpose="training")

    # This pass finds what is unreadable or duplicated. Each fold then chooses its own analysis.
    analysis = choose_analysis(listed.without_split("test"), recipe, store)
    data = store.placed(listed, analysis, background=background)
    check_classes(data, at_least=1, purpose="training", listed=None if listed.benchmark else listed)
    if given and not (given_folds(data) if data.benchmark else len({c.split or c.fold for c in data.clips}) > 1):
        raise InputError(data.source, "the readable clips are all on one side of its split or in one fold")
    if background and (doubted := doubted_stretches(data)):
        _log.warning("%s: %s", data.source, doubts_text(doubted, "count as background in tests, but are not learned"))
    settled = replace(recipe, analysis=analysis)
    report_oddities(store.examples(data, with_fixed_camera(settled).analysis) if doubts_camera(data, settled) else data)
    footage = shared_footage(data)
    videos = [each.video for each in footage]
    groups = independent_groups(data, videos)
    if data.segmented and len(set(groups)) == 1 and len(set(videos)) == 1:
        groups = blocks_of_time(data, videos, count or DEFAULT_FOLDS)
    folds = given_folds(data) or automatic_folds(data, groups, count or DEFAULT_FOLDS, recipe.seed)
    if not folds:
        raise InputError(data.source, "its clips form a single group, so none can be tested against another")
    if count and len(folds) < count:
        _log.warning("the groups allow only %d folds, not %d", len(folds), count)
    widened = reached(footage, analysis)
    folds = [_with_training(fold, data, widened) for fold in folds]
    return Plan(data, groups, footage, folds, report_duplicates(store.features(data.viewports, analysis)))


def _with_training(fold: Fold, data: Dataset, footage: Sequence[Footage]) -> Fold:
    train = fold.train & clear_of(footage, fold.test)
    learned = data.where(train).classes
    if absent := sorted(set(data.classes) - set(learned)):
        if len(learned) < 2 or not (data.segmented or data.benchmark):
            raise InputError(
                data.source,
                f"class {absent[0]!r} is too small for the folds: all its clips are in test fold {fold.name!r}, "
                "or are copies or neighbours of clips there. It needs different clips in at least two groups or folds.",
            )
        _log.warning("fold %s has no training clip of %s, so it gets those wrong", fold.name, ", ".join(absent))
    return replace(fold, train=train)


def report_duplicates(features: Mapping[Viewport, Selection]) -> list[list[str]]:
    clocks, files = common_clocks(signatures_of(features.values())), dict[str, list[str]]()
    for path, clip in features.items():
        files.setdefault(clocks[clip.fingerprint][0], []).append(str(path))
    duplicates = [paths for paths in files.values() if len(paths) > 1]
    for paths in duplicates:
        _log.warning("these show the same footage, which is never trained on while it is tested: %s", ", ".join(paths))
    return duplicates


class FoldResult(NamedTuple):
    """A fold that was taken from an earlier run has no model. The last fold never is."""

    model: Model | None
    trials: list[Trial]
    training_seconds: float
    recordings: list[RecordingTrial]


def fold_results(
    plan: Plan,
    recipe: Recipe,
    store: FeatureStore,
    unlabelled: Sequence[Path],
    *,
    watch: bool = False,
    timelines: bool = True,
) -> Iterator[FoldResult]:
    """Every choice, down to size and rate, is made from a fold's training clips alone.

    With `watch`, the first fold notes how well its test clips are hallucinated. With `timelines`, the
    recordings that the tested pieces are from get those too.
    """
    for fold in store.runtime.progress(plan.folds, "Folds", len(plan.folds)):
        settled = replace(recipe, analysis=choose_analysis(plan.data.where(fold.train), recipe, store))
        held_out = plan.data.where(fold.test)
        tested, group_of = (
            with_less_background(held_out),
            dict(zip(held_out.clips, plan.groups[fold.test].tolist(), strict=True)),
        )
        recorded = held_out.where(timelines and clip.territory for clip in held_out.clips)
        # This fold's features may reach further than those that the plan was made with.
        training = plan.data.where(fold.train & clear_of(reached(plan.footage, settled.analysis), fold.test))
        sides = [store.examples(side, settled.analysis) for side in (training, tested)]
        extra = [clip.fingerprint for clip in store.features(map(Viewport, unlabelled), settled.analysis).values()]
        cache, multi_label = store.runtime.feature_cache, plan.data.multi_label
        if streams := reused_streams(recipe):
            extra += [hashlib.sha256(array.tobytes()).hexdigest() for array in streams.arrays.values()]
        key = fold_key(settled, sides, extra, multi_label, timelines, store.runtime.device, store.runtime.source_fps)
        watched = sides[1].selections if watch and fold is plan.folds[0] else []
        if not watched and fold is not plan.folds[-1] and (saved := load_fold(cache, key, sides[1].paths)):
            recordings = recording_trials(fold.name, recorded, group_of, saved.scores)
            yield FoldResult(None, _trials(fold.name, group_of, sides[1], saved.predictions), saved.seconds, recordings)
            continue
        start = time.perf_counter()
        model = fit(
            training,
            settled,
            store,
            multi_label=multi_label,
            unlabelled=unlabelled,
            unseen=tested.viewports,
            watched=watched,
        )
        if recorded.clips:
            model = with_timeline_head(model, training, store)
        seconds = time.perf_counter() - start
        trials, scores = (
            judge_clips(model, tested, group_of, fold.name, store),
            judge_recordings(model, recorded, store),
        )
        save_fold(cache, key, SavedFold([trial.prediction for trial in trials], scores, seconds))
        yield FoldResult(model, trials, seconds, recording_trials(fold.name, recorded, group_of, scores))


def cross_validate(
    plan: Plan, recipe: Recipe, store: FeatureStore, unlabelled: Sequence[Path], *, watch: bool = False
) -> tuple[Evaluation, Model, list[float]]:
    """The figures, the last fold's model, and how long each fold took to train."""
    trials, recordings, errors, seconds = [], [], [], []
    for fold in fold_results(plan, recipe, store, unlabelled, watch=watch and recipe.preset.learns_from_unlabelled):
        trials += fold.trials
        recordings += fold.recordings
        errors += fold.model.head.stream_errors if fold.model else []
        seconds.append(fold.training_seconds)
    assert fold.model
    result = summarise(
        trials,
        plan.data.classes,
        fold.model,
        source=plan.data.source,
        grouped=plan.grouped,
        duplicates=plan.duplicates,
        failed=list(store.failures.values()),
        source_fps=store.runtime.source_fps,
        seed=recipe.seed,
    )
    place = {example.clip: number for number, example in enumerate(plan.data.clips)}
    in_order = sorted(trials, key=lambda trial: place[trial.clip])
    timeline = timeline_figures(recordings, plan.data.classes, recipe.seed)
    return replace(result, recipe=recipe, stream_errors=errors, trials=in_order, timeline=timeline), fold.model, seconds


def judge_clips(
    model: Model, data: Examples, group_of: Mapping[Any, int], fold: str, store: FeatureStore
) -> list[Trial]:
    readable = store.examples(data, model.recipe.for_prediction)
    predictions = for_each_clip(lambda each: model.judge(each.selection, each.path), readable.clips, store.runtime)
    return _trials(fold, group_of, readable, predictions)


def _trials(fold: str, group_of: Mapping[Any, int], judged: Examples, said: Iterable[Prediction]) -> list[Trial]:
    return [
        Trial(fold, example.clip, group_of[example], each) for example, each in zip(judged.clips, said, strict=True)
    ]
