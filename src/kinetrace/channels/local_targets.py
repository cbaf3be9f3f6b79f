"""What the default streams learn from: the motion maps around single trajectories, and those trajectories' codes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kinetrace.channels.fisher import mixture_size
from kinetrace.channels.targets import TargetSettings
from kinetrace.channels.words import vocabulary_size
from kinetrace.codebooks.blocks import column_parts
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import Threads
from kinetrace.features.folding import weights_of
from kinetrace.features.records import points_of, restore
from kinetrace.features.sampling import equal_shares
from kinetrace.features.selection import Selection
from kinetrace.trajectories.mirroring import mirror
from kinetrace.video.motion_maps import GRID, MIRROR_SIGNS, STEPS

_HISTOGRAMS = ("hog", "hof", "mbhx", "mbhy")
_KEPT = 0.25  # of each one's dimensions. The rest is more detail than the maps hold
_LENGTH_SCALE = 0.4
_PIECE_SLICES = 64
_FOR_EACH_EMPTY = 3  # trajectories


@dataclass(frozen=True)
class Sample:
    """Patches (n, 4, channels, 7, 7). The first are around trajectories, which have `rows`; the rest lie anywhere."""

    patches: np.ndarray
    rows: np.ndarray
    sizes: Sequence[int]


def stretches_of(clip: Selection) -> list[range]:
    """The slices at whose ends a selection is judged, in pieces. There is at least one."""
    assert clip.recording.maps
    count = clip.recording.maps.count
    first, stop = np.ceil(np.array(clip.span) / STEPS - 1).clip(0, count).astype(int).tolist()
    if first == stop:
        first = int(np.clip(round(sum(clip.span) / 2 / STEPS - 1), 0, count - 1))
        stop = first + 1
    return [range(*ends) for ends in pairwise([*range(first, stop, _PIECE_SLICES), stop])]


def maps_around(clip: Selection, stretch: range) -> np.ndarray:
    assert clip.recording.maps
    return clip.recording.maps.slices(stretch.start - 1, stretch.stop + 2)


def draw_sample(clips: Sequence[Selection], size: int, seed: int, runtime: Runtime) -> Sample:
    """About `size` trajectories, evenly from pieces of the clips. Half are mirrored, and wide paths count for more."""
    pieces = [(_part(clip, stretch), stretch) for clip in clips for stretch in stretches_of(clip)]
    quotas = equal_shares(np.array([piece.count for piece, _ in pieces]), size)
    empty = math.ceil(quotas.sum() / _FOR_EACH_EMPTY / len(pieces))

    def drawn(index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _draw(*pieces[index], quotas[index], empty, np.random.default_rng([seed, index]))

    with Threads(runtime.jobs) as pool:
        around, anywhere, rows = zip(*pool.map(drawn, range(len(pieces))), strict=True)
    sizes = [clips[0].recording.tracker.sizes[name] for name in _HISTOGRAMS]
    return Sample(np.concatenate([*around, *anywhere]), np.concatenate(rows), sizes)


def _part(clip: Selection, stretch: range) -> Selection:
    return clip.between(
        max(clip.span[0], STEPS * (stretch.start + 0.5)), min(clip.span[1], STEPS * (stretch.stop + 0.5))
    )


def _draw(
    piece: Selection, stretch: range, quota: int, empty: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    records, rows = drawn_records(piece, quota, random)
    maps = np.pad(maps_around(piece, stretch), [(0, 0), (0, 0), (3, 3), (3, 3)])
    patches = sliding_window_view(maps, (4, 7, 7), axis=(0, 2, 3)).transpose(0, 2, 3, 4, 1, 5, 6)
    times = (np.rint(records["middle"] / STEPS).astype(int) - 1 - stretch.start).clip(0, len(stretch) - 1)
    xs, ys = (points_of(records).mean(axis=1) * GRID).astype(int).clip(max=GRID - 1).T
    around, anywhere = patches[times, ys, xs], patches[tuple(random.integers(patches.shape[:3], size=(empty, 3)).T)]
    turned = random.random(quota) < 0.5
    around[turned] = around[turned, ..., ::-1] * np.array(MIRROR_SIGNS, np.int8)[:, None, None]
    mirror(rows, turned, piece.recording.tracker)
    return around, anywhere, described(piece, records, rows)


def drawn_records(clip: Selection, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """With their descriptors."""
    tracker = clip.recording.tracker
    records = clip.picked(np.sort(random.choice(clip.count, min(4 * count, clip.count), replace=False)))
    if count:
        weights = weights_of(records, tracker)
        records = records[random.choice(len(records), count, p=weights / weights.sum())]
    return records, restore(records, tracker)


def described(clip: Selection, records: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    """The histograms, and the log of the path's length."""
    histograms = [descriptors[:, clip.recording.tracker.columns[name]] for name in _HISTOGRAMS]
    return np.column_stack([*histograms, np.log1p(records["travelled"].astype(np.float32))])


class Codes(NamedTuple):
    """What the streams should answer at some places."""

    presence: np.ndarray
    words: np.ndarray
    posteriors: np.ndarray
    descriptors: np.ndarray


class Codebooks:
    """One mixture and one vocabulary, over all the histograms after PCA, and the length."""

    def fit(self, sample: Sample, settings: TargetSettings, seed: int, jobs: int) -> Self:
        from kinetrace.encoding import DiagonalMixture, KMeans
        from kinetrace.encoding.pca import pcas_by_part

        rows = sample.rows
        self._parts = column_parts(sample.sizes, rows.shape[1] - 1)
        self._pcas, self._usual_length = pcas_by_part(rows, self._parts, _KEPT), rows[:, -1].mean()
        projected = self._projected(rows)
        self._spread = projected.std() + np.float32(1e-6)
        reduced, options = projected / self._spread, {"random_state": seed, "n_jobs": jobs}
        self.mixture = DiagonalMixture(mixture_size(settings.gaussians, len(rows)), **options).fit(reduced)
        self.vocabulary = KMeans(vocabulary_size(settings.words, len(rows)), **options).fit(reduced)
        return self

    def _projected(self, rows: np.ndarray) -> np.ndarray:
        parts = [pca.project(rows[:, at]) for pca, at in zip(self._pcas, self._parts, strict=True)]
        return np.column_stack([*parts, _LENGTH_SCALE * (rows[:, -1] - self._usual_length)])

    def codes(self, rows: np.ndarray, empty: int = 0) -> Codes:
        """Of some trajectories, and then of places without one."""
        reduced = self._projected(rows) / self._spread
        posteriors = self.mixture.transform(reduced).astype(np.float32)
        found = (np.ones(len(rows), np.float32), self.vocabulary.predict(reduced), posteriors, reduced)
        return Codes(*(np.concatenate([each, np.zeros((empty, *each.shape[1:]), each.dtype)]) for each in found))
