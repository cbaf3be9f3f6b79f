"""Dividing a decision value among a clip's trajectories."""

from collections.abc import Iterable

import numpy as np

from kinetrace.codebooks.base import Codebook
from kinetrace.codebooks.blocks import row_blocks


def through_normalisation(direction: np.ndarray, pooled: np.ndarray, normalised: np.ndarray) -> np.ndarray:
    """The direction d for which ``d @ pooled`` is ``direction @ normalised``.

    Power and L2 normalisation multiply each value by a factor. Those factors are taken as they are for this clip.
    """
    return direction * np.divide(normalised, pooled, out=np.zeros(len(pooled)), where=pooled != 0)


def shares_of_mean(codebook: Codebook, batches: Iterable[np.ndarray], direction: np.ndarray) -> np.ndarray:
    """Each row's term in ``direction @ codebook.mean(batches)``."""
    project = codebook.projector(direction)
    terms = np.concatenate([np.empty(0), *(project(block) for batch in batches for block in row_blocks(batch))])
    return terms / max(len(terms), 1)
