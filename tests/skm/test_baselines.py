import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import skm
from skm import baselines
from skm.engine.svm_search import C_GRID

X, Y = skm.make_ring(250, 2, random_state=0)
X_TEST, Y_TEST = skm.make_ring(500, 2, random_state=1)


@pytest.mark.parametrize("n_columns", [2, 3, 6])
def test_tuned_svc_chooses_as_a_grid_search_does(n_columns):
    X, y = skm.make_ring(150, n_columns, random_state=n_columns)
    grid = {"C": C_GRID, "gamma": baselines.gamma_grid(X)}
    expected = GridSearchCV(SVC(), grid, cv=baselines.N_FOLDS).fit(X, y)
    found = baselines.TunedSVC().fit(X, y)
    assert {"C": found.svc_.C, "gamma": found.svc_.gamma} == expected.best_params_
    queries, _ = skm.make_ring(600, n_columns, random_state=0)
    np.testing.assert_allclose(
        found.decision_function(queries), expected.decision_function(queries), atol=1e-9
    )


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize(
    "model",
    [
        baselines.TunedSVC(),
        baselines.RBFNetwork(random_state=0),
        baselines.RawKernelAverage(),
        baselines.nca_classifier(n_components=2, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_each_solves_the_plain_ring_at_any_scale(model, scale):
    assert model.fit(scale * X, Y).score(scale * X_TEST, Y_TEST) > 0.87


def test_least_squares_passes_through_its_training_points():
    model = baselines.LeastSquaresKernel(gamma=5).fit(X[:20], Y[:20])
    np.testing.assert_allclose(model.decision_function(X[:20]) + 0.5, Y[:20], atol=1e-6)


def test_a_bag_is_a_vote_of_different_pairs_and_starts_with_the_single_one():
    network = skm.post_network(0).set_params(epochs=3)
    bag = baselines.NetworkSVCBag(network, n_members=3).fit(X, Y)
    votes = np.array([member.predict(X_TEST) for member in bag.members_])
    assert len(np.unique(votes, axis=0)) == 3
    np.testing.assert_array_equal(bag.predict(X_TEST), votes.sum(axis=0) >= 2)
    single = baselines.network_plus_svc(network).fit(X, Y)
    np.testing.assert_array_equal(votes[0], single.predict(X_TEST))


@parametrize_with_checks(
    [
        baselines.TunedSVC(gamma_factors=(0.5,)),
        baselines.RBFNetwork(10, gamma=0.5),
        baselines.LeastSquaresKernel(),
        baselines.NetworkSVCBag(PCA(), n_members=1),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_columns", [1, 3, 6])
def test_nca_takes_any_number_of_columns(n_columns):
    X, y = skm.make_ring(90, 6, random_state=0)
    model = baselines.nca_classifier().fit(X[:, :n_columns], y)
    assert model[0].transform(X[:, :n_columns]).shape == (90, min(4, n_columns))
    assert model.get_params()["neighborhoodcomponentsanalysis__n_components"] == 4


def test_least_squares_takes_any_two_classes():
    names = np.array(["no", "yes"])
    expected = names[baselines.LeastSquaresKernel().fit(X, Y).predict(X_TEST)]
    assert (baselines.LeastSquaresKernel().fit(X, names[Y]).predict(X_TEST) == expected).all()


@pytest.mark.parametrize("label", [0, 1])
def test_least_squares_fits_a_batch_of_one_class(label):
    model = baselines.LeastSquaresKernel().fit(X[:5], [label] * 5)
    assert model.decision_function(X[:5]) == pytest.approx([label - 0.5] * 5)
