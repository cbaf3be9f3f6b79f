"""Short vectors for a recording's cells, made without labels, from which a head is fitted in a moment."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from kinetrace.channels.base import TrainingSet, unit
from kinetrace.channels.folded import FoldedFisher
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_clip
from kinetrace.features.selection import FEW_TRAJECTORIES, Selection
from kinetrace.labelling.learning.stretches import Stretches
from kinetrace.model.recipe import Recipe
from kinetrace.sequences.cells import SKETCH, cell_vectors, describe_cells, lay_cells
from kinetrace.sequences.pace import PACES
from kinetrace.sequences.windows import WINDOWS, window_rows

_WIDTH = 128
_PACE_WEIGHT = 0.2  # of their inner products
_MOST_SAMPLED = 500  # stretches
_LEAST_RECORDS = 500
_SUMMED_CELLS = 5
_MEMORY = np.array([(-12, 0), (0, 12)])  # windows, in cells that move
_BATCH = 1024


@dataclass(frozen=True, eq=False)
class ShortCells:
    """A row for each cell: its start and end in seconds, its vector, and whether anything moves in it."""

    seconds: np.ndarray
    vectors: np.ndarray
    moves: np.ndarray

    @property
    def middles(self) -> np.ndarray:
        return self.seconds.mean(axis=1)

    def rows(self, centres: np.ndarray) -> Iterator[np.ndarray]:
        """Batches with a row for each of some sorted cells: its windows, and the last motion before it and the next.

        One stillness looks like another, and a few short stretches show the decoder too little of what leads into each.
        """
        everything = np.arange(len(self.vectors))
        moving = np.flatnonzero(self.moves) if self.moves.any() else everything
        for start in range(0, len(centres), _BATCH):
            batch = centres[start : start + _BATCH]
            parts = [self._windows(everything, batch, WINDOWS)]
            last, following = moving.searchsorted(batch, "right") - 1, moving.searchsorted(batch)
            for nearest, window in zip((last, following), _MEMORY, strict=True):
                distinct, each = np.unique(nearest.clip(0, len(moving) - 1), return_inverse=True)
                parts.append(self._windows(moving, distinct, window[None])[each])
            yield np.hstack(parts)

    def _windows(self, order: np.ndarray, centres: np.ndarray, windows: np.ndarray) -> np.ndarray:
        return np.vstack(list(window_rows(self.vectors, order, centres, windows)))


@dataclass(frozen=True, eq=False)
class Basis:
    """A codebook, and the main directions of its cells' sketches."""

    channel: FoldedFisher
    directions: np.ndarray

    @classmethod
    def fit(cls, videos: Sequence[tuple[Selection, Stretches]], recipe: Recipe, runtime: Runtime) -> Self | None:
        """From stretches that are no checks. None if too little moves in them. The recipe must be of method `auto`."""
        sampled = [own for video, stretches in videos for own in _moving_stretches(video, stretches)]
        sampled = sampled[:: len(sampled) // _MOST_SAMPLED + 1]
        if sum(own.count for own in sampled) < _LEAST_RECORDS:
            return None
        channel = FoldedFisher(recipe.analysis, recipe.settings["fisher"])
        no_labels = np.empty((len(sampled), 0), np.bool_)
        channel.fit_codebook(TrainingSet(selections=sampled, targets=no_labels, held_out=(), seed=recipe.seed), runtime)
        sums = np.vstack(list(for_each_clip(partial(_sums, channel), sampled, runtime)))
        found = randomized_svd(sums, _WIDTH, n_iter=2, random_state=recipe.seed)[2]
        return cls(channel, np.pad(found, [(0, _WIDTH - len(found)), (0, 0)]).astype(np.float32))

    def cells(self, video: Selection, runtime: Runtime) -> ShortCells:
        clock, tracks, cache = video.summary.clock, video.recording.tracks, runtime.feature_cache
        assert clock
        assert tracks
        parts = lay_cells(video)
        spans = np.vstack(parts)
        key = hashlib.sha256(self.directions.tobytes() + spans.tobytes() + video.fingerprint.encode()).hexdigest()[:40]
        if not (content := cache.load(key)):
            cells = cell_vectors(partial(_embedded, self.channel), [(video, own) for own in parts], runtime)
            cache.write(key, [content := b"".join(self._shortened(cell).tobytes() for cell in cells)])
        vectors = np.frombuffer(content, np.float32).reshape(-1, _WIDTH + PACES)
        return ShortCells(clock.seconds_at(spans), vectors, tracks.found_in(spans) >= FEW_TRAJECTORIES / 2)

    def _shortened(self, cell: np.ndarray) -> np.ndarray:
        return np.concatenate([self.directions @ cell[:SKETCH], cell[SKETCH:] * _PACE_WEIGHT**0.5], dtype=np.float32)


def _moving_stretches(video: Selection, stretches: Stretches) -> Iterator[Selection]:
    """Without the trajectories that reach into their neighbours."""
    assert video.summary.clock
    reach = video.recording.tracker.length / 2
    for start, stop in video.summary.clock.steps_at(stretches.spans[~stretches.is_check]).tolist():
        inset = min(reach, (stop - start) / 4)
        if not (own := video.between(start + inset, stop - inset)).still:
            yield own


def _embedded(channel: FoldedFisher, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
    return map(unit, channel.encode_cells(video, spans))


def _sums(channel: FoldedFisher, stretch: Selection) -> np.ndarray:
    """Of a few cells at a time, which are less noisy than one."""
    start, stop = stretch.span
    edges = np.linspace(start, stop, max(round((stop - start) / stretch.recording.tracker.cell_steps), 1) + 1)
    video = Selection(stretch.recording)
    cells = describe_cells(partial(_embedded, channel), (video, np.c_[edges[:-1], edges[1:]]))[:, :SKETCH]
    sums = np.add.reduceat(cells, np.arange(0, len(cells), _SUMMED_CELLS))
    return sums / np.sqrt(np.square(sums).sum(axis=1, keepdims=True) + FEW_TRAJECTORIES)
