"""The post's layers on plain tensors, for speed. A test holds them to `Architecture.build`.

Compiling costs as much as ten fits. So the dropout rate, and the choice between ReLU and ELU,
reach the compiled code as numbers, and networks that differ only in those share it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from skm._backend import check_not_forked, keras, tf
from skm._checks import Array
from skm.engine.trainer import Weights, flatten, unflatten

Function = Callable[[Any], Any]  # of a tensor or an array

RECTIFIERS = {"relu": 0.0, "elu": 1.0}  # each is x above 0, and this times eˣ − 1 below


@dataclass(frozen=True)
class DenseNetwork:
    """It gives embeddings, or if it has an output layer (embeddings, logits)."""

    shapes: tuple[tuple[int, ...], ...]  # of the kernels and biases, in Keras's order
    other_activation: Any  # None for a rectifier
    architecture: Any = field(compare=False)

    @classmethod
    def of(cls, architecture: Any) -> Self:
        width, n_outputs = architecture.width, architecture.n_outputs
        sizes = [architecture.n_features, width, width, architecture.embedding_dim]
        if n_outputs:
            sizes.append(n_outputs if n_outputs > 2 else 1)
        shapes = [shape for pair in pairwise(sizes) for shape in (pair, pair[1:])]
        if architecture.linear_embedding:
            del shapes[5]  # its bias
        other = None if architecture.activation in RECTIFIERS else architecture.activation
        return cls(tuple(shapes), other, architecture)

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """Glorot's uniform kernels, and biases of 0."""
        key = np.array(rng.integers(2**32), np.uint32)
        limits = [np.sqrt(6 / sum(shape)) if len(shape) == 2 else 0 for shape in self.shapes]
        parts = [rng.uniform(-x, x, shape) for x, shape in zip(limits, self.shapes, strict=True)]
        numbers = [self.architecture.dropout, RECTIFIERS.get(self.architecture.activation, 0)]
        return Weights(flatten(parts), [key, np.array(numbers, np.float32)])

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        """One training pass. The state is the key of the next dropout mask, and the two numbers."""
        key, numbers = weights.state
        rate, depth = numbers[0], numbers[1]

        def dropout(x: tf.Tensor) -> tf.Tensor:
            # XLA keeps the result of a division, and would compute a cheaper mask twice.
            return x * (1 / tf.where(_uniform(key, tf.shape(x)) >= rate, 1 - rate, np.inf))

        def activation(x: tf.Tensor) -> tf.Tensor:
            if self.other_activation is None:
                return _rectifier(x, depth)
            return keras.activations.get(self.other_activation)(x)

        inputs = tf.ensure_shape(inputs, (None, self.shapes[0][0]))
        return self._layers(weights.trainable, inputs, activation, dropout), [key + 1, numbers]

    def outputs(self, weights: Weights, X: Array) -> Any:
        """Without dropout. The products are NumPy's, since an eager operation costs more."""
        check_not_forked()
        function = keras.activations.get(self.architecture.activation)

        def activation(x: Array) -> Array:
            return np.array(function(tf.constant(x)))

        with np.errstate(all="ignore"):  # the caller reports an overflow
            return self._layers(weights.trainable, X, activation, lambda x: x)

    def _layers(self, flat: Any, x: Any, activation: Function, dropout: Function) -> Any:
        parts = iter(unflatten(flat, self.shapes))

        def dense(x: Any) -> Any:
            return x @ next(parts) + next(parts)

        hidden = activation(dense(dropout(activation(dense(x)))))
        is_linear = self.architecture.linear_embedding
        embeddings = hidden @ next(parts) if is_linear else activation(dense(hidden))
        if not self.architecture.n_outputs:
            return embeddings
        logits = dense(embeddings)
        if self.architecture.n_outputs == 2:  # one sigmoid unit: the softmax of (0, x)
            logits = logits * np.array([0, 1], np.float32)
        return embeddings, logits


@tf.custom_gradient
def _rectifier(x: tf.Tensor, depth: tf.Tensor) -> tuple[tf.Tensor, Any]:
    y = tf.where(x > 0, x, depth * (tf.exp(tf.minimum(x, 0)) - 1))
    return y, lambda upstream: (upstream * tf.where(y > 0, 1.0, y + depth), None)


def _uniform(key: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """Numbers in [0, 1) from a hash of the key and the place. TensorFlow's own are far slower."""
    places = tf.reshape(tf.cast(tf.range(tf.reduce_prod(shape)), tf.uint32), shape)
    bits = _mixed(tf.bitwise.bitwise_xor(_mixed(key), _mixed(places)))
    return tf.cast(tf.cast(tf.bitwise.right_shift(bits, 8), tf.int32), tf.float32) * 2.0**-24


def _mixed(bits: tf.Tensor) -> tf.Tensor:
    """The finaliser of MurmurHash3."""
    for shift, factor in [(16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)]:
        bits = tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, shift)) * factor
    return bits
