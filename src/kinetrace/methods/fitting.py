"""The steps of training, which cross-validation takes too."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.datasets.clips import BACKGROUND, Dataset, group_digest
from kinetrace.datasets.copies import common_clocks
from kinetrace.datasets.folds import (
    DEFAULT_FOLDS,
    Fold,
    blocks_of_time,
    independent_groups,
    link,
    stratified_folds,
)
from kinetrace.errors import InputError, KinetraceError
from kinetrace.features.analysis import Analysis
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.footage import Footage, clear_of, footage_of, reached, shared_footage, signatures_of
from kinetrace.features.inputs import expand
from kinetrace.features.people import load_detector
from kinetrace.features.sources import StoredInfo
from kinetrace.features.store import FeatureStore
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.calibration import Calibration
from kinetrace.methods.model import Model
from kinetrace.methods.recipe import Recipe
from kinetrace.methods.seen import Seen
from kinetrace.methods.soundness import long_enough, resting_classes, still_classes
from kinetrace.networks.loading import load_backbone, require_deep_extra
from kinetrace.runtime import PathLike

_log = logging.getLogger("kinetrace")


def find_footage(unlabelled: PathLike | Iterable[PathLike], recipe: Recipe, store: FeatureStore) -> list[Path]:
    found, errors = expand(unlabelled)
    if (found or errors) and recipe.method != "hallucinate":
        raise KinetraceError(f"only hallucinate learns from unlabelled footage, not {recipe.method}")
    for error in errors:
        store.fail(Path(error.path), error)
    return [video.path for video in found]


def choose_analysis(data: Dataset, recipe: Recipe, store: FeatureStore) -> Analysis:
    if recipe.method == "dtd":
        require_deep_extra()  # now, not after the tracking
    sources = store.probe(data.paths, recipe.analysis.tracker)
    if not sources:
        raise InputError(data.source, "none of its videos can be used")
    if recipe.analysis.backbone:
        settled = load_backbone(recipe.analysis.backbone, store.runtime)[1]
        recipe = replace(recipe, analysis=replace(recipe.analysis, backbone=settled))
    if (people := recipe.analysis.people) and people.source == "detector":
        revision = load_detector(people.detector, people.revision, store.runtime.device).revision
        recipe = replace(recipe, analysis=replace(recipe.analysis, people=replace(people, revision=revision)))
    if stored := [source for source in sources if isinstance(source, StoredInfo)]:
        return recipe.analysis.matching_stored([s.camera for s in stored if s.camera], keep=recipe.tracker_given)
    analysis = recipe.analysis.settled_by([source for source in sources if not isinstance(source, StoredInfo)])
    if analysis.video.fps is None:
        _log.warning("no clip states a rate, so each frame counts as a step, in new videos too; give --source-fps")
    return analysis


def fit(
    data: Dataset,
    recipe: Recipe,
    store: FeatureStore,
    *,
    multi_label: bool,
    footage: Sequence[Path] = (),
    unseen: Sequence[Path] = (),
    watched: Sequence[ClipFeatures] = (),
) -> Model:
    """Train on the usable clips of `data`. The recipe must have the analysis that `choose_analysis` gave.

    Unlabelled `footage` is used too, but for copies of the videos that must stay `unseen`.
    """
    classes = data.classes
    data, clips = long_enough(*store.clips(data, recipe.analysis))
    if lost := sorted(set(classes) - set(data.classes)):
        raise InputError(data.source, f"class {lost[0]!r} has no usable clip to train on")
    targets = data.targets(classes)
    if recipe.analysis.track and not any(clip.count for clip in clips):
        raise InputError(data.source, "no motion was found in any training clip; try --crop, --size or --camera fixed")

    method = recipe.new_method()
    held_out = calibration_folds(data, clips, targets, recipe)
    hidden = store.features(unseen if footage else (), recipe.analysis).values()  # fingerprints depend on the analysis
    extra = [clip for clip in store.features(footage, recipe.analysis).values() if not clip.too_short]
    unlabelled = _other_than([*clips, *hidden], extra)
    examples = TrainingSet(
        clips=clips,
        targets=targets,
        held_out=held_out,
        seed=recipe.seed,
        multi_label=multi_label,
        unlabelled=unlabelled,
        watched=watched,
    )
    decisions = method.fit(examples, store.runtime)
    names, members = np.array([*classes, BACKGROUND]), np.c_[targets, ~targets.any(axis=1)]
    lengths = [
        min(c.span[1], f.video.clock.duration) - c.span[0]
        for c, f in zip(data.clips, clips, strict=True)
        if f.video.clock
    ]
    used = footage_of(data, clips) + [Footage(clip.fingerprint, 0, np.inf) for clip in unlabelled]
    paces = [clip.video.clock.usual_steps for clip in clips if clip.video.clock]
    return Model(
        recipe=recipe,
        classes=tuple(classes),
        still_classes=tuple(names[still_classes(clips, members)].tolist()),
        resting_classes=tuple(names[resting_classes(clips, members)].tolist()),
        training_clips=len(clips),
        clip_seconds=round(float(np.median(lengths)), 3) if lengths else None,
        steps_a_frame=round(float(np.percentile(paces or [1], 90)), 3),
        seen=Seen.of(used, signatures_of([*clips, *unlabelled])),
        groups=tuple(sorted({group_digest(clip.group) for clip in data.clips if clip.group is not None})),
        method=method,
        calibration=Calibration.fit(decisions, targets, multi_label=multi_label),
    )


def _other_than(known: Sequence[ClipFeatures], extra: Sequence[ClipFeatures]) -> list[ClipFeatures]:
    """The `extra` videos that are no copies of `known` ones."""
    clocks = common_clocks(signatures_of([*known, *extra])) if extra else {}
    taken = {clocks[clip.fingerprint][0] for clip in known} if extra else set()
    return [clip for clip in extra if clocks[clip.fingerprint][0] not in taken]


def calibration_folds(data: Dataset, clips: Sequence[ClipFeatures], targets: np.ndarray, recipe: Recipe) -> list[Fold]:
    """Folds of whole groups; or, if most classes lie within one, of blocks of time; or else of single clips.

    No clip is learned from while one is held out that shares footage with it.
    """
    footage = shared_footage(data, clips)
    videos = [each.video for each in footage]
    singles = link([(video, clip.segment) for video, clip in zip(videos, data.clips, strict=True)])
    for groups in (independent_groups(data, videos), blocks_of_time(data, videos, 2 * DEFAULT_FOLDS), singles):
        if np.median([len(set(groups[members])) for members in targets.T]) >= 2:
            break
    footage = reached(footage, recipe.analysis, at_least=0)
    folds = stratified_folds(targets, groups, DEFAULT_FOLDS, recipe.seed)
    folds = [replace(fold, train=clear_of(footage, fold.test)) for fold in folds]
    return [fold for fold in folds if fold.train.sum() > 1]
