"""Fisher vectors of trajectory descriptors (Wang and Schmid, 2013)."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from kinetrace.channels.base import FittingCost
from kinetrace.channels.codebook import CodebookChannel, CodebookSettings
from kinetrace.checks import check_range
from kinetrace.encoding import FisherVector, L2Normalizer, PowerNormalizer
from kinetrace.encoding.normalisation import Power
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
    fitting_cost = FittingCost(0.5, 1e-4, 1e-5)

    def __init__(self, analysis: Analysis, fisher: FisherSettings) -> None:
        super().__init__(analysis, fisher)
        self._settings = fisher

    def _new_encoder(self, rows: int, seed: int, jobs: int) -> FisherVector:
        settings = self._settings
        return FisherVector(
            mixture_size(settings.gaussians, rows),
            sizes=self._sizes,
            keep=settings.keep,
            joint=settings.joint,
            random_state=seed,
            n_jobs=jobs,
        )

    def _normalised(self, pooled: np.ndarray) -> np.ndarray:
        power = PowerNormalizer(self._settings.power, strength=self._settings.power_strength)
        return L2Normalizer(sizes=self.encoder.part_sizes_).transform(power.transform(pooled[None]))[0]
