"""The two ways from a video's cells to evidence: a model's timeline head, or its head for clips slid along."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinetrace.data.clips import is_background
from kinetrace.data.segments import PIECE_SECONDS
from kinetrace.features.analysis import Analysis
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model
from kinetrace.sequences.cells import describe_cells
from kinetrace.sequences.chains import Chain
from kinetrace.sequences.pace import moving
from kinetrace.video.clock import Grid, Length

_WINDOW_SECONDS = 2.0  # for a model that does not know how long its clips were
_FEW_MOVING = 5  # trajectories at a time
_LEAST_PROBABILITY = 0.01
_TRUST = 0.5


class Judge(ABC):
    """
    Attributes
    ----------
    chains
        They decode its evidence.
    reach_steps
        How far beyond a cell it reads to describe that.
    behind, ahead
        The cells on each side whose descriptions count for one's evidence.
    """

    chains: Sequence[Chain]
    reach_steps: float
    behind = ahead = 0

    @abstractmethod
    def describe(self, video: Selection, cells: np.ndarray) -> np.ndarray:
        """A row for each of some cells that adjoin."""

    @abstractmethod
    def evidence(self, described: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """(centres, chains, labels), for some of the rows. Beyond the ends, the first and the last go on."""


def judge_of(model: Model, window_steps: float, *, slides: bool = False) -> Judge:
    return _Sliding(model, window_steps) if slides or not model.timeline_head else _Learned(model)


class _Learned(Judge):
    def __init__(self, model: Model) -> None:
        assert model.timeline_head
        self._embed, self._head = model.head.embed_cells, model.timeline_head
        self.chains, self.reach_steps = self._head.chains, model.recipe.analysis.tracker.length / 2
        self.behind, self.ahead = -self._head.windows.min(), self._head.windows.max()

    def describe(self, video: Selection, cells: np.ndarray) -> np.ndarray:
        return describe_cells(self._embed, (video, cells))

    def evidence(self, described: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return self._head.evidence(described, centres)


class _Sliding(Judge):
    """With no labels in time to learn from, any label is as likely to follow."""

    def __init__(self, model: Model, window_steps: float) -> None:
        self._model, self._half, count = model, window_steps / 2, len(model.actions)
        self.chains = [Chain.fit([], 2)] * count if model.multi_label else [Chain.fit([], count + 1)]
        self.reach_steps = max(window_steps, model.recipe.analysis.tracker.length) / 2

    def describe(self, video: Selection, cells: np.ndarray) -> np.ndarray:
        model, clock = self._model, video.summary.clock
        assert clock
        spans = (cells.mean(axis=1)[:, None] + [-self._half, self._half]).clip(0, clock.steps[-1])
        decisions = np.array(list(model.head.decide_windows(video, spans)))
        actions = model.calibration.probabilities(decisions)[:, np.isin(model.classes, model.actions)]
        if all(map(is_background, model.resting_classes)):
            actions[moving(video, cells) < _FEW_MOVING] = 0
        if model.multi_label:
            return np.stack([1 - actions, actions], axis=2)
        return np.c_[1 - actions.sum(axis=1), actions][:, None]

    def evidence(self, described: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return _TRUST * np.log(described[centres].clip(min=_LEAST_PROBABILITY))


def usual_window(model: Model) -> Length:
    return Length(min(max(model.clip_seconds or _WINDOW_SECONDS, 1.0), PIECE_SECONDS))


def in_windows(analysis: Analysis, grid: Grid) -> Analysis:
    """A backbone that took each training clip whole takes each window whole."""
    return replace(analysis, grid=grid) if analysis.backbone and not analysis.backbone.window else analysis
