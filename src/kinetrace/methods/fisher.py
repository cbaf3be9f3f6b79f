"""Method `fisher`: Fisher vectors of trajectory descriptors under linear SVMs (Wang and Schmid, 2013)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Self

import numpy as np

from kinetrace.checks import check_choice, check_flag, check_range
from kinetrace.encoding import FisherVector, L2Normalizer, PowerNormalizer
from kinetrace.encoding.normalisation import Power
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.codebook import CodebookMethod, CodebookSettings, moving_and_still
from kinetrace.methods.kernel_sum import Part
from kinetrace.methods.vectors import Vectors, linear_gram, weighted_sums
from kinetrace.runtime import Runtime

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

    gaussians: int = 256
    keep: float = 0.5
    joint: bool = False
    power: Power = "gamma"
    power_strength: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("gaussians", self.gaussians, 1, 4096)
        check_range("keep", self.keep, 0.01, 1.0)
        check_flag("joint", self.joint)
        check_choice("power", self.power, Power)
        if self.power_strength is not None:
            check_range("power_strength", self.power_strength, 0.001, 1.0 if self.power == "gamma" else 1e6)


def mixture_size(wanted: int, rows: int) -> int:
    return min(wanted, max(rows // _MIN_ROWS_PER_GAUSSIAN, 1))


class Fisher(CodebookMethod):
    sections = ("fisher",)

    @property
    def settings(self) -> FisherSettings:
        return self.recipe.fisher

    def _new_encoder(self, rows: int, seed: int, jobs: int) -> FisherVector:
        settings = self.settings
        gaussians = mixture_size(settings.gaussians, rows)
        return FisherVector(
            gaussians,
            sizes=self._sizes,
            keep=settings.keep,
            joint=settings.joint,
            random_state=seed,
            n_jobs=jobs,
        )

    def _normalised(self, pooled: np.ndarray) -> np.ndarray:
        power = PowerNormalizer(self.settings.power, strength=self.settings.power_strength)
        return L2Normalizer(sizes=self.encoder.part_sizes_).transform(power.transform(pooled[None]))[0]

    def _fit_kernel(self, vectors: Vectors, jobs: int) -> np.ndarray:
        return linear_gram(vectors, jobs)

    def _condense(self, vectors: Vectors, coefficients: np.ndarray) -> None:
        self.learned["weights"] = weighted_sums(coefficients, vectors)

    def _evidence(self, vector: np.ndarray) -> np.ndarray:
        return self.learned["weights"] @ vector

    def _direction(self, index: int, vector: np.ndarray) -> np.ndarray:
        return self.learned["weights"][index]


class FisherPart(Part):
    """The vector of method `fisher`, with its axis of stillness as one more value."""

    def __init__(self, fisher: Fisher) -> None:
        self.fisher = fisher

    def _with_stillness(self, vector: np.ndarray, clip: ClipFeatures) -> np.ndarray:
        moving, still = moving_and_still(clip)
        return np.append(moving * vector, still * len(self.fisher.encoder.part_sizes_) ** 0.5).astype(np.float32)

    def fit(self, data: TrainingSet, runtime: Runtime) -> Self:
        self.vectors = self.fisher.fit_and_encode(data, runtime, self.encode)
        return self

    def encode(self, clip: ClipFeatures) -> np.ndarray:
        return self._with_stillness(self.fisher.encode(clip), clip)

    def encode_windows(self, video: ClipFeatures, spans: np.ndarray) -> Iterator[np.ndarray]:
        return map(self._with_stillness, self.fisher.encode_windows(video, spans), starmap(video.between, spans))

    def shares(self, clip: ClipFeatures, weights: np.ndarray) -> np.ndarray:
        return self.fisher.shares(
            clip, lambda _: weights[:-1], weights[-1] * len(self.fisher.encoder.part_sizes_) ** 0.5
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return self.fisher.encoder.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.fisher.restore(arrays)
        return self
