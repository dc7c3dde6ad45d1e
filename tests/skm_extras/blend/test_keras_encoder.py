"""A user's Keras encoder trains as it would in Keras, and stays the user's."""

import pickle
import random
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import constraints, layers, regularizers

import skm
from skm_extras.blend import training

X, Y = skm.make_ring(60, 4, random_state=0)
X = X.astype("f")


class Penalised(layers.Layer):
    def call(self, inputs):
        self.add_loss(keras.ops.mean(keras.ops.square(inputs - 1)))
        return inputs


def fitted(encoder, rows=X, **settings):
    settings = {"preprocess": False, "steps": 3, "random_state": 0} | settings
    return skm.SKMClassifier(encoder, **settings).fit(rows, Y)


def one_of_each_sort():
    """No bias is without effect, since Adam would magnify the rounding in its gradient."""
    return [
        layers.Dense(5, "tanh", kernel_regularizer=regularizers.L2(1), bias_regularizer="l1"),
        layers.BatchNormalization(gamma_constraint=constraints.MaxNorm(1)),
        layers.Dropout(0.3),
        layers.SpectralNormalization(layers.Dense(5, "tanh")),
        layers.Dense(5, trainable=False),
        Penalised(),
        layers.Dense(3, activity_regularizer="l2", kernel_constraint=constraints.NonNeg()),
    ]


def test_it_takes_the_steps_that_keras_takes(monkeypatch):
    monkeypatch.setattr(training, "random_batches", lambda n, *_: np.tile(np.arange(n), (3, 1)))
    encoder = keras.Sequential([keras.Input((4,)), *one_of_each_sort()])
    before = [variable.numpy() for variable in encoder.variables]
    found = fitted(encoder, learning_rate=0.05).transform(X)
    np.testing.assert_equal([variable.numpy() for variable in encoder.variables], before)

    model = skm.SKMModel(encoder, skm.SKMHead(epsilon=0, n_classes=2))
    rate = keras.optimizers.schedules.CosineDecay(0.05, 3)
    model.compile(keras.optimizers.Adam(rate, beta_2=0.99), "sparse_categorical_crossentropy")
    model.fit(X, Y, len(X), epochs=3, shuffle=False, verbose=0)
    np.testing.assert_allclose(found, model.transform(X), atol=1e-4)


@pytest.mark.parametrize("kind", ["keras", "conv"])
def test_padding_reaches_no_statistic(kind):
    """Stratified batches have places that six rare rows cannot fill. Row 0 is in few batches."""
    rows, rare = np.zeros((600, 4, 4), "f"), np.arange(600) >= 594
    rows[0] = 3
    encoder = keras.Sequential([layers.BatchNormalization(momentum=0.5), layers.Flatten()])
    encoder = encoder if kind == "keras" else skm.ConvEncoder(2, 2, shift=0, warp=0)
    model = skm.SKMClassifier(encoder, sampling="stratified", steps=6, random_state=0)
    state = model.fit(rows, rare, groups=np.arange(600)).members_[0].weights.state
    assert np.abs(state[0 if kind == "keras" else 1]).max() < 0.05


def test_a_layer_that_carries_state_between_batches_is_refused_by_name():
    with pytest.raises(ValueError, match="RNN is stateful"):
        fitted(keras.Sequential([layers.GRU(2, stateful=True)]), X.reshape(-1, 2, 2))


@pytest.mark.parametrize("can_be_copied", [True, False])
def test_later_changes_to_the_encoder_reach_neither_the_model_nor_its_pickle(can_be_copied):
    scale, lookup, counts = layers.Normalization(), layers.IntegerLookup(), np.round(X)
    lookup.adapt(counts)
    scale.adapt(X)
    last = layers.Identity() if can_be_copied else layers.Lambda(lambda x: tf.tanh(x))
    encoder = keras.Sequential([lookup, scale, layers.Dense(3), last])
    encoder(counts)
    global_state = random.getstate()
    model = fitted(encoder, counts)
    assert random.getstate() == global_state
    expected = model.predict_proba(counts)

    lookup.adapt(counts + 5)
    scale.adapt(9 * X + 5)
    encoder.layers[2].set_weights([0 * part for part in encoder.layers[2].get_weights()])
    encoder.trainable = False
    np.testing.assert_array_equal(model.predict_proba(counts), expected)
    if can_be_copied:
        restored = pickle.loads(pickle.dumps(model))
        np.testing.assert_array_equal(restored.predict_proba(counts), expected)


def test_a_layer_from_the_users_script_reaches_a_process_that_never_ran_it():
    class Doubled(layers.Layer):
        __module__ = "__main__"

        def call(self, inputs):
            return 2 * keras.ops.tanh(inputs)

    registered = keras.saving.get_custom_objects()
    with mock.patch.dict(registered):
        keras.saving.register_keras_serializable()(Doubled)
        sent = pickle.dumps(skm.SKMClassifier(keras.Sequential([Doubled(), layers.Dense(2)])))
    assert "Custom>Doubled" not in registered  # as in a worker of `n_jobs`
    with mock.patch.dict(registered):
        assert pickle.loads(sent).set_params(steps=2).fit(X, Y).predict(X).shape == Y.shape
