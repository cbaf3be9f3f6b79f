"""SVMs on one or two kinds of vector, as a weighted sum of linear kernels."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from kinetrace.features.clip_features import ClipFeatures
from kinetrace.methods.attribution import Attribution
from kinetrace.methods.base import Method, TrainingSet
from kinetrace.methods.calibration import Calibration
from kinetrace.methods.svm import fit_machines, held_out_decisions
from kinetrace.methods.vectors import Vectors, linear_gram, weighted_sums
from kinetrace.runtime import Runtime

_SHARES = (0.0, 0.25, 0.5, 0.75, 0.9)
"""The weights of the second part that are tried on held-out clips."""


class Part(ABC):
    """One kind of vector for a clip.

    Attributes
    ----------
    vectors
        Those of the training clips, after `fit`.
    """

    vectors: Vectors

    @abstractmethod
    def fit(self, data: TrainingSet, runtime: Runtime) -> Self: ...

    def held_out_vectors(self, fold: int) -> np.ndarray | None:
        """The vectors as they would be had a fold's clips not been learned from, if that would change them."""
        return None

    @abstractmethod
    def encode(self, clip: ClipFeatures) -> np.ndarray: ...

    def encode_windows(self, video: ClipFeatures, spans: np.ndarray) -> Iterator[np.ndarray]:
        return (self.encode(video.between(*span)) for span in spans)

    def shares(self, clip: ClipFeatures, weights: np.ndarray) -> np.ndarray:
        """Each trajectory's part of ``weights @ encode(clip)``."""
        return np.zeros(clip.count)

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self: ...


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)


class KernelSum(Method):
    @abstractmethod
    def new_parts(self) -> list[Part]: ...

    @property
    def weighs(self) -> bool:
        """Whether two parts are weighed. If not, their vectors are just joined."""
        return True

    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        return self.fit_head([part.fit(data, runtime) for part in self.new_parts()], data, runtime.jobs)

    def fit_head(self, parts: Sequence[Part], data: TrainingSet, jobs: int) -> np.ndarray:
        """Weigh fitted parts by the calibrated log-loss on held-out clips, and fit the SVMs."""
        self.parts, c = parts, self.recipe.fisher.c
        grams, scales = zip(*(self._scaled_gram(part.vectors, jobs) for part in parts), strict=True)
        candidates = [(1 - share, share) for share in _SHARES] if self.weighs and parts[1:] else [(1.0,) * len(parts)]
        decisions = np.full((len(candidates), *data.targets.shape), np.nan)
        for number, fold in enumerate(data.held_out):
            refitted = [part.held_out_vectors(number) for part in parts]
            fair = [g if v is None else self._scaled_gram(v, jobs)[0] for g, v in zip(grams, refitted, strict=True)]
            for found, shares in zip(decisions, candidates, strict=True):
                gram = np.tensordot(shares, fair, 1)
                found[fold.test] = held_out_decisions(gram, data.targets, [fold], c, jobs)[fold.test]
        losses = [
            Calibration.fit(d, data.targets, multi_label=data.multi_label).loss(d, data.targets) for d in decisions
        ]
        best = int(np.argmin(losses))
        self.shares = np.array(candidates[best])
        machines = fit_machines(np.tensordot(self.shares, grams, 1), data.targets, c, jobs)
        self._intercepts = machines.intercepts
        self._weights = [
            weighted_sums(share * scale * machines.coefficients, part.vectors)
            for part, share, scale in zip(parts, self.shares, scales, strict=True)
        ]
        return decisions[best]

    def decide(self, clip: ClipFeatures) -> np.ndarray:
        return self._decisions(part.encode(clip) for part in self.parts)

    def decide_windows(self, video: ClipFeatures, spans: np.ndarray) -> Iterator[np.ndarray]:
        return map(self._decisions, zip(*(part.encode_windows(video, spans) for part in self.parts), strict=True))

    def attribute(self, clip: ClipFeatures, index: int) -> Attribution:
        shares = [part.shares(clip, weights[index]) for part, weights in zip(self.parts, self._weights, strict=True)]
        return Attribution(np.sum(shares, axis=0), float(self._intercepts[index]))

    def _decisions(self, vectors: Iterable[np.ndarray]) -> np.ndarray:
        return sum(weights @ vector for weights, vector in zip(self._weights, vectors, strict=True)) + self._intercepts

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"head.shares": self.shares, "head.intercepts": self._intercepts}
        for i, part in enumerate(self.parts):
            arrays |= part.arrays() | {f"head.weights.{i}": self._weights[i]}
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.parts = [part.restore(arrays) for part in self.new_parts()]
        self._weights = [arrays[f"head.weights.{i}"] for i in range(len(self.parts))]
        self.shares, self._intercepts = arrays["head.shares"], arrays["head.intercepts"]
        return self

    def _scaled_gram(self, vectors: Vectors, jobs: int) -> tuple[np.ndarray, float]:
        """The Gram matrix and its scale, which for weighing gives the vectors unit variance about their mean."""
        gram = linear_gram(vectors, jobs)
        scale = 1 / max(gram.diagonal().mean() - gram.mean(), 1e-6) if self.weighs else 1.0
        gram *= scale
        return gram, scale
