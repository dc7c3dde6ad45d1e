"""A network as a pure function of its weights, so that many fits can share one trace."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from skm._backend import check_not_forked, keras, tf
from skm._checks import Array

ROWS_PER_CALL = 8192


class Weights(NamedTuple):
    trainable: Array  # one flat vector, so that an optimizer step is a few large operations
    state: list[Array]  # what a model updates by itself, such as the seeds of its dropout


class Trainable(Hashable, Protocol):
    """What the trainer needs of a network. Equal networks share their compiled code."""

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        """The outputs and the new state, as tensors."""


class KerasNetwork:
    """Runs `template` on the weights that it is given, and never changes the model's own."""

    def __init__(self, template: keras.Model, row_shape: Sequence[int]) -> None:
        self.template, self.input_shape = template, (None, *row_shape)
        self.shapes = [tuple(variable.shape) for variable in template.trainable_variables]
        weights = tf.nest.map_structure(tf.TensorSpec.from_tensor, _tensors(weights_of(template)))
        self._infer = tf.function(
            lambda weights, inputs: self.call(weights, inputs, training=False)[0], autograph=False
        ).get_concrete_function(weights, tf.TensorSpec(self.input_shape))

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        # Keras needs to know the sizes, which the trainer may have left open.
        variables = zip(weights.state, self.template.non_trainable_variables, strict=True)
        state = [tf.ensure_shape(part, variable.shape) for part, variable in variables]
        inputs = tf.ensure_shape(tf.cast(inputs, tf.float32), self.input_shape)
        trainable = unflatten(weights.trainable, self.shapes)
        outputs, state = self.template.stateless_call(trainable, state, inputs, training=training)
        # Under mixed precision they come in half precision, which is too coarse for distances.
        return tf.nest.map_structure(lambda part: tf.cast(part, tf.float32), outputs), state

    def outputs(self, weights: Weights, X: Array) -> Any:
        """The outputs without dropout, as arrays, for any number of rows."""
        check_not_forked()
        tensors = _tensors(weights)
        blocks = [
            self._infer(tensors, tf.constant(X[start : start + ROWS_PER_CALL], tf.float32))
            for start in range(0, len(X), ROWS_PER_CALL)
        ]
        return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *blocks)


def weights_of(model: keras.Model) -> Weights:
    trainable = flatten([variable.numpy() for variable in model.trainable_variables])
    return Weights(trainable, [variable.numpy() for variable in model.non_trainable_variables])


def flatten(parts: Sequence[Array]) -> Array:
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def unflatten(flat: Array | tf.Tensor, shapes: Sequence[Sequence[Any]]) -> list[Any]:
    """The inverse of `flatten`, for an array or a tensor. A size may be a tensor too."""
    sizes = [math.prod(shape) for shape in shapes]
    if tf.is_tensor(flat):
        return list(map(tf.reshape, tf.split(flat, sizes), shapes))
    return list(map(np.reshape, np.split(flat, np.cumsum(sizes[:-1], dtype=int)), shapes))


def _tensors(weights: Weights) -> Weights:
    return Weights(tf.constant(weights.trainable), [tf.constant(part) for part in weights.state])
