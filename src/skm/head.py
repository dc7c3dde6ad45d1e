"""The SKM head: a kernel-weighted average of the targets, in differentiable TensorFlow.

    f(z) = (ε·v + Σᵢ wᵢ yᵢ K(z, zᵢ)) / (ε + Σᵢ wᵢ K(z, zᵢ))

The *support* is the rows that are averaged over: embeddings zᵢ, with targets yᵢ and sample
weights wᵢ. A target may have several *channels*, such as one for each class. One *dummy*
observation, of value v and weight ε, answers a query z that is far from all the rows. In
training, each row of a batch is the query in turn, and is left out of the sums.
"""

import math
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

from skm._backend import tf
from skm.distance import precise_matmul, squared_distances

Kernel = Callable[[Any, ModuleType], Any]

# A kernel is K(a, b) = exp(−γ·d). Each entry gives its d from ‖a − b‖², and must rise from 0.
# `xp` is NumPy or tf.math. Wherever a name from this table goes, so does a function like these.
KERNELS: dict[str, Kernel] = {
    "gaussian": lambda squared, xp: squared,
    "laplace": lambda squared, xp: xp.sqrt(squared),
}
LOG_ZERO = -math.inf


class Support(NamedTuple):
    """Rows with their targets and sample weights, as tensors or as arrays."""

    points: Any  # zᵢ: (rows, columns); or the inputs that an encoder has yet to embed
    targets: Any  # yᵢ: (rows, channels), or integer labels (rows,) with n_classes
    weights: Any  # wᵢ: (rows,)
    n_classes: int | None

    @property
    def n_channels(self) -> int:
        return self.n_classes or self.targets.shape[1]

    def take(self, rows: Any) -> Self:
        points = tf.nest.map_structure(lambda part: part[rows], self.points)  # of several inputs
        return self._replace(points=points, targets=self.targets[rows], weights=self.weights[rows])


def average(
    queries: tf.Tensor,
    support: Support,
    kernel: Kernel,
    gamma: float | tf.Tensor,
    epsilon: float | tf.Tensor,
    prior: float | tf.Tensor,
    left_out: tf.Tensor | None,
) -> tf.Tensor:
    """f at each query, of shape (queries, channels)."""
    logs = log_weights(queries, support, kernel, gamma, left_out)
    weights, dummy, _ = relative_weights(logs, epsilon)
    total = dummy + tf.reduce_sum(weights, axis=1, keepdims=True)
    return (dummy * prior + target_sums(weights, support)) / total


def log_weights(
    queries: tf.Tensor,
    support: Support,
    kernel: Kernel,
    gamma: float | tf.Tensor,
    left_out: tf.Tensor | None,
) -> tf.Tensor:
    """log(wᵢ K(z, zᵢ)), of shape (queries, rows).

    `left_out` gives, for each query, the index of a row that it may not see, or −1. Masking
    by index lets two identical rows remain each other's neighbours.
    """
    squared = squared_distances(queries, support.points)
    if not is_gaussian(kernel):  # `where` keeps a root's infinite slope at 0 out of the gradient
        squared = tf.where(squared <= 0, tf.zeros_like(squared), squared)
    logs = tf.math.log(support.weights) - gamma * kernel(squared, tf.math)
    if left_out is None:
        return logs
    is_own = left_out[:, None] == tf.range(tf.shape(support.points)[0])
    return tf.where(is_own, tf.cast(LOG_ZERO, logs.dtype), logs)


def relative_weights(
    logs: tf.Tensor, epsilon: float | tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The rows' weights and the dummy's, divided by the largest; and the log of that divisor.

    Dividing before leaving log space means that even a distant query has a nearest neighbour.
    A query with no weight at all gives all of it to the dummy.
    """
    log_epsilon = tf.math.log(tf.convert_to_tensor(epsilon, logs.dtype))
    peak = tf.stop_gradient(tf.maximum(tf.reduce_max(logs, axis=1, keepdims=True), log_epsilon))
    alone = peak == LOG_ZERO
    shift = tf.where(alone, tf.zeros_like(peak), peak)
    dummy = tf.where(alone, tf.ones_like(peak), tf.exp(log_epsilon - shift))
    return tf.exp(logs - shift), dummy, peak


def target_sums(kernel_weights: tf.Tensor, support: Support) -> tf.Tensor:
    """Σᵢ weightᵢ·yᵢ for each query. Labels are summed by class, and not made one-hot."""
    if support.n_classes is None:
        return precise_matmul(kernel_weights, support.targets)
    by_row = tf.transpose(kernel_weights)
    return tf.transpose(tf.math.unsorted_segment_sum(by_row, support.targets, support.n_classes))


def mean_target(support: Support, leave_one_out: bool) -> tf.Tensor:
    """The weighted mean of the targets, which is v unless a prior is given.

    With `leave_one_out`, each row gets the mean of the others. A row with no others gets equal
    class probabilities, or the value 0.
    """
    weights = tf.convert_to_tensor(support.weights)[:, None]
    if not leave_one_out:
        sums = target_sums(tf.transpose(weights), support)
        return tf.math.divide_no_nan(sums, tf.reduce_sum(weights))

    def others(values: tf.Tensor) -> tf.Tensor:
        # Subtracting a row from the total would leak its target through rounding.
        return tf.cumsum(values, exclusive=True) + tf.cumsum(values, exclusive=True, reverse=True)

    values, fallback = support.targets, 0.0
    if support.n_classes is not None:
        values = tf.one_hot(values, support.n_classes, dtype=weights.dtype)
        fallback = 1 / support.n_classes
    total = others(weights)
    means = tf.math.divide_no_nan(others(weights * values), total)
    return tf.where(total > 0, means, tf.constant(fallback, means.dtype))


def is_gaussian(kernel: Kernel) -> bool:
    """Whether the function hands back its argument untouched, which allows shortcuts."""
    squared = np.ones(1)
    return kernel(squared, np) is squared


def __getattr__(name: str) -> Any:
    if name != "SKMHead":  # which the pickles of earlier releases look for here
        raise AttributeError(f"module 'skm.head' has no attribute {name!r}")
    return import_module("skm").SKMHead
