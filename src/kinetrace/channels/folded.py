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
from kinetrace.channels.fisher import Fisher
from kinetrace.channels.words import WordChannel
from kinetrace.codebooks.blocks import column_parts, row_blocks
from kinetrace.codebooks.fisher import FisherCodebook
from kinetrace.execution.runtime import Runtime
from kinetrace.features.folding import MOST_DRAWN, PLACE_WIDTH, Draw, Folded, fold, fold_whole, weights_of
from kinetrace.features.sampling import sample_rows
from kinetrace.features.selection import Selection

DIRECTION = "direction"
"""The part of a vector that changes sign when the video is mirrored."""

# Neighbouring trajectories share their place and speed, so the statistics of those are far noisier than a descriptor's.
# Time keeps its weight, since nothing else shows order.
_PLACE_WEIGHTS = (0.25, 0.25, 1.0, 0.25, 0.25)

_CELLS_AT_ONCE = 16

_HALVES = np.array([[1, -1], [1, 1]], np.float32) / np.float32(2**0.5)


class FoldedChannel(CodebookChannel):
    """Rightward trajectories are pooled as they are, and leftward ones as their mirror images, under one codebook.

    Mirroring a video swaps the two pools. So their sum is the mean of the video's vector and its mirrored copy's, at
    the cost of one. The features are the difference of the pools, and then their sum.
    """

    appended: ClassVar[int] = 0

    def _rows(self, folded: Folded) -> np.ndarray:
        """What the codebook takes."""
        return self._chosen(folded.rows[:, : self.analysis.tracker.width + self.appended])

    @abstractmethod
    def _powered(self, pools: np.ndarray) -> np.ndarray: ...

    def _sample(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        def rows(index: int, chosen: np.ndarray) -> np.ndarray:
            draw = Draw.of(data.selections[index])
            drawn = draw.shares.cumsum().searchsorted((chosen + 0.5) / counts[index]).clip(max=len(draw.records) - 1)
            return self._rows(fold([draw.with_records(draw.records[drawn])]))

        counts = np.minimum([selection.count for selection in data.selections], MOST_DRAWN)
        return sample_rows(counts, rows, self._sample_size, data.seed, runtime)

    def features(self, selection: Selection) -> np.ndarray:
        return self._features(fold_whole(selection))[0]

    def encode_cells(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        for batch in row_blocks(spans, _CELLS_AT_ONCE):
            yield from self._features(fold(Draw.of_cells(video, batch)))

    def _features(self, folded: Folded) -> np.ndarray:
        features = np.zeros((len(folded.bounds) // 2, 2, sum(self.codebook.part_sizes)), np.float32)
        if len(moving := np.flatnonzero(np.diff(folded.bounds[::2]))):
            bounds = np.r_[folded.bounds[:-1].reshape(-1, 2)[moving].ravel(), folded.bounds[-1]]
            for i, pools in zip(moving, self._pools(folded._replace(bounds=bounds)), strict=True):
                np.matmul(_HALVES, self._normalised(pools), out=features[i])
        return features.reshape(len(features), -1)

    def window_features(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        """Each window has a draw of its own, since places are relative to it."""
        return map(self.features, starmap(video.between, spans))

    def shares(self, selection: Selection, direction: np.ndarray) -> np.ndarray:
        """Every trajectory gets its term, drawn or not. What the draw's sum has over theirs is spread among them."""
        draw, (factor, last) = Draw.of(selection), self._turned(stillness(selection))
        pools, by_pool = self._pools(fold([draw]))[0], factor * _HALVES.T @ direction[:-1].reshape(2, -1)
        raw = through_normalisation(by_pool.ravel(), pools.ravel(), self._normalised(pools).ravel())
        rightward, leftward = map(self.codebook.projector, raw.reshape(2, -1))
        terms, weights = [np.empty(0)], [np.empty(0)]
        for records in selection.records():
            rows = self._rows(folded := fold([draw.with_records(records)]))
            terms.append(np.empty(len(rows)))
            terms[-1][folded.order] = np.r_[rightward(rows[: folded.bounds[1]]), leftward(rows[folded.bounds[1] :])]
            weights.append(weights_of(records, draw.tracker))
        weight = np.concatenate(weights) / (sum(map(np.sum, weights)) or 1)
        shares = weight * np.concatenate(terms)
        return shares + weight * (raw @ pools.ravel() + last * direction[-1] - shares.sum())

    def _pools(self, folded: Folded) -> np.ndarray:
        """(draws, 2, values): of the rightward and of the leftward trajectories, each summed under their shares."""
        pools = self.codebook.pools(self._rows(folded), folded.shares, folded.bounds)
        return pools.reshape(len(pools) // 2, 2, -1)

    def _normalised(self, pooled: np.ndarray) -> np.ndarray:
        """Each codebook's part of both pools gets length 1."""
        powered = self._powered(pooled)
        for part in column_parts(self.codebook.part_sizes, pooled.shape[1]):
            powered[:, part] /= max(np.sqrt(np.einsum("sd,sd->", powered[:, part], powered[:, part])), 1e-12)
        return powered

    def parts(self, name: str) -> dict[str, slice]:
        return {name: slice(sum(self.codebook.part_sizes), None)}


class FoldedFisher(FoldedChannel, Fisher):
    """Fisher vectors of the descriptors with place, time and speed."""

    codebook: FisherCodebook
    appended = PLACE_WIDTH
    iterations = 10
    fitting_cost = FittingCost(0.5, 2e-5, 3e-6)

    def _powered(self, pools: np.ndarray) -> np.ndarray:
        return Fisher._powered(self, pools * self._damping)

    @cached_property
    def _damping(self) -> np.ndarray:
        """A factor for each value of a pool. It is asked for once the codebook is fitted."""
        shapes = [mixture.means.shape for mixture in self.codebook.mixtures]
        rows = [np.tile(np.r_[np.ones(width - PLACE_WIDTH), _PLACE_WEIGHTS], 2 * count) for count, width in shapes]
        return np.concatenate(rows, dtype=np.float32)

    def parts(self, name: str) -> dict[str, slice]:
        return super().parts(name) | {DIRECTION: slice(sum(self.codebook.part_sizes))}


class FoldedWords(FoldedChannel, WordChannel):
    """The square roots of histograms of words, which a linear kernel compares as Hellinger's does."""

    describes_cells = False
    iterations = 6
    fitting_cost = FittingCost(0.5, 2e-5, 3e-6)

    def _powered(self, pools: np.ndarray) -> np.ndarray:
        return np.sqrt(pools)
