"""Whether more clips would help."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.data.folds import Fold
from kinetrace.errors import InputError
from kinetrace.evaluation.cross_validation import Plan, fold_results
from kinetrace.evaluation.results import CurvePoint, Trial, difference
from kinetrace.features.store import FeatureStore
from kinetrace.features.thinning import with_less_background
from kinetrace.model.recipe import Recipe

_SHARES = (0.25, 0.5)


def learning_curve(
    plan: Plan, recipe: Recipe, store: FeatureStore, unlabelled: Sequence[Path], full: list[Trial]
) -> list[CurvePoint]:
    """Train every fold anew on a quarter and on half of its clips, and test on the same clips as in `full`."""
    points: list[CurvePoint] = []
    for share in (*_SHARES, 1.0):
        folds = [_reduced(fold, plan, share, recipe.seed) for fold in plan.folds]
        clips = _clips_a_fold(plan, folds)
        if share < 1 and clips > 1.5 * share * _clips_a_fold(plan, plan.folds):
            continue  # the classes are too small to be cut down so far
        try:
            results = fold_results(replace(plan, folds=folds), recipe, store, unlabelled, timelines=False)
            trials = full if share == 1 else [trial for result in results for trial in result.trials]
        except InputError:  # so few clips may have no motion among them
            continue
        accuracy = float(np.mean([trial.right for trial in trials]))
        points.append(CurvePoint(clips, accuracy, difference(full, trials, recipe.seed)))
    return points


def _clips_a_fold(plan: Plan, folds: Sequence[Fold]) -> int:
    return round(float(np.mean([len(with_less_background(plan.data.where(fold.train))) for fold in folds])))


def _reduced(fold: Fold, plan: Plan, share: float, seed: int) -> Fold:
    """The share of each class, and at least two clips. They come group by group, as new clips would."""
    turn = np.random.default_rng(seed).permutation(plan.groups.max() + 1)[plan.groups]
    targets, train = plan.data.targets(plan.data.classes), np.zeros_like(fold.train)
    for members in sorted(np.c_[targets, ~targets.any(axis=1)].T & fold.train, key=np.sum):
        lacking, left = max(round(share * members.sum()), 2) - (members & train).sum(), np.flatnonzero(members & ~train)
        train[left[turn[left].argsort(kind="stable")][: max(lacking, 0)]] = True
    return replace(fold, train=train)
