"""A bag of words for each descriptor, under a multi-channel χ² kernel.

H. Wang, A. Kläser, C. Schmid and C.-L. Liu, "Action recognition by dense trajectories", CVPR 2011.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from kinetrace.channels.base import FittingCost
from kinetrace.channels.codebook import CodebookChannel, CodebookSettings
from kinetrace.channels.kernels import ChiSquaredKernel
from kinetrace.encoding import BagOfWords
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
    """

    words: Annotated[int, between(2, 100_000)] = 1000


def vocabulary_size(wanted: int, rows: int) -> int:
    return min(wanted, max(rows // _MIN_ROWS_PER_WORD, 2), rows)


class Words(CodebookChannel):
    sections: ClassVar = {"bow": BowSettings}
    fitting_cost = FittingCost(0.5, 1e-4, 1.3e-5)

    def __init__(self, analysis: Analysis, bow: BowSettings) -> None:
        super().__init__(analysis, bow)
        self._words = bow.words

    def _new_encoder(self, rows: int, seed: int, jobs: int) -> BagOfWords:
        return BagOfWords(vocabulary_size(self._words, rows), sizes=self._sizes, random_state=seed, n_jobs=jobs)

    def _turned(self, still: float) -> tuple[float, float]:
        return 1.0, still  # the kernel does the turning

    def new_kernel(self) -> ChiSquaredKernel:
        return ChiSquaredKernel(self.encoder.part_sizes_)
