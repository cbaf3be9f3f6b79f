"""Descriptors of accepted tracks, gathered from the frames that they crossed."""

from dataclasses import dataclass

import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.histograms import describe_patches, descriptor_order, patch_size
from kinetrace.trajectories.pyramid import Pyramid
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.trajectories.tracking import Paths


@dataclass(frozen=True)
class Tracks:
    """Described trajectories that end in the same frame, in the analysed frames' pixels.

    Attributes
    ----------
    last_frame
        The source's number for that frame.
    scales
        The size of a pixel at each of the n trajectories' levels.
    points
        Shape (n, length + 1, 2).
    descriptors
        Shape (n, width): the five descriptors side by side.
    """

    last_frame: int
    scales: np.ndarray
    points: np.ndarray
    descriptors: np.ndarray


class Description:
    """Accepted tracks, while their histograms are added up one frame at a time."""

    def __init__(self, paths: Paths, last_move: int, last_frame: int, settings: TrackerSettings) -> None:
        self.paths, self.last_move, self.last_frame = paths, last_move, last_frame
        self.first_move = last_move - (len(paths.times) - 2)
        cells, span = settings.temporal_cells, settings.length // settings.temporal_cells
        self.sums = np.zeros((len(paths.levels), cells, patch_size(settings.spatial_cells)), np.float32)
        # The share of each temporal cell that passes during each move.
        elapsed = np.clip(np.array(paths.times)[:, None] / span - np.arange(cells), 0, 1)
        self._weights = np.diff(elapsed, axis=0).astype(np.float32)

    def add(self, move: int, patches: np.ndarray) -> None:
        _accumulate(patches, self._weights[move - self.first_move], self.sums)


@dataclass(frozen=True)
class Scene:
    """What describing needs of one move: the earlier frame's pyramid, and the scene's own flow."""

    move: int
    images: list[np.ndarray]
    flow: np.ndarray
    steps: float


class Describer:
    """Describes tracks only after they are accepted. Most are not, and so cost no histogram."""

    def __init__(self, pyramid: Pyramid, settings: TrackerSettings) -> None:
        self._pyramid, self._settings = pyramid, settings
        self._order = descriptor_order(settings.spatial_cells, settings.temporal_cells)

    def patches(self, scene: Scene, crossing: list[Description]) -> np.ndarray:
        """Histograms around every track that crosses a scene. Scenes can be done side by side."""
        centres = np.concatenate([d.paths.visits[scene.move - d.first_move] for d in crossing])
        levels = np.concatenate([d.paths.levels for d in crossing])
        cells = self._settings.spatial_cells
        patches = np.empty((len(levels), patch_size(cells)), np.float32)
        for level, (width, _) in enumerate(self._pyramid.sizes):
            if len(chosen := np.flatnonzero(levels == level)):
                image, flow = scene.images[level], self._pyramid.flow_at(scene.flow, level)
                describe_patches(
                    image, flow, width, 1 / scene.steps, centres, chosen, self._settings.patch, cells, patches
                )
        return patches

    def collect(self, move: int, crossing: list[Description], patches: np.ndarray) -> list[Tracks]:
        """Hand out a scene's patches, and return the tracks that are complete. Call it in order."""
        start = 0
        for description in crossing:
            count = len(description.paths.levels)
            description.add(move, patches[start : start + count])
            start += count
        return [self._tracks(d) for d in crossing if d.last_move == move]

    def _tracks(self, description: Description) -> Tracks:
        paths = description.paths
        count, steps = len(paths.levels), paths.own_steps
        shape = steps.reshape(count, -1) / np.hypot(steps[..., 0], steps[..., 1]).sum(axis=1, keepdims=True)
        histograms = description.sums.reshape(count, -1).take(self._order, axis=1)
        scales = self._pyramid.factors[paths.levels]
        return Tracks(description.last_frame, scales, paths.points, np.hstack([shape, histograms]))


@kernel
def _accumulate(patches: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for cell in range(len(weights)):
        weight = weights[cell]
        if weight > 0:
            for n in range(len(patches)):
                for i in range(patches.shape[1]):
                    sums[n, cell, i] += weight * patches[n, i]
