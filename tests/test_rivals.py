"""The variants of sections 07, 09 and 17 are what they say, and so is the search's curve."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import skm
from skm_study import searches
from skm_study.rivals import networks, outputs

X, Y = skm.make_ring(100, 3, random_state=0)


def test_an_activation_bounds_the_embedding():
    settings = {"epochs": 2, "random_state": 0, "activation": "relu"}
    assert skm.post_skm().set_params(**settings).fit(X, Y).transform(X).min() < 0
    assert networks.ActivatedSKM(**settings).fit(X, Y).transform(X).min() == 0


@pytest.mark.parametrize("kind", [networks.HessianSKM, networks.HessianNetwork])
def test_the_hessian_start_lies_in_the_plane_of_the_ring(kind):
    X, y = skm.make_ring(20_000, 10, random_state=0)
    frozen = {"epochs": 1, "batch_size": 400, "learning_rate": 1e-30, "random_state": 0}
    first = kind(n_directions=2, **frozen).fit(X, y).to_keras().get_weights()[0]
    usual = skm.post_skm().set_params(**frozen).fit(X, y).to_keras().get_weights()[0]
    assert np.sum(first[:2] ** 2) / np.sum(first**2) > 0.95
    assert np.linalg.norm(first) == pytest.approx(np.linalg.norm(usual))


def test_the_quick_svc_is_scikit_learns_and_survives_a_dead_embedding():
    expected = SVC(C=10, gamma=1 / X.var(axis=0).sum()).fit(X, Y).predict(X)
    np.testing.assert_array_equal(outputs.QuickSVC().fit(X, Y).predict(X), expected)
    assert set(outputs.QuickSVC().fit(0 * X, Y).predict(0 * X)) == {np.bincount(Y).argmax()}


def test_the_curve_is_the_mean_over_every_subset_of_trials():
    rng = np.random.default_rng(0)
    tied = rng.integers(4, size=6) / 4
    rows = pd.DataFrame({"trial": range(6), "validation": tied, "test": rng.random(6)})
    # A second output wins trial 0, and loses the others with a test score that must not count.
    second = rows.assign(validation=[2, -1, -1, -1, -1, -1], test=[0.5, 9, 9, 9, 9, 9])
    rows = pd.concat([rows, second], ignore_index=True)
    for k, found in searches.expected(rows).items():
        subsets = [rows[rows.trial.isin(subset)] for subset in combinations(range(6), k)]
        assert found == pytest.approx(np.mean([searches.chosen(each) for each in subsets]))
