"""Testing a model on the whole of held-out recordings."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kinetrace.data.clips import Scoring
from kinetrace.data.spans import common, union
from kinetrace.features.examples import Examples
from kinetrace.features.store import FeatureStore
from kinetrace.features.summary import Summary
from kinetrace.model.model import Model
from kinetrace.sequences.cells import lay_cells
from kinetrace.timelines.intervals import Scores
from kinetrace.timelines.judging import scores_along

_log = logging.getLogger("kinetrace")


@dataclass(frozen=True, eq=False)
class RecordingTrial:
    """One test of one recording, or of the `area` of it that a fold held out."""

    fold: str
    path: Path
    group: int
    summary: Summary
    scoring: Scoring
    area: np.ndarray
    scores: Scores


def judge_recordings(model: Model, pieces: Examples, store: FeatureStore) -> dict[Path, Scores]:
    """Each recording that the pieces are from. One that cannot be judged gets no label."""
    scores = {}
    for path, video in store.features(pieces.paths, model.recipe.for_timelines).items():
        if (reason := model.cannot_judge(video)) and video.summary.clock:
            _log.warning("%s: its timeline counts as empty: %s", path, reason)
            cells = video.summary.clock.seconds_at(np.vstack(lay_cells(video)))
            scores[path] = Scores(cells, np.zeros((len(cells), len(model.actions))), model.actions, exclusive=True)
        else:
            scores[path] = scores_along(model, video, path, store.runtime)
    return scores


def recording_trials(
    fold: str, pieces: Examples, group_of: Mapping[Any, int], scores: Mapping[Path, Scores]
) -> list[RecordingTrial]:
    """What is tested of a recording is the territories of its pieces, as far as the table speaks for them."""
    firsts = {clip.path: clip for clip in reversed(pieces.clips)}
    trials = []
    for path, own in pieces.by_video().items():
        if path in scores:
            territories, first = [clip.territory for clip in own if clip.territory], firsts[path]
            scoring = territories[0].scoring
            area = common(union(each[:2] for each in territories), scoring.stated)
            summary = first.selection.summary
            trials.append(RecordingTrial(fold, path, group_of[first], summary, scoring, area, scores[path]))
    return trials
