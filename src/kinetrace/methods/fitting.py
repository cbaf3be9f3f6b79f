"""The steps of training, which cross-validation takes too."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.datasets.clips import BACKGROUND, Dataset, group_digest
from kinetrace.datasets.folds import (
    DEFAULT_FOLDS,
    blocks_of_time,
    footage_of,
    independent_groups,
    link,
    stratified_folds,
)
from kinetrace.errors import InputError, KinetraceError
from kinetrace.features.analysis import Analysis
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.inputs import expand
from kinetrace.features.sources import StoredInfo
from kinetrace.features.store import FeatureStore
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.calibration import Calibration
from kinetrace.methods.model import Model
from kinetrace.methods.recipe import Recipe
from kinetrace.methods.soundness import long_enough, resting_classes, still_classes
from kinetrace.networks.loading import load_backbone, require_deep_extra
from kinetrace.runtime import PathLike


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
    if stored := [source for source in sources if isinstance(source, StoredInfo)]:
        return recipe.analysis.matching_stored([s.camera for s in stored if s.camera], keep=recipe.tracker_given)
    return recipe.analysis.settled_by([source for source in sources if not isinstance(source, StoredInfo)])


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
    held_out = calibration_folds(data, clips, targets, recipe.seed)
    hidden = store.features(unseen if footage else (), recipe.analysis).values()  # fingerprints depend on the analysis
    labelled = {clip.fingerprint for clip in (*clips, *hidden)}
    extra = store.features(footage, recipe.analysis).values()
    unlabelled = [clip for clip in extra if clip.fingerprint not in labelled and not clip.too_short]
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
    used = footage_of(data, [clip.fingerprint for clip in clips]) + [(c.fingerprint, 0, np.inf) for c in unlabelled]
    return Model(
        recipe=recipe,
        classes=tuple(classes),
        still_classes=tuple(names[still_classes(clips, members)].tolist()),
        resting_classes=tuple(names[resting_classes(clips, members)].tolist()),
        training_clips=len(clips),
        clip_seconds=round(float(np.median(lengths)), 3) if lengths else None,
        footage=tuple(used),
        groups=tuple(sorted({group_digest(clip.group) for clip in data.clips if clip.group is not None})),
        method=method,
        calibration=Calibration.fit(decisions, targets, multi_label=multi_label),
    )


def calibration_folds(data: Dataset, clips: Sequence[ClipFeatures], targets: np.ndarray, seed: int) -> list[np.ndarray]:
    """Folds of whole groups; or, if most classes lie within one, of blocks of time; or else of single clips."""
    videos = [clip.fingerprint for clip in clips]
    singles = link([(video, clip.segment) for video, clip in zip(videos, data.clips, strict=True)])
    for groups in (independent_groups(data, videos), blocks_of_time(data, videos, 2 * DEFAULT_FOLDS), singles):
        if np.median([len(set(groups[members])) for members in targets.T]) >= 2:
            break
    return [fold.test for fold in stratified_folds(targets, groups, DEFAULT_FOLDS, seed)]
