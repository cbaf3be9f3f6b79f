"""Testing a model on the whole of held-out recordings."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kinetrace.data.clips import Scoring
from kinetrace.data.spans import common, union
from kinetrace.features.examples import Examples
from kinetrace.features.store import FeatureStore
from kinetrace.features.summary import Summary
from kinetrace.model.model import Model
from kinetrace.sequences.cells import lay_cells
from kinetrace.timelines.judging import scores_along
from kinetrace.timelines.scores import Scores
from kinetrace.video.regions import Viewport

_log = logging.getLogger("kinetrace")


@dataclass(frozen=True, eq=False)
class RecordingTrial:
    """One test of one recording, or of the `area` of it that a fold held out."""

    fold: str
    viewport: Viewport
    group: int
    summary: Summary
    scoring: Scoring
    area: np.ndarray
    scores: Scores


def judge_recordings(model: Model, pieces: Examples, store: FeatureStore) -> dict[Viewport, Scores]:
    """Each recording that the pieces are from. One that cannot be judged gets no label."""
    scores = {}
    for viewport, video in store.features(pieces.viewports, model.recipe.for_timelines).items():
        if (reason := model.cannot_judge(video)) and video.summary.clock:
            _log.warning("%s: its timeline counts as empty: %s", viewport, reason)
            cells = video.summary.clock.seconds_at(np.vstack(lay_cells(video)))
            scores[viewport] = Scores.of_whole(
                cells, np.zeros((len(cells), len(model.actions))), model.actions, exclusive=True
            )
        else:
            scores[viewport] = scores_along(model, video, viewport, store.runtime)
    return scores


def recording_trials(
    fold: str, pieces: Examples, group_of: Mapping[Any, int], scores: Mapping[Viewport, Scores]
) -> list[RecordingTrial]:
    """What is tested of a recording is the territories of its pieces, as far as the table speaks for them."""
    firsts = {clip.viewport: clip for clip in reversed(pieces.clips)}
    trials = []
    for viewport, own in pieces.by_viewport().items():
        if viewport in scores:
            territories, first = [clip.territory for clip in own if clip.territory], firsts[viewport]
            scoring = territories[0].scoring
            area = common(union(each[:2] for each in territories), scoring.stated)
            summary = first.selection.summary
            trials.append(RecordingTrial(fold, viewport, group_of[first], summary, scoring, area, scores[viewport]))
    return trials
