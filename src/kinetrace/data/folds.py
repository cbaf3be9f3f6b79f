"""Splitting clips into training and test parts that share no group."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import scipy

from kinetrace.data.clips import Dataset
from kinetrace.errors import InputError

DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    """Which clips are tested and which may be trained on, as masks."""

    name: str
    test: np.ndarray
    train: np.ndarray

    @classmethod
    def testing(cls, name: object, test: np.ndarray) -> Self:
        return cls(str(name), test, ~test)


def link(*keys: Sequence[Hashable | None]) -> np.ndarray:
    """Number the groups that arise when items that share any key go together. None links nothing."""
    count = len(keys[0])
    pairs = [(i, i) for i in range(count)]
    for values in keys:
        first: dict[Hashable, int] = {}
        pairs += [(first.setdefault(value, i), i) for i, value in enumerate(values) if value is not None]
    graph = scipy.sparse.coo_array((np.ones(len(pairs)), tuple(np.transpose(pairs))), shape=(count, count))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1]


def stratified_folds(targets: np.ndarray, groups: np.ndarray, count: int, seed: int) -> list[Fold]:
    """At most `count` folds of whole groups, with the classes spread evenly.

    A clip with several labels counts for its rarest, and those with none are a class of their own.
    """
    from sklearn.model_selection import StratifiedGroupKFold

    strata = np.where(targets.any(axis=1), np.where(targets, targets.sum(axis=0), np.inf).argmin(axis=1) + 1, 0)
    count = min(count, len(set(groups)), np.bincount(strata).max())
    if count < 2:
        return []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(strata, strata, groups))
    tests = [np.isin(np.arange(len(groups)), test) for _, test in splits if len(test)]
    return [Fold.testing(number, test) for number, test in enumerate(tests, 1)]


def independent_groups(data: Dataset, videos: Sequence[str]) -> np.ndarray:
    """Link the given groups, and copies of a video. A recording's segments are linked unless they have groups."""
    copies = [None if clip.segment and clip.group else video for clip, video in zip(data.clips, videos, strict=True)]
    return link([clip.group for clip in data.clips], copies)


def blocks_of_time(data: Dataset, videos: Sequence[str], count: int) -> np.ndarray:
    """Number each recording's segments by which of `count` runs of neighbours they are in."""
    blocks, members = np.zeros(len(data), np.int64), dict[str, list[int]]()
    for i in sorted(range(len(data)), key=lambda i: data.clips[i].span):
        members.setdefault(videos[i], []).append(i)
    for number, rows in enumerate(members.values()):
        blocks[rows] = number * count + np.array([data.clips[i].segment is not None for i in rows]) * (
            np.arange(len(rows)) * count // len(rows)
        )
    return blocks


def automatic_folds(data: Dataset, groups: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Stratified folds; but segments in no more groups than folds leave out one group at a time."""
    if data.segmented and len(names := np.unique(groups)) <= count:
        return [Fold.testing(number, groups == name) for number, name in enumerate(names, 1)] if names[1:].size else []
    return stratified_folds(data.targets(data.classes), groups, count, seed)


def given_folds(data: Dataset) -> list[Fold]:
    """A benchmark's splits, the table's `split` column, or else its `fold` column. Empty if there is none of them."""
    if data.benchmark:
        roles = [dict(clip.roles) for clip in data.clips]
        sides_in = {name: np.array([role.get(name, "") for role in roles]) for name in _in_order(chain(*roles))}
        splits = [Fold(name, sides == "test", sides == "train") for name, sides in sides_in.items()]
        return [fold for fold in splits if fold.test.any() and fold.train.any()]
    column = "split" if data.clips[0].split else "fold"
    sides = [getattr(clip, column) for clip in data.clips]
    if sides[0] is None:
        return []
    if len(set(sides)) < 2:
        raise InputError(
            data.source, f"every clip has the {column} {sides[0]!r}, so none can be tested against another"
        )
    check_groups_whole(data, column)
    names = ["test"] if column == "split" else _in_order(sides)
    return [Fold.testing(name, np.array(sides) == name) for name in names]


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (len(name), name))


def check_groups_whole(data: Dataset, column: str) -> None:
    """Refuse a table whose `split` or `fold` column cuts through a group."""
    side_of: dict[str, str] = {}
    for clip in data.clips:
        side = getattr(clip, column)
        if clip.group is not None and side_of.setdefault(clip.group, side) != side:
            raise InputError(
                data.source, f"group {clip.group!r} is in both {column} {side_of[clip.group]!r} and {column} {side!r}"
            )
