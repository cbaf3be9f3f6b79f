"""How closely hallucination follows its targets: Figure 6 of Wang, Koniusz and Huynh, ICCV 2019."""

from dataclasses import dataclass
from typing import Self

import numpy as np

ERROR_BINS = np.logspace(-5, 2, 43)
"""Squared errors of single values, as shares of the mean square of the stream's targets."""


@dataclass(frozen=True)
class StreamErrors:
    """The share of values in each of the `ERROR_BINS`, for one stream at one stage of training."""

    stream: str
    stage: str
    training: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, stream: str, stage: str, found: np.ndarray, wanted: np.ndarray, trained_rows: int) -> Self:
        """The first `trained_rows` are windows of training clips, and the rest of test clips."""
        errors = np.square(found - wanted) / max(np.square(wanted[:trained_rows]).mean(), 1e-20)
        parts = np.split(errors.clip(ERROR_BINS[0], ERROR_BINS[-1]).astype(float), [trained_rows])
        training, test = (
            np.histogram(part, ERROR_BINS * np.r_[0, np.ones(len(ERROR_BINS) - 2), 2])[0] for part in parts
        )
        return cls(stream, stage, training / training.sum(), test / test.sum())
