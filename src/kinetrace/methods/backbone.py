"""Method `backbone`: SVMs on a pretrained network's features, the "HAF only" of Wang et al. (2019).

`hallucinate` and `fusion` build on it. They share its head and its tuning, and differ only by the part that they add.
"""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from kinetrace.features.clip_features import ClipFeatures
from kinetrace.methods.base import Tracking, TrainingSet
from kinetrace.methods.kernel_sum import KernelSum, Part, unit
from kinetrace.runtime import Runtime


class BackbonePart(Part):
    """The last layer, averaged over the clip, less the training mean, at unit length."""

    def __init__(self, *, flow: bool) -> None:
        self._flow = flow

    def _pooled(self, clip: ClipFeatures) -> np.ndarray:
        windows = clip.backbone_windows
        sequences = [windows.sequence, windows.flow] if self._flow else [windows.sequence]
        return np.concatenate([np.mean(s, axis=(0, 1), dtype=np.float32) for s in sequences if s is not None])

    def fit(self, data: TrainingSet, runtime: Runtime) -> Self:
        pooled = np.array([self._pooled(clip) for clip in data.clips])
        self._mean = pooled.mean(axis=0)
        self.vectors = unit(pooled - self._mean)
        return self

    def encode(self, clip: ClipFeatures) -> np.ndarray:
        return unit(self._pooled(clip) - self._mean)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"backbone.mean": self._mean}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._mean = arrays["backbone.mean"]
        return self


class BackboneOnly(KernelSum):
    sections: ClassVar[tuple[str, ...]] = ("backbone",)
    tracks: ClassVar[Tracking] = "never"

    def new_parts(self) -> list[Part]:
        backbone = self.recipe.for_prediction.backbone
        return [BackbonePart(flow=bool(backbone and backbone.flow))]
