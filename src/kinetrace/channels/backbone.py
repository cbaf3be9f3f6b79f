"""A pretrained network's features: the "HAF only" of Wang, Koniusz and Huynh (2019)."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from kinetrace.channels.base import Channel, Encoded, Needs, TrainingSet, unit
from kinetrace.execution.runtime import Runtime
from kinetrace.features.selection import Selection


class Backbone(Channel):
    """The last layer, averaged over the selection, less the training mean, at unit length."""

    needs = Needs.BACKBONE

    def _pooled(self, selection: Selection) -> np.ndarray:
        assert self.analysis.backbone
        names = ["sequence", "flow"] if self.analysis.backbone.flow else ["sequence"]
        sums = [
            np.hstack([batch[name].mean(axis=1, dtype=np.float32) for name in names]).sum(axis=0)
            for batch in selection.window_batches()
        ]
        return np.sum(sums, axis=0) / len(selection.window_spans)

    def fit(self, data: TrainingSet, runtime: Runtime) -> Encoded:
        pooled = np.array(list(map(self._pooled, data.selections)))
        self._mean = pooled.mean(axis=0)
        return Encoded(unit(pooled - self._mean))

    def encode(self, selection: Selection) -> np.ndarray:
        return unit(self._pooled(selection) - self._mean)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"mean": self._mean}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._mean = arrays["mean"]
        return self
