"""The interface of a recogniser."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from kinetrace.datasets.folds import Fold
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.methods.attribution import Attribution
from kinetrace.methods.stream_errors import StreamErrors
from kinetrace.runtime import Runtime

if TYPE_CHECKING:
    from kinetrace.methods.recipe import Recipe

Tracking = Literal["always", "in training", "never"]


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """What a method may learn from.

    Attributes
    ----------
    targets
        Whether each clip has each class, of shape (clips, classes).
    held_out
        Folds to hold out in turn, for anything that must be judged on unseen clips.
    unlabelled
        Further footage, from which hallucination can learn.
    watched
        Test clips on which hallucination's errors are noted. Nothing is learned from them.
    """

    clips: Sequence[ClipFeatures]
    targets: np.ndarray
    held_out: Sequence[Fold]
    seed: int
    multi_label: bool = False
    unlabelled: Sequence[ClipFeatures] = ()
    watched: Sequence[ClipFeatures] = ()


class Method(ABC):
    """A way from a clip to a decision value for each class. Probabilities are the model's business."""

    sections: ClassVar[tuple[str, ...]]
    """The parts of a recipe that it reads. With "backbone" among them, its clips come with windows."""

    tracks: ClassVar[Tracking] = "always"

    defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Settings, by section, in which it differs from the other methods."""

    def __init__(self, recipe: "Recipe") -> None:
        self.recipe, self.tracker = recipe, recipe.analysis.tracker
        self.stream_errors: list[StreamErrors] = []  # noted by `fit`, if some clips are watched

    @abstractmethod
    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        """Learn, and return each clip's decision values from when it was held out (NaN if it never was)."""

    @abstractmethod
    def decide(self, clip: ClipFeatures) -> np.ndarray:
        """A decision value for each class: positive for, negative against."""

    def decide_windows(self, video: ClipFeatures, spans: np.ndarray) -> Iterator[np.ndarray]:
        """What `decide` gives for each (start, stop) in steps. Neither may fall from one to the next."""
        return (self.decide(video.between(*span)) for span in spans)

    @abstractmethod
    def attribute(self, clip: ClipFeatures, index: int) -> Attribution:
        """Divide one class's decision value among the clip's trajectories, as far as it comes from them."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that was learned."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Take on the state that `arrays` gave, in place of fitting."""
