"""One-against-rest support vector machines on a precomputed kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinetrace.data.folds import Fold
from kinetrace.execution.threads import Threads


@dataclass(frozen=True)
class Machines:
    """The decision values of a clip are ``coefficients @ kernel(training clips, clip) + intercepts``."""

    coefficients: np.ndarray
    intercepts: np.ndarray


def fit_machines(gram: np.ndarray, targets: np.ndarray, c: float, jobs: int) -> Machines:
    """One machine for each column of `targets`. A class that all clips have, or none, gets a constant."""
    from sklearn import config_context
    from sklearn.svm import SVC

    def fit_one(members: np.ndarray) -> tuple[np.ndarray, float]:
        coefficients = np.zeros(len(members))
        if members.all() or not members.any():
            return coefficients, 1.0 if members.all() else -1.0
        with config_context(assume_finite=True, skip_parameter_validation=True):  # checks outlast a small fit
            machine = SVC(C=c, kernel="precomputed", random_state=0).fit(gram, members)
        coefficients[machine.support_] = machine.dual_coef_[0]
        return coefficients, machine.intercept_[0]

    with Threads(jobs) as pool:
        coefficients, intercepts = zip(*pool.map(fit_one, targets.T), strict=True)
    return Machines(np.array(coefficients), np.array(intercepts))


def held_out_decisions(
    gram: np.ndarray, targets: np.ndarray, held_out: Sequence[Fold], c: float, jobs: int
) -> np.ndarray:
    """Each clip's decision values from machines that were fitted without it, or NaN if it is not `fairly_tested`."""
    decisions = np.full(targets.shape, np.nan)
    for fold in held_out:
        fair, train = fairly_tested(fold, targets), fold.train
        machines = fit_machines(gram[np.ix_(train, train)], targets[train], c, jobs)
        decisions[fair] = gram[np.ix_(fair, train)] @ machines.coefficients.T + machines.intercepts
    return decisions


def fairly_tested(fold: Fold, targets: np.ndarray) -> np.ndarray:
    """A clip of a class that the fold could not learn is bound to be wrong, which says nothing of other machines."""
    return fold.test & ~targets[:, ~targets[fold.train].any(axis=0)].any(axis=1)
