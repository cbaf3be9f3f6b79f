"""Descriptors of accepted tracks, gathered from the frames that they crossed."""

from dataclasses import dataclass

import numpy as np

from kinetrace.simd import brief_kernel, item, kernel
from kinetrace.trajectories.histograms import Edges, cell_edges, describe_patches, descriptor_order, patch_size
from kinetrace.trajectories.live_tracks import Paths
from kinetrace.trajectories.pyramid import Pyramid, flow_at, image_at
from kinetrace.trajectories.settings import TrackerSettings


@dataclass(frozen=True)
class Tracks:
    """Described trajectories that end in the same frame, in the analysed frames' pixels.

    Attributes
    ----------
    last_frame
        The source's number for that frame.
    middle
        The time of their middle, in steps from the start of the video.
    scales
        The size of a pixel at each of the n trajectories' levels.
    points
        Shape (n, length + 1, 2).
    travelled
        The length of each path without the camera's share: what its shape descriptor is divided by.
    descriptors
        Shape (n, width): the five descriptors side by side.
    weight
        How many trajectories each stands for, under a budget.
    """

    last_frame: int
    middle: float
    scales: np.ndarray
    points: np.ndarray
    travelled: np.ndarray
    descriptors: np.ndarray
    weight: float


class Description:
    """Accepted tracks, while their histograms are added up one frame at a time."""

    def __init__(self, paths: Paths, weight: float, last_move: int, last_frame: int, settings: TrackerSettings) -> None:
        self.paths, self.weight, self.last_move, self.last_frame = paths, weight, last_move, last_frame
        self.first_move = last_move - (len(paths.times) - 2)
        cells = settings.temporal_cells
        self._span = settings.length // cells
        self.sums = np.zeros((len(paths.levels), cells, patch_size(settings.spatial_cells)), np.float32)

    def add(self, move: int, patches: np.ndarray, first_row: int) -> None:
        times, i = self.paths.times, move - self.first_move
        _accumulate(patches, first_row, times[i] / self._span, times[i + 1] / self._span, self.sums)


@dataclass(frozen=True)
class Scene:
    """What describing needs of one move: the earlier frame's pyramid, and the scene's own flow."""

    move: int
    images: np.ndarray
    flow: np.ndarray
    steps: float


class Describer:
    """Describes tracks only after they are accepted. Most are not, and so cost no histogram."""

    def __init__(self, pyramid: Pyramid, settings: TrackerSettings, step: int) -> None:
        self._pyramid, self._settings, self._width = pyramid, settings, settings.width
        self._layout = (settings.patch, cell_edges(settings.patch, settings.spatial_cells), step)
        self._order = descriptor_order(settings.spatial_cells, settings.temporal_cells)

    def patches(self, scene: Scene, crossing: list[Description]) -> np.ndarray:
        """Histograms around every track that crosses a scene. Scenes can be done side by side."""
        centres = np.concatenate([d.paths.visits[:, scene.move - d.first_move] for d in crossing])
        levels = np.concatenate([d.paths.levels for d in crossing])
        patches = np.empty((len(levels), patch_size(self._settings.spatial_cells)), np.float32)
        _describe(
            scene.images, scene.flow, self._pyramid.table, 1 / scene.steps, centres, levels, self._layout, patches
        )
        return patches

    def collect(self, move: int, crossing: list[Description], patches: np.ndarray) -> list[Tracks]:
        """Hand out a scene's patches, and return the tracks that are complete. Call it in order."""
        start = 0
        for description in crossing:
            description.add(move, patches, start)
            start += len(description.sums)
        return [self._tracks(d) for d in crossing if d.last_move == move]

    def _tracks(self, description: Description) -> Tracks:
        paths = description.paths
        descriptors = np.empty((len(paths.levels), self._width), np.float32)
        travelled = _assemble(paths.own_steps, description.sums.reshape(len(descriptors), -1), self._order, descriptors)
        middle, scales = paths.start + self._settings.length / 2, self._pyramid.factors[paths.levels]
        return Tracks(description.last_frame, middle, scales, paths.points, travelled, descriptors, description.weight)


@kernel
def _describe(
    images: np.ndarray,
    flow: np.ndarray,
    table: np.ndarray,
    speed: float,
    centres: np.ndarray,
    levels: np.ndarray,
    layout: tuple[int, Edges, int],
    out: np.ndarray,
) -> None:
    chosen = np.empty(len(levels), np.int64)
    for level in range(len(table)):
        count = 0
        for n in range(len(levels)):
            chosen[count] = n
            count += levels[n] == level
        if count:
            patch, edges, step = layout
            image, field = image_at(images, table, level), flow_at(flow, table, level, step)
            describe_patches(image, field, table[level, 0], speed, centres, chosen[:count], patch, edges, step, out)


@brief_kernel
def _assemble(steps: np.ndarray, sums: np.ndarray, order: np.ndarray, out: np.ndarray) -> np.ndarray:
    """The shape, which is the steps divided by their total length, then the histograms in `order`.

    Returns those lengths.
    """
    length, lengths = steps.shape[1], np.empty(len(steps), np.float32)
    for n in range(len(steps)):
        travelled = np.float32(0)
        for t in range(length):
            travelled += np.sqrt(steps[n, t, 0] ** 2 + steps[n, t, 1] ** 2)
        for t in range(length):
            out[n, 2 * t], out[n, 2 * t + 1] = steps[n, t, 0] / travelled, steps[n, t, 1] / travelled
        for i in range(len(order)):
            out[n, np.uint64(2 * length + i)] = item(sums, (n, order[i]))
        lengths[n] = travelled
    return lengths


@brief_kernel
def _accumulate(patches: np.ndarray, first_row: int, start: float, end: float, sums: np.ndarray) -> None:
    """A move lasts from `start` to `end`, counted in temporal cells. Each cell gets its overlap with that."""
    for cell in range(sums.shape[1]):
        weight = np.float32(min(end, cell + 1) - max(start, cell))
        if weight > 0:
            for n in range(len(sums)):
                patch, running = patches[first_row + n], sums[n, cell]
                for i in range(len(patch)):
                    running[i] += weight * patch[i]
