"""A user's own Keras model as the encoder. Keras trains it, and so applies all that it would."""

import random
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from skm._backend import check_not_forked, keras, tf
from skm._checks import Array
from skm.engine.padding import NO_ROW
from skm.engine.trainer import Loss, Settings, Weights, check_not_diverged, flatten, unflatten

ROWS_PER_CALL = 8192
BORROWING = threading.Lock()  # two threads may have been given one model


class KerasEncoder:
    """Runs the model as it was when given, on weights that are kept apart from its own."""

    def __init__(self, model: keras.Model, row_shape: tuple[int, ...]) -> None:
        self.model, self.row_shape = model, row_shape
        try:
            outputs = model(np.zeros((2, *row_shape), np.float32))  # this also builds a new model
            weights = tf.nest.map_structure(tf.TensorSpec.from_tensor, _tensors(_weights_of(model)))
            traced = tf.function(self._call, autograph=False)
            self._infer = traced.get_concrete_function(weights, tf.TensorSpec((None, *row_shape)))
        except (ValueError, TypeError, tf.errors.InvalidArgumentError) as error:
            raise ValueError(
                f"encoder cannot take rows of shape {row_shape}, in batches of any size. Unless "
                "preprocess=False, a table's text and missing values are encoded, and its constant "
                f"columns dropped. The cause: {error}"
            ) from None
        if not tf.is_tensor(outputs) or outputs.shape.rank != 2:
            shape = tf.nest.map_structure(np.shape, outputs)
            raise ValueError(f"encoder must give one output of shape (rows, columns), got {shape}")
        if not model.trainable_variables:
            raise ValueError(
                "encoder has no trainable weights. Add a layer, or give its outputs to "
                "skm.kernel_average."
            )

    def trained(
        self, loss: Loss, rows: Any, batches: Array, settings: Settings, on_steps: Callable
    ) -> Weights:
        """As `trainer.train` with a cosine schedule, from the model's own weights."""
        check_not_forked()
        tensors = tf.nest.map_structure(tf.constant, rows)

        def batch(places: tf.Tensor) -> Any:
            places = tf.boolean_mask(places, places != NO_ROW)
            return tf.nest.map_structure(lambda part: tf.gather(part, places), tensors)

        rate = keras.optimizers.schedules.CosineDecay(settings["learning_rate"], len(batches))
        progress = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: on_steps(1))
        with _borrowed(self.model):
            learner = Learner(self.model, lambda z, y, w: loss(z, y, w, settings))
            learner.compile(
                keras.optimizers.Adam(rate, beta_2=settings["beta_2"]), jit_compile=False
            )
            data = tf.data.Dataset.from_tensor_slices(batches).map(batch)
            learner.fit(data, verbose=0, callbacks=[progress], shuffle=False)
            weights = _weights_of(self.model)
        check_not_diverged(weights, len(batches), settings)
        return weights

    def outputs(self, weights: Weights, X: Array) -> Array:
        """The outputs without dropout, as arrays, for any number of rows."""
        check_not_forked()
        tensors = _tensors(weights)
        blocks = [
            self._infer(tensors, tf.constant(X[start : start + ROWS_PER_CALL], tf.float32))
            for start in range(0, len(X), ROWS_PER_CALL)
        ]
        return np.concatenate(blocks, dtype=np.float64)

    def detached(self) -> "KerasEncoder":
        """On a copy of the model. Where Keras can make none, the trace stands in for it."""
        with suppress(ValueError):
            return KerasEncoder(from_bytes(to_bytes(self.model, self)), self.row_shape)
        return self

    def _call(self, weights: Weights, inputs: tf.Tensor) -> tf.Tensor:
        trainable = unflatten(weights.trainable, [x.shape for x in self.model.trainable_variables])
        outputs, _ = self.model.stateless_call(trainable, weights.state, inputs, training=False)
        return outputs


class Learner(keras.Model):
    """The encoder under our loss, to which Keras adds that of its regularizers."""

    def __init__(self, encoder: keras.Model, batch_loss: Callable[..., tf.Tensor]) -> None:
        super().__init__(dtype=encoder.dtype_policy, autocast=False)  # float16 gets loss scaling
        self.encoder, self.batch_loss = encoder, batch_loss

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        # Half precision is too coarse for distances.
        return tf.cast(self.encoder(tf.cast(inputs, tf.float32), training=training), tf.float32)

    def compute_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any, training: bool) -> Any:
        penalties = [tf.reduce_sum(tf.cast(loss, tf.float32)) for loss in self.losses]
        return self.batch_loss(y_pred, y, sample_weight) + sum(penalties)


def to_bytes(model: keras.Model, traced: KerasEncoder | None = None) -> bytes:
    """The model's `.keras` file. It is opened again here, while a failure still loses nothing."""
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            model.save(path := Path(folder, "encoder.keras"))  # warns if it is not built yet
            content = path.read_bytes()
        restored = from_bytes(content)
        if traced is not None:
            shape, weights = traced.row_shape, _weights_of(model)
            rows = np.stack([np.zeros(shape), np.ones(shape)])
            found = KerasEncoder(restored, shape).outputs(weights, rows)
            np.testing.assert_allclose(found, traced.outputs(weights, rows), 1e-3, 1e-5)
    except Exception as error:  # a custom layer may raise anything
        raise ValueError(
            "this model cannot be saved, because Keras cannot restore its encoder as it is. "
            "Replace any Lambda with a layer class, give each custom layer a get_config, and "
            f"register it with keras.saving.register_keras_serializable. The cause: {error}"
        ) from error
    return content


def from_bytes(content: bytes) -> keras.Model:
    global_state = random.getstate()  # from which new layers draw their seeds
    try:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "encoder.keras")).write_bytes(content)
            # A pickle can run any code already, so Keras's guard against Lambda protects nothing.
            return keras.saving.load_model(path, compile=False, safe_mode=False)
    finally:
        random.setstate(global_state)


@contextmanager
def _borrowed(model: keras.Model) -> Iterator[None]:
    """The model gets its weights back. A copy could lack what its layers' configs leave out."""
    with BORROWING:
        before = [(variable, variable.numpy()) for variable in model.variables]
        try:
            yield
        finally:
            for variable, value in before:
                variable.assign(value)


def _weights_of(model: keras.Model) -> Weights:
    trainable = flatten(
        [np.empty(0), *(variable.numpy() for variable in model.trainable_variables)]
    )
    return Weights(trainable, [variable.numpy() for variable in model.non_trainable_variables])


def _tensors(weights: Weights) -> Weights:
    return Weights(tf.constant(weights.trainable), [tf.constant(part) for part in weights.state])
