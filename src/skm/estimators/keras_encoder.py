"""A user's own Keras model as the encoder."""

import tempfile
import warnings
from pathlib import Path

import numpy as np

from skm._backend import keras, tf
from skm._checks import Array
from skm.engine.network import KerasNetwork, Weights, weights_of


class KerasEncoder(KerasNetwork):
    """Training starts from the model's weights, and leaves its frozen layers as they are."""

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
        super().__init__(model, row_shape)

    def initial_weights(self, inputs: Array, rng: np.random.Generator) -> Weights:
        return weights_of(self.template)

    def outputs(self, weights: Weights, X: Array) -> Array:
        return super().outputs(weights, X).astype(np.float64)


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
