"""What the methods that pool trajectories under a codebook have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Self

import numpy as np

from kinetrace.checks import check_range, checked_names
from kinetrace.encoding.pooling import pool_windows
from kinetrace.encoding.sets import SetEncoder
from kinetrace.features.clip_features import FEW_TRAJECTORIES, ClipFeatures
from kinetrace.features.sampling import sample_descriptors
from kinetrace.features.workers import for_each_clip
from kinetrace.methods.attribution import Attribution, shares_of_mean, through_normalisation
from kinetrace.methods.base import Method, TrainingSet
from kinetrace.methods.svm import fit_machines, held_out_decisions
from kinetrace.methods.vectors import Vectors, gather
from kinetrace.runtime import Runtime
from kinetrace.trajectories.settings import DESCRIPTORS


@dataclass(frozen=True, kw_only=True)
class CodebookSettings:
    """
    Attributes
    ----------
    descriptors
        Which of the five to use. "mbh" is MBHx and MBHy as one.
    sample_size
        Trajectories that the codebook is fitted on.
    c
        The SVMs' penalty for a training error.
    """

    descriptors: tuple[str, ...] = DESCRIPTORS
    sample_size: int = 100_000
    c: float = 100.0

    def __post_init__(self) -> None:
        descriptors = checked_names("descriptors", "a descriptor", self.descriptors, (*DESCRIPTORS, "mbh"))
        object.__setattr__(self, "descriptors", descriptors)
        check_range("sample_size", self.sample_size, 100, 10_000_000)
        check_range("c", self.c, 1e-6, 1e6)


class CodebookMethod(Method):
    """A codebook, a kernel between the clips' vectors, and one-against-rest SVMs.

    A still clip pools to zeros, which lie amid all the classes and would attract every doubtful clip.
    So stillness gets an axis of its own, and a clip turns towards it as its trajectories become few.
    """

    encoder: SetEncoder
    learned: dict[str, np.ndarray]

    @property
    @abstractmethod
    def settings(self) -> CodebookSettings: ...

    @abstractmethod
    def _new_encoder(self, rows: int, seed: int, jobs: int) -> SetEncoder:
        """An unfitted encoder, no larger than a sample of so many rows can support."""

    @abstractmethod
    def _fit_kernel(self, vectors: Vectors, jobs: int) -> np.ndarray:
        """The Gram matrix of the training vectors."""

    @abstractmethod
    def _condense(self, vectors: Vectors, coefficients: np.ndarray) -> None:
        """Keep in `learned` what `_evidence` needs of the training vectors."""

    @abstractmethod
    def _evidence(self, vector: np.ndarray) -> np.ndarray:
        """``coefficients @ kernel(training vectors, vector)``."""

    @abstractmethod
    def _direction(self, index: int, vector: np.ndarray) -> np.ndarray:
        """A weight for each value of a vector, under which they add up to its `_evidence` for one class."""

    @property
    def _sizes(self) -> list[int]:
        return [at.stop - at.start for at in map(self.tracker.columns.__getitem__, self.settings.descriptors)]

    def _chosen(self, descriptors: np.ndarray) -> np.ndarray:
        if self.settings.descriptors == DESCRIPTORS:
            return descriptors
        return np.hstack([descriptors[:, self.tracker.columns[name]] for name in self.settings.descriptors])

    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        self.learned = {}
        vectors = self.fit_and_encode(data, runtime)
        moving, still = np.transpose([moving_and_still(clip) for clip in data.clips])
        gram = self._fit_kernel(vectors, runtime.jobs)
        square_norm = gram.diagonal().max()
        for i, row in enumerate(gram):  # in place, since it may be most of the memory
            row[:] = row * (moving[i] * moving) + square_norm * (still[i] * still)
        machines = fit_machines(gram, data.targets, self.settings.c, runtime.jobs)
        self._condense(vectors, machines.coefficients * moving)
        self.learned |= {"stillness": square_norm * machines.coefficients @ still, "intercepts": machines.intercepts}
        return held_out_decisions(gram, data.targets, data.held_out, self.settings.c, runtime.jobs)

    def fit_and_encode(
        self, data: TrainingSet, runtime: Runtime, encode: Callable[[ClipFeatures], np.ndarray] | None = None
    ) -> Vectors:
        """Fit the codebook, and return the vectors of the training clips, by its own `encode` or another."""
        for _ in runtime.progress([None], "Fitting the codebook", 1):
            sample = self._chosen(sample_descriptors(data.clips, self.settings.sample_size, data.seed, runtime))
            self.encoder = self._new_encoder(len(sample), data.seed, runtime.jobs).fit(sample)
        del sample
        vectors = for_each_clip(encode or self.encode, data.clips, runtime)
        return gather(
            runtime.progress(vectors, "Encoding", len(data.clips)), len(data.clips), runtime.feature_cache.folder
        )

    def encode(self, clip: ClipFeatures) -> np.ndarray:
        """The vector that stands for a clip."""
        return self._normalised(self._pooled(clip))

    def _pooled(self, clip: ClipFeatures) -> np.ndarray:
        return self.encoder.transform([map(self._chosen, clip.batches())])[0]

    def shares(self, clip: ClipFeatures, direction: Callable[[np.ndarray], np.ndarray], stillness: float) -> np.ndarray:
        """Each trajectory's part of ``moving * direction(vector) @ vector + still * stillness``."""
        pooled, (moving, still) = self._pooled(clip), moving_and_still(clip)
        vector = self._normalised(pooled)
        raw = through_normalisation(moving * direction(vector), pooled, vector)
        return shares_of_mean(self.encoder, map(self._chosen, clip.batches()), raw) + still * stillness / max(
            clip.count, 1
        )

    def attribute(self, clip: ClipFeatures, index: int) -> Attribution:
        shares = self.shares(clip, partial(self._direction, index), self.learned["stillness"][index])
        return Attribution(shares, float(self.learned["intercepts"][index]))

    def encode_windows(self, video: ClipFeatures, spans: np.ndarray) -> Iterator[np.ndarray]:
        """What `encode` gives for each span, with every trajectory encoded only once."""
        batches = ((times, self._chosen(rows)) for times, rows in video.timed_batches())
        return map(self._normalised, pool_windows(self.encoder, batches, spans))

    def _normalised(self, pooled: np.ndarray) -> np.ndarray:
        return pooled

    def decide(self, clip: ClipFeatures) -> np.ndarray:
        return self._decisions(self.encode(clip), clip)

    def decide_windows(self, video: ClipFeatures, spans: np.ndarray) -> Iterator[np.ndarray]:
        return map(self._decisions, self.encode_windows(video, spans), starmap(video.between, spans))

    def _decisions(self, vector: np.ndarray, clip: ClipFeatures) -> np.ndarray:
        moving, still = moving_and_still(clip)
        return moving * self._evidence(vector) + still * self.learned["stillness"] + self.learned["intercepts"]

    def arrays(self) -> dict[str, np.ndarray]:
        return self.encoder.arrays() | {f"svm.{name}": array for name, array in self.learned.items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.encoder = self._new_encoder(self.settings.sample_size, seed=0, jobs=1).restore(arrays)
        self.learned = {name.removeprefix("svm."): arrays[name] for name in arrays if name.startswith("svm.")}
        return self


def moving_and_still(clip: ClipFeatures) -> tuple[float, float]:
    """A unit vector. Its still part is 1 for no trajectory, a half for few, and 0.01 for ten times that."""
    still = 1 / (1 + (clip.count / FEW_TRAJECTORIES) ** 2)
    return (1 - still**2) ** 0.5, still
