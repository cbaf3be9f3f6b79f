"""Method `fusion`: a backbone's features and exact Fisher vectors, as a weighted sum of kernels."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from kinetrace.features.clip_features import ClipFeatures
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.codebook import moving_and_still
from kinetrace.methods.fisher import Fisher
from kinetrace.methods.kernel_sum import BackboneOnly, Part
from kinetrace.runtime import Runtime


class FisherPart(Part):
    """The vector of method `fisher`, with its axis of stillness as one more value."""

    def __init__(self, fisher: Fisher) -> None:
        self._fisher = fisher

    def _with_stillness(self, vector: np.ndarray, clip: ClipFeatures) -> np.ndarray:
        moving, still = moving_and_still(clip)
        return np.append(moving * vector, still * len(self._fisher.encoder.part_sizes_) ** 0.5).astype(np.float32)

    def fit(self, data: TrainingSet, runtime: Runtime) -> Self:
        self.vectors = np.array(list(map(self._with_stillness, self._fisher.fit_and_encode(data, runtime), data.clips)))
        return self

    def encode(self, clip: ClipFeatures) -> np.ndarray:
        return self._with_stillness(self._fisher.encode(clip), clip)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._fisher.encoder.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._fisher.restore(arrays)
        return self


class Fusion(BackboneOnly):
    sections = ("backbone", "fisher")
    tracks = "always"

    def new_parts(self) -> list[Part]:
        return [*super().new_parts(), FisherPart(Fisher(self.recipe))]
