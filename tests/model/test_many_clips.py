"""Training without a kernel matrix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC

import kinetrace
from kinetrace.channels import vectors
from kinetrace.channels.vectors import OnDisk, columns_of
from kinetrace.model import kernel_head
from kinetrace.model.linear_svm import fit_linear_machines
from support import SMALL


@pytest.mark.kernels
@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_the_machines_are_scikit_learns_on_any_number_of_threads(tmp_path, seed):
    random = np.random.default_rng(seed)
    members, seen = random.random(700) < 0.3, np.arange(700) < 600
    rows = ((random.normal(size=(700, 5000)) + 0.1 * members[:, None] + 0.5) / 70).astype(np.float32)
    on_disk, signs = OnDisk(rows, 5000, tmp_path), (np.where(members, 1, -1) * seen).astype(np.int8)[:, None]
    parts = [columns_of(on_disk, slice(4500)), columns_of(on_disk, slice(4500, None))]
    (weights, intercepts), again = (
        fit_linear_machines(parts, [1, 4], signs, 100, jobs, lambda items, *_: items) for jobs in (1, 3)
    )
    np.testing.assert_equal((weights, intercepts), again)
    scaled = rows * np.repeat([1, 2], [4500, 500])
    gram = scaled @ scaled[seen].T
    expected = SVC(C=100, kernel="precomputed").fit(gram[seen], members[seen]).decision_function(gram)
    np.testing.assert_allclose(rows @ np.hstack(weights)[0] + intercepts, expected, atol=0.1)


@pytest.mark.parametrize("method", ["auto", "bow"])
def test_a_model_of_many_clips_is_like_that_of_few(method, clips, new_clips, tmp_path, monkeypatch):
    exact = kinetrace.train(clips, method, config=SMALL, timelines=False)
    monkeypatch.setattr(kernel_head, "_MOST_EXACT", 10)
    monkeypatch.setattr(vectors, "MOST_IN_MEMORY_BYTES", 0)
    kinetrace.train(clips, method, config=SMALL, timelines=False).save(tmp_path / "model")
    for own, other in zip(
        kinetrace.load(tmp_path / "model").predict_many(new_clips), exact.predict_many(new_clips), strict=True
    ):
        assert own.label == own.path.parent.name
        assert own.scores == pytest.approx(other.scores, abs=0.1)
