"""From a data set to a model."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Unpack

import numpy as np

from kinetrace.datasets.clips import BACKGROUND, Clip, Dataset, group_digest, is_background
from kinetrace.datasets.folds import (
    DEFAULT_FOLDS,
    GAP_SECONDS,
    blocks_of_time,
    footage_of,
    independent_groups,
    link,
    stratified_folds,
    touching,
)
from kinetrace.datasets.reading import read_dataset
from kinetrace.errors import InputError, KinetraceError
from kinetrace.features.analysis import Analysis
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.inputs import expand
from kinetrace.features.sources import StoredInfo
from kinetrace.features.store import FeatureStore
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.calibration import Calibration
from kinetrace.methods.model import Model
from kinetrace.methods.recipe import Config, Options, Recipe, split_options
from kinetrace.networks.loading import load_backbone
from kinetrace.runtime import PathLike, Runtime
from kinetrace.threads import single_threaded_libraries
from kinetrace.trajectories.text_input import is_stored

_log = logging.getLogger("kinetrace")


def train(
    data: PathLike,
    method: str | None = None,
    *,
    config: Config | None = None,
    group_by: str | None = None,
    background: bool = True,
    unlabelled: PathLike | Iterable[PathLike] = (),
    **options: Unpack[Options],
) -> Model:
    """Learn to tell the classes of a data set apart.

    A video that cannot be used is logged, left out, and listed in the model's `skipped`.

    Parameters
    ----------
    data
        A folder with one subfolder for each class, or a table. Rows whose split is "test" are not used.
    method
        "fisher" (the default), "bow", or with the deep extra "dtd", "backbone", "hallucinate" or "fusion".
    config
        A TOML file of settings, or the same as a dict.
    group_by
        A regular expression that finds a clip's group in its file name.
    background
        Learn the stretches of a recording that its table does not label, as the class "background".
    unlabelled
        Videos, or folders of them, from which "hallucinate" also learns its streams.
    **options
        `size`, `fps`, `crop`, `camera`, `subtract_background`, `preset`, `backbone`, `seed` and
        `overrides`, which go before the config; and those of `Runtime.of`, which say how to run.
    """
    recipe, run_options = split_options(method, config, options)
    store = FeatureStore(Runtime.of(**run_options))
    listed = read_dataset(Path(data), group_by=group_by)
    wanted, purpose = listed.without_split("test"), "training, which holds some out to calibrate its scores,"
    if not wanted.segmented:  # else background may be the second class, and a row several clips
        check_classes(wanted, at_least=2, purpose=purpose)
    footage, videos = find_footage(unlabelled, recipe, store), set(wanted.paths)
    with single_threaded_libraries():
        analysis = choose_analysis(wanted, recipe, store)
        for path, clip in store.features(wanted.paths, analysis).items():
            if clip.too_short:
                store.fail(path, InputError(path, analysis.too_short))
        # A recording's test rows are placed too, or they would be taken for background.
        usable = listed.where(path in videos and path not in store.failures for path in listed.paths)
        usable = _clear_of_tests(*store.clips(store.placed(usable, analysis, background=background), analysis))
        check_classes(usable, at_least=2, purpose=purpose, listed=wanted)
        report_oddities(*store.clips(usable, analysis))
        model = fit(usable, replace(recipe, analysis=analysis), store, multi_label=usable.multi_label, footage=footage)
    return replace(model, skipped=tuple(store.failures.values()))


def _clear_of_tests(data: Dataset, clips: Sequence[ClipFeatures]) -> Dataset:
    footage, tested = (
        footage_of(data, [clip.fingerprint for clip in clips]),
        np.array([c.split == "test" for c in data.clips], np.bool_),
    )
    near = touching(footage, compress(footage, tested), GAP_SECONDS) & ~tested
    if near.any():
        _log.warning("%d training clips lie within %g s of a test row, and are left out", near.sum(), GAP_SECONDS)
    return data.where(~tested & ~near)


def check_classes(data: Dataset, *, at_least: int, purpose: str, listed: Dataset | None = None) -> None:
    """Refuse a single class, or a class that is too small. `data` may be the usable part of what was `listed`."""
    classes, sizes = sorted({*data.classes, *(listed.classes if listed else ())}), data.class_sizes
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no clips to train on"
        raise InputError(data.source, f"has {found}; at least two classes are needed")
    name = min(classes, key=sizes.__getitem__)
    if (size := sizes[name]) < at_least:
        clips = f"{f'only {size}' if size else 'no'}{'' if listed is None else ' usable'} clip{'s' * (size > 1)}"
        raise InputError(data.source, f"class {name!r} has {clips}, and {purpose} needs at least {at_least}")


def find_footage(unlabelled: PathLike | Iterable[PathLike], recipe: Recipe, store: FeatureStore) -> list[Path]:
    found, errors = expand(unlabelled)
    if (found or errors) and recipe.method != "hallucinate":
        raise KinetraceError(f"only hallucinate learns from unlabelled footage, not {recipe.method}")
    for error in errors:
        store.fail(Path(error.path), error)
    return [video.path for video in found]


def choose_analysis(data: Dataset, recipe: Recipe, store: FeatureStore) -> Analysis:
    sources = store.probe(data.paths, recipe.analysis.tracker)
    if not sources:
        raise InputError(data.source, "none of its videos can be used")
    if recipe.analysis.backbone:
        settled = load_backbone(recipe.analysis.backbone, store.runtime)[1]
        recipe = replace(recipe, analysis=replace(recipe.analysis, backbone=settled))
    if stored := [source for source in sources if isinstance(source, StoredInfo)]:
        return recipe.analysis.matching_stored([s.camera for s in stored if s.camera], keep=recipe.tracker_given)
    return recipe.analysis.settled_by([source for source in sources if not isinstance(source, StoredInfo)])


def report_oddities(data: Dataset, clips: Sequence[ClipFeatures]) -> None:
    """Name what a model would learn without complaint, but the user may not have meant."""
    data, clips = _long_enough(data, clips)
    classes = data.classes
    if 0 < sum(map(is_stored, data.paths)) < len(data):
        _log.warning("some clips are stored trajectories, so the videos are analysed as those were")
    first: dict[object, Clip] = {}
    for clip, found in zip(data.clips, clips, strict=True):
        if (other := first.setdefault((found.fingerprint, clip.segment), clip)).labels != clip.labels:
            _log.warning("%s and %s are identical, but have different labels", other, clip)
    targets = data.targets(classes)
    for name, members, still in zip(classes, targets.T, _still_classes(clips, targets) if clips else (), strict=True):
        quiet = [str(clip) for clip in data.where(members & [clip.still for clip in clips]).clips]
        if still and quiet and not is_background(name):
            _log.warning(
                "class %r has almost no trajectories in %d of its %d clips (%s), so it is learned as stillness. "
                "If its subject is small or slow, try --crop, a larger --size, a lower --fps or --camera fixed.",
                *(name, len(quiet), members.sum(), ", ".join(quiet[:3] + ["..."] * (len(quiet) > 3))),
            )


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
    data, clips = _long_enough(*store.clips(data, recipe.analysis))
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
    still = _still_classes(clips, np.c_[targets, ~targets.any(axis=1)])
    lengths = [
        min(c.span[1], f.video.clock.duration) - c.span[0]
        for c, f in zip(data.clips, clips, strict=True)
        if f.video.clock
    ]
    used = footage_of(data, [clip.fingerprint for clip in clips]) + [(c.fingerprint, 0, np.inf) for c in unlabelled]
    return Model(
        recipe=recipe,
        classes=tuple(classes),
        still_classes=tuple(np.array([*classes, BACKGROUND])[still].tolist()),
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


def _long_enough(data: Dataset, clips: Sequence[ClipFeatures]) -> tuple[Dataset, list[ClipFeatures]]:
    return data.where(not clip.too_short for clip in clips), [clip for clip in clips if not clip.too_short]


def _still_classes(clips: Sequence[ClipFeatures], targets: np.ndarray) -> np.ndarray:
    """Classes that are mostly still, or that own most of the still clips when there are several."""
    still = targets[[clip.still for clip in clips]]
    counts = still.sum(axis=0)
    return (2 * counts >= targets.sum(axis=0).clip(min=1)) | ((counts >= 3) & (counts > 2 / 3 * len(still)))
