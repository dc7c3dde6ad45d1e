"""The encoders: ours for tables and for images, and a user's Keras model.

Ours are written on plain tensors, so that one trace serves every size.
"""

from __future__ import annotations

import pickle
import random
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from skm._backend import check_not_forked, keras, tf
from skm._checks import Array, check_count, check_positive
from skm.engine.padding import NO_ROW
from skm.engine.trainer import Loss, Settings, Weights, check_not_diverged, flatten, unflatten

CELLS_PER_CHUNK = 2**20
IMAGES_PER_CALL, ROWS_PER_CALL = 256, 8192
BORROWING = threading.Lock()  # two threads may have been given one Keras model
# For each convolution: its filters as a multiple of the first's, its side, and whether it pools.
BLOCKS = ((1, 5, True), (4 / 3, 3, False), (2, 3, True), (8 / 3, 3, True), (4, 3, True))
# Adam moves every weight alike, so a last layer with more inputs than this is damped. It would
# soon fling the images so far apart that the kernel gave no gradient.
MOST_UNDAMPED_INPUTS = 384
MOMENTUM = 0.9  # of the running means and variances


@dataclass(frozen=True)
class TableEncoder:
    """z = u·A + relu(φ·B + b)·C, where uₖ = gₖ xₖ, and φ is u or the periodic gₖ cos(fₖₗ xₖ + pₖₗ).

    Training runs the formula in TensorFlow. Prediction runs the same lines in NumPy's float64,
    where a row's embedding does not depend on the rows beside it.
    """

    size: int = 0  # of the embedding; with 0 it is u, one learned scale per column
    width: int = 0  # of the hidden layer; with 0 there is none
    n_frequencies: int = 0  # of the periodic embedding, per column; with 0 there is none
    initial_norm: float = 1.0  # the length of a typical embedding before training
    frequency: float = 2.0  # the standard deviation of f before training

    def initial_weights(
        self, inputs: Array, rng: np.random.Generator, gates: Array | None = None
    ) -> Weights:
        """Only the proportions of `gates` count. By default every column starts alike."""
        n_columns = inputs.shape[1]
        shapes = self._shapes(n_columns)
        gates = np.ones(n_columns) if gates is None else gates
        gates = gates / np.sqrt(np.mean(np.square(gates)))
        deviations = {
            "A": self.initial_norm / np.sqrt(n_columns * max(self.size, 1)),
            "f": self.frequency,
            "p": np.pi,
            "B": np.sqrt(2 / (n_columns * max(self.n_frequencies, 1))),
            "b": 0.0,
            "C": self.initial_norm / np.sqrt(max(self.width * self.size, 1)),
        }
        first = gates if self.size else gates * deviations["A"]
        rest = [rng.normal(0, deviations[name], shapes[name]) for name in list(shapes)[1:]]
        return Weights(flatten([first, *rest]), [])

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        return self._embed(tf, weights.trainable, inputs, tf.shape(inputs)[1]), []

    def outputs(self, weights: Weights, inputs: Array) -> Array:
        n_rows, n_columns = inputs.shape
        n_cells = n_rows * (n_columns * max(self.n_frequencies, 1) + self.width)
        parts = np.array_split(inputs, 1 + n_cells // CELLS_PER_CHUNK)
        return np.concatenate(
            [self._embed(np, weights.trainable, x.astype(np.float64), n_columns) for x in parts]
        )

    def _embed(self, library: Any, flat: Any, x: Any, n_columns: Any) -> Any:
        shapes = self._shapes(n_columns)
        w = dict(zip(shapes, unflatten(flat, list(shapes.values())), strict=True))
        u = x * w["g"]
        if not self.size:
            return u
        if not self.width:
            return u @ w["A"]
        features = u
        if self.n_frequencies:
            periodic = w["g"] * library.cos(x[:, None, :] * w["f"] + w["p"])
            features = library.reshape(periodic, (-1, self.n_frequencies * n_columns))
        hidden = features @ w["B"] + w["b"]
        return u @ w["A"] + (tf.nn.relu(hidden) if library is tf else hidden.clip(0)) @ w["C"]

    def _shapes(self, n_columns: Any) -> dict[str, tuple[Any, ...]]:
        shapes: dict[str, tuple[Any, ...]] = {"g": (n_columns,)}
        if self.size:
            shapes["A"] = (n_columns, self.size)
        if self.n_frequencies:
            shapes["f"] = shapes["p"] = (self.n_frequencies, n_columns)
        if self.width:
            shapes["B"] = (n_columns * max(self.n_frequencies, 1), self.width)
            shapes["b"], shapes["C"] = (self.width,), (self.width, self.size)
        return shapes


@dataclass(frozen=True)
class ConvEncoder:
    """Five convolutions with batch normalisation and ReLU, and then a linear embedding.

    Args:
        filters: Of the first convolution. The last has four times as many.
        size: Of the embedding.
        shift: The most by which training moves an image, as a share of its side.
        warp: The most by which an entry of the random linear map departs from the identity.
    """

    __module__ = "skm"  # the path that a pickle names

    filters: int = 24
    size: int = 128
    shift: float = 0.08
    warp: float = 0.2

    def __post_init__(self) -> None:
        for name in ("filters", "size"):
            check_count(name, getattr(self, name))
        for name in ("shift", "warp"):
            check_positive(name, getattr(self, name), or_zero=True)

    def initial_weights(self, inputs: Array, rng: np.random.Generator) -> Weights:
        """Weights drawn from `rng`, for `inputs` of shape (images, height, width[, channels])."""
        *layers, last = self._shapes(*(*inputs.shape, 1)[1:4])
        parts, moments = [], []
        for shape in layers[::3]:
            ones = np.ones(shape[-1], np.float32)
            parts += [rng.normal(0, np.prod(shape[:-1]) ** -0.5, shape), ones, 0 * ones]
            moments += [0 * ones, ones]
        damping = max(1, last[0] / MOST_UNDAMPED_INPUTS)
        parts.append(rng.normal(0, damping * np.prod(last) ** -0.5, last))
        seed = np.array([rng.integers(2**31), 0], np.int64)
        return Weights(flatten(parts), [seed, *moments])

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        """The embeddings of `inputs` as a tensor, and the new state of `weights`.

        In `training`, each image is distorted at random.
        """
        seed, *moments = weights.state
        inputs = inputs[..., None] if inputs.shape.rank == 3 else inputs
        n_images, *image_shape = tf.unstack(tf.shape(inputs))
        *layers, last = unflatten(weights.trainable, self._shapes(*image_shape))
        x = tf.cast(inputs, tf.float32)
        if training:
            x = self._distorted(x, seed)
        state = [seed + tf.constant([0, 1], tf.int64)]
        for index, (_, _, pools) in enumerate(BLOCKS):
            kernel, scale, offset = layers[3 * index : 3 * index + 3]
            x = tf.nn.conv2d(x, kernel, 1, "SAME")
            x, mean, variance = tf.compat.v1.nn.fused_batch_norm(
                tf.nn.max_pool2d(x, 2, 2, "SAME") if pools else x,
                scale,
                offset,
                *moments[2 * index : 2 * index + 2],
                epsilon=2e-5,
                is_training=training,
                exponential_avg_factor=1 - MOMENTUM,
            )
            x = tf.nn.relu(x)
            state += [mean, variance]
        damping = tf.maximum(1.0, tf.cast(tf.shape(last)[0], tf.float32) / MOST_UNDAMPED_INPUTS)
        return tf.reshape(x, (n_images, -1)) @ last / damping, state

    def outputs(self, weights: Weights, inputs: Array) -> Array:
        """The embeddings of the images `inputs` under these `weights`, of shape (images, size)."""
        return _in_blocks(partial(self.call, training=False), weights, inputs, IMAGES_PER_CALL)

    def _shapes(self, height: Any, width: Any, channels: Any) -> list[tuple[Any, ...]]:
        shapes: list[tuple[Any, ...]] = []
        for multiple, side, pools in BLOCKS:
            filters, stride = round(multiple * self.filters), 2 if pools else 1
            shapes += [(side, side, channels, filters), (filters,), (filters,)]
            height, width, channels = -(-height // stride), -(-width // stride), filters
        return [*shapes, (height * width * channels, self.size)]

    def _distorted(self, images: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Each image under its own random affine map about the centre."""
        shape = tf.shape(images)
        sides = tf.cast(tf.stack([shape[2], shape[1]]), tf.float32)[:, None]
        noise = tf.random.stateless_uniform((shape[0], 2, 3), seed, -1, 1)
        linear = tf.eye(2) + self.warp * noise[:, :, :2]
        centre = (sides - 1) / 2
        moved = centre - linear @ centre + self.shift * sides * noise[:, :, 2:]
        affine = tf.reshape(tf.concat([linear, moved], axis=2), (-1, 6))
        return tf.raw_ops.ImageProjectiveTransformV3(
            images=images,
            transforms=tf.pad(affine, [(0, 0), (0, 2)]),
            output_shape=shape[1:3],
            fill_value=0.0,
            interpolation="BILINEAR",
            fill_mode="NEAREST",
        )


class KerasEncoder:
    """The model as it was when given, on weights that are kept apart from its own."""

    def __init__(self, model: keras.Model, row_shape: tuple[int, ...]) -> None:
        self.model, self.row_shape = model, row_shape
        try:
            with _borrowed(model):  # this call also builds a new model
                outputs = model(np.zeros((2, *row_shape), np.float32), training=False)
            weights = tf.nest.map_structure(tf.constant, _weights_of(model))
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
        """As `trainer.train`, but Keras takes the steps, and so applies all that it would."""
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
        return _in_blocks(self._infer, weights, X, ROWS_PER_CALL)

    @cached_property
    def detached(self) -> KerasEncoder:
        """On a copy of the model. Where Keras can make none, the trace stands in for it."""
        with suppress(ValueError):
            return round_trip(self.model, self)[1]
        return self

    def _call(self, weights: Weights, inputs: tf.Tensor) -> tuple[Any, list[Any]]:
        trainable = unflatten(weights.trainable, [x.shape for x in self.model.trainable_variables])
        return self.model.stateless_call(trainable, weights.state, inputs, training=False)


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


def round_trip(model: keras.Model, traced: KerasEncoder | None = None) -> tuple[bytes, Any]:
    """The model's `.keras` file, and what it opens as. A failure here still loses nothing."""
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            model.save(path := Path(folder, "encoder.keras"))  # warns if it is not built yet
            content = path.read_bytes()
        restored = from_bytes(content)
        if traced is not None:
            shape, weights = traced.row_shape, _weights_of(model)
            rows = np.stack([np.zeros(shape), np.ones(shape)])
            restored, expected = KerasEncoder(restored, shape), traced.outputs(weights, rows)
            np.testing.assert_allclose(restored.outputs(weights, rows), expected, 1e-3, 1e-5)
    except Exception as error:  # a custom layer may raise anything
        raise ValueError(
            "this model cannot be saved, because Keras cannot restore its encoder as it is. "
            "Replace any Lambda with a layer class, give each custom layer a get_config, and "
            f"register it with keras.saving.register_keras_serializable. The cause: {error}"
        ) from error
    return content, restored


def parts_from_script(model: keras.Model) -> dict[str, Any]:
    """The code of the registered parts that a worker could not import, by this Python's version."""
    config, parts = keras.saving.serialize_keras_object(model), {}
    for name, part in keras.saving.get_custom_objects().items():
        if part.__module__ == "__main__" and repr(name) in repr(config):
            with suppress(pickle.PicklingError, TypeError):  # its own script can still load it
                parts[name] = cloudpickle.dumps(part)
    return {sys.implementation.cache_tag: parts}


def register_missing(parts: dict[str, Any]) -> None:
    registered = keras.saving.get_custom_objects()
    for name, code in parts.get(sys.implementation.cache_tag, {}).items():
        if name not in registered:
            package, _, own_name = name.partition(">")
            keras.saving.register_keras_serializable(package, own_name)(pickle.loads(code))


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


def _in_blocks(call: Callable[..., Any], weights: Weights, inputs: Array, size: int) -> Array:
    check_not_forked()
    tensors = tf.nest.map_structure(tf.constant, weights)
    blocks = (inputs[start : start + size] for start in range(0, len(inputs), size))
    outputs = [call(tensors, tf.constant(block, tf.float32))[0] for block in blocks]
    return np.concatenate(outputs, dtype=np.float64)
