import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import norm
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture

from kinetrace.encoding import DiagonalMixture, FisherVector

pytestmark = pytest.mark.kernels


def blobs(rows, width, seed=0, offset=0.0):
    random = np.random.default_rng(seed)
    centres, spreads = random.normal(0, 2, (6, width)), random.uniform(0.5, 1.5, (6, width))
    which = random.integers(6, size=rows)
    return (offset + random.normal(centres[which], spreads[which])).astype(np.float32)


def equations_2_and_3(rows, mixture):
    w, m, sigma = mixture.weights_, mixture.means_, np.sqrt(mixture.variances_)
    p = softmax(np.log(w) + norm.logpdf(rows[:, None], m, sigma).sum(axis=2), axis=1)
    phi = (rows[:, None] - m) / sigma
    return ((p / np.sqrt(w))[..., None] * [phi, (phi**2 - 1) / np.sqrt(2)]).mean(axis=1).ravel()


@given(st.integers(1, 20), st.integers(1, 19), st.integers(1, 2500), st.sampled_from([0.0, 500.0]))
def test_against_the_papers_equations(gaussians, width, count, offset):
    rows = blobs(3000, width, offset=offset)
    encoder = FisherVector(gaussians, keep=None).fit(rows)
    expected = equations_2_and_3(rows[:count].astype(float), encoder.mixtures_[0])
    np.testing.assert_allclose(encoder.transform([rows[:count]])[0], expected, atol=2e-3, rtol=2e-3)


def test_against_scikit_image():
    rows = blobs(4000, 12)
    encoder = FisherVector(16, keep=None).fit(rows)
    ours, theirs = encoder.mixtures_[0], GaussianMixture(16, covariance_type="diag")
    theirs.weights_, theirs.means_, theirs.covariances_ = ours.weights_, ours.means_, ours.variances_
    theirs.precisions_cholesky_ = ours.variances_**-0.5
    # Theirs begins with terms for the weights, and its second-order block has the other sign.
    first, second = np.split(fisher_vector(rows[:300].astype(float), theirs)[16:], 2)
    np.testing.assert_allclose(encoder.transform([rows[:300]])[0], np.r_[first, -second], atol=1e-4)
    assert ours.score(rows) == pytest.approx(theirs.score(rows.astype(float)), abs=1e-4)
    np.testing.assert_allclose(ours.transform(rows), theirs.predict_proba(rows.astype(float)), atol=1e-4)


@given(st.lists(st.integers(0, 900), max_size=5))
def test_batches_give_the_vector_of_the_whole(cuts):
    rows = blobs(900, 10)
    whole, batched = FisherVector(5, sizes=(4, 6)).fit(rows).transform([rows, iter(np.split(rows, sorted(cuts)))])
    np.testing.assert_allclose(batched, whole, atol=1e-4)


def test_the_papers_lengths():
    rows, sizes = blobs(600, 426), (30, 96, 108, 96, 96)
    assert FisherVector(256, sizes=sizes, joint=True, max_iter=1).fit(rows).part_sizes_ == [2 * 54_528]
    assert FisherVector(256, sizes=sizes, max_iter=1).fit(rows).part_sizes_ == [7_680, 24_576, 27_648, 24_576, 24_576]


def test_the_mixture_is_as_likely_as_scikit_learns():
    rows = blobs(6000, 8)
    theirs = GaussianMixture(12, covariance_type="diag", random_state=0).fit(rows)
    assert DiagonalMixture(12).fit(rows).score(rows) > theirs.score(rows) - 0.05


@pytest.mark.parametrize(
    "rows", [np.ones((50, 4)), np.repeat(np.eye(4), 20, axis=0), np.c_[blobs(50, 3), np.zeros(50)]]
)
def test_degenerate_data_gives_finite_vectors(rows):
    assert np.isfinite(FisherVector(8, keep=None).fit(rows).transform([rows, rows + 1])).all()
