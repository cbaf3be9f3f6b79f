"""What the channels that pool trajectories under a codebook have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Annotated, Literal, Self, get_args

import numpy as np

from kinetrace.channels.attribution import shares_of_mean, through_normalisation
from kinetrace.channels.base import Channel, Encoded, TrainingSet
from kinetrace.codebooks.base import Codebook
from kinetrace.codebooks.windows import window_means
from kinetrace.execution.runtime import Runtime
from kinetrace.features.analysis import Analysis
from kinetrace.features.sampling import sample_descriptors
from kinetrace.features.selection import FEW_TRAJECTORIES, Selection
from kinetrace.settings import Settings, between, entries
from kinetrace.trajectories.settings import DESCRIPTORS

Descriptor = Literal["shape", "hog", "hof", "mbhx", "mbhy", "mbh"]


@dataclass(frozen=True, kw_only=True)
class CodebookSettings(Settings):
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

    descriptors: Annotated[tuple[Descriptor, ...], entries(1)] = ("shape", "hog", "hof", "mbhx", "mbhy")
    sample_size: Annotated[int, between(100, 10_000_000)] = 100_000
    c: Annotated[float, between(1e-6, 1e6)] = 100.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("descriptors", tuple(name for name in get_args(Descriptor) if name in self.descriptors))


class CodebookChannel(Channel):
    """The mean embedding of a selection's trajectories, and after it one value for stillness.

    A still clip pools to zeros, which lie amid all the classes and would attract every doubtful clip.
    So stillness gets an axis of its own, and a clip turns towards it as its trajectories become few.
    """

    codebook: Codebook

    def __init__(self, analysis: Analysis, settings: CodebookSettings) -> None:
        super().__init__(analysis)
        self._descriptors, self._sample_size, self.penalty = settings.descriptors, settings.sample_size, settings.c
        self._columns = [analysis.tracker.columns[name] for name in settings.descriptors]
        self._sizes = [columns.stop - columns.start for columns in self._columns]

    @abstractmethod
    def _fitted(self, sample: np.ndarray, seed: int, jobs: int) -> Codebook: ...

    @abstractmethod
    def _restored(self, arrays: Mapping[str, np.ndarray]) -> Codebook: ...

    def _turned(self, still: float) -> tuple[float, float]:
        """The factor of the features and the last value of the vector, for a stillness from 0 to 1.

        The vector keeps its length, which is 1 for each codebook.
        """
        return (1 - still**2) ** 0.5, still * len(self.codebook.part_sizes) ** 0.5

    def _normalised(self, pooled: np.ndarray) -> np.ndarray:
        return pooled

    def _sample(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        return self._chosen(sample_descriptors(data.selections, self._sample_size, data.seed, runtime))

    def fit(self, data: TrainingSet, runtime: Runtime) -> Encoded:
        self.fit_codebook(data, runtime)
        return Encoded(self.encode_all(data.selections, runtime))

    def fit_codebook(self, data: TrainingSet, runtime: Runtime) -> None:
        """It needs no labels."""
        for _ in runtime.progress([None], "Fitting the codebook", 1):
            self.codebook = self._fitted(self._sample(data, runtime), data.seed, runtime.jobs)

    def features(self, selection: Selection) -> np.ndarray:
        """The vector without stillness."""
        return self._normalised(self._pooled(selection))

    def window_features(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        """What `features` gives for each span, with every trajectory encoded only once."""
        batches = ((times, self._chosen(rows)) for times, rows in video.timed_batches())
        return map(self._normalised, window_means(self.codebook, batches, spans))

    def encode(self, selection: Selection) -> np.ndarray:
        return self._with_stillness(self.features(selection), selection)

    def encode_windows(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        return map(self._with_stillness, self.window_features(video, spans), starmap(video.between, spans))

    def encode_cells(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        return self.window_features(video, spans)

    def shares(self, selection: Selection, direction: np.ndarray) -> np.ndarray:
        """The weight of stillness is shared equally."""
        pooled, (factor, last) = self._pooled(selection), self._turned(stillness(selection))
        raw = through_normalisation(factor * direction[:-1], pooled, self._normalised(pooled))
        shares = shares_of_mean(self.codebook, map(self._chosen, selection.batches()), raw)
        return shares + last * direction[-1] / max(selection.count, 1)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.codebook.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.codebook = self._restored(arrays)
        return self

    def _chosen(self, rows: np.ndarray) -> np.ndarray:
        """Columns beyond the descriptors stay."""
        if self._descriptors == DESCRIPTORS:
            return rows
        return np.hstack([rows[:, columns] for columns in (*self._columns, slice(self.analysis.tracker.width, None))])

    def _pooled(self, selection: Selection) -> np.ndarray:
        return self.codebook.mean(map(self._chosen, selection.batches()))

    def _with_stillness(self, features: np.ndarray, selection: Selection) -> np.ndarray:
        factor, last = self._turned(stillness(selection))
        return np.append(factor * features, np.float32(last))


def stillness(selection: Selection) -> float:
    """1 for no trajectory, a half for few, and 0.01 for ten times that."""
    return 1 / (1 + (selection.found / FEW_TRAJECTORIES) ** 2)
