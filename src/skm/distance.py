"""The distance matrix: squared Euclidean distances between two sets of points."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from skm._backend import tf
from skm._checks import check_points

# Up to this many columns, XLA fuses the whole sum into one pass over the pairs.
MOST_UNROLLED = 32


def squared_distances(a: ArrayLike | tf.Tensor, b: ArrayLike | tf.Tensor) -> tf.Tensor:
    """The matrix (m, n) of ‖aᵢ − bⱼ‖², as a differentiable tensor: float64 unless both are float32.

    The post expands the square as a² − 2ab + b², which cancels badly away from the origin.
    Summing squared differences is accurate wherever the points lie, and never negative.

    Args:
        a: Points, of shape (m, columns).
        b: Points, of shape (n, columns).
    """
    a, b = as_points("a", a), as_points("b", b)
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"a has {a.shape[1]} columns, but b has {b.shape[1]}")
    if a.dtype == b.dtype == tf.float32:
        return _with_quick_gradient(a, b)
    return _summed_squares(tf.cast(a, tf.float64), tf.cast(b, tf.float64))


def _summed_squares(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    n_columns, columns = a.shape[1], tf.range(tf.shape(a)[1])
    # `gather` makes XLA store b's columns side by side. Read in place, they take twice as long.
    a_columns, b_columns = tf.transpose(a), tf.gather(tf.transpose(b), columns)

    def term(column: int | tf.Tensor) -> tf.Tensor:
        return tf.square(tf.gather(a_columns, column)[:, None] - tf.gather(b_columns, column)[None])

    if n_columns is not None and n_columns <= MOST_UNROLLED:
        return sum((term(column) for column in range(1, n_columns)), term(0))
    return tf.foldl(lambda total, column: total + term(column), columns[1:], term(0))


@tf.custom_gradient
def _with_quick_gradient(a: tf.Tensor, b: tf.Tensor) -> tuple[tf.Tensor, Any]:
    """`_summed_squares`, with its gradient by hand. To try another distance, call that directly."""

    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        slopes = tf.cast(upstream, tf.float64)
        return _pull(slopes, a, b), _pull(tf.transpose(slopes), b, a)

    return _summed_squares(a, b), gradient


def _pull(slopes: tf.Tensor, a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Σⱼ 2·slopesᵢⱼ·(aᵢ − bⱼ) as a matrix product. That cancels, so it is taken in float64."""
    a, b = tf.cast(a, tf.float64), tf.cast(b, tf.float64)
    return tf.cast(2 * (tf.reduce_sum(slopes, axis=1)[:, None] * a - slopes @ b), tf.float32)


def as_points(name: str, points: ArrayLike | tf.Tensor) -> tf.Tensor:
    """A matrix with a point in each row, still attached to any gradient tape."""
    if not tf.is_tensor(points):
        return tf.constant(check_points(name, points))
    tensor = tf.convert_to_tensor(points)
    if tensor.shape.rank not in (1, 2):
        raise ValueError(f"{name} must have shape (rows, columns), got {tensor.shape}")
    return tensor[:, None] if tensor.shape.rank == 1 else tensor


def precise_matmul(a: tf.Tensor, b: tf.Tensor, **options: bool) -> tf.Tensor:
    """`tf.matmul`, but in float64 where a GPU might round float32 factors to 10 bits (TF32)."""
    may_round = tf.config.experimental.tensor_float_32_execution_enabled()
    if not (may_round and tf.config.get_visible_devices("GPU")):
        return tf.matmul(a, b, **options)
    return tf.cast(tf.matmul(tf.cast(a, tf.float64), tf.cast(b, tf.float64), **options), a.dtype)
