"""Timelines from a model's head for clips, slid along the video: for a model with no timeline head, or on request."""

from dataclasses import replace

import numpy as np

from kinetrace.data.clips import is_background
from kinetrace.data.segments import PIECE_SECONDS
from kinetrace.execution.runtime import Runtime
from kinetrace.features.analysis import Analysis
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model
from kinetrace.model.timeline_head import decode_actions
from kinetrace.sequences.chains import Chain
from kinetrace.sequences.pace import moving
from kinetrace.video.clock import Grid, Length

_WINDOW_SECONDS = 2.0  # for a model that does not know how long its clips were
_FEW_MOVING = 5  # trajectories at a time
_LEAST_PROBABILITY = 0.01
_TRUST = 0.5


def usual_window(model: Model) -> Length:
    return Length(min(max(model.clip_seconds or _WINDOW_SECONDS, 1.0), PIECE_SECONDS))


def in_windows(analysis: Analysis, grid: Grid) -> Analysis:
    """A backbone that took each training clip whole takes each window whole."""
    return replace(analysis, grid=grid) if analysis.backbone and not analysis.backbone.window else analysis


def slide(model: Model, video: Selection, cells: np.ndarray, window: Length, runtime: Runtime) -> np.ndarray:
    """(cells, actions) probabilities. With no labels in time to learn from, any label is as likely to follow."""
    clock = video.summary.clock
    assert clock
    seconds = window.amount * (float(np.median(np.diff(clock.seconds))) if window.in_frames else 1)
    spans = clock.steps_at(clock.seconds_at(cells.mean(axis=1))[:, None] + [-seconds / 2, seconds / 2])
    decisions = runtime.progress(model.head.decide_windows(video, spans), "Judging", len(spans))
    actions = model.calibration.probabilities(np.array(list(decisions)))[:, np.isin(model.classes, model.actions)]
    if all(map(is_background, model.resting_classes)):
        actions[moving(video, cells) < _FEW_MOVING] = 0
    if model.multi_label:
        labels = np.stack([1 - actions, actions], axis=2)
    else:
        labels = np.c_[1 - actions.sum(axis=1), actions][:, None]
    chains = [Chain.fit([], labels.shape[2])] * labels.shape[1]
    return decode_actions(chains, _TRUST * np.log(labels.clip(min=_LEAST_PROBABILITY)))
