"""The steps of training, which cross-validation takes too."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.channels.base import Needs, TrainingSet
from kinetrace.data.clips import BACKGROUND, Dataset, group_digest
from kinetrace.data.copies import common_clocks
from kinetrace.data.folds import (
    DEFAULT_FOLDS,
    Fold,
    blocks_of_time,
    independent_groups,
    link,
    stratified_folds,
)
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import PathLike
from kinetrace.features.analysis import Analysis
from kinetrace.features.examples import Examples
from kinetrace.features.footage import Footage, clear_of, footage_of, reached, shared_footage, signatures_of
from kinetrace.features.inputs import expand
from kinetrace.features.people import load_detector
from kinetrace.features.selection import Selection
from kinetrace.features.sources import StoredInfo
from kinetrace.features.store import FeatureStore
from kinetrace.features.thinning import with_fewer_pieces
from kinetrace.model.calibration import Calibration
from kinetrace.model.camera_choice import doubts_camera, filmed_from_fixed_cameras, with_fixed_camera
from kinetrace.model.class_checks import resting_classes, still_classes
from kinetrace.model.methods import METHODS
from kinetrace.model.model import Model
from kinetrace.model.recipe import Recipe
from kinetrace.model.reused_streams import reused_streams
from kinetrace.model.seen import Seen
from kinetrace.model.size_choice import with_smallest_size
from kinetrace.networks.loading import load_backbone, require_deep_extra
from kinetrace.video.probing import VideoInfo
from kinetrace.video.regions import Viewport

_log = logging.getLogger("kinetrace")


def find_unlabelled(unlabelled: PathLike | Iterable[PathLike], recipe: Recipe) -> list[Path]:
    found, errors = expand(unlabelled)
    if (found or errors) and not recipe.preset.learns_from_unlabelled:
        learners = " and ".join(name for name, method in METHODS.items() if method.learns_from_unlabelled)
        raise KinetraceError(f"only {learners} learns from unlabelled footage, not {recipe.method}")
    if (found or errors) and recipe.settings["targets"].reuse:
        raise KinetraceError("streams that are reused learn nothing more, so give --streams or --unlabelled")
    errors += [InputError(video.path, "no such file or folder") for video in found if not video.path.exists()]
    if errors:
        raise errors[0]
    return [video.path for video in found]


def note_background(data: Dataset, background: bool) -> None:
    if not (background or data.segmented):
        _log.warning("--no-background has no effect: the data has no segments")


def choose_analysis(data: Dataset, recipe: Recipe, store: FeatureStore) -> Analysis:
    if Needs.PYTORCH in recipe.preset.training_needs:
        require_deep_extra()  # now, not after the tracking
    reused_streams(recipe)  # and so a wrong file is refused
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
    videos = _as_if_alone(data, {each.path: each for each in sources if not isinstance(each, StoredInfo)}, recipe)
    if filmed_from_fixed_cameras(data, recipe, store):
        recipe = with_fixed_camera(recipe)
    analysis = recipe.analysis.settled_by(videos)
    if "length" not in recipe.tracker_given:
        analysis = analysis.fitted_to(videos)
    if recipe.analysis.video.size is None and recipe.preset.head.chooses_size:
        analysis = with_smallest_size(analysis, data, videos, store)
    if analysis.video.fps is None:
        _log.warning("no clip states a rate, so each frame counts as a step, in new videos too; give --source-fps")
    return analysis


def _as_if_alone(data: Dataset, videos: Mapping[Path, VideoInfo], recipe: Recipe) -> list[VideoInfo]:
    """What each readable video or region is like."""
    if recipe.analysis.video.crop and any(clip.region for clip in data.clips):
        raise InputError(data.source, "its rows have boxes, which take the place of a crop; leave that out")
    return [videos[path].cropped(box) for path, box in data.by_viewport() if path in videos]


def fit(
    data: Dataset,
    recipe: Recipe,
    store: FeatureStore,
    *,
    multi_label: bool,
    unlabelled: Sequence[Path] = (),
    unseen: Sequence[Viewport] = (),
    watched: Sequence[Selection] = (),
) -> Model:
    """Train on the usable clips of `data`. The recipe must have the analysis that `choose_analysis` gave.

    The `unlabelled` videos are used too, but for copies of those that must stay `unseen`.
    """
    classes = data.classes
    data = with_fewer_pieces(store.examples(data, recipe.analysis).long_enough())
    if lost := sorted(set(classes) - set(data.classes)):
        raise InputError(data.source, f"class {lost[0]!r} has no usable clip to train on")
    options = [(data, recipe)]
    if doubts_camera(data, recipe):
        fixed = with_fixed_camera(recipe)
        options.append((store.examples(data, fixed.analysis), fixed))
    if recipe.analysis.track:
        options = [option for option in options if any(clip.count for clip in option[0].selections)]
    if not options:
        raise InputError(data.source, "no motion was found in any training clip; try --crop, --size or --camera fixed")
    fitted = [_fit(*option, store, multi_label, unlabelled, unseen, watched) for option in options]
    return min(fitted, key=lambda each: each[1])[0]


def _fit(
    data: Examples,
    recipe: Recipe,
    store: FeatureStore,
    multi_label: bool,
    unlabelled: Sequence[Path],
    unseen: Sequence[Viewport],
    watched: Sequence[Selection],
) -> tuple[Model, float]:
    """A model, and its log-loss on held-out clips."""
    classes, clips = data.classes, data.selections
    targets = data.targets(classes)
    head, held_out = recipe.new_head(), calibration_folds(data, recipe)
    streams = reused_streams(recipe)
    # Fingerprints depend on the analysis.
    hidden = store.features(unseen if unlabelled or streams else (), recipe.analysis)
    if streams:
        streams.check_unseen(hidden)
    extra = list(store.features(map(Viewport, unlabelled), recipe.analysis).values())
    extra = _other_than([*clips, *hidden.values()], [clip for clip in extra if not clip.too_short])
    training = TrainingSet(
        selections=clips,
        targets=targets,
        held_out=held_out,
        seed=recipe.seed,
        multi_label=multi_label,
        unlabelled=extra,
        watched=watched,
        streams=streams.arrays if streams else None,
    )
    decisions = head.fit(training, store.runtime)
    names, members = np.array([*classes, BACKGROUND]), np.c_[targets, ~targets.any(axis=1)]
    lengths = [min(e.span[1], clock.duration) - e.span[0] for e in data.clips if (clock := e.selection.summary.clock)]
    used = footage_of(data) + [Footage(clip.fingerprint, 0, np.inf) for clip in extra]
    paces = [clip.summary.clock.quickest_steps for clip in clips if clip.summary.clock]
    calibration = Calibration.fit(decisions, targets, multi_label=multi_label)
    seen = Seen.of(used, (clip.summary for clip in (*clips, *extra)))
    model = Model(
        recipe=recipe,
        classes=tuple(classes),
        still_classes=tuple(names[still_classes(clips, members)].tolist()),
        resting_classes=tuple(names[resting_classes(clips, members)].tolist()),
        training_clips=len(clips),
        clip_seconds=round(float(np.median(lengths)), 3) if lengths else None,
        steps_a_frame=round(float(np.percentile(paces or [1], 90)), 3),
        seen=seen.with_more(streams.seen) if streams else seen,
        groups=tuple(sorted({group_digest(clip.group) for clip in data.clips if clip.group is not None})),
        from_regions=all(clip.region for clip in data.clips),
        head=head,
        calibration=calibration,
    )
    return model, calibration.loss(decisions, targets)


def _other_than(known: Sequence[Selection], extra: Sequence[Selection]) -> list[Selection]:
    """The `extra` videos that are no copies of `known` ones, and hold none as a region."""
    clocks = common_clocks(signatures_of([*known, *extra])) if extra else {}
    taken = {clocks[clip.fingerprint][0] for clip in known} if extra else set()
    files = {clip.summary.origin.digest for clip in known if clip.summary.origin}
    others = (clip for clip in extra if not (clip.summary.origin and clip.summary.origin.digest in files))
    return [clip for clip in others if clocks[clip.fingerprint][0] not in taken]


def calibration_folds(data: Examples, recipe: Recipe) -> list[Fold]:
    """Folds of whole groups; or, if most classes lie within one, of blocks of time; or else of single clips.

    Recordings that alone show a class are cut into blocks in any case, or it could never be tested.
    No clip is learned from while one is held out that shares footage with it.
    """
    footage, targets = shared_footage(data), data.targets(data.classes)
    videos = [each.video for each in footage]
    singles = link([(video, clip.segment) for video, clip in zip(videos, data.clips, strict=True)])
    whole, blocks = independent_groups(data, videos), blocks_of_time(data, videos, 2 * DEFAULT_FOLDS)
    if any(clip.territory for clip in data.clips):
        lone = np.isin(whole, [whole[members][0] for members in targets.T if len(set(whole[members])) == 1])
        whole = np.where(lone & [clip.territory is not None for clip in data.clips], -1 - blocks, whole)
    for groups in (whole, blocks, singles):
        if np.median([len(set(groups[members])) for members in targets.T]) >= 2:
            break
    footage = reached(footage, recipe.analysis, at_least=0)
    folds = stratified_folds(targets, groups, DEFAULT_FOLDS, recipe.seed)
    folds = [replace(fold, train=clear_of(footage, fold.test)) for fold in folds]
    return [fold for fold in folds if fold.train.sum() > 1]
