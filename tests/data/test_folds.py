from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import InputError
from kinetrace.data.clips import Clip, Dataset
from kinetrace.data.folds import given_folds, link, stratified_folds
from kinetrace.features.footage import overlapping


def dataset(**columns):
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return Dataset(tuple(Clip(Path(str(i)), ("x",), **row) for i, row in enumerate(rows)), Path("labels.csv"))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=1, max_size=60), st.integers(2, 6))
def test_each_clip_is_tested_once_and_groups_stay_whole(clips, count):
    labels, groups = np.transpose(clips)
    folds = stratified_folds(np.eye(3, dtype=bool)[labels], groups, count, seed=0)
    if folds:
        np.testing.assert_array_equal(sum(fold.test.astype(int) for fold in folds), 1)
    for fold in folds:
        assert not set(groups[fold.test]) & set(groups[~fold.test])


@given(st.integers(0, 100))
def test_classes_are_spread_evenly(seed):
    targets = np.eye(3, dtype=bool)[[0] * 5 + [1] * 10 + [2] * 20]
    assert [targets[f.test].sum(axis=0).tolist() for f in stratified_folds(targets, np.arange(35), 5, seed)] == [
        [1, 2, 4]
    ] * 5


def test_links_are_transitive():
    assert link(["a", "a", "b", "b", None, None], [1, 2, 2, 3, 4, 5]).tolist() == [0, 0, 0, 0, 1, 2]


def test_a_tables_own_folds():
    assert [fold.name for fold in given_folds(dataset(fold=["10", "2", "2"]))] == ["2", "10"]
    (fold,) = given_folds(dataset(split=["train", "test"], fold=["1", "2"]))
    assert fold.test.tolist() == [False, True]
    with pytest.raises(InputError, match="group 'ann' is in both fold '1' and fold '2'"):
        given_folds(dataset(fold=["1", "2"], group=["ann", "ann"]))
    with pytest.raises(InputError, match="every clip has the split 'train'"):
        given_folds(dataset(split=["train", "train"]))


_FOOTAGE = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(0, 30), st.integers(1, 9)).map(lambda f: (*f[:2], f[1] + f[2]))
)


@given(_FOOTAGE, _FOOTAGE)
def test_overlapping_against_its_definition(footage, others):
    expected = [any(v == w and a < end and start < b for w, a, b in others) for v, start, end in footage]
    assert overlapping(footage, others).tolist() == expected
