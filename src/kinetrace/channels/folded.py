"""The channels of method `auto`, whose codebooks know a trajectory and its mirror image as one."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import starmap
from typing import ClassVar

import numpy as np

from kinetrace.channels.attribution import through_normalisation
from kinetrace.channels.base import FittingCost, TrainingSet
from kinetrace.channels.codebook import CodebookChannel, stillness
from kinetrace.channels.fisher import FisherSettings, mixture_size
from kinetrace.channels.words import BowSettings, vocabulary_size
from kinetrace.encoding import BagOfWords, FisherVector, PowerNormalizer
from kinetrace.encoding.blocks import column_parts, row_blocks
from kinetrace.encoding.sets import Pooler
from kinetrace.execution.runtime import Runtime
from kinetrace.features.analysis import Analysis
from kinetrace.features.folding import MOST_DRAWN, PLACE_WIDTH, Draw, Folded, weights_of
from kinetrace.features.sampling import sample_rows
from kinetrace.features.selection import Selection

DIRECTION = "direction"
"""The part of a vector that changes sign when the video is mirrored."""

# Neighbouring trajectories share their place and speed, so the statistics of those are far noisier than a descriptor's.
# Time keeps its weight, since nothing else shows order.
_PLACE_WEIGHTS = (0.25, 0.25, 1.0, 0.25, 0.25)

_MOST_A_CELL = 128

_HALVES = np.array([[1, -1], [1, 1]], np.float32) / np.float32(2**0.5)


class FoldedChannel(CodebookChannel):
    """Rightward trajectories are pooled as they are, and leftward ones as their mirror images, under one codebook.

    Mirroring a video swaps the two pools. So their sum is the mean of the video's vector and its mirrored copy's, at
    the cost of one. The features are the difference of the pools, and then their sum.
    """

    @abstractmethod
    def _rows(self, folded: Folded) -> np.ndarray:
        """What the encoder takes."""

    @abstractmethod
    def _powered(self, pools: np.ndarray) -> np.ndarray: ...

    def _sample(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        def rows(index: int, chosen: np.ndarray) -> np.ndarray:
            draw = Draw.of(data.selections[index])
            drawn = np.arange(len(draw.records)).repeat(draw.repeats)
            return self._rows(draw.fold(draw.records[drawn[chosen * len(drawn) // counts[index]]]))

        counts = np.minimum([selection.count for selection in data.selections], MOST_DRAWN)
        return sample_rows(counts, rows, self._sample_size, data.seed, runtime)

    def _features(self, draw: Draw, pool: Pooler) -> np.ndarray:
        if not len(draw.records):
            return np.zeros(2 * sum(self.encoder.part_sizes_), np.float32)
        return (_HALVES @ self._normalised(self._pools(draw, pool))).ravel()

    def features(self, selection: Selection) -> np.ndarray:
        return self._features(Draw.of(selection), self.encoder.pooler())

    def encode_cells(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        pool = self.encoder.pooler()
        return (self._features(Draw.evenly(video.between(*span), _MOST_A_CELL), pool) for span in spans)

    def window_features(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        """Each window has a draw of its own, since places are relative to it."""
        return map(self.features, starmap(video.between, spans))

    def shares(self, selection: Selection, direction: np.ndarray) -> np.ndarray:
        """Every trajectory gets its term, drawn or not. What the draw's sum has over theirs is spread among them."""
        draw, (factor, last) = Draw.of(selection), self._turned(stillness(selection))
        pools, by_pool = self._pools(draw, self.encoder.pooler()), factor * _HALVES.T @ direction[:-1].reshape(2, -1)
        raw = through_normalisation(by_pool.ravel(), pools.ravel(), self._normalised(pools).ravel())
        rightward, leftward = map(self.encoder.projector, raw.reshape(2, -1))
        terms, weights = [np.empty(0)], [np.empty(0)]
        for records in selection.records():
            rows = self._rows(folded := draw.fold(records))
            terms.append(np.empty(len(rows)))
            for project, own in ((rightward, ~folded.leftward), (leftward, folded.leftward)):
                terms[-1][own] = project(rows[own])
            weights.append(weights_of(records, draw.tracker))
        weight = np.concatenate(weights) / (sum(map(np.sum, weights)) or 1)
        shares = weight * np.concatenate(terms)
        return shares + weight * (raw @ pools.ravel() + last * direction[-1] - shares.sum())

    def _pools(self, draw: Draw, pool: Pooler) -> np.ndarray:
        """Of the rightward and of the leftward trajectories, each summed and divided by the number of all."""
        rows = self._rows(folded := draw.fold(draw.records))
        pools = np.zeros((2, sum(self.encoder.part_sizes_)))
        for side, own in zip(pools, (~folded.leftward, folded.leftward), strict=True):
            for times in np.unique(draw.repeats[own]):
                side += times * pool(row_blocks(rows[own & (draw.repeats == times)]))
        return (pools / max(draw.repeats.sum(), 1)).astype(np.float32)

    def _normalised(self, pooled: np.ndarray) -> np.ndarray:
        """Each codebook's part of both pools gets length 1."""
        powered = self._powered(pooled)
        for part in column_parts(self.encoder.part_sizes_, pooled.shape[1]):
            powered[:, part] /= max(np.linalg.norm(powered[:, part]), 1e-12)
        return powered

    def parts(self, name: str) -> dict[str, slice]:
        return {name: slice(sum(self.encoder.part_sizes_), None)}


