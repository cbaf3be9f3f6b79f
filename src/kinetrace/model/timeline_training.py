"""Giving a model a timeline head, from the same clips and recordings as it learned from."""

from dataclasses import replace
from itertools import compress

import numpy as np

from kinetrace.channels.vectors import gather
from kinetrace.data.clips import BACKGROUND, Dataset, is_background
from kinetrace.data.spans import common, total, union, without
from kinetrace.features.examples import Examples
from kinetrace.features.footage import Footage
from kinetrace.features.store import FeatureStore
from kinetrace.features.thinning import with_fewer_clips
from kinetrace.model.class_checks import resting_classes
from kinetrace.model.fitting import calibration_folds
from kinetrace.model.model import Model
from kinetrace.model.seen import Seen
from kinetrace.model.timeline_fitting import fit_timeline_head
from kinetrace.sequences.cells import cell_vectors
from kinetrace.sequences.strips import Material, Strip
from kinetrace.video.regions import Viewport

_REST_CELLS = 20


def with_timeline_head(model: Model, data: Dataset, store: FeatureStore) -> Model:
    """The model is left as it is if its clips have no times, or its backbone takes each whole."""
    analysis = model.recipe.for_timelines
    if (analysis.backbone and not analysis.backbone.window) or not model.actions:
        return model
    data = with_fewer_clips(store.examples(data, analysis).long_enough())
    if not data.clips or not all(clip.summary.clock for clip in data.selections):
        return model
    if not model.recipe.analysis.track:  # only now is it known what is still
        resting = resting_classes(data.selections, data.targets(model.classes))
        model = replace(model, resting_classes=tuple(compress(model.classes, resting)))
    folds, material, taken = (
        calibration_folds(data, model.recipe),
        Material(model.actions),
        dict[Viewport, np.ndarray](),
    )
    pieces, reels = dict[Viewport, list[int]](), dict[int, list[int]]()
    for index, clip in enumerate(data.clips):
        if clip.territory:
            pieces.setdefault(clip.viewport, []).append(index)
        else:  # a clip that is held out is then no neighbour of one that is learned from
            reels.setdefault(next((n for n, fold in enumerate(folds) if fold.test[index]), -1), []).append(index)
    for viewport, own in pieces.items():
        taken[viewport] = material.add_recording(data, own, analysis.reach_seconds(np.inf))
    # Stillness that no class claims is background, also if training showed none.
    rests = all(map(is_background, model.resting_classes))
    material.add_reels(data, list(reels.values()), rests=rests, seed=model.recipe.seed)
    if rests and not reels and not any((strip.still & strip.known).any() for strip in material.recorded):
        for index in {strip.examples[end] for strip in material.recorded for end in (0, -1)}:
            material.recorded.append(Strip.join([material.rest(data.clips[index], index)] * _REST_CELLS))
    if not any(strip.known.any() for strip in (*material.recorded, *material.joined)):
        return model

    runtime = store.runtime
    vectors = cell_vectors(model.head.embed_cells, material.sources, runtime)
    cells = gather(runtime.progress(vectors, "Timelines", material.count), material.count, runtime.feature_cache.folder)
    head = fit_timeline_head(material, cells, folds, multi_label=model.multi_label, jobs=runtime.jobs)
    videos = {clip.viewport: clip.selection for clip in data.clips}
    seen = [
        Footage(videos[viewport].fingerprint, *span) for viewport, spans in taken.items() for span in spans.tolist()
    ]
    return replace(
        model,
        timeline_head=replace(head, breadth=material.breadth()),
        seen=model.seen.with_more(Seen.of(seen, (videos[each].summary for each in taken if len(taken[each])))),
        training_seconds=_seconds(data, taken, model) if taken else {},
    )


def _seconds(data: Examples, taken: dict[Viewport, np.ndarray], model: Model) -> dict[str, float]:
    """Of each action, and of background."""
    seconds = dict.fromkeys([*model.actions, BACKGROUND], 0.0)
    for clip in data.clips:
        if not clip.territory and (clock := clip.selection.summary.clock):
            for name in [name for name in clip.labels if not is_background(name)] or [BACKGROUND]:
                seconds[name] += clock.recorded_seconds
    for viewport, scoring in {clip.viewport: clip.territory.scoring for clip in data.clips if clip.territory}.items():
        learned = common(taken[viewport], scoring.known)
        for name in scoring.bouts.keys() & seconds.keys():
            seconds[name] += total(common(learned, scoring.bouts[name]))
        seconds[BACKGROUND] += total(without(learned, union(span for own in scoring.bouts.values() for span in own)))
    return {name: round(amount, 1) for name, amount in seconds.items()}
