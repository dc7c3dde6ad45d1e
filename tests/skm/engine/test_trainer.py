import keras
import numpy as np
import pytest
import tensorflow as tf

import skm
from skm.engine.dense import DenseNetwork
from skm.engine.padding import NO_ROW
from skm.engine.trainer import Weights, flatten, shuffled_batches, train, unflatten
from skm.head import KERNELS
from skm.post import Architecture, skm_loss

X, Y = skm.make_ring(50, 3, random_state=0)
ROWS = (X.astype("f"), Y.astype("i"), np.ones(50, "f"))
SETTINGS = {"learning_rate": 0.01, "gamma": 1, "epsilon": 1e-3, "prior": 0.5, "leave_one_out": 1}


def normalised():
    """An encoder unlike the post's, with weights that are not trained by gradient."""
    dense = keras.layers.Dense(2, "tanh", kernel_initializer=keras.initializers.GlorotUniform(0))
    return keras.Sequential([keras.Input((3,)), keras.layers.BatchNormalization(), dense])


def weights_of(model):
    state = [variable.numpy() for variable in model.non_trainable_variables]
    return Weights(flatten([variable.numpy() for variable in model.trainable_variables]), state)


class Network:
    model = normalised()

    def call(self, weights, inputs, training):
        trainable = unflatten(weights.trainable, [x.shape for x in self.model.trainable_variables])
        return self.model.stateless_call(trainable, weights.state, inputs, training=training)


NETWORK = Network()


def run(batches):
    settings = SETTINGS | {"kernel": KERNELS["gaussian"]}
    return train(NETWORK, skm_loss, weights_of(NETWORK.model), ROWS, batches, settings)


def test_takes_the_same_steps_as_keras_fit():
    found = run(np.tile(np.arange(50, dtype="i").reshape(5, 10), (4, 1, 1)))[-1]
    model = skm.SKMModel(normalised(), skm.SKMHead(prior=0.5))
    model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy")
    model.fit(X, Y, batch_size=10, epochs=4, shuffle=False, verbose=0)
    expected = weights_of(model.encoder)
    np.testing.assert_allclose(found.trainable, expected.trainable, atol=1e-4)
    np.testing.assert_allclose(found.state, expected.state, atol=1e-4)


@pytest.mark.parametrize("penalty", [0, 0.01])
def test_the_posts_skm_takes_the_same_steps_as_keras_fit(penalty):
    ours = skm.post_skm(0).set_params(dropout=0.0, epochs=80, penalty=penalty)
    start = skm.post_skm(0).set_params(dropout=0.0, epochs=1, learning_rate=1e-30).fit(X, Y)
    model = skm.SKMModel(start.to_keras(), skm.SKMHead(prior=0.5))
    first_layer = model.encoder.trainable_weights[0]
    first_layer.regularizer = lambda kernel: penalty * tf.reduce_sum(tf.norm(kernel, axis=1))
    model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy")
    model.fit(X, Y, batch_size=50, epochs=80, verbose=0)
    expected = model(X).numpy()
    assert np.abs(start.predict_proba(X)[:, 1] - expected).max() > 0.3
    np.testing.assert_allclose(ours.fit(X, Y).predict_proba(X)[:, 1], expected, atol=1e-3)


@pytest.mark.parametrize("activation", ["relu", "elu", "tanh"])
@pytest.mark.parametrize(
    ("is_linear", "n_outputs"), [(True, 0), (False, 0), (False, 2), (False, 3)]
)
def test_the_layers_have_the_values_and_gradients_of_keras(activation, is_linear, n_outputs):
    network = DenseNetwork(Architecture(3, (5, 5), 2, is_linear, n_outputs), activation, 0.0)
    weights = network.initial_weights(np.random.default_rng(0))
    weights.trainable[:] += 0.1  # so that the biases count
    model, tensors = network.to_keras(weights), tf.nest.map_structure(tf.constant, weights)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(tensors.trainable)
        ours, theirs = network.call(tensors, ROWS[0], training=True)[0], model(ROWS[0])
    gradients = unflatten(tape.gradient(ours, tensors.trainable), network.shapes)
    found = [ours, network.outputs(weights, X), gradients]
    expected = [theirs, theirs, tape.gradient(theirs, model.trainable_variables)]
    for mine, other in zip(tf.nest.flatten(found), tf.nest.flatten(expected), strict=True):
        np.testing.assert_allclose(mine, other, atol=1e-4)


def test_dropout_drops_its_share_afresh_in_each_step_row_and_unit():
    network = DenseNetwork(Architecture(1, (20, 20), 20, True, 0), "relu", 0.2)
    identities = [np.ones(20), np.zeros(20), np.eye(20), np.zeros(20), np.eye(20)]
    weights = network.initial_weights(np.random.default_rng(0))
    weights.trainable[:] = np.concatenate([part.ravel() for part in identities])
    weights, masks = tf.nest.map_structure(tf.constant, weights), []
    for _ in range(100):
        mask, state = network.call(weights, tf.ones((50, 1)), training=True)
        weights = weights._replace(state=state)
        masks.append(mask)
    assert np.unique(masks).tolist() == [0, 1.25]
    for axis in range(3):
        along = np.moveaxis(np.array(masks), axis, 0).reshape(np.shape(masks)[axis], -1)
        np.testing.assert_allclose(along.mean(axis=1), 1, atol=0.07)
        assert np.abs(np.corrcoef(along) - np.eye(len(along))).max() < 0.15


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
