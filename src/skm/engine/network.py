"""A network as a pure function of its weights, so that many fits can share one trace."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from skm._backend import tf
from skm._checks import Array


class Weights(NamedTuple):
    trainable: Array  # one flat vector, so that an optimizer step is a few large operations
    state: list[Array]  # what a model updates by itself, such as the seeds of its dropout


class Trainable(Hashable, Protocol):
    """What the trainer needs of a network. Equal networks share their compiled code."""

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        """The outputs and the new state, as tensors."""


def flatten(parts: Sequence[Array]) -> Array:
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def unflatten(flat: Array | tf.Tensor, shapes: Sequence[Sequence[Any]]) -> list[Any]:
    """The inverse of `flatten`, for an array or a tensor. A size may be a tensor too."""
    sizes = [math.prod(shape) for shape in shapes]
    if tf.is_tensor(flat):
        return list(map(tf.reshape, tf.split(flat, sizes), shapes))
    return list(map(np.reshape, np.split(flat, np.cumsum(sizes[:-1], dtype=int)), shapes))
