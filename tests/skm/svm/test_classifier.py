import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from skm import make_ring
from skm.svm import DualPerceptron, Kernel, PrimalPerceptron, QuadricMachine, SVMClassifier

pytestmark = pytest.mark.filterwarnings("error")
each_solver = pytest.mark.parametrize("solver", ["qp", "online", "chunking"])


def binary(load, positive):
    X, y = load(return_X_y=True)
    step = 1 + len(X) // 200
    return scale(X[::step]), (y[::step] == positive).astype(int)


DATA = {
    "ring": make_ring(120, 2, random_state=0),
    "moons": datasets.make_moons(120, noise=0.25, random_state=0),
    "iris": binary(datasets.load_iris, 2),
    "wine": binary(datasets.load_wine, 1),
    "cancer": binary(datasets.load_breast_cancer, 1),
    "digits": binary(datasets.load_digits, 8),
}
KERNELS = [{"kernel": "linear"}, {"kernel": "poly", "coef0": 1}, {"kernel": "rbf"}]


def assert_kkt(model, X, y, atol=1e-4):
    signs, (alpha,) = 2 * np.asarray(y) - 1, model.alpha_
    margins = signs * model.decision_function(X)
    assert 0 <= alpha.min() <= alpha.max() <= model.C
    assert (margins[alpha < model.C] > 1 - atol).all()
    assert (margins[alpha > 0] < 1 + atol).all()
    assert abs(alpha @ signs if model.fit_intercept else model.intercept_[0]) < atol * alpha.sum()


@each_solver
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
@pytest.mark.parametrize("data", DATA)
def test_agrees_with_scikit_learn(data, kernel, solver):
    X, y = DATA[data]
    ours = SVMClassifier(C=2, solver=solver, chunk_size=30, **kernel).fit(X, y)
    theirs = SVC(C=2, tol=1e-6, **kernel).fit(X, y)
    (beta,), vectors = theirs.dual_coef_, theirs.support_vectors_
    objective = (
        np.abs(beta).sum() - beta @ (theirs.decision_function(vectors) - theirs.intercept_) / 2
    )
    assert ours.dual_objective_[0] == pytest.approx(objective, rel=1e-4)
    queries = np.vstack([X, (X + X[::-1]) / 2])
    np.testing.assert_allclose(
        ours.decision_function(queries), theirs.decision_function(queries), atol=1e-3
    )
    assert_kkt(ours, X, y)


@pytest.mark.parametrize("solver", ["qp", "chunking"])
@given(
    seed=st.integers(0, 2**32),
    C=st.sampled_from([1e-3, 1, 100]),
    size=st.sampled_from([1e-3, 1, 10]),
    kernel=st.sampled_from(["linear", "rbf"]),
    fit_intercept=st.booleans(),
)
def test_reaches_the_optimum_with_repeated_and_contradictory_rows(seed, size, solver, **options):
    rng = np.random.default_rng(seed)
    X, y = size * rng.normal(size=(40, 2)).round(), rng.permutation(40) % 2
    assert_kkt(SVMClassifier(solver=solver, chunk_size=16, **options).fit(X, y), X, y)


@each_solver
def test_an_alpha_that_grew_too_large_comes_down_again(solver):
    model = SVMClassifier("linear", C=np.inf, solver=solver, fit_intercept=False)
    np.testing.assert_allclose(model.fit([[2], [-1]], [1, -1]).alpha_, [[0, 1]], atol=1e-6)


@each_solver
@pytest.mark.parametrize("size", [1e-3, 1, 1e3])
def test_hard_margin_by_hand(solver, size):
    X = size * np.array([[0, 0], [2, 0], [3, 1], [-1, 1]])
    model = SVMClassifier("linear", C=np.inf, solver=solver).fit(X, [0, 1, 1, 0])
    np.testing.assert_allclose(size * model.coef_, [[1, 0]], atol=1e-3)
    assert model.intercept_ == pytest.approx([-1], abs=1e-3)
    assert model.support_.tolist() == [0, 1]


