"""Splitting clips into training and test parts that share no group."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from kinetrace.datasets.clips import Dataset
from kinetrace.errors import InputError

DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    """Which clips are tested, as a mask. The others may be trained on."""

    name: str
    test: np.ndarray


def link(*keys: Sequence[Hashable | None]) -> np.ndarray:
    """Number the groups that arise when items that share any key go together. None links nothing."""
    count = len(keys[0])
    pairs = [(i, i) for i in range(count)]
    for values in keys:
        first: dict[Hashable, int] = {}
        pairs += [(first.setdefault(value, i), i) for i, value in enumerate(values) if value is not None]
    graph = coo_array((np.ones(len(pairs)), tuple(np.transpose(pairs))), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def stratified_folds(targets: np.ndarray, groups: np.ndarray, count: int, seed: int) -> list[Fold]:
    """At most `count` folds of whole groups, with the classes spread evenly.

    A clip with several labels counts for its rarest.
    """
    strata = np.where(targets, targets.sum(axis=0), np.inf).argmin(axis=1)
    count = min(count, len(set(groups)), np.bincount(strata).max())
    if count < 2:
        return []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(strata, strata, groups))
    tests = [np.isin(np.arange(len(groups)), test) for _, test in splits if len(test)]
    return [Fold(str(number), test) for number, test in enumerate(tests, 1)]


def given_folds(data: Dataset) -> list[Fold]:
    """The folds of the table's `split` column, or else of its `fold` column. Empty if it has neither."""
    column = "split" if data.clips[0].split else "fold"
    sides = [getattr(clip, column) for clip in data.clips]
    if sides[0] is None:
        return []
    if len(set(sides)) < 2:
        raise InputError(
            data.source, f"every clip has the {column} {sides[0]!r}, so none can be tested against another"
        )
    check_groups_whole(data, column)
    names = ["test"] if column == "split" else sorted(set(sides), key=lambda name: (len(name), name))
    return [Fold(name, np.array(sides) == name) for name in names]


def check_groups_whole(data: Dataset, column: str) -> None:
    """Refuse a table whose `split` or `fold` column cuts through a group."""
    side_of: dict[str, str] = {}
    for clip in data.clips:
        side = getattr(clip, column)
        if clip.group is not None and side_of.setdefault(clip.group, side) != side:
            raise InputError(
                data.source, f"group {clip.group!r} is in both {column} {side_of[clip.group]!r} and {column} {side!r}"
            )