class FoldedFisher(FoldedChannel):
    """Fisher vectors of the descriptors with place, time and speed."""

    encoder: FisherVector
    sections: ClassVar = {"fisher": FisherSettings}
    fitting_cost = FittingCost(0.5, 2e-5, 3e-6)

    def __init__(self, analysis: Analysis, fisher: FisherSettings) -> None:
        super().__init__(analysis, fisher)
        self._settings = fisher

    def _new_encoder(self, rows: int, seed: int, jobs: int) -> FisherVector:
        return FisherVector(
            mixture_size(self._settings.gaussians, rows),
            sizes=self._sizes,
            appended=PLACE_WIDTH,
            keep=self._settings.keep,
            joint=self._settings.joint,
            random_state=seed,
            n_jobs=jobs,
        )

    def _rows(self, folded: Folded) -> np.ndarray:
        return np.hstack([self._chosen(folded.descriptors), folded.places])

    def _powered(self, pools: np.ndarray) -> np.ndarray:
        return PowerNormalizer(self._settings.power, strength=self._settings.power_strength).apply(
            pools * self._damping
        )

    @cached_property
    def _damping(self) -> np.ndarray:
        """A factor for each value of a pool. It is asked for once the encoder is fitted."""
        shapes = [mixture.means_.shape for mixture in self.encoder.mixtures_]
        rows = [np.tile(np.r_[np.ones(width - PLACE_WIDTH), _PLACE_WEIGHTS], 2 * count) for count, width in shapes]
        return np.concatenate(rows, dtype=np.float32)

    def parts(self, name: str) -> dict[str, slice]:
        return super().parts(name) | {DIRECTION: slice(sum(self.encoder.part_sizes_))}


class FoldedWords(FoldedChannel):
    """The square roots of histograms of words, which a linear kernel compares as Hellinger's does."""

    sections: ClassVar = {"bow": BowSettings}
    describes_cells = False
    fitting_cost = FittingCost(0.5, 2e-5, 3e-6)

    def __init__(self, analysis: Analysis, bow: BowSettings) -> None:
        super().__init__(analysis, bow)
        self._words = bow.words

    def _new_encoder(self, rows: int, seed: int, jobs: int) -> BagOfWords:
        return BagOfWords(vocabulary_size(self._words, rows), sizes=self._sizes, random_state=seed, n_jobs=jobs)

    def _rows(self, folded: Folded) -> np.ndarray:
        return self._chosen(folded.descriptors)

    def _powered(self, pools: np.ndarray) -> np.ndarray:
        return np.sqrt(pools)
