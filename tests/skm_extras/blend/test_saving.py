"""A pickle holds plain data, and restores a model exactly or is refused."""

import io
import pickle

import keras
import numpy as np
import pytest
import tensorflow as tf
from saved import write

import skm

X, Y = write.X, write.Y
COUNTS = np.round(3 * X)


def fitted(*layers, rows=X):
    encoder = keras.Sequential([*layers, keras.layers.Dense(3)])
    return skm.SKMClassifier(encoder, preprocess=False, steps=2, random_state=0).fit(rows, Y)


def adapted(layer):
    layer.adapt(COUNTS)
    return layer


@pytest.mark.parametrize("name", ["classifier", "keras_encoder", "conv_encoder", "post_network"])
def test_a_pickle_names_no_class_but_the_models_own_and_restores_it_exactly(name):
    model, kind, targets = write.estimators()[name]
    model.fit(write.inputs(kind), targets)
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    restored = Watching(io.BytesIO(pickle.dumps(model))).load()
    home = "skm.post" if name == "post_network" else "skm"
    assert {x for x in named if not x[0].startswith("numpy")} == {(home, type(model).__name__)}
    np.testing.assert_equal(write.answers(restored, kind), write.answers(model, kind))


@pytest.mark.parametrize(
    "layers",
    [
        lambda: [keras.Sequential([adapted(keras.layers.Normalization())])],
        lambda: [adapted(keras.layers.Discretization(num_bins=5))],
        lambda: [adapted(keras.layers.IntegerLookup())],
    ],
    ids=["nested normalization", "bins", "vocabulary"],
)
def test_a_layer_with_state_is_restored(layers):
    model = fitted(*layers(), rows=COUNTS)
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.transform(COUNTS), model.transform(COUNTS))


class Unregistered(keras.layers.Layer):
    def call(self, inputs):
        return inputs


@keras.saving.register_keras_serializable(package="test")
class Forgetful(keras.layers.Layer):
    factor = 1.0

    def call(self, inputs):
        return self.factor * inputs


def forgetful():
    layer = Forgetful()
    layer.factor = 3.0
    return layer


@pytest.mark.parametrize(
    "layer", [lambda: keras.layers.Lambda(lambda x: tf.tanh(x)), Unregistered, forgetful]
)
def test_an_encoder_that_cannot_be_restored_is_refused_when_saving(layer):
    model = fitted(layer())
    with pytest.raises(ValueError, match=r"cannot be saved.*Lambda"):
        pickle.dumps(model)
    assert model.predict(X).shape == Y.shape


@pytest.mark.parametrize("make", [skm.SKMClassifier, skm.post_skm])
def test_a_later_format_is_refused(make):
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        make().__setstate__(make().__getstate__() | {"format": 99})
