"""The variants of sections 09 and 17 are what they say."""

import numpy as np
import pytest

import skm
from skm.engine.trainer import unflatten
from skm_study.rivals import networks

X, Y = skm.make_ring(100, 3, random_state=0)


def test_an_activation_bounds_the_embedding():
    settings = {"epochs": 2, "random_state": 0, "activation": "relu"}
    assert skm.post_skm().set_params(**settings).fit(X, Y).transform(X).min() < 0
    assert networks.ActivatedSKM(**settings).fit(X, Y).transform(X).min() == 0


@pytest.mark.parametrize("head", [networks.LinearHead, networks.RBFHead])
def test_each_head_starts_on_the_skms_encoder(head):
    frozen = {"epochs": 1, "learning_rate": 1e-30, "random_state": 0}
    expected = skm.post_skm().set_params(**frozen).fit(X, Y).transform(X)
    np.testing.assert_allclose(head(**frozen).fit(X, Y).transform(X), expected, atol=1e-6)


def test_the_rbf_head_is_the_kernel_average_over_centres_that_train():
    def centres(model):
        return unflatten(model.weights_.trainable, model.network_.shapes)[-1]

    head = {"gamma": 3.0, "epsilon": 0.1}
    model = networks.RBFHead(epochs=5, keep_epochs=True, random_state=0, **head).fit(X, Y)
    labels = np.arange(20) % 2
    expected = skm.kernel_average(model.transform(X), centres(model), labels, prior=0.5, **head)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-5)
    assert np.abs(centres(model) - centres(model.at_epoch(1))).max() > 0.02


def test_the_overlap_is_the_share_of_the_first_two_columns():
    model = skm.post_network(0).set_params(epochs=2).fit(X, Y)
    squares = model.to_keras().get_weights()[0] ** 2
    assert networks.overlap(model) == pytest.approx(1 - squares[2].sum() / squares.sum())
