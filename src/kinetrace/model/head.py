"""The interface of a head: a way from a selection to a decision value for each class."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from kinetrace.channels.base import Channel, TrainingSet
from kinetrace.channels.stream_errors import StreamErrors
from kinetrace.execution.runtime import Runtime
from kinetrace.features.selection import Selection


class Attribution(NamedTuple):
    """One share for each trajectory, and the classifier's intercept."""

    shares: np.ndarray
    intercept: float


class Head(ABC):
    """Probabilities are the model's business.

    Attributes
    ----------
    channels
        Those that it judges by, by name.
    stream_errors
        Noted by `fit`, if some clips are watched.
    """

    def __init__(self, channels: Mapping[str, Channel]) -> None:
        self.channels = channels
        self.stream_errors: list[StreamErrors] = []

    @abstractmethod
    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        """Learn, and return each selection's decision values from when it was held out (NaN if it never was)."""

    @abstractmethod
    def decide(self, selection: Selection) -> np.ndarray:
        """A decision value for each class: positive for, negative against."""

    def decide_windows(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        """What `decide` gives for each (start, stop) in steps. Starts and stops must not decrease."""
        return (self.decide(video.between(*span)) for span in spans)

    def assess(self, selection: Selection) -> tuple[np.ndarray, np.ndarray]:
        """What `decide` gives, and for each class whether the selection is like enough to its training clips."""
        decisions = self.decide(selection)
        return decisions, np.ones(len(decisions), np.bool_)

    @abstractmethod
    def embed(self, selection: Selection) -> np.ndarray:
        """One float32 vector of length 1, which is near those of selections that are alike."""

    def embed_cells(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        """The same for very short spans, in order. One of which nothing can be said gives zeros."""
        return (self.embed(video.between(*span)) for span in spans)

    def class_directions(self) -> np.ndarray | None:
        """A row for each class: about the direction, among what `embed` gives, in which its decision value grows."""
        return None

    def choices(self) -> dict[str, Any]:
        """What it chose on held-out clips, as plain data."""
        return {}

    @abstractmethod
    def attribute(self, selection: Selection, index: int) -> Attribution:
        """Divide one class's decision value among the trajectories, as far as it comes from them."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that was learned."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Take on the state that `arrays` gave, in place of fitting."""
