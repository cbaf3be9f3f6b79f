"""What the methods that pool trajectories under a codebook have in common."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from kinetrace.checks import check_choice, check_range
from kinetrace.encoding.sets import SetEncoder
from kinetrace.errors import KinetraceError
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.store import sample_descriptors
from kinetrace.methods.base import Method, TrainingSet
from kinetrace.runtime import Runtime
from kinetrace.threads import Threads
from kinetrace.trajectories.settings import DESCRIPTORS


@dataclass(frozen=True, kw_only=True)
class CodebookSettings:
    """
    Attributes
    ----------
    descriptors
        Which of the five to use.
    sample_size
        Trajectories that the codebook is fitted on.
    c
        The SVMs' penalty for a training error.
    """

    descriptors: tuple[str, ...] = DESCRIPTORS
    sample_size: int = 100_000
    c: float = 100.0

    def __post_init__(self) -> None:
        if not isinstance(self.descriptors, tuple | list) or not self.descriptors:
            raise KinetraceError(f"descriptors must be a list of names, not {self.descriptors!r}")
        for name in self.descriptors:
            check_choice("a descriptor", name, DESCRIPTORS)
        object.__setattr__(self, "descriptors", tuple(name for name in DESCRIPTORS if name in self.descriptors))
        check_range("sample_size", self.sample_size, 100, 10_000_000)
        check_range("c", self.c, 1e-6, 1e6)


class CodebookMethod(Method):
    settings: CodebookSettings
    encoder: SetEncoder

    @abstractmethod
    def _new_encoder(self, rows: int, seed: int, jobs: int) -> SetEncoder:
        """An unfitted encoder, no larger than a sample of so many rows can support."""

    @property
    def _sizes(self) -> list[int]:
        return [self.tracker.sizes[name] for name in self.settings.descriptors]

    def _chosen(self, descriptors: np.ndarray) -> np.ndarray:
        if self.settings.descriptors == DESCRIPTORS:
            return descriptors
        return np.hstack([descriptors[:, self.tracker.columns[name]] for name in self.settings.descriptors])

    def _fit_and_encode(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        """Fit the codebook, and return the vectors of the training clips."""
        for _ in runtime.progress([None], "Fitting the codebook", 1):
            sample = self._chosen(sample_descriptors(data.clips, self.settings.sample_size, data.seed, runtime))
            self.encoder = self._new_encoder(len(sample), data.seed, runtime.jobs).fit(sample)
        vectors = np.empty((len(data.clips), sum(self.encoder.part_sizes_)), np.float32)
        with Threads(runtime.jobs) as pool:
            for i, vector in enumerate(runtime.progress(pool.map(self.encode, data.clips), "Encoding", len(vectors))):
                vectors[i] = vector
        return vectors

    def encode(self, clip: ClipFeatures) -> np.ndarray:
        return self.encoder.transform([map(self._chosen, clip.batches())])[0]
