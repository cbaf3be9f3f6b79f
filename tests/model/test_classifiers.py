import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.svm import SVC

from kinetrace.channels.vectors import linear_gram
from kinetrace.data.folds import Fold
from kinetrace.model.calibration import Calibration
from kinetrace.model.svm import fit_machines, held_out_decisions


@given(st.integers(1, 600))
def test_the_blockwise_gram_matrix(count):
    vectors = np.random.default_rng(count).normal(size=(count, 7)).astype(np.float32)
    np.testing.assert_allclose(linear_gram(vectors, 2), vectors @ vectors.T, atol=1e-4)


def test_machines_are_linear_svms():
    random = np.random.default_rng(0)
    vectors, targets = random.normal(size=(40, 60)), np.eye(3, dtype=bool)[np.arange(40) % 3]
    machines = fit_machines(vectors @ vectors.T, targets, 100, 1)
    direct = SVC(C=100, kernel="linear").fit(vectors, targets[:, 1])
    np.testing.assert_allclose(machines.coefficients[1] @ vectors, direct.coef_[0], atol=1e-3)


def test_held_out_decisions_know_nothing_of_their_clips():
    random = np.random.default_rng(0)
    vectors, targets = random.normal(size=(200, 500)), np.eye(2, dtype=bool)[np.arange(200) % 2]
    decisions = held_out_decisions(
        vectors @ vectors.T, targets, [Fold.testing(k, np.arange(200) // 40 == k) for k in range(5)], 100, 1
    )
    assert (decisions.argmax(axis=1) == targets.argmax(axis=1)).mean() < 0.62
    assert Calibration.fit(decisions, targets, multi_label=False).probabilities(decisions).max() < 0.7


@pytest.mark.parametrize("multi_label", [False, True])
def test_calibration_recovers_true_probabilities(multi_label):
    random = np.random.default_rng(0)
    decisions = random.normal(size=(5000, 3))
    truth = expit(2.5 * decisions - 1) if multi_label else softmax(2.5 * decisions, axis=1)
    targets = random.random(truth.shape) < truth if multi_label else random.multinomial(1, truth).astype(bool)
    fitted = Calibration.fit(decisions, targets, multi_label=multi_label)
    np.testing.assert_allclose(fitted.probabilities(decisions), truth, atol=0.05)
