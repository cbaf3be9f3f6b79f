"""The head of method `auto`: it hedges its choices, and knows what it has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from kinetrace.channels.base import Channel, Encoded, TrainingSet
from kinetrace.channels.folded import DIRECTION
from kinetrace.channels.vectors import columns_of
from kinetrace.execution.runtime import Runtime
from kinetrace.features.folding import MOST_DRAWN
from kinetrace.features.selection import Selection
from kinetrace.model.familiarity import Familiarity
from kinetrace.model.hedging_head import HedgingHead
from kinetrace.model.kernel_head import Trial
from kinetrace.model.model_file import prefixed, under
from kinetrace.settings import Settings, between


@dataclass(frozen=True, kw_only=True)
class AutoSettings(Settings):
    """
    Attributes
    ----------
    mirror
        Whether a clip and its mirror image are of one class. By default, held-out clips decide how far they are.
    refuse
        Give no label to motion that is unlike the training clips.
    budget
        Trajectories that are described for each step, in the long run. A clip or a brief event gets more.
    """

    mirror: bool | None = None
    refuse: bool = True
    budget: Annotated[int, between(1, 100_000)] = 14


class AutoHead(HedgingHead):
    """For channels named "fisher" and "words", and any others."""

    sections: ClassVar = {"auto": AutoSettings}
    chooses_camera = chooses_size = True

    def __init__(
        self, channels: Mapping[str, Channel], *, weighed: bool, penalty: float | None, auto: AutoSettings
    ) -> None:
        super().__init__(channels, weighed=weighed, penalty=penalty)
        self._settings = auto

    def _add_term(self, name: str, so_far: Trial, term: np.ndarray, tried: Callable[[np.ndarray], Trial]) -> Trial:
        if name == DIRECTION and self._settings.mirror is not None:
            return so_far if self._settings.mirror else tried((so_far.shares + term) / 2)
        return super()._add_term(name, so_far, term, tried)

    def refit(self, encoded: Sequence[Encoded], data: TrainingSet, runtime: Runtime) -> np.ndarray:
        decisions = super().refit(encoded, data, runtime)
        fisher, words = self._compared([each.vectors for each in encoded])
        self._familiarity = Familiarity.fit(fisher, words, decisions, data)
        return decisions

    def _compared(self, by_channel: Sequence[Any]) -> list[Any]:
        return [columns_of(by_channel[t.channel], t.columns) for t in (self.terms["fisher"], self.terms["words"])]

    def assess(self, selection: Selection) -> tuple[np.ndarray, np.ndarray]:
        """Fewer records give noisier vectors, which are less like anything, by about the inverse of their number.

        So where the budget has left fewer than a clip would have, half of them show what the rest would have added.
        """
        decisions, margins = self._margins(selection)
        if not self._settings.refuse:
            return decisions, np.ones(len(decisions), np.bool_)
        if (missing := 1 - selection.count / max(min(selection.found, MOST_DRAWN), 1)) > 0.1:
            margins += missing * (margins - self._margins(replace(selection, every=2))[1])
        return decisions, margins.min(axis=0) >= 0

    def _margins(self, selection: Selection) -> tuple[np.ndarray, np.ndarray]:
        vectors = self._vectors(selection)
        decisions, (fisher, words) = self.decisions(vectors), self._compared(vectors)
        return decisions, self._familiarity.margins(fisher, words, decisions)

    def choices(self) -> dict[str, Any]:
        """It mirrors if direction counts for under half as much as it would in a plain Fisher vector."""
        shares = dict(zip(self.terms, self.shares, strict=True))
        return {"mirror": bool(shares[DIRECTION] < shares["fisher"] / 2)} | super().choices()

    def arrays(self) -> dict[str, np.ndarray]:
        return super().arrays() | prefixed("familiarity", self._familiarity.arrays())

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._familiarity = Familiarity.from_arrays(under("familiarity", arrays))
        return super().restore(arrays)
