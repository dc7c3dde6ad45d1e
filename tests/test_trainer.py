from dataclasses import dataclass

import keras
import numpy as np
import pytest

import skm
from skm.engine.batches import NO_ROW, shuffled_batches
from skm.engine.network import network_for
from skm.engine.trainer import train
from skm.head import KERNELS
from skm.post import skm_loss

X, Y = skm.make_ring(50, 3, random_state=0)
ROWS = (X.astype("f"), Y.astype("i"), np.ones(50, "f"))
SETTINGS = {"learning_rate": 0.01, "gamma": 1, "epsilon": 1e-3, "prior": 0.5, "leave_one_out": 1}


@dataclass(frozen=True)
class Normalised:
    """An encoder unlike the post's, with weights that are not trained by gradient."""

    def build(self):
        dense = keras.layers.Dense(2, "tanh")
        return keras.Sequential([keras.Input((3,)), keras.layers.BatchNormalization(), dense])


def run(batches):
    network = network_for(Normalised())
    start = network.initial_weights(np.random.default_rng(0))
    return train(
        network, skm_loss, start, ROWS, batches, SETTINGS | {"kernel": KERNELS["gaussian"]}
    )


def test_takes_the_same_steps_as_keras_fit():
    found = run(np.tile(np.arange(50, dtype="i").reshape(5, 10), (4, 1, 1)))[-1]

    network = network_for(Normalised())
    encoder = network.to_keras(network.initial_weights(np.random.default_rng(0)))
    model = skm.SKMModel(encoder, skm.SKMHead(prior=0.5))
    model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy")
    model.fit(X, Y, batch_size=10, epochs=4, shuffle=False, verbose=0)
    ours = network.to_keras(found)
    for mine, theirs in zip(ours.get_weights(), encoder.get_weights(), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-4)


@pytest.mark.parametrize("n_stages", [2, 3, 300], ids=["long stages", "uneven", "many stages"])
def test_stages_do_not_change_the_result(n_stages):
    batches = shuffled_batches(50, 10, 900, np.random.default_rng(0)).reshape(n_stages, -1, 10)
    stages = run(batches)
    assert len(stages) == n_stages
    for stop in (1, n_stages // 2 + 1, n_stages):
        (alone,) = run(batches[:stop].reshape(1, -1, 10))
        np.testing.assert_array_equal(stages[stop - 1].trainable, alone.trainable)
        np.testing.assert_array_equal(stages[stop - 1].state, alone.state)


def test_each_epoch_holds_each_row_once():
    first, second = shuffled_batches(7, 3, 2, np.random.default_rng(0)).reshape(2, 9).tolist()
    assert sorted(first) == sorted(second) == [NO_ROW, NO_ROW, *range(7)]
    assert first != second
