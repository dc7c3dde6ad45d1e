"""A caller's kernel, prior and tensors, in the form that `head.py` takes."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skm import _checks, _formula
from skm._backend import tf
from skm.head import KERNELS, Kernel, Support, mean_target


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


def dummy_value(prior: ArrayLike | None, support: Support, leave_one_out: bool) -> Any:
    if prior is None:
        return mean_target(support, leave_one_out)
    return _checks.check_prior(prior, support.n_channels, classes=support.n_classes is not None)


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
