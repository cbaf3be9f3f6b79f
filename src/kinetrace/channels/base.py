"""The interface of a channel: one kind of vector for a selection."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from kinetrace.channels.kernels import Kernel, LinearKernel
from kinetrace.channels.stream_errors import StreamErrors
from kinetrace.channels.vectors import Vectors, gather, rows_at
from kinetrace.data.folds import Fold
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_clip
from kinetrace.features.analysis import Analysis
from kinetrace.features.selection import Selection
from kinetrace.settings import Settings

Join = Literal["weighed", "concatenated", "alone"]


class Needs(Flag):
    """What must be computed of a video, or installed."""

    NOTHING = 0
    TRAJECTORIES = auto()
    POSITIONS = auto()  # of the trajectories, which stored text does not have
    MAPS = auto()
    BACKBONE = auto()
    PYTORCH = auto()


class FittingCost(NamedTuple):
    """Seconds on one core of the benchmarks' machine: at least, and for each trajectory that is sampled or encoded."""

    least: float = 0.5
    sampled: float = 0.0
    encoded: float = 0.0


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """What a channel or a head may learn from.

    Attributes
    ----------
    targets
        Whether each selection has each class, of shape (selections, classes).
    held_out
        Folds to hold out in turn, for anything that must be judged on unseen selections.
    unlabelled
        Further videos, from which hallucination can learn.
    watched
        Test clips on which hallucination's errors are noted. Nothing is learned from them.
    streams
        The arrays of streams that were learned before, if those are to be used.
    """

    selections: Sequence[Selection]
    targets: np.ndarray
    held_out: Sequence[Fold]
    seed: int
    multi_label: bool = False
    unlabelled: Sequence[Selection] = ()
    watched: Sequence[Selection] = ()
    streams: Mapping[str, np.ndarray] | None = None

    def at(self, rows: np.ndarray) -> Self:
        """Some of the selections."""
        folds = [Fold(fold.name, fold.test[rows], fold.train[rows]) for fold in self.held_out]
        return replace(self, selections=[self.selections[i] for i in rows], targets=self.targets[rows], held_out=folds)


@dataclass(frozen=True)
class Encoded:
    """A channel's vectors of the training selections.

    Attributes
    ----------
    held_out
        If the channel learned from labels: the vectors as they would be had each fold been held out. It may give only
        the first folds, and the head then uses only those.
    """

    vectors: Vectors
    held_out: Sequence[np.ndarray] | None = None
    stream_errors: Sequence[StreamErrors] = ()

    def at(self, rows: np.ndarray) -> "Encoded":
        return Encoded(rows_at(self.vectors, rows), self.held_out and [each[rows] for each in self.held_out])


class Channel(ABC):
    """A subclass needs `fit` and `encode`, and `arrays` and `restore` if it learns anything.

    Attributes
    ----------
    sections
        Its tables in a config file. The constructor gets each by name. It must be quick, for it also checks them.
    needs, training_needs
        To encode; and besides that, to be fitted.
    learns_from_unlabelled
        Whether it uses videos that have no labels.
    describes_cells
        Whether it is worth encoding a fifth of a second, as timelines do.
    join
        How it meets the others: "weighed" on held-out clips, "concatenated" as it is, or "alone" in their place.
    penalty
        The SVMs' C, if its settings give one.
    """

    sections: ClassVar[Mapping[str, type[Settings]]] = {}
    needs: ClassVar[Needs] = Needs.TRAJECTORIES
    training_needs: ClassVar[Needs] = Needs.NOTHING
    learns_from_unlabelled: ClassVar[bool] = False
    describes_cells: ClassVar[bool] = True
    fitting_cost: ClassVar[FittingCost] = FittingCost()
    join: Join = "weighed"
    penalty: float | None = None

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    @abstractmethod
    def fit(self, data: TrainingSet, runtime: Runtime) -> Encoded: ...

    @abstractmethod
    def encode(self, selection: Selection) -> np.ndarray:
        """The vector that the head judges."""

    def encode_all(self, selections: Sequence[Selection], runtime: Runtime) -> Vectors:
        """On all cores, with progress. Many vectors go to a file."""
        vectors = runtime.progress(for_each_clip(self.encode, selections, runtime), "Encoding", len(selections))
        return gather(vectors, len(selections), runtime.feature_cache.folder)

    def encode_windows(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        """What `encode` gives for each (start, stop) in steps. Starts and stops must not decrease."""
        return (self.encode(video.between(*span)) for span in spans)

    def encode_cells(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        """The same for very short spans, whose vectors will be added up. These need only agree with each other."""
        return self.encode_windows(video, spans)

    def parts(self, name: str) -> dict[str, slice]:
        """The columns of its vectors that get a weight of their own, given its name. It is asked once it is fitted."""
        return {name: slice(None)}

    def new_kernel(self) -> Kernel:
        """How a part of its vectors is compared. It is asked once it is fitted."""
        return LinearKernel()

    def shares(self, selection: Selection, direction: np.ndarray) -> np.ndarray:
        """Each trajectory's part of ``direction @ encode(selection)``."""
        return np.zeros(selection.count)

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that was learned."""
        return {}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Take on the state that `arrays` gave, in place of fitting."""
        return self


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
