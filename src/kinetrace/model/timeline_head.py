"""The head that labels every cell of a recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.model.calibration import log_softmax
from kinetrace.model.model_file import prefixed, under
from kinetrace.sequences.chains import Chain
from kinetrace.sequences.movers import USUAL_BREADTH
from kinetrace.sequences.windows import window_rows

_ARRAYS = ("windows", "weights", "offsets", "priors", "trusts")


@dataclass(frozen=True, kw_only=True)
class TimelineHead:
    """A linear map from a cell's windows to evidence for each label, and the chains that decode that.

    Exclusive classes have one chain, whose labels are background and then the actions. A multi-label model has a chain
    for each action, whose labels are off and on.

    Attributes
    ----------
    windows
        As in `window_rows`.
    weights, offsets
        (chains, labels, values of a row) and (chains, labels). They give calibrated logits.
    priors, trusts
        (chains, labels), as in `evidence_of`.
    breadth
        How wide one action is at most, in shorter sides of the picture. Wider motion may be that of several movers.
    """

    windows: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    priors: np.ndarray
    trusts: np.ndarray
    chains: Sequence[Chain]
    breadth: float = USUAL_BREADTH

    def evidence(self, cells: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """(centres, chains, labels), from the vectors of cells that follow each other."""
        weights, batches = (
            self.weights.reshape(self.offsets.size, -1),
            window_rows(cells, np.arange(len(cells)), centres, self.windows),
        )
        found = np.vstack([rows @ weights.T for rows in batches])
        return evidence_of(found.reshape(-1, *self.offsets.shape) + self.offsets, self.priors, self.trusts)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in _ARRAYS} | {"breadth": np.array([self.breadth])}
        for number, chain in enumerate(self.chains):
            arrays |= prefixed(f"chains.{number}", chain.arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        chains = [Chain.from_arrays(under(f"chains.{number}", arrays)) for number in range(len(arrays["offsets"]))]
        return cls(**{name: arrays[name] for name in _ARRAYS}, chains=chains, breadth=float(arrays["breadth"][0]))


def evidence_of(logits: np.ndarray, priors: np.ndarray, trusts: np.ndarray) -> np.ndarray:
    """A label's probability over its prior is its likelihood. Neighbours see much the same, so it counts in part."""
    return trusts * (log_softmax(logits) - np.log(priors))
