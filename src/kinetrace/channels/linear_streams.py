"""The streams of `hallucinate` models of format 1: an affine map of the backbone's earlier layers."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from kinetrace.channels.base import Channel, Encoded, Needs, TrainingSet, unit
from kinetrace.channels.targets import TargetSettings
from kinetrace.execution.runtime import Runtime
from kinetrace.features.analysis import Analysis
from kinetrace.features.selection import Selection


class LinearStreams(Channel):
    sections: ClassVar = {"targets": TargetSettings}
    needs = Needs.BACKBONE
    training_needs = Needs.TRAJECTORIES

    def __init__(self, analysis: Analysis, targets: TargetSettings) -> None:
        super().__init__(analysis)

    def fit(self, data: TrainingSet, runtime: Runtime) -> Encoded:
        raise NotImplementedError("these streams are only read from files")

    def encode(self, selection: Selection) -> np.ndarray:
        windows = selection.windows
        inputs = np.hstack([np.log(windows.change.astype(np.float32) + 1e-3), windows.moving], dtype=np.float32)
        return unit(inputs.mean(axis=0) @ self._arrays["weights"] + self._arrays["offset"])

    def arrays(self) -> dict[str, np.ndarray]:
        return self._arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._arrays = {name: arrays[name] for name in ("weights", "offset")}
        return self
