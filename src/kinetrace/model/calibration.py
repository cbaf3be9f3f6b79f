"""From decision values to probabilities, fitted on held-out clips.

Targets are softened as in J. Platt, "Probabilistic outputs for support vector machines", 1999, so a
few clips that are all judged right do not make the model certain.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

_SLOPES = (0.01, 100.0)
_ENOUGH_CLIPS = 20


@dataclass(frozen=True)
class Calibration:
    """``slopes * decisions + offsets`` are logits: of a softmax, or with several labels, of a sigmoid each."""

    slopes: np.ndarray
    offsets: np.ndarray
    multi_label: bool

    @classmethod
    def fit(cls, decisions: np.ndarray, targets: np.ndarray, *, multi_label: bool) -> Self:
        """Rows of NaN are left out."""
        known = ~np.isnan(decisions).any(axis=1)
        decisions, targets, classes = decisions[known], targets[known], targets.shape[1]
        if not known.any():
            return cls(np.ones(classes), np.zeros(classes), multi_label)
        if multi_label:
            slopes, offsets = np.transpose(list(map(_fit_sigmoid, decisions.T, targets.T)))
            return cls(slopes, offsets, multi_label)
        slope, *shifts = _fit_softmax(decisions, targets)
        return cls(np.full(classes, slope), np.array(shifts), multi_label)

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        logits = self.slopes * decisions + self.offsets
        return _sigmoid(logits) if self.multi_label else np.exp(log_softmax(logits))

    def loss(self, decisions: np.ndarray, targets: np.ndarray) -> float:
        """The total log-loss of the rows that are not NaN."""
        p = self.probabilities(decisions)
        right = np.where(targets, p, 1 - p) if self.multi_label else p[targets]
        return float(-np.nansum(np.log(right.clip(min=1e-12))))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    """Along the last axis. Importing SciPy's would add a tenth to the time of a cached prediction."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(logits, 0)) / (1 + np.exp(-np.abs(logits)))


def rare_classes(sizes: np.ndarray) -> np.ndarray:
    """Those with few clips, and under half as many as the largest."""
    return (sizes > 0) & (sizes < _enough(sizes))


def _enough(sizes: np.ndarray) -> float:
    return min(sizes.max() / 2, _ENOUGH_CLIPS)


def _fit_softmax(decisions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One slope, then an offset for each class.

    One-against-rest machines are fitted apart, and a varied class scores lower on new clips than a
    tight one. The offsets even that out. A standard normal prior keeps them small on little data.

    But a rare class's machine scores even its own new clips far below zero. So its offset starts from halfway between
    their decisions and the others', and its clips count for more.
    """
    count, classes = targets.shape
    sizes = targets.sum(axis=0)
    enough, rare, shifts = _enough(sizes), rare_classes(sizes), np.zeros(classes)
    if rare.any():
        own = (decisions * targets).sum(axis=0) / sizes.clip(min=1)
        halfway = (own + (decisions * ~targets).sum(axis=0) / (count - sizes)) / 2
        shifts[rare] = halfway[rare] - halfway[sizes >= enough].mean()
    weights = targets @ np.sqrt(enough / sizes.clip(min=1)).clip(min=1)
    soft, decisions = (targets * count + 1) / (count + classes) * weights[:, None], decisions - shifts

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        slope, offsets = line[0], line[1:]
        logs = log_softmax(slope * decisions + offsets)
        errors = np.exp(logs) * weights[:, None] - soft
        return offsets @ offsets / 2 - (soft * logs).sum(), np.r_[(errors * decisions).sum(), errors.sum(0) + offsets]

    line = scipy.optimize.minimize(
        loss, np.r_[1.0, np.zeros(classes)], jac=True, bounds=[_SLOPES] + [(None, None)] * classes
    ).x
    return np.r_[line[0], line[1:] - line[0] * shifts]


def _fit_sigmoid(decisions: np.ndarray, members: np.ndarray) -> np.ndarray:
    positives, negatives = members.sum(), (~members).sum()
    if not (positives and negatives):
        return np.array([1.0, 0.0])
    soft = np.where(members, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = line[0] * decisions + line[1]
        errors = _sigmoid(logits) - soft
        return (np.logaddexp(0, logits) - soft * logits).sum(), np.array([errors @ decisions, errors.sum()])

    return scipy.optimize.minimize(loss, [1.0, 0.0], jac=True, bounds=[_SLOPES, (None, None)]).x
