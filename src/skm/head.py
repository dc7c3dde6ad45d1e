"""The SKM head: a kernel-weighted average of the targets, in differentiable TensorFlow.

    f(z) = (ε·v + Σᵢ wᵢ yᵢ K(z, zᵢ)) / (ε + Σᵢ wᵢ K(z, zᵢ))

The *support* is the rows that are averaged over: embeddings zᵢ, with targets yᵢ and sample
weights wᵢ. A target may have several *channels*, such as one for each class. One *dummy*
observation, of value v and weight ε, answers a query z that is far from all the rows. In
training, each row of a batch is the query in turn, and is left out of the sums.
"""

from __future__ import annotations

import contextlib
import math
import traceback
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skm import _checks, _formula
from skm._backend import keras, tf
from skm.distance import precise_matmul, squared_distances

Kernel = Callable[[Any, ModuleType], Any]
Shape = tuple[int | None, ...]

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

    def take(self, rows: Any) -> Support:
        points = tf.nest.map_structure(lambda part: part[rows], self.points)  # of several inputs
        return Support(points, self.targets[rows], self.weights[rows], self.n_classes)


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


@keras.saving.register_keras_serializable(package="skm")
class SKMHead(keras.layers.Layer):
    """The kernel average as a Keras layer, for any encoder. It has no weights and stores no data.

    Called on `[queries, support, targets]` it gives the average at each query. Called on
    `[embeddings, targets]` it predicts each row from the others, which is what to train on.

    `SKMModel` makes both calls for you. A model of your own that makes the second can train, but
    Keras may not validate or predict with it: new rows would predict each other.

    Args:
        gamma: γ. The larger it is, the narrower the kernel.
        epsilon: ε, the weight of the dummy observation. It may be 0.
        prior: v, the dummy's value: a number, or one per channel. By default the weighted
            mean of the targets. With `n_classes` it is scaled to sum to 1.
        n_classes: If given, the targets are the labels 0 to n_classes − 1, and the output is
            class probabilities.
        kernel: "gaussian" is exp(−γ‖a − b‖²), and "laplace" is exp(−γ‖a − b‖). Or a function
            `(squared, xp)` that gives the d of exp(−γ·d) from ‖a − b‖², as those in `KERNELS` do.
        **kwargs: The arguments of any Keras layer, such as `name`.
    """

    def __init__(
        self,
        gamma: float = 1.0,
        epsilon: float = 1e-3,
        prior: ArrayLike | None = None,
        n_classes: int | None = None,
        kernel: str | Kernel = "gaussian",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # half precision is too coarse for distances
        self.gamma = _checks.check_positive("gamma", gamma)
        self.epsilon = _checks.check_positive("epsilon", epsilon, or_zero=True)
        self.prior = None if prior is None else _checks.check_finite("prior", prior).tolist()
        self.n_classes = None if n_classes is None else _checks.check_count("n_classes", n_classes)
        self.kernel = frozen_kernel(kernel)

    def call(self, inputs: Sequence[tf.Tensor], sample_weight: tf.Tensor = None) -> tf.Tensor:
        """The average at each query. All pairs of a query and a row are in memory at once.

        Args:
            inputs: `[queries, support, targets]`, of shapes (queries, columns), (rows, columns)
                and (rows,) or (rows, channels). Or `[embeddings, targets]`, to predict each row
                from the others.
            sample_weight: wᵢ, of shape (rows,).

        Returns:
            Shape (queries, n_classes) for labels, and otherwise a target's shape for each query.
        """
        self._check(inputs, sample_weight)
        *points, targets = inputs
        dtype = tf.float64 if self.compute_dtype == "float64" else tf.float32
        queries, rows = tf.cast(points[0], dtype), tf.cast(points[-1], dtype)
        support = tensor_support(rows, targets, sample_weight, self.n_classes)
        leave_one_out = len(points) == 1
        left_out = tf.range(tf.shape(rows)[0]) if leave_one_out else None
        prior = tf.cast(dummy_value(self.prior, support, leave_one_out), dtype)
        kernel = kernel_function(self.kernel)
        result = average(queries, support, kernel, self.gamma, self.epsilon, prior, left_out)
        return result[:, 0] if self.n_classes is None and targets.shape.rank == 1 else result

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        """The shape that `call` returns, where `input_shape` lists the shapes of its inputs."""
        if len(input_shape) not in (2, 3) or not isinstance(input_shape[0], Sequence):
            raise ValueError(
                "SKMHead takes [embeddings, targets] or [queries, support, targets], "
                f"got inputs of shape {input_shape}"
            )
        queries, support, targets = input_shape[0], input_shape[-2], input_shape[-1]
        if len(queries) != 2 or len(support) != 2 or queries[1] != support[1]:
            raise ValueError(
                "SKMHead needs embeddings of shape (rows, columns), with equal columns, "
                f"got {queries} and {support}"
            )
        if support[0] == 0:
            raise ValueError(f"support is empty: it has shape {support}")
        if None not in (support[0], targets[0]) and support[0] != targets[0]:
            raise ValueError(f"targets has {targets[0]} rows, but support has {support[0]}")
        return (queries[0], *(targets[1:] if self.n_classes is None else [self.n_classes]))

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, for Keras to save."""
        config = {name: getattr(self, name) for name in ("gamma", "epsilon", "prior", "n_classes")}
        return super().get_config() | config | {"kernel": _formula.to_plain(self.kernel)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> SKMHead:
        """The layer that `config` describes."""
        kernel = keras.saving.deserialize_keras_object(config.get("kernel", "gaussian"))
        return cls(**config | {"kernel": _formula.from_plain(kernel)})

    def _check(self, inputs: Sequence[tf.Tensor], sample_weight: tf.Tensor | None) -> None:
        self.compute_output_shape(keras.tree.map_structure(lambda x: tuple(x.shape), inputs))
        # `training` cannot tell: a direct call may set it, and Keras hands it only to some models.
        callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
        if len(inputs) == 2 and any(x.endswith(("test_step", "predict_step")) for x in callers):
            raise ValueError(
                "SKMHead on [embeddings, targets] would predict these rows from each other's "
                "targets, and not from the training rows. To validate or predict, use SKMModel."
            )
        if tf.executing_eagerly():  # a graph has no values to check yet
            if sample_weight is not None:
                _checks.check_weights(tf.reshape(sample_weight, [-1]), inputs[-2].shape[0])
            _checks.check_targets(inputs[-1], inputs[-2].shape[0], self.n_classes)


def tensor_support(
    points: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor | None, n_classes: int | None
) -> Support:
    """Tensors as a Keras batch brings them, cast and reshaped to suit the points."""
    if n_classes is not None:
        targets = tf.cast(tf.reshape(targets, [-1]), tf.int32)
    else:
        targets = tf.cast(targets[:, None] if targets.shape.rank == 1 else targets, points.dtype)
    weights = tf.ones_like(points[:, 0]) if weights is None else tf.reshape(weights, [-1])
    return Support(points, targets, tf.cast(weights, points.dtype), n_classes)


def dummy_value(prior: ArrayLike | None, support: Support, leave_one_out: bool) -> Any:
    """v: the prior if there is one, or else the weighted mean of the targets.

    With `leave_one_out`, each row gets the mean of the others. A row with no others gets equal
    class probabilities, or the value 0.
    """
    if prior is not None:
        return _checks.check_prior(prior, support.n_channels, classes=support.n_classes is not None)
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


def kernel_function(kernel: str | Kernel) -> Kernel:
    if not callable(kernel):
        return KERNELS[_checks.check_choice("kernel", kernel, KERNELS)]
    if not isinstance(kernel, _formula.Formula):  # which would freeze a variable's value
        with tf.GradientTape() as tape, contextlib.suppress(Exception):
            kernel(np.ones(1), np)
        if tape.watched_variables():
            raise ValueError(_formula.WITH_WEIGHTS)
    return _formula.formula_of(kernel)


def frozen_kernel(kernel: str | Kernel) -> str | Kernel:
    """A name, or a function's formula, which later changes to its variables cannot reach."""
    function = kernel_function(kernel)
    return function if callable(kernel) else kernel


def is_gaussian(kernel: Kernel) -> bool:
    """Whether the function hands back its argument untouched, which allows shortcuts."""
    squared = np.ones(1)
    return kernel(squared, np) is squared