@each_solver
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("kernel", "X", "y"),
    [
        ("linear", *DATA["moons"]),
        ("rbf", [[0], [1], [1]], [0, 0, 1]),
        ("linear", [[0], [0]], [0, 1]),
    ],
    ids=["overlap", "twins", "zeros"],
)
def test_a_hard_margin_on_inseparable_data_is_an_error(solver, fit_intercept, kernel, X, y):
    model = SVMClassifier(kernel, np.inf, solver=solver, fit_intercept=fit_intercept, max_iter=300)
    with pytest.raises(ValueError, match="hard margin, but none was found"):
        model.fit(X, y)


@pytest.mark.parametrize("kernel", ["sigmoid", lambda a, b: -Kernel()(a, b)])
def test_an_indefinite_kernel_is_never_taken_silently(kernel):
    for solver in ("qp", "chunking"):
        with pytest.raises(ValueError, match="not positive semi-definite"):
            SVMClassifier(kernel, solver=solver).fit(*DATA["moons"])
    with pytest.warns(UserWarning, match="not positive semi-definite"):
        model = SVMClassifier(kernel, solver="online", fit_intercept=False).fit(*DATA["moons"])
    assert_kkt(model, *DATA["moons"])


@pytest.mark.parametrize("solver", ["online", "chunking"])
def test_stopping_short_is_a_warning(solver):
    with pytest.warns(ConvergenceWarning, match="stopped after 2 iterations"):
        SVMClassifier(solver=solver, max_iter=2, chunk_size=4).fit(*DATA["ring"])


def test_chunking_never_holds_the_gram_matrix_even_when_most_rows_are_support_vectors():
    X, y = make_ring(3000, 2, random_state=0)
    tracemalloc.start()
    model = SVMClassifier(C=0.01, solver="chunking", chunk_size=200).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(model.support_) > 2000
    assert peak < 8 * 2000**2
    assert_kkt(model, X, y)


def test_many_classes_are_one_against_the_rest():
    X, y = datasets.load_iris(return_X_y=True)
    names = np.array(["a", "b", "c"])[y]
    ours, theirs = SVMClassifier().fit(X, names), OneVsRestClassifier(SVC(tol=1e-8)).fit(X, names)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_primal_execution_equals_dual_execution():
    X, y = DATA["wine"]
    primal, dual = (SVMClassifier(k).fit(X, y) for k in ("linear", lambda a, b: a @ b.T))
    np.testing.assert_allclose(primal.decision_function(X), dual.decision_function(X), atol=1e-8)
    assert not hasattr(dual, "coef_")


def test_pruning_drops_the_smallest_alphas_from_a_copy():
    X, y = DATA["wine"]
    model = SVMClassifier(C=100).fit(X, y)
    n_vectors, pruned = len(model.support_), model.pruned(0.25)
    kept = np.sort(model.alpha_[0].argsort()[round(0.25 * n_vectors) - n_vectors :])
    np.testing.assert_array_equal(pruned.support_, kept)
    expected = model.kernel_(X, X[kept]) @ (model.alpha_[0] * (2 * y - 1))[kept] + model.intercept_
    np.testing.assert_allclose(pruned.decision_function(X), expected, atol=1e-12)
    assert len(model.support_) == n_vectors
    assert (model.pruned(1).decision_function(X) == model.intercept_).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 0}, "C .* got 0"),
        ({"gamma": "auto"}, "gamma .* got 'auto'"),
        ({"kernel": "gauss"}, "kernel .* got 'gauss'"),
        ({"solver": "smo"}, "solver .* got 'smo'"),
        ({"solver": "online", "learning_rate": 2}, "learning_rate .* got 2"),
        ({"kernel": lambda a, b: a}, r"must return shape \(120, 120\)"),
        ({"kernel": "poly", "degree": 5000}, "kernel matrix must be finite"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SVMClassifier(**options).fit(*DATA["ring"])


def test_too_many_rows_for_a_gram_matrix_are_refused():
    with pytest.raises(ValueError, match='solver="chunking"'):
        SVMClassifier().fit(*make_ring(10_001, 2))


@pytest.mark.parametrize(
    "model",
    [SVMClassifier(), PrimalPerceptron(20), DualPerceptron("rbf", max_iter=20), QuadricMachine()],
    ids=lambda model: type(model).__name__,
)
def test_scikit_learns_estimator_checks(model):
    warnings.simplefilter("ignore", ConvergenceWarning)  # the checks use overlapping classes
    results = check_estimator(model, on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
