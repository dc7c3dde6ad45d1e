"""The variants of sections 09 and 17 are what they say."""

import numpy as np
import pytest

import skm
from skm_study.rivals import networks

X, Y = skm.make_ring(100, 3, random_state=0)


def test_an_activation_bounds_the_embedding():
    settings = {"epochs": 2, "random_state": 0, "activation": "relu"}
    assert skm.post_skm().set_params(**settings).fit(X, Y).transform(X).min() < 0
    assert networks.ActivatedSKM(**settings).fit(X, Y).transform(X).min() == 0


@pytest.mark.parametrize("kind", [networks.UnshuffledSKM, networks.UnshuffledNetwork])
def test_unshuffled_models_repeat_one_epoch_of_all_the_rows(kind):
    batches = kind(epochs=3, random_state=0).fit(X, Y)._batches(np.random.default_rng(0))
    assert (batches == batches[0]).all()
    assert (len(batches), sorted(batches[0].ravel())) == (3, list(range(100)))
