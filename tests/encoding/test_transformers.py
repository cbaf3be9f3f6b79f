from itertools import count, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn import decomposition
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from kinetrace.encoding import (
    PCA,
    BagOfWords,
    CountSketch,
    DiagonalMixture,
    FisherVector,
    KMeans,
    L2Normalizer,
    PowerNormalizer,
    pool_windows,
)

ROWS = np.random.default_rng(0).normal(size=(3000, 10)).astype(np.float32) * np.arange(1, 11, dtype=np.float32)
set_encoders = pytest.mark.parametrize(
    "encoder",
    [
        FisherVector(4),
        FisherVector(4, sizes=(4, 6), joint=True),
        FisherVector(3, keep=None),
        BagOfWords(9, sizes=(4, 6)),
    ],
    ids=repr,
)
vectors = arrays(float, (3, 12), elements=st.floats(-1, 1).map(lambda x: round(x, 6)))


@parametrize_with_checks([PCA(1), KMeans(3), DiagonalMixture(2), PowerNormalizer(), L2Normalizer(), CountSketch(4)])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@set_encoders
def test_set_encoders_in_a_pipeline(encoder):
    labels = np.arange(30) % 2
    sets = [rows * (1 + label) for rows, label in zip(np.split(ROWS, 30), labels, strict=True)]
    pipeline = make_pipeline(encoder, PowerNormalizer(), L2Normalizer(), LinearSVC())
    assert cross_val_score(pipeline, sets, labels, cv=3).mean() > 0.9


@set_encoders
def test_set_encoders_ignore_threads(encoder):
    fitted = clone(encoder).fit(ROWS)
    np.testing.assert_equal(clone(encoder).set_params(n_jobs=3).fit(ROWS).codebook_.arrays(), fitted.codebook_.arrays())
    some, none = fitted.transform([ROWS[:50], ROWS[:0]])
    assert some.any()
    assert not none.any()


@pytest.mark.kernels
@set_encoders
def test_weighted_pools_are_sums_of_single_rows(encoder):
    fitted, rows, weights = clone(encoder).fit(ROWS), ROWS[:20].astype(np.float32), np.arange(20, dtype=np.float32)
    each = fitted.transform(rows[:, None]) * weights[:, None]
    expected = [each[:7].sum(axis=0), 0 * each[0], each[7:].sum(axis=0)]
    np.testing.assert_allclose(
        fitted.codebook_.pools(rows, weights, np.array([0, 7, 7, 20])), expected, atol=2e-3, rtol=1e-4
    )
    with pytest.raises(ValueError, match=r"shape \(n, 10\), not \(5, 3\)"):
        fitted.transform([ROWS[:5, :3]])


@set_encoders
@given(st.lists(st.integers(0, 400), max_size=4), st.integers(1, 30), st.integers(1, 30))
def test_window_pooling_is_direct_pooling(encoder, cuts, length, hop):
    rows, times = ROWS[:400], np.sort(np.random.default_rng(length).integers(10, 60, 400))
    fitted, windows = clone(encoder).fit(rows), [(start, start + length) for start in range(0, 70, hop)]
    batches = zip(np.split(times, sorted(cuts)), np.split(rows, sorted(cuts)), strict=True)
    direct = fitted.transform(rows[(start <= times) & (times < stop)] for start, stop in windows)
    np.testing.assert_allclose(list(pool_windows(fitted, batches, windows)), direct, atol=1e-3)


def test_window_pooling_holds_only_the_open_windows():
    encoder, read = BagOfWords(5).fit(ROWS), []
    endless = (read.append(t) or (np.full(10, t), ROWS[:10]) for t in count())
    vectors = list(islice(pool_windows(encoder, endless, ((t, t + 5) for t in count())), 20))
    np.testing.assert_allclose(vectors, encoder.transform([ROWS[:10]] * 20), atol=1e-6)
    assert len(read) == 25


@given(st.integers(0, 100), st.floats(0.05, 1))
def test_power_normalisation_at_most_doubles_the_sketchs_variance_bound(seed, gamma):
    """Proposition 3: kappa is the ratio of the normalised bounds, and reaches 2 / (<a, b>² + 1) as gamma falls to 0."""
    pair = np.random.default_rng(seed).exponential(size=(2, 300)) ** 3

    def bound(strength):
        return np.dot(*L2Normalizer().transform(PowerNormalizer(strength=strength).transform(pair))) ** 2 + 1

    assert 1 - 1e-3 <= bound(gamma) / bound(1) <= 2
    assert bound(1e-6) == pytest.approx(2)


def test_pca_against_scikit_learn():
    expected = decomposition.PCA(5).fit_transform(ROWS.astype(float))
    np.testing.assert_allclose(PCA().fit_transform(ROWS), expected, atol=1e-2)


@pytest.mark.kernels
def test_words_count_nearest_centres():
    encoder = BagOfWords(20).fit(ROWS)
    nearest = cdist(ROWS, encoder.vocabularies_[0]).argmin(axis=1)
    np.testing.assert_allclose(encoder.transform([ROWS])[0], np.bincount(nearest) / len(ROWS), atol=1e-6)
    settled = KMeans(5, max_iter=300).fit(ROWS)
    np.testing.assert_allclose(
        settled.cluster_centers_, [ROWS[settled.labels_ == k].mean(0) for k in range(5)], atol=1e-4
    )


@given(vectors)
def test_power_normalisations_follow_the_paper(x):
    unit = x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-15)
    for kind, strength, expected in [
        ("gamma", 0.3, np.sign(x) * abs(x) ** 0.3),
        ("asinhe", 20, np.arcsinh(20 * x) / np.arcsinh(20)),
        ("sigme", 5, 2 / (1 + np.exp(-5 * unit)) - 1),
        ("axmin", 3, np.sign(x) * np.minimum(3 * abs(unit), 1)),
    ]:
        np.testing.assert_allclose(PowerNormalizer(kind, strength=strength).transform(x), expected, atol=1e-7)


@given(vectors)
def test_each_part_gets_unit_length(x):
    for part, before in zip(np.hsplit(L2Normalizer(sizes=(5, 7)).transform(x), [5]), np.hsplit(x, [5]), strict=True):
        np.testing.assert_allclose(np.linalg.norm(part, axis=1), before.any(axis=1))


@given(st.integers(0, 100))
def test_the_sketch_is_unbiased_and_within_its_variance_bound(seed):
    pair = np.random.default_rng(seed).normal(0.5, 1, (2, 60))
    products = np.array([np.dot(*CountSketch(16, random_state=s).fit_transform(pair)) for s in range(150)])
    bound = (np.dot(*pair) ** 2 + (pair**2).sum(axis=1).prod()) / 16
    assert abs(products.mean() - np.dot(*pair)) < 4 * np.sqrt(bound / 150)
    assert products.var() < 1.5 * bound
