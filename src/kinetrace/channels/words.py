"""A bag of words for each descriptor, under a multi-channel χ² kernel.

H. Wang, A. Kläser, C. Schmid and C.-L. Liu, "Action recognition by dense trajectories", CVPR 2011.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from kinetrace.channels.base import FittingCost
from kinetrace.channels.codebook import CodebookChannel, CodebookSettings
from kinetrace.channels.kernels import ChiSquaredKernel
from kinetrace.codebooks.base import Codebook
from kinetrace.codebooks.reduction import Reduction
from kinetrace.codebooks.words import Vocabularies
from kinetrace.features.analysis import Analysis
from kinetrace.settings import between

_MIN_ROWS_PER_WORD = 25


@dataclass(frozen=True, kw_only=True)
class BowSettings(CodebookSettings):
    """
    Attributes
    ----------
    words
        Size of each vocabulary. It shrinks if there are fewer than 25 trajectories for each.
    keep
        The share of each descriptor's dimensions that PCA keeps. By default there is no PCA.
    """

    words: Annotated[int, between(2, 100_000)] = 1000
    keep: Annotated[float, between(0.01, 1)] | None = None


def vocabulary_size(wanted: int, rows: int) -> int:
    return min(wanted, max(rows // _MIN_ROWS_PER_WORD, 2), rows)


class WordChannel(CodebookChannel):
    sections: ClassVar = {"bow": BowSettings}
    iterations: ClassVar[int] = 12

    def __init__(self, analysis: Analysis, bow: BowSettings) -> None:
        super().__init__(analysis, bow)
        self._words, self._keep = bow.words, bow.keep

    def _fitted(self, sample: np.ndarray, seed: int, jobs: int) -> Codebook:
        from kinetrace.encoding import BagOfWords

        words = vocabulary_size(self._words, len(sample))
        encoder = BagOfWords(
            words, sizes=self._sizes, keep=self._keep, max_iter=self.iterations, random_state=seed, n_jobs=jobs
        )
        return encoder.fit(sample).codebook_

    def _restored(self, arrays: Mapping[str, np.ndarray]) -> Codebook:
        reduction = Reduction.from_arrays(arrays, self._sizes) if self._keep else Reduction(self._sizes)
        return Vocabularies.from_arrays(arrays, reduction)


class Words(WordChannel):
    fitting_cost = FittingCost(0.5, 1e-4, 1.3e-5)

    def _turned(self, still: float) -> tuple[float, float]:
        return 1.0, still  # the kernel does the turning

    def new_kernel(self) -> ChiSquaredKernel:
        return ChiSquaredKernel(self.codebook.part_sizes)
