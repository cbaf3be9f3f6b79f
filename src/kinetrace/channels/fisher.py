"""Fisher vectors of trajectory descriptors (Wang and Schmid, 2013)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from kinetrace.channels.base import FittingCost
from kinetrace.channels.codebook import CodebookChannel, CodebookSettings
from kinetrace.checks import check_range
from kinetrace.codebooks.base import Codebook
from kinetrace.codebooks.fisher import FisherCodebook
from kinetrace.codebooks.normalising import Power, powered, unit_parts
from kinetrace.features.analysis import Analysis
from kinetrace.settings import between

_MIN_ROWS_PER_GAUSSIAN = 50


@dataclass(frozen=True, kw_only=True)
class FisherSettings(CodebookSettings):
    """
    Attributes
    ----------
    gaussians
        Size of each mixture. It shrinks if there are fewer than 50 sampled trajectories for each.
    keep
        The share of each descriptor's dimensions that PCA keeps.
    joint
        One mixture for all descriptors together, in place of one for each.
    power, power_strength
        The power normalisation, as in `PowerNormalizer`.
    """

    gaussians: Annotated[int, between(1, 4096)] = 256
    keep: Annotated[float, between(0.01, 1)] = 0.5
    joint: bool = False
    power: Power = "gamma"
    power_strength: Annotated[float, between(0.001, 1e6)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.power == "gamma" and self.power_strength is not None:
            check_range("power_strength", self.power_strength, 0.001, 1.0)


def mixture_size(wanted: int, rows: int) -> int:
    return min(wanted, max(rows // _MIN_ROWS_PER_GAUSSIAN, 1))


class Fisher(CodebookChannel):
    sections: ClassVar = {"fisher": FisherSettings}
    appended: ClassVar[int] = 0
    iterations: ClassVar[int] = 20
    fitting_cost = FittingCost(0.5, 1e-4, 1e-5)

    def __init__(self, analysis: Analysis, fisher: FisherSettings) -> None:
        super().__init__(analysis, fisher)
        self._settings = fisher

    def _fitted(self, sample: np.ndarray, seed: int, jobs: int) -> Codebook:
        from kinetrace.encoding import FisherVector

        encoder = FisherVector(
            mixture_size(self._settings.gaussians, len(sample)),
            sizes=self._sizes,
            appended=self.appended,
            keep=self._settings.keep,
            joint=self._settings.joint,
            max_iter=self.iterations,
            random_state=seed,
            n_jobs=jobs,
        )
        return encoder.fit(sample).codebook_

    def _restored(self, arrays: Mapping[str, np.ndarray]) -> Codebook:
        return FisherCodebook.from_arrays(arrays, self._sizes, joint=self._settings.joint, appended=self.appended)

    def _powered(self, pools: np.ndarray) -> np.ndarray:
        return powered(pools, self._settings.power, self._settings.power_strength)

    def _normalised(self, pooled: np.ndarray) -> np.ndarray:
        return unit_parts(self._powered(pooled[None]), self.codebook.part_sizes)[0]
