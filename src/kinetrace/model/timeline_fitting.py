"""Learning a timeline head from strips of cells: ridge regression, calibrated and weighed on held-out cells."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from kinetrace.channels.vectors import Vectors
from kinetrace.data.folds import Fold
from kinetrace.model.calibration import Calibration
from kinetrace.model.timeline_head import TimelineHead, evidence_of
from kinetrace.sequences.chains import Chain
from kinetrace.sequences.decoding import decode
from kinetrace.sequences.ridge import fit_ridge
from kinetrace.sequences.strips import Material, Strip, runs
from kinetrace.sequences.windows import WINDOWS, window_rows

_MOST_ROWS = 3000
_PACE_WEIGHTS = (0.1, 1.0)  # of their inner products
_TRUSTS = (1.0, 1.4, 2.0, 2.8)  # over the root of a bout's cells. Less would hedge, and lose bouts

USUAL_SLOPE = 6.0
"""From the decisions of a ridge regression to logits, where none could be held out."""


def fit_timeline_head(
    material: Material, cells: Vectors, folds: Sequence[Fold], *, multi_label: bool, jobs: int
) -> TimelineHead:
    """`cells` are the material's vectors, and `folds` are of the examples that its strips name."""
    strips = [*material.recorded, *material.joined]
    whole, ends = Strip.join(strips), np.cumsum([0, *(len(strip.cells) for strip in strips)])
    places = [slice(start, stop) for start, stop in pairwise(ends)]
    labels = chain_labels(whole.targets, multi_label=multi_label)
    count = 2 if multi_label else len(material.actions) + 1
    targets = labels[..., None] == np.arange(count)

    # Paces jump where clips are joined, as they never do in a recording, so there they must count for little.
    pace_weights = _PACE_WEIGHTS[:1] if material.joined else _PACE_WEIGHTS
    chosen = cells_to_fit(labels, whole.known, whole.still)
    rows_folds = [_taken(fold, whole.examples[chosen]) for fold in folds]
    weights, intercepts = fit_ridge(_rows(cells, strips, chosen), targets[chosen], rows_folds, pace_weights, jobs)

    decisions = np.full(targets.shape, np.nan)
    for number, (fold, of_rows) in enumerate(zip(folds, rows_folds, strict=True), 1):
        tested = np.flatnonzero(fold.test[whole.examples])
        found = (rows @ weights[number].T + intercepts[number] for rows in _batches(cells, strips, tested))
        decisions.reshape(len(decisions), -1)[tested] = np.vstack([np.empty((0, weights.shape[1])), *found])
        # A label that the fold could not learn was bound to be wrong, which says nothing about the final head.
        absent = ~targets[chosen[of_rows.train]].any(axis=0)
        decisions[fold.test[whole.examples, None] & (targets & absent).any(axis=2)] = np.nan

    scored = [slice(at.start + run.start, at.start + run.stop) for at in places for run in runs(whole.known[at])]
    chains = [Chain.fit([own[at] for at in scored], count) for own in labels.T]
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


def chain_labels(targets: np.ndarray, *, multi_label: bool) -> np.ndarray:
    """(cells, chains). Where exclusive bouts overlap, the rarer has the cell."""
    if multi_label:
        return targets.astype(np.int64)
    rarest = np.where(targets, targets.sum(axis=0), np.inf).argmin(axis=1)
    return np.where(targets.any(axis=1), rarest + 1, 0)[:, None]


def cells_to_fit(labels: np.ndarray, is_known: np.ndarray, still: np.ndarray) -> np.ndarray:
    """They are evenly spaced. Each label, still or moving, gets as many as the root of its share."""
    known = np.flatnonzero(is_known)
    _, kinds, sizes = np.unique(np.c_[labels, still][known], axis=0, return_inverse=True, return_counts=True)
    chances = np.minimum(sizes**-0.5 * _MOST_ROWS / np.sqrt(sizes).sum(), 1)
    by_kind = kinds.argsort(kind="stable")
    ranks, chance = np.arange(len(known)) - (sizes.cumsum() - sizes).repeat(sizes), chances.repeat(sizes)
    chosen = np.sort(known[by_kind[np.ceil((ranks + 1) * chance) > np.ceil(ranks * chance)]])
    return chosen[:: len(chosen) // (_MOST_ROWS * 4 // 3) + 1]  # each of very many combinations of labels has a cell


def _taken(fold: Fold, examples: np.ndarray) -> Fold:
    return Fold(fold.name, fold.test[examples], fold.train[examples])


def _batches(cells: Vectors, strips: Sequence[Strip], wanted: np.ndarray) -> Iterator[np.ndarray]:
    """The windows of some cells, by their sorted places in all the strips together."""
    start = 0
    for strip in strips:
        own = wanted[slice(*wanted.searchsorted([start, start + len(strip.cells)]))]
        yield from window_rows(cells, strip.cells, own - start, WINDOWS)
        start += len(strip.cells)


def _rows(cells: Vectors, strips: Sequence[Strip], wanted: np.ndarray) -> np.ndarray:
    row = np.dtype((np.float32, len(WINDOWS) * cells[:1].shape[1]))
    return np.fromiter(chain.from_iterable(_batches(cells, strips, wanted)), row, len(wanted))


def _weighed(
    chain: Chain, decisions: np.ndarray, targets: np.ndarray, known: np.ndarray, places: Sequence[slice]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each label of a chain, from held-out decisions: the slope and offset of its logit, its prior, and its trust.

    A longer bout has more cells that say the same, so each is trusted less. How much less, overall, is whatever makes
    the decoded probabilities best.
    """
    tested, count = known & ~np.isnan(decisions).any(axis=1), targets.shape[1]
    priors = (targets[tested].sum(axis=0) + 1) / (tested.sum() + count)
    priors[~targets[known].any(axis=0)] = 1 / count  # dividing by next to nothing would let an unseen label win
    candidates = [np.minimum(factor / np.sqrt(chain.mean_cells), 1) for factor in _TRUSTS]
    if not tested.any():
        return np.full(count, USUAL_SLOPE), np.zeros(count), priors, candidates[len(candidates) // 2]
    calibration = Calibration.fit(decisions[tested], targets[tested], multi_label=False)
    logits = calibration.slopes * decisions + calibration.offsets

    def error(trusts: np.ndarray) -> float:
        evidence = np.nan_to_num(evidence_of(logits, priors, trusts))
        found = np.vstack([decode(chain, evidence[at]) for at in places])
        return np.square(found - targets)[tested].sum()

    return calibration.slopes, calibration.offsets, priors, min(candidates, key=error)
