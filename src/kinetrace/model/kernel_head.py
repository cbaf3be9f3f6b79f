"""One-against-rest SVMs on any number of channels, as a weighted sum of their kernels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np

from kinetrace.channels.base import Channel, Encoded, TrainingSet
from kinetrace.channels.kernels import Kernel
from kinetrace.channels.vectors import Vectors
from kinetrace.execution.runtime import Runtime
from kinetrace.features.selection import Selection
from kinetrace.model.calibration import Calibration
from kinetrace.model.head import Attribution, Head
from kinetrace.model.model_file import prefixed, under
from kinetrace.model.svm import fit_machines, held_out_decisions

_PENALTY = 100.0
_SHARES = (0.25, 0.5, 0.75, 0.9)
"""The weights that are tried for each further channel, against all those before it."""


class KernelHead(Head):
    """If `weighed`, each kernel is scaled to unit variance and weighed on held-out clips. If not, they are just added.

    Attributes
    ----------
    shares
        The weight of each channel.
    """

    def __init__(self, channels: Mapping[str, Channel], *, weighed: bool, penalty: float | None = None) -> None:
        super().__init__(channels)
        self._weighed = weighed
        self._penalty = penalty or _PENALTY

    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        encoded = [channel.fit(data, runtime) for channel in self.channels.values()]
        self.stream_errors = [errors for each in encoded for errors in each.stream_errors]
        return self.refit(encoded, data, runtime.jobs)

    def refit(self, encoded: Sequence[Encoded], data: TrainingSet, jobs: int) -> np.ndarray:
        """`fit` without the channels, from each one's vectors."""
        self.kernels = [channel.new_kernel() for channel in self.channels.values()]
        scaled = [self._gram(kernel, each.vectors, jobs) for kernel, each in zip(self.kernels, encoded, strict=True)]
        grams, scales = zip(*scaled, strict=True)
        self.shares, decisions = self._weigh(self._fair_grams(encoded, grams, data, jobs), data, jobs)
        machines = fit_machines(_mixed(self.shares, grams), data.targets, self._penalty, jobs)
        self._intercepts = machines.intercepts
        for kernel, each, share, scale in zip(self.kernels, encoded, self.shares, scales, strict=True):
            kernel.keep(each.vectors, share * scale * machines.coefficients)
        return decisions

    def _gram(self, kernel: Kernel, vectors: Vectors, jobs: int) -> tuple[np.ndarray, float]:
        """The Gram matrix and its scale."""
        gram = kernel.gram(vectors, jobs)
        scale = 1 / max(gram.diagonal().mean() - gram.mean(), 1e-6) if self._weighed else 1.0
        gram *= scale
        return gram, scale

    def _fair_grams(
        self, encoded: Sequence[Encoded], grams: Sequence[np.ndarray], data: TrainingSet, jobs: int
    ) -> list[Sequence[np.ndarray]]:
        """For each fold, the channels' Gram matrices as they would be had its labels not been seen."""
        by_channel = []
        for channel, each, gram in zip(self.channels.values(), encoded, grams, strict=True):
            if each.held_out is None:
                by_channel.append([gram] * len(data.held_out))
            else:
                by_channel.append([self._gram(channel.new_kernel(), fair, jobs)[0] for fair in each.held_out])
        return list(zip(*by_channel, strict=False))

    def _weigh(
        self, by_fold: Sequence[Sequence[np.ndarray]], data: TrainingSet, jobs: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The shares with the least calibrated log-loss on held-out clips, and the decisions that they gave there."""

        def tried(shares: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            decisions = np.full(data.targets.shape, np.nan)
            for fold, grams in zip(data.held_out, by_fold, strict=False):
                found = held_out_decisions(_mixed(shares, grams), data.targets, [fold], self._penalty, jobs)
                decisions[fold.test] = found[fold.test]
            calibration = Calibration.fit(decisions, data.targets, multi_label=data.multi_label)
            return calibration.loss(decisions, data.targets), shares, decisions

        if not self._weighed:
            return tried(np.ones(len(self.channels)))[1:]
        first, *others = np.eye(len(self.channels))
        best = tried(first)
        for channel in others:
            mixes = [tried((1 - share) * best[1] + share * channel) for share in _SHARES]
            best = min(best, *mixes, key=lambda trial: trial[0])
        return best[1:]

    def decide(self, selection: Selection) -> np.ndarray:
        return self.decisions(channel.encode(selection) for channel in self.channels.values())

    def decide_windows(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        streams = (channel.encode_windows(video, spans) for channel in self.channels.values())
        return map(self.decisions, zip(*streams, strict=True))

    def decisions(self, vectors: Iterable[np.ndarray]) -> np.ndarray:
        """From a vector for each channel."""
        return sum(k.evidence(vector) for k, vector in zip(self.kernels, vectors, strict=True)) + self._intercepts

    def attribute(self, selection: Selection, index: int) -> Attribution:
        shares = [
            channel.shares(selection, kernel.direction(partial(channel.encode, selection), index))
            for channel, kernel in zip(self.channels.values(), self.kernels, strict=True)
        ]
        return Attribution(np.sum(shares, axis=0), float(self._intercepts[index]))

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"head.shares": self.shares, "head.intercepts": self._intercepts}
        for (name, channel), kernel in zip(self.channels.items(), self.kernels, strict=True):
            arrays |= prefixed(f"channels.{name}", channel.arrays()) | prefixed(f"head.{name}", kernel.arrays)
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.shares, self._intercepts, self.kernels = arrays["head.shares"], arrays["head.intercepts"], []
        for name, channel in self.channels.items():
            self.kernels.append(channel.restore(under(f"channels.{name}", arrays)).new_kernel())
            self.kernels[-1].arrays = under(f"head.{name}", arrays)
        return self


def _mixed(shares: np.ndarray, grams: Sequence[np.ndarray]) -> np.ndarray:
    """A single one is not copied, since it may be most of the memory."""
    if len(grams) == 1:
        return grams[0]
    mixed = np.zeros_like(grams[0])
    for share, gram in zip(shares, grams, strict=True):
        mixed += share * gram
    return mixed
