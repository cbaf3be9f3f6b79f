"""From decision values to probabilities, fitted on held-out clips.

Targets are softened as in J. Platt, "Probabilistic outputs for support vector machines", 1999, so a
few clips that are all judged right do not make the model certain.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax, softmax

_SLOPES = (0.01, 100.0)


@dataclass(frozen=True)
class Calibration:
    """``slopes * decisions + offsets`` are logits: of a softmax, or with several labels, of a sigmoid each."""

    slopes: np.ndarray
    offsets: np.ndarray
    multi_label: bool

    @classmethod
    def fit(cls, decisions: np.ndarray, targets: np.ndarray, *, multi_label: bool) -> Self:
        """Rows of NaN are left out. Single-label classes share a slope, which keeps the SVMs' choice."""
        known = ~np.isnan(decisions).any(axis=1)
        decisions, targets, classes = decisions[known], targets[known], targets.shape[1]
        if not known.any():
            return cls(np.ones(classes), np.zeros(classes), multi_label)
        if multi_label:
            slopes, offsets = np.transpose(list(map(_fit_sigmoid, decisions.T, targets.T)))
            return cls(slopes, offsets, multi_label)
        soft = (targets * len(targets) + 1) / (len(targets) + classes)
        best = minimize_scalar(lambda s: -(soft * log_softmax(s * decisions, axis=1)).sum(), bounds=_SLOPES)
        return cls(np.full(classes, best.x), np.zeros(classes), multi_label)

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        logits = self.slopes * decisions + self.offsets
        return expit(logits) if self.multi_label else softmax(logits, axis=-1)


def _fit_sigmoid(decisions: np.ndarray, members: np.ndarray) -> np.ndarray:
    positives, negatives = members.sum(), (~members).sum()
    if not (positives and negatives):
        return np.array([1.0, 0.0])
    soft = np.where(members, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = line[0] * decisions + line[1]
        errors = expit(logits) - soft
        return (np.logaddexp(0, logits) - soft * logits).sum(), np.array([errors @ decisions, errors.sum()])

    return minimize(loss, [1.0, 0.0], jac=True, bounds=[_SLOPES, (None, None)]).x
