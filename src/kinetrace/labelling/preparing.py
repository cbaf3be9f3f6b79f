"""From the recordings to their short cells, behind the page."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.data.spans import union
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import Runtime
from kinetrace.features.pipeline import stream_features
from kinetrace.features.selection import Selection
from kinetrace.features.store import FeatureStore
from kinetrace.labelling.background import Chore
from kinetrace.labelling.learning.settling import settled
from kinetrace.labelling.learning.short_cells import Basis
from kinetrace.labelling.learning.stretches import Stretches
from kinetrace.labelling.learning.suggesting import SavedModelScores
from kinetrace.labelling.recordings import OpenRecording
from kinetrace.model.model import Model
from kinetrace.model.recipe import Recipe
from kinetrace.timelines.timeline import timeline
from kinetrace.timelines.truth import trained_stretches
from kinetrace.video.clock import required_clock

_log = logging.getLogger("kinetrace")

_GROWTH = 4  # of the footage, for which the basis is fitted anew
_PATIENCE_SECONDS = 2.0  # what is in the cache comes all at once


class Preparer:
    """Suggestions begin with the first recording that is tracked, under a basis that is replaced as more follow.

    Attributes
    ----------
    recipe
        What the user asked for, and once `is_settled` is set, with the rest chosen.
    """

    def __init__(
        self,
        recordings: Sequence[OpenRecording],
        recipe: Recipe,
        model: Model | None,
        runtime: Runtime,
        lock: threading.RLock,
        *,
        on_progress: Callable[[], None],
        on_cells: Callable[[], None],
    ) -> None:
        self.recipe, self.is_settled = recipe, threading.Event()
        self._recordings, self._model, self._runtime, self._lock = recordings, model, runtime, lock
        self._on_progress, self._on_cells = on_progress, on_cells
        self._videos = {each.video.path: each.video for each in recordings}
        self._tracked, self._all_tracked = dict[OpenRecording, Selection](), threading.Event()
        self._basis: Basis | None = None
        self._basis_steps = 0.0
        self.tracking = Chore("Tracking", self._track, on_progress)
        self.describing = Chore("Describing the motion", self._describe, on_progress)

    def _track(self) -> None:
        try:
            store, viewports = FeatureStore(self._runtime), [each.viewport for each in self._recordings]
            self.recipe = settled(self.recipe, viewports, viewports[0].path, store)
        finally:
            self.is_settled.set()
        runtime = replace(self._runtime, on_headway=self._note_headway)
        for found, recording in zip(
            stream_features(viewports, self.recipe.analysis, runtime), self._recordings, strict=True
        ):
            recording.video.read = 1.0
            if isinstance(found, InputError):
                store.fail(recording.video.path, found)
            elif found.too_short:
                _log.warning("%s: %s", recording.video.path, self.recipe.analysis.too_short)
            elif found.summary.clock:
                self._tracked[recording] = found
                self.describing.ask()
            self._on_progress()
        self._all_tracked.set()
        self.describing.ask()

    def _note_headway(self, path: Path, frames: int) -> None:
        if index := (video := self._videos[path]).index:
            video.read = min(frames / index.clock.frames, 1)
            self._on_progress()

    def _describe(self) -> None:
        is_whole, tracked = self._all_tracked.wait(_PATIENCE_SECONDS), self._tracked.copy()
        steps = sum(video.summary.steps for video in tracked.values())
        if steps > self._basis_steps * (1 if is_whole else _GROWTH):
            self._describe_anew(tracked, steps)
        if not self._basis and is_whole and tracked:
            raise KinetraceError(
                "too little moves in these recordings to learn from; try a larger --size, or a --region"
            )
        for recording, video in tracked.items():
            if self._basis and not recording.cells:
                cells = self._basis.cells(video, self._runtime)
                recording.saved_scores, recording.cells = self._saved_scores(recording, video, cells.middles), cells
                self._on_cells()

    def _describe_anew(self, tracked: dict[OpenRecording, Selection], steps: float) -> None:
        """Cells of two bases must never meet in one head, so those that there are change at once."""
        videos = [
            (v, Stretches.of(r.viewport, required_clock(v.summary.clock, r.video.path))) for r, v in tracked.items()
        ]
        if not (basis := Basis.fit(videos, self.recipe, self._runtime)):
            return
        cells = {
            recording: basis.cells(video, self._runtime) for recording, video in tracked.items() if recording.cells
        }
        with self._lock:
            self._basis, self._basis_steps = basis, steps
            for recording, own in cells.items():
                recording.cells = own
        self._on_cells()

    def _saved_scores(self, recording: OpenRecording, video: Selection, times: np.ndarray) -> SavedModelScores | None:
        if not (model := self._model):
            return None
        try:
            found = timeline(
                model, recording.video.path, region=recording.box, whole_frame=True, **self._runtime.options()
            )
        except KinetraceError as error:
            _log.error("the saved model gives no suggestions: %s", error)
            return None
        scores = [np.interp(times, found.times, found.scores[:, model.classes.index(name)]) for name in model.actions]
        return SavedModelScores(model.actions, np.transpose(scores), union(trained_stretches(model, video.summary)))
