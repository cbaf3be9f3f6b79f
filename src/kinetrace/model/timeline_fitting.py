"""Learning a timeline head from strips of cells: ridge regression, calibrated and weighed on held-out strips."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from scipy.linalg import solve

from kinetrace.channels.vectors import Vectors, linear_gram, weighted_sums
from kinetrace.data.folds import Fold
from kinetrace.execution.threads import Threads
from kinetrace.model.calibration import Calibration
from kinetrace.model.timeline_head import TimelineHead, evidence_of
from kinetrace.sequences.chains import MOST_STAGES, Chain
from kinetrace.sequences.decoding import decode
from kinetrace.sequences.strips import Material, Strip, runs
from kinetrace.sequences.windows import WINDOWS, window_rows

_MOST_ROWS = 3000
_PENALTY = 2.0
_TRUSTS = (1.0, 1.4, 2.0, 2.8)  # over the root of a bout's cells. Less would hedge, and lose bouts
_USUAL_SLOPE = 6.0


def fit_timeline_head(
    material: Material, cells: Vectors, folds: Sequence[Fold], *, multi_label: bool, jobs: int
) -> TimelineHead:
    """`cells` are the material's vectors, and `folds` are of the examples that its strips name."""
    strips = [*material.recorded, *material.joined]
    whole, ends = Strip.join(strips), np.cumsum([0, *(len(strip.cells) for strip in strips)])
    places = [slice(start, stop) for start, stop in pairwise(ends)]
    labels = _labels(whole.targets, multi_label=multi_label)
    count = 2 if multi_label else len(material.actions) + 1
    targets = labels[..., None] == np.arange(count)

    chosen = _chosen(whole, labels)
    rows = np.empty((len(chosen), len(WINDOWS) * cells[:1].shape[1]), np.float32)
    batches = (window_rows(cells, whole.cells[at], _within(chosen, at), WINDOWS) for at in places)
    for index, row in enumerate(chain.from_iterable(chain.from_iterable(batches))):
        rows[index] = row
    subsets = [np.ones(len(chosen), np.bool_), *(fold.train[whole.examples[chosen]] for fold in folds)]
    weights, intercepts = _ridge(rows, targets[chosen].reshape(len(chosen), -1), subsets, jobs)
    del rows

    # Each cell's decisions from the fold that held it out; but not if that had no cell of its label.
    fold_of = np.zeros(len(labels), np.int64)
    for number, (fold, subset) in enumerate(zip(folds, subsets[1:], strict=True), 1):
        absent = ~targets[chosen[subset]].any(axis=0)
        fold_of[fold.test[whole.examples] & (multi_label | ~(targets & absent).any(axis=(1, 2)))] = number

    def held_out(at: slice) -> np.ndarray:
        order, found = whole.cells[at], np.full((at.stop - at.start, weights.shape[1]), np.nan)
        for number in range(1, len(subsets)):
            if len(own := np.flatnonzero(fold_of[at] == number)):
                decisions = [batch @ weights[number].T for batch in window_rows(cells, order, own, WINDOWS)]
                found[own] = np.vstack(decisions) + intercepts[number]
        return found

    with Threads(jobs) as pool:
        decisions = np.vstack(list(pool.map(held_out, places))).reshape(targets.shape)
    scored = [slice(at.start + run.start, at.start + run.stop) for at in places for run in runs(whole.known[at])]
    stages = MOST_STAGES if not material.joined else 1  # a clip's length is not that of its bout
    chains = [Chain.fit([own[at] for at in scored], count, stages) for own in labels.T]
    fitted = [_weighed(each, decisions[:, n], targets[:, n], whole.known, places) for n, each in enumerate(chains)]
    slopes, offsets, priors, trusts = (np.array(each) for each in zip(*fitted, strict=True))
    return TimelineHead(
        windows=WINDOWS,
        weights=(weights[0].reshape(len(chains), count, -1) * slopes[..., None]).astype(np.float32),
        offsets=intercepts[0].reshape(len(chains), count) * slopes + offsets,
        priors=priors,
        trusts=trusts,
        chains=chains,
    )


def _labels(targets: np.ndarray, *, multi_label: bool) -> np.ndarray:
    """(cells, chains). Where exclusive bouts overlap, the rarer has the cell."""
    if multi_label:
        return targets.astype(np.int64)
    rarest = np.where(targets, targets.sum(axis=0), np.inf).argmin(axis=1)
    return np.where(targets.any(axis=1), rarest + 1, 0)[:, None]


def _chosen(whole: Strip, labels: np.ndarray) -> np.ndarray:
    """The cells to fit, evenly spaced. Each label, still or moving, gets as many as the root of its share."""
    known = np.flatnonzero(whole.known)
    _, kinds, sizes = np.unique(np.c_[labels, whole.still][known], axis=0, return_inverse=True, return_counts=True)
    chances = np.minimum(sizes**-0.5 * _MOST_ROWS / np.sqrt(sizes).sum(), 1)
    so_far = np.zeros(len(known))
    for kind, chance in enumerate(chances):
        so_far[kinds == kind] = np.diff(np.ceil(np.arange(sizes[kind] + 1) * chance))
    return known[so_far > 0]


def _within(indices: np.ndarray, at: slice) -> np.ndarray:
    return indices[slice(*indices.searchsorted([at.start, at.stop]))] - at.start


def _ridge(
    rows: np.ndarray, targets: np.ndarray, subsets: Sequence[np.ndarray], jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each subset of the rows, (targets, values) weights and an intercept for each target."""
    gram = linear_gram(rows, jobs) + 1
    gram[np.diag_indices_from(gram)] += _PENALTY

    def coefficients(subset: np.ndarray) -> np.ndarray:
        found = np.zeros(targets.shape)
        found[subset] = solve(gram[np.ix_(subset, subset)], targets[subset].astype(float), assume_a="pos")
        return found.T

    with Threads(min(jobs, 4)) as pool:  # each holds a copy of the matrix
        solved = np.array(list(pool.map(coefficients, subsets)))
    return weighted_sums(solved.reshape(-1, len(rows)), rows).reshape(*solved.shape[:2], -1), solved.sum(axis=2)


def _weighed(
    chain: Chain, decisions: np.ndarray, targets: np.ndarray, known: np.ndarray, places: Sequence[slice]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each label of a chain, from held-out decisions: the slope and offset of its logit, its prior, and its trust.

    A longer bout has more cells that say the same, so each is trusted less. How much less, overall, is whatever makes
    the decoded probabilities best.
    """
    tested, count = known & ~np.isnan(decisions).any(axis=1), targets.shape[1]
    priors = (targets[tested].sum(axis=0) + 1) / (tested.sum() + count)
    candidates = [np.minimum(factor / np.sqrt(chain.mean_cells), 1) for factor in _TRUSTS]
    if not tested.any():
        return np.full(count, _USUAL_SLOPE), np.zeros(count), priors, candidates[len(candidates) // 2]
    calibration = Calibration.fit(decisions[tested], targets[tested], multi_label=False)
    logits = calibration.slopes * decisions + calibration.offsets

    def error(trusts: np.ndarray) -> float:
        evidence = np.nan_to_num(evidence_of(logits, priors, trusts))
        found = np.vstack([decode(chain, evidence[at]) for at in places])
        return np.square(found - targets)[tested].sum()

    return calibration.slopes, calibration.offsets, priors, min(candidates, key=error)
