"""The public kernel averages: they check their arguments, then run in tiles."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from skm import _checks
from skm._backend import tf
from skm._checks import Array, Seed
from skm.distance import as_points
from skm.engine import tiles
from skm.engine.arguments import dummy_value, kernel_function, tensor_support
from skm.head import Kernel, Support

Values: TypeAlias = ArrayLike | tf.Tensor


def kernel_average(
    queries: Values,
    support: Values,
    targets: Values,
    *,
    kernel: str | Kernel = "gaussian",
    gamma: float = 1.0,
    epsilon: float = 1e-3,
    prior: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_classes: int | None = None,
) -> Array | tf.Tensor:
    """The average of the targets, weighted by each support row's closeness to the query.

    That is::

        f(z) = (ε·v + Σᵢ wᵢ yᵢ K(z, zᵢ)) / (ε + Σᵢ wᵢ K(z, zᵢ))

    Args:
        queries: z, of shape (queries, columns).
        support: zᵢ, of shape (rows, columns).
        targets: yᵢ, of shape (rows,) or (rows, channels).
        kernel: The name of K, or a function as in `SKMHead`. "gaussian" is exp(−γ‖a − b‖²), and
            "laplace" is exp(−γ‖a − b‖).
        gamma: γ. The larger it is, the narrower the kernel.
        epsilon: ε, the weight of the dummy observation. It may be 0.
        prior: v, the dummy's value: a number, or one per channel. By default the weighted
            mean of the targets. With `n_classes` it is scaled to sum to 1.
        sample_weight: wᵢ. A weight of 2 counts a row twice.
        n_classes: If given, `targets` holds the labels 0 to n_classes − 1, and the result is
            class probabilities.

    Returns:
        Shape (queries, n_classes) for labels, and otherwise a target's shape for each query.
        Arrays give an array, in memory that grows with rows and not with pairs. If the points
        or targets are tensors, the result is a tensor that can be differentiated by them.
    """
    settings = kernel, gamma, epsilon, prior
    return _average(queries, support, targets, sample_weight, n_classes, *settings)


def leave_one_out_average(
    support: Values,
    targets: Values,
    *,
    kernel: str | Kernel = "gaussian",
    gamma: float = 1.0,
    epsilon: float = 1e-3,
    prior: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_classes: int | None = None,
) -> Array | tf.Tensor:
    """`kernel_average` at each support row, from all the other rows.

    Prediction j never depends on target j: the default prior leaves row j out as well.

    Args:
        support: zᵢ, of shape (rows, columns).
        targets: yᵢ, of shape (rows,) or (rows, channels).
        kernel, gamma, epsilon, prior, sample_weight, n_classes: As in `kernel_average`.

    Returns:
        Shape (rows, n_classes) for labels, and otherwise the shape of `targets`.
    """
    settings = kernel, gamma, epsilon, prior
    return _average(support, support, targets, sample_weight, n_classes, *settings, leave_out=True)


def bootstrap_average(
    queries: ArrayLike,
    support: ArrayLike,
    targets: ArrayLike,
    *,
    support_size: int,
    n_draws: int = 1,
    stratified: bool = False,
    random_state: Seed = None,
    kernel: str | Kernel = "gaussian",
    gamma: float = 1.0,
    epsilon: float = 1e-3,
    prior: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_classes: int | None = None,
) -> Array:
    """`kernel_average` over a random sample of the support, as the post suggests.

    Args:
        queries, support, targets: Arrays, with the shapes that `kernel_average` takes.
        support_size: The rows in a sample. They are drawn with replacement, but never one of
            weight 0, and all queries see the same ones.
        n_draws: The number of samples to average over.
        stratified: Draw without replacement and equally from each class, and weight each row
            by how many it stands for. It needs `n_classes`.
        random_state: A seed or a NumPy generator.
        kernel, gamma, epsilon, prior, sample_weight, n_classes: As in `kernel_average`.
    """
    _checks.check_count("support_size", support_size)
    _checks.check_count("n_draws", n_draws)
    rows = _checked_support(support, targets, sample_weight, n_classes)
    if stratified and n_classes is None:
        raise ValueError("a stratified sample needs classes: give n_classes")
    rng, candidates = np.random.default_rng(random_state), np.flatnonzero(rows.weights)
    settings = kernel, gamma, epsilon, prior
    total = np.zeros(())
    for _ in range(n_draws):
        if stratified:
            places, corrections = stratified_sample(rows.targets[candidates], support_size, rng)
            drawn = candidates[places]
        else:
            drawn, corrections = rng.choice(candidates, support_size), np.ones(support_size)
        points, values = rows.points[drawn], np.asarray(targets)[drawn]
        weights = rows.weights[drawn] * corrections
        total = total + _average(queries, points, values, weights, n_classes, *settings)
    return total / n_draws


def stratified_sample(labels: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """`size` rows, shared equally among the classes, and how many rows each one stands for.

    What a small class cannot take goes to the others.
    """
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if size < len(counts):
        raise ValueError(f"a stratified sample of {size} rows cannot hold {len(counts)} classes")
    by_class = np.lexsort((rng.random(len(labels)), classes))
    turn = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    rows = np.sort(by_class[np.lexsort((rng.random(len(labels)), turn))[:size]])
    return rows, (counts / np.bincount(classes[rows]))[classes[rows]]


def _average(
    queries: Values,
    support: Values,
    targets: Values,
    sample_weight: ArrayLike | None,
    n_classes: int | None,
    given_kernel: str | Kernel,
    gamma: float,
    epsilon: float,
    prior: ArrayLike | None,
    leave_out: bool = False,
) -> Array | tf.Tensor:
    kernel = kernel_function(given_kernel)
    gamma = _checks.check_positive("gamma", gamma)
    epsilon = _checks.check_positive("epsilon", epsilon, or_zero=True)
    in_graph = not tf.executing_eagerly()
    if not in_graph:  # a graph has no values to check yet
        rows = _checked_support(support, targets, sample_weight, n_classes)
        points: Any = _checks.check_points("queries", queries)
    if in_graph or any(map(tf.is_tensor, (queries, support, targets))):
        exact = tf.cast(as_points("support", support), tf.float64)
        weights = None if sample_weight is None else as_points("sample_weight", sample_weight)
        rows = tensor_support(exact, as_points("targets", targets), weights, n_classes)
        points = as_points("queries", queries)
    if points.shape[1] != rows.points.shape[1]:
        raise ValueError(
            f"queries has {points.shape[1]} columns, but support has {rows.points.shape[1]}"
        )

    dummy = dummy_value(prior, rows, leave_out)
    if tf.is_tensor(points):
        n_queries = tf.shape(points)[0]
        left_out = tf.range(n_queries) if leave_out else tf.fill([n_queries], -1)
        dummy = tf.broadcast_to(dummy, (n_queries, rows.n_channels))
        result = tiles.eager_average(points, rows, kernel, gamma, epsilon, dummy, left_out)
        result = tf.cast(result, points.dtype if points.dtype.is_floating else tf.float64)
    else:
        n_queries, dtype = len(points), np.result_type(points, rows.points)
        left_out = (np.arange(n_queries) if leave_out else np.full(n_queries, -1)).astype(np.int32)
        dummy = np.broadcast_to(dummy, (n_queries, rows.n_channels))
        points = points.astype(dtype)
        rows = rows._replace(points=rows.points.astype(dtype, copy=False))
        result = tiles.compiled_average(points, rows, kernel, gamma, epsilon, dummy, left_out)
    return result[:, 0] if n_classes is None and len(np.shape(targets)) == 1 else result


def _checked_support(
    support: Values, targets: Values, sample_weight: ArrayLike | None, n_classes: int | None
) -> Support:
    points = _checks.check_points("support", support)
    if len(points) == 0:
        raise ValueError(f"support is empty: it has shape {points.shape}")
    values = _checks.check_targets(targets, len(points), n_classes)
    values = values if n_classes else values.astype(np.float64)
    return Support(points, values, _checks.check_weights(sample_weight, len(points)), n_classes)
