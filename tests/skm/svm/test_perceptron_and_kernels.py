import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels

from skm import make_ring
from skm.svm import (
    DualPerceptron,
    Kernel,
    PrimalPerceptron,
    QuadricMachine,
    is_positive_semidefinite,
    polynomial_features,
)
from skm_study.halves import GAP, flip_labels, make_halves, signed_distance

A, B = np.split(np.random.default_rng(0).normal(size=(25, 3)), [20])


@pytest.mark.parametrize("kind", ["linear", "poly", "rbf", "sigmoid"])
def test_kernels_match_scikit_learn(kind):
    options = {"gamma": 0.7, "degree": 2, "coef0": 0.5}
    kernel = Kernel(kind, **options)
    expected = pairwise_kernels(A, B, kind, filter_params=True, **options)
    np.testing.assert_allclose(kernel(A, B), expected, atol=1e-12)
    assert is_positive_semidefinite(kernel(A, A)) == kernel.always_valid == (kind != "sigmoid")


def test_a_matrix_that_is_not_symmetric_is_not_a_gram_matrix():
    assert not is_positive_semidefinite([[1, 5], [0, 1]])


@given(degree=st.integers(1, 4), gamma=st.floats(0.1, 2), coef0=st.sampled_from([0, 0.5, 1]))
def test_the_feature_map_gives_the_kernel(**options):
    products = polynomial_features(A, **options) @ polynomial_features(B, **options).T
    np.testing.assert_allclose(products, Kernel("poly", **options)(A, B), atol=1e-9)


def test_the_feature_map_by_hand():
    np.testing.assert_allclose(polynomial_features([[2, 3]], 2), [[4, 6 * np.sqrt(2), 9]])


def test_the_perceptron_by_hand():
    # R² = 4. Both rows are wrong in the first epoch, and neither is in the second.
    X, y = [[2], [-1]], [1, 0]
    primal, dual = PrimalPerceptron().fit(X, y), DualPerceptron().fit(X, y)
    assert (primal.coef_, primal.intercept_, primal.n_iter_) == ([[3]], [0], [2])
    assert dual.alpha_.tolist() == [[1, 1]]


@given(seed=st.integers(0, 2**32))
def test_both_forms_find_the_same_separator(seed):
    X, y = make_halves(40, np.random.default_rng(seed))
    assert np.abs(signed_distance(X)).min() >= GAP
    primal, dual = PrimalPerceptron().fit(X, y), DualPerceptron().fit(X, y)
    assert primal.score(X, y) == 1
    np.testing.assert_allclose(dual.coef_, primal.coef_, atol=1e-9)
    np.testing.assert_allclose(dual.intercept_, primal.intercept_, atol=1e-9)


def test_a_kernel_perceptron_separates_the_ring():
    X, y = make_ring(100, 2, random_state=0)
    assert DualPerceptron("rbf", gamma=2).fit(X, y).score(X, y) == 1


@pytest.mark.filterwarnings("error")
def test_inseparable_data_warns_unless_alpha_is_bounded():
    rng = np.random.default_rng(0)
    X, y = make_halves(50, rng)
    noisy = flip_labels(y, 0.1, rng)
    assert (noisy != y).sum() == 5
    for model in (PrimalPerceptron(max_iter=30), DualPerceptron(max_iter=30)):
        with pytest.warns(ConvergenceWarning, match="max_iter=30"):
            model.fit(X, noisy)
    assert DualPerceptron(C=2.5).fit(X, noisy).alpha_.max() == 2.5


def test_the_quadric_switches_off_terms_that_do_not_matter():
    X, y = make_ring(300, 3, inner=0, outer=1.2, random_state=0)
    (weights,) = QuadricMachine(C=0.1).fit(X, y).coef_
    first_squared, second_squared = 0, 4
    assert set(np.argsort(weights)[:2]) == {first_squared, second_squared}
    assert (weights == 0).sum() >= 3
