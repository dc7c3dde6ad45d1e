"""Runs an architecture's `layers`: on tensors to train, on arrays to predict, and in Keras.

Compiling costs as much as ten fits. So the dropout rate, and the choice between ReLU and ELU,
reach the compiled code as numbers, and networks that differ only in those share it. An architecture
is not told either, so it cannot build a graph that depends on them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from skm._backend import check_not_forked, keras, tf
from skm._checks import Array
from skm.engine.trainer import Weights, flatten, unflatten

RECTIFIERS = {"relu": 0.0, "elu": 1.0}  # each is x above 0, and this times eˣ − 1 below
KEYS_PER_DROPOUT = 2**28  # each dropout in a network counts its steps from another key


class Parts(NamedTuple):
    """What `layers` is written in. Each call of `dense` has weights of its own."""

    dense: Callable[..., Any]  # (x, units, bias=True)
    activation: Callable[[Any], Any]
    dropout: Callable[[Any], Any]


@dataclass(frozen=True)
class DenseNetwork:
    """An architecture as a function of one flat vector of weights."""

    architecture: Any
    activation: str
    dropout: float

    @property
    def to_compile(self) -> Self:
        """Without the two numbers that `initial_weights` puts in the state."""
        activation = "relu" if self.activation in RECTIFIERS else self.activation
        return replace(self, activation=activation, dropout=0.0)

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the kernels and biases, in the order in which `layers` asks for them."""
        shapes: list[tuple[int, ...]] = []

        def dense(x: Array, units: int, bias: bool = True) -> Array:
            shapes.append((x.shape[1], units))
            if bias:
                shapes.append((units,))
            return np.zeros((len(x), units), np.float32)

        one_row = np.zeros((1, self.architecture.n_features), np.float32)
        self.architecture.layers(one_row, Parts(dense, activation=lambda x: x, dropout=lambda x: x))
        return shapes

    def first_layer(self, trainable: Array | tf.Tensor) -> Any:
        """Its kernel, which has a row for each column of the input."""
        return unflatten(trainable, self.shapes)[0]

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """Glorot's uniform kernels, and biases of 0."""
        key = np.array(rng.integers(2**32), np.uint32)
        limits = [np.sqrt(6 / sum(shape)) if len(shape) == 2 else 0 for shape in self.shapes]
        parts = [rng.uniform(-x, x, shape) for x, shape in zip(limits, self.shapes, strict=True)]
        numbers = [self.dropout, RECTIFIERS.get(self.activation, 0)]
        return Weights(flatten(parts), [key, np.array(numbers, np.float32)])

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        """One training pass. The state is the key of the next dropout mask, and the two numbers."""
        key, numbers = weights.state
        rate, floor = numbers[0], numbers[1]
        offsets = count(0, KEYS_PER_DROPOUT)

        def dropout(x: tf.Tensor) -> tf.Tensor:
            is_kept = _uniform(key + next(offsets), tf.shape(x)) >= rate
            # XLA keeps the result of a division, and would compute a cheaper mask twice.
            return x * (1 / tf.where(is_kept, 1 - rate, np.inf))

        def activation(x: tf.Tensor) -> tf.Tensor:
            if self.activation in RECTIFIERS:
                return _rectifier(x, floor)
            return keras.activations.get(self.activation)(x)

        inputs = tf.ensure_shape(inputs, (None, self.architecture.n_features))
        parts = Parts(_dense_of(self._unflattened(weights)), activation, dropout)
        return self.architecture.layers(inputs, parts), [key + 1, numbers]

    def penalty(self, trainable: tf.Tensor) -> tf.Tensor:
        return self.architecture.penalty(self.first_layer(trainable))

    def outputs(self, weights: Weights, X: Array) -> Any:
        """Without dropout. The products are NumPy's, since an eager operation costs more."""
        check_not_forked()
        function = keras.activations.get(self.activation)

        def activation(x: Array) -> Array:
            if self.activation == "relu":
                return np.maximum(x, 0)
            return np.array(function(tf.constant(x)))

        parts = Parts(_dense_of(self._unflattened(weights)), activation, dropout=lambda x: x)
        with np.errstate(all="ignore"):  # the caller reports an overflow
            return tf.nest.map_structure(np.asarray, self.architecture.layers(X, parts))

    def to_keras(self, weights: Weights) -> keras.Model:
        arrays, seeds = self._unflattened(weights), count()

        def dense(x: Any, units: int, bias: bool = True) -> Any:
            # Glorot's initializer would draw from the global random state.
            layer = keras.layers.Dense(units, None, bias, "zeros", dtype="float32")
            result = layer(x)
            layer.set_weights([next(arrays) for _ in layer.weights])
            return result

        def activation(x: Any) -> Any:
            return keras.layers.Activation(self.activation, dtype="float32")(x)

        def dropout(x: Any) -> Any:
            return keras.layers.Dropout(self.dropout, seed=next(seeds), dtype="float32")(x)

        inputs = keras.Input((self.architecture.n_features,), dtype="float32")
        outputs = self.architecture.layers(inputs, Parts(dense, activation, dropout))
        return keras.Model(inputs, outputs)

    def _unflattened(self, weights: Weights) -> Iterator[Any]:
        return iter(unflatten(weights.trainable, self.shapes))


def _dense_of(weights: Iterator[Any]) -> Callable[..., Any]:
    def dense(x: Any, units: int, bias: bool = True) -> Any:
        product = x @ next(weights)
        return product + next(weights) if bias else product

    return dense


@tf.custom_gradient
def _rectifier(x: tf.Tensor, floor: tf.Tensor) -> tuple[tf.Tensor, Any]:
    y = tf.where(x > 0, x, floor * (tf.exp(tf.minimum(x, 0)) - 1))
    return y, lambda upstream: (upstream * tf.where(y > 0, 1.0, y + floor), None)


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
