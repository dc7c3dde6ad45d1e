"""A user's own Keras model as the encoder."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from skm._backend import check_not_forked, keras, tf
from skm._checks import Array
from skm.engine.trainer import Weights, flatten, unflatten

ROWS_PER_CALL = 8192


class KerasEncoder:
    """Runs the model on the weights that it is given, and never changes the model's own."""

    def __init__(self, model: keras.Model, row_shape: tuple[int, ...]) -> None:
        try:
            outputs = model(np.zeros((2, *row_shape), np.float32))  # this also builds a new model
        except (ValueError, TypeError, tf.errors.InvalidArgumentError) as error:
            raise ValueError(
                f"encoder cannot take rows of shape {row_shape}. Unless preprocess=False, a "
                "table's text and missing values are encoded, and its constant columns dropped. "
                f"The cause: {error}"
            ) from None
        if not tf.is_tensor(outputs) or outputs.shape.rank != 2:
            shape = tf.nest.map_structure(np.shape, outputs)
            raise ValueError(f"encoder must give one output of shape (rows, columns), got {shape}")
        if not model.trainable_variables:
            raise ValueError(
                "encoder has no trainable weights. Add a layer, or give its outputs to "
                "skm.kernel_average."
            )
        self.template, self.input_shape = model, (None, *row_shape)
        self.shapes = [tuple(variable.shape) for variable in model.trainable_variables]
        weights = tf.nest.map_structure(tf.TensorSpec.from_tensor, _tensors(_weights_of(model)))
        self._infer = tf.function(
            lambda weights, inputs: self.call(weights, inputs, training=False)[0], autograph=False
        ).get_concrete_function(weights, tf.TensorSpec(self.input_shape))

    def initial_weights(self, inputs: Array, rng: np.random.Generator) -> Weights:
        return _weights_of(self.template)

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        # Keras needs to know the sizes, which the trainer may have left open.
        variables = zip(weights.state, self.template.non_trainable_variables, strict=True)
        state = [tf.ensure_shape(part, variable.shape) for part, variable in variables]
        inputs = tf.ensure_shape(tf.cast(inputs, tf.float32), self.input_shape)
        trainable = unflatten(weights.trainable, self.shapes)
        outputs, state = self.template.stateless_call(trainable, state, inputs, training=training)
        # Under mixed precision they come in half precision, which is too coarse for distances.
        return tf.cast(outputs, tf.float32), state

    def outputs(self, weights: Weights, X: Array) -> Array:
        """The outputs without dropout, as arrays, for any number of rows."""
        check_not_forked()
        tensors = _tensors(weights)
        blocks = [
            self._infer(tensors, tf.constant(X[start : start + ROWS_PER_CALL], tf.float32))
            for start in range(0, len(X), ROWS_PER_CALL)
        ]
        return np.concatenate(blocks, dtype=np.float64)


def to_bytes(model: keras.Model, row_shape: tuple[int, ...] | None) -> bytes:
    """The model's `.keras` file. It is opened again here, while a failure still loses nothing."""
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            model.save(path := Path(folder, "encoder.keras"))  # warns if it is not built yet
            content = path.read_bytes()
        restored = from_bytes(content)
        if row_shape is not None:
            rows = np.stack([np.zeros(row_shape, np.float32), np.ones(row_shape, np.float32)])
            expected = model(rows)
            np.testing.assert_allclose(restored(rows), expected, 1e-3, 1e-5, verbose=False)
    except Exception as error:  # a custom layer may raise anything
        raise ValueError(
            "this model cannot be saved, because Keras cannot restore its encoder as it is. "
            "Replace any Lambda with a layer class, give each custom layer a get_config, and "
            f"register it with keras.saving.register_keras_serializable. The cause: {error}"
        ) from error
    return content


def from_bytes(content: bytes) -> keras.Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "encoder.keras")).write_bytes(content)
        # A pickle can run any code already, so Keras's guard against Lambda protects nothing.
        return keras.saving.load_model(path, compile=False, safe_mode=False)


def _weights_of(model: keras.Model) -> Weights:
    trainable = flatten([variable.numpy() for variable in model.trainable_variables])
    return Weights(trainable, [variable.numpy() for variable in model.non_trainable_variables])


def _tensors(weights: Weights) -> Weights:
    return Weights(tf.constant(weights.trainable), [tf.constant(part) for part in weights.state])
