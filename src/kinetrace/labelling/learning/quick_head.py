"""A timeline's head that is fitted within a second: ridge regression on short cells, calibrated on held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import scipy

from kinetrace.data.clips import Scoring
from kinetrace.labelling.learning.short_cells import ShortCells
from kinetrace.model.calibration import Calibration, log_softmax
from kinetrace.model.timeline_fitting import USUAL_SLOPE, cells_to_fit, chain_labels
from kinetrace.model.timeline_head import evidence_of
from kinetrace.sequences.chains import Chain
from kinetrace.sequences.decoding import decode
from kinetrace.sequences.strips import cell_targets, runs

_PENALTY = 8.0
_FOLDS = 4
_BLOCK_SECONDS = 16  # are held out together, since neighbours see much the same
_TRUST = 2.0
_NEVER = -30.0  # the logit of a label that was not seen


@dataclass(frozen=True, eq=False)
class QuickHead:
    """Its arrays and chains are as in `TimelineHead`. `actions` are those of which it has seen a cell."""

    actions: tuple[str, ...]
    weights: np.ndarray
    offsets: np.ndarray
    priors: np.ndarray
    chains: Sequence[Chain]

    @classmethod
    def fit(cls, recordings: Sequence[tuple[ShortCells, Scoring]], *, multi_label: bool) -> Self | None:
        """None until what is known shows two different things."""
        names = sorted({name for _, scoring in recordings for name in scoring.bouts})
        if not names:
            return None
        marked = [cell_targets(scoring, names, cells.seconds) for cells, scoring in recordings]
        has, known = (np.concatenate(each) for each in zip(*marked, strict=True))
        has &= known[:, None]
        if not (seen := has.any(axis=0)).any():
            return None
        labels, count = chain_labels(has[:, seen], multi_label=multi_label), 2 if multi_label else seen.sum() + 1
        if (labels[known] == labels[known][0]).all():
            return None
        chosen = cells_to_fit(labels, known, ~np.concatenate([cells.moves for cells, _ in recordings]))
        places = list(pairwise(np.cumsum([0, *(len(cells.seconds) for cells, _ in recordings)])))
        rows, blocks = list[np.ndarray](), list[np.ndarray]()
        for (cells, _), (start, stop) in zip(recordings, places, strict=True):
            own = chosen[slice(*chosen.searchsorted([start, stop]))] - start
            rows += cells.rows(own)
            blocks.append(start + cells.middles[own] // _BLOCK_SECONDS)
        targets = labels[chosen][..., None] == np.arange(count)
        folds = np.unique(np.concatenate(blocks), return_inverse=True)[1] % _FOLDS
        weights, intercepts, held_out = _ridge(np.vstack(rows), targets, folds)
        calibrated = (_calibrated(held_out[:, n], targets[:, n], folds) for n in range(labels.shape[1]))
        slopes, offsets, priors = (np.array(each) for each in zip(*calibrated, strict=True))
        scored = [
            slice(start + run.start, start + run.stop) for start, stop in places for run in runs(known[start:stop])
        ]
        return cls(
            actions=tuple(names[index] for index in np.flatnonzero(seen)),
            weights=(weights * slopes[..., None]).astype(np.float32),
            offsets=intercepts * slopes + offsets,
            priors=priors,
            chains=[Chain.fit([own[at] for at in scored], count) for own in labels.T],
        )

    def probabilities(self, cells: ShortCells) -> tuple[np.ndarray, np.ndarray]:
        """(cells, actions) twice: from each cell's own windows, and decoded along the recording."""
        weights = self.weights.reshape(self.offsets.size, -1)
        found = np.vstack([rows @ weights.T for rows in cells.rows(np.arange(len(cells.seconds)))])
        logits = found.reshape(-1, *self.offsets.shape) + self.offsets
        trusts = np.minimum(_TRUST / np.sqrt([chain.mean_cells for chain in self.chains]), 1)
        evidence = evidence_of(logits, self.priors, trusts)
        decoded = np.hstack([decode(chain, evidence[:, n])[:, 1:] for n, chain in enumerate(self.chains)])
        return np.exp(log_softmax(logits))[..., 1:].reshape(len(logits), -1), decoded


def _ridge(rows: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights and intercepts for (rows, chains, labels) targets, and each row's decisions from without its fold."""
    rows, flat = np.pad(rows, [(0, 0), (0, 1)], constant_values=1), targets.reshape(len(rows), -1).astype(np.float32)
    parts = [(rows[folds == fold], flat[folds == fold]) for fold in range(folds.max() + 1)]
    squares, products = [own.T @ own for own, _ in parts], [own.T @ wanted for own, wanted in parts]
    square, product = sum(squares) + _PENALTY * np.eye(rows.shape[1], dtype=np.float32), np.sum(products, axis=0)
    held_out = np.empty(flat.shape)
    for fold, (own, _) in enumerate(parts):
        held_out[folds == fold] = own @ _solved(square - squares[fold], product - products[fold])
    solved = _solved(square, product).T.reshape(*targets.shape[1:], -1)
    return solved[..., :-1], solved[..., -1], held_out.reshape(targets.shape)


def _solved(square: np.ndarray, product: np.ndarray) -> np.ndarray:
    """NumPy's factoring leaves other threads free to run, and SciPy's does not."""
    return scipy.linalg.cho_solve((np.linalg.cholesky(square).T, False), product, check_finite=False)


def _calibrated(held_out: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, ...]:
    """The slopes, offsets and priors of one chain's labels. One that lies in a single fold could not be tested."""
    count = targets.shape[1]
    spread = np.array([len(set(folds[members])) for members in targets.T])
    tested = targets[:, spread > 1].any(axis=1) & (np.count_nonzero(spread > 1) > 1)
    slopes, offsets = np.full(count, USUAL_SLOPE), np.zeros(count)
    if tested.any():
        calibration = Calibration.fit(
            held_out[tested][:, spread > 1], targets[tested][:, spread > 1], multi_label=False
        )
        slopes[:], offsets[spread > 1] = calibration.slopes[0], calibration.offsets
    priors = (targets.sum(axis=0) + 1) / (len(targets) + count)
    return slopes, np.where(spread, offsets, _NEVER), np.where(spread, priors, 1 / count)
