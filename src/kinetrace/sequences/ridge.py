"""Ridge regression from cells' windows to their labels."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy

from kinetrace.channels.vectors import linear_gram, weighted_sums
from kinetrace.data.folds import Fold
from kinetrace.execution.threads import Threads
from kinetrace.sequences.cells import SKETCH
from kinetrace.sequences.windows import WINDOWS

_PENALTY = 1.0


def fit_ridge(
    rows: np.ndarray, targets: np.ndarray, folds: Sequence[Fold], pace_weights: Sequence[float], jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """(targets, values) weights and an intercept for each target: from all rows, and then from each fold's.

    Each target takes the weight of the paces that suits it on held-out rows. They mark a brief event well, but mislead
    about a subtle one.
    """
    targets = targets.reshape(len(rows), -1).astype(float)
    is_pace = np.arange(rows.shape[1]) % (rows.shape[1] // len(WINDOWS)) >= SKETCH
    paces, gram = rows[:, is_pace].astype(float), linear_gram(rows, jobs)
    subsets, solutions, errors = [np.ones(len(rows), np.bool_), *(fold.train for fold in folds)], [], []
    for weight in pace_weights:
        kernel = gram + (weight - 1) * (paces @ paces.T) + 1
        with Threads(min(jobs, 4)) as pool:  # each holds a copy of the matrix
            solutions.append(list(pool.map(partial(_coefficients, kernel, targets), subsets)))
        misses = [kernel[f.test] @ found - targets[f.test] for f, found in zip(folds, solutions[-1][1:], strict=True)]
        errors.append(np.square(np.vstack([np.zeros(targets.shape[1]), *misses])).sum(axis=0))
    best = np.argmin(errors, axis=0)
    solved = np.take_along_axis(np.array(solutions), best[None, None, None], axis=0)[0].transpose(0, 2, 1)
    weights = weighted_sums(solved.reshape(-1, len(rows)), rows).reshape(len(subsets), len(best), -1)
    weights[..., is_pace] *= np.array(pace_weights)[best, None]
    return weights, solved.sum(axis=2)


def _coefficients(kernel: np.ndarray, targets: np.ndarray, subset: np.ndarray) -> np.ndarray:
    found, square = np.zeros(targets.shape), kernel[np.ix_(subset, subset)]
    square[np.diag_indices_from(square)] += _PENALTY
    found[subset] = scipy.linalg.cho_solve(scipy.linalg.cho_factor(square.T, overwrite_a=True), targets[subset])
    return found
