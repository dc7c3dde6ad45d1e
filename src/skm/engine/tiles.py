"""`head.average` for any number of rows, a tile of pairs at a time.

A compiled loop takes the plain sums of the formula, in tiles that fit the processor's cache. For
the Gaussian kernel it gets γ‖a − b‖² from a matrix product, which is fast but loses digits away
from the centre of the support. So each query is done in the cheapest way that is accurate for it:
in float32, in float64, or, if it is far from everything, by the head itself.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from skm import head
from skm._backend import tf
from skm._checks import Array
from skm.distance import precise_matmul, squared_distances
from skm.engine.padding import pad_rows, padded_size
from skm.head import Kernel, Support

QUERIES_PER_TILE, SUPPORT_PER_TILE, TILES_PER_CALL = 256, 512, 16
MOST_DENSE_CLASSES = 16  # more are summed by label, and never made one-hot
PAIRS_PER_EAGER_TILE = 2**21
# Up to this γ‖z − centre‖², a weight is within about 3e-4 in float32, and 1e-8 in float64.
REACH = {"float32": 1e3, "float64": 1e7}
# Below this total weight, float32 has rounded the exponents by more than about 1e-5.
LEAST_TRUSTED_WEIGHT = 1e-20
# Beyond this γ or its inverse, the squared distances that matter may not fit in float32.
EXTREME_GAMMA = 1e12
# A polynomial within 2e-7 of 2⁻ˣ on [0, 1], highest power first.
HALVING = Chebyshev.interpolate(lambda x: 0.5**x, 5, [0, 1]).convert(kind=Polynomial).coef[::-1]

# Each number of columns or classes needs its own trace, which TensorFlow takes for a mistake.
tf.get_logger().addFilter(lambda record: "<function _tile_sums" not in record.getMessage())


def compiled_average(
    queries: Array,
    support: Support,
    kernel: Kernel,
    gamma: float,
    epsilon: float,
    prior: Array,
    left_out: Array,
) -> Array:
    """For arrays. `prior` and `left_out` have a row for each query."""
    heaviest = support.weights.max()
    result, undone = np.empty(prior.shape, queries.dtype), np.ones(len(queries), bool)
    with np.errstate(all="ignore"):  # whatever overflows stays undone
        left, right, remoteness = queries, support.points, np.zeros(len(queries))
        if head.is_gaussian(kernel):
            left, right, remoteness = _gaussian_factors(queries, support.points, gamma)
        scaled = support._replace(points=right, weights=support.weights / heaviest)
        dummy = epsilon / heaviest
        cheapest = queries.dtype.name if 1 / EXTREME_GAMMA < gamma < EXTREME_GAMMA else "float64"
        for dtype in dict.fromkeys([cheapest, "float64"]):
            rows = np.flatnonzero(undone & (remoteness < REACH[dtype]))
            found = _plain_sums(left[rows].astype(dtype), scaled, kernel, gamma, left_out[rows])
            for part, sums in found:
                done, total = rows[part], dummy + sums[-1]
                averages = (dummy * prior[done].T + sums[:-1]) / total
                result[done] = averages.T
                undone[done] = (total < LEAST_TRUSTED_WEIGHT) | ~np.isfinite(averages).all(axis=0)
    if undone.any():
        exact = support._replace(points=support.points.astype(np.float64))
        result[undone] = eager_average(
            queries[undone], exact, kernel, gamma, epsilon, prior[undone], left_out[undone]
        )
    return result


def eager_average(
    queries: tf.Tensor,
    support: Support,
    kernel: Kernel,
    gamma: float,
    epsilon: float,
    prior: tf.Tensor,
    left_out: tf.Tensor,
) -> tf.Tensor:
    """For tensors, with float64 support. Gradients flow through it."""
    n_queries, n_support = queries.shape[0], support.points.shape[0]
    tiles = [slice(None)]
    if n_queries and n_support:  # unknown in a graph, where the caller sets the batch
        step = max(1, PAIRS_PER_EAGER_TILE // n_support)
        tiles = [slice(start, start + step) for start in range(0, n_queries, step)]
    parts = [
        head.average(queries[tile], support, kernel, gamma, epsilon, prior[tile], left_out[tile])
        for tile in tiles
    ]
    return tf.concat(parts, axis=0)


def _gaussian_factors(queries: Array, points: Array, gamma: float) -> tuple[Array, Array, Array]:
    """Rows whose dot products are γ‖a − b‖², and γ‖a − centre‖² for each query."""
    centre = np.median(points[:: 1 + len(points) // 100], axis=0).astype(float)
    a, b = (np.sqrt(gamma) * (rows - centre) for rows in (queries, points))
    a_squared, b_squared = (np.einsum("ij,ij->i", rows, rows) for rows in (a, b))
    left = np.column_stack([-2 * a, a_squared, np.ones(len(a))])
    return left, np.column_stack([b, np.ones(len(b)), b_squared]), a_squared


def _plain_sums(
    queries: Array, support: Support, kernel: Kernel, gamma: float, left_out: Array
) -> Iterator[tuple[slice, Array]]:
    """For some queries at a time: Σ wᵢyᵢK for each channel, and Σ wᵢK in a last row."""
    if not len(queries):
        return
    size = padded_size(len(support.points))
    block = min(size, SUPPORT_PER_TILE)

    def in_blocks(array: Array) -> tf.Tensor:
        return tf.constant(pad_rows(array, size).reshape(size // block, block, *array.shape[1:]))

    values, labels, n_classes = support.weights[:, None], None, None
    if support.n_classes is None:
        values = np.hstack([values * support.targets, values])
    elif support.n_classes <= MOST_DENSE_CLASSES:
        one_hot = support.targets[:, None] == range(support.n_classes)
        values = np.hstack([values * one_hot, values])
    else:
        labels, n_classes = in_blocks(support.targets), support.n_classes
    blocks = [in_blocks(part.astype(queries.dtype)) for part in (support.points, values)]
    n_blocks = tf.constant(-(-len(values) // block))
    shared = *blocks, labels, n_blocks, n_classes, kernel, tf.constant(gamma, queries.dtype)
    per_call, masked = TILES_PER_CALL * QUERIES_PER_TILE, bool((left_out >= 0).any())

    def sums_of(part: slice) -> tuple[slice, Array]:
        n_rows, shape = len(queries[part]), (TILES_PER_CALL, QUERIES_PER_TILE)
        tiles = pad_rows(queries[part], per_call).reshape(*shape, -1).swapaxes(1, 2)
        own = pad_rows(left_out[part], per_call).reshape(shape) if masked else None
        n_tiles = np.asarray(-(-n_rows // QUERIES_PER_TILE), np.int32)
        found = _tile_sums(tiles, own, n_tiles, *shared).numpy()
        return part, found.swapaxes(0, 1).reshape(-1, per_call)[:, :n_rows].astype(np.float64)

    n_threads = int(os.environ.get("TF_NUM_INTRAOP_THREADS", 0)) or os.cpu_count() or 1
    n_calls = n_threads * -(-len(queries) // (per_call * n_threads))
    step = QUERIES_PER_TILE * -(-len(queries) // (n_calls * QUERIES_PER_TILE))
    parts = [slice(start, start + step) for start in range(0, len(queries), step)]
    with ThreadPoolExecutor(n_threads) as threads:  # XLA would leave a tile to one core
        yield from (threads.map if min(n_threads, len(parts)) > 1 else map)(sums_of, parts)


@tf.function(jit_compile=True, autograph=False)
def _tile_sums(
    tiles: tf.Tensor,
    left_out: tf.Tensor | None,
    n_tiles: tf.Tensor,
    points: tf.Tensor,
    values: tf.Tensor,
    labels: tf.Tensor | None,
    n_blocks: tf.Tensor,
    n_classes: int | None,
    kernel: Kernel,
    gamma: tf.Tensor,
) -> tf.Tensor:
    def exponents(tile: tf.Tensor, block: tf.Tensor) -> tf.Tensor:
        if head.is_gaussian(kernel):
            return precise_matmul(points[block], tiles[tile])
        return gamma * kernel(squared_distances(points[block], tf.transpose(tiles[tile])), tf.math)

    def add_block(tile: tf.Tensor, block: tf.Tensor, sums: tf.Tensor) -> tf.Tensor:
        similarity = _exp_of_minus(exponents(tile, block))
        if left_out is not None:
            rows = block * points.shape[1] + tf.range(points.shape[1])
            similarity = tf.where(
                rows[:, None] == left_out[tile], tf.zeros((), sums.dtype), similarity
            )
        if labels is None:
            return sums + precise_matmul(values[block], similarity, transpose_a=True)
        return tf.tensor_scatter_nd_add(sums, labels[block][:, None], values[block] * similarity)

    def add_tile(tile: tf.Tensor, found: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        _, sums = tf.while_loop(
            lambda block, _: block < n_blocks,
            lambda block, sums: (block + 1, add_block(tile, block, sums)),
            (0, tf.zeros((n_classes or values.shape[2], QUERIES_PER_TILE), tiles.dtype)),
        )
        if labels is not None:
            sums = tf.concat([sums, tf.reduce_sum(sums, axis=0, keepdims=True)], axis=0)
        return tile + 1, found.write(tile, sums)

    shape = (n_classes + 1 if n_classes else values.shape[2], QUERIES_PER_TILE)
    empty = tf.TensorArray(tiles.dtype, size=TILES_PER_CALL, element_shape=shape)
    return tf.while_loop(lambda tile, _: tile < n_tiles, add_tile, (0, empty))[1].stack()


def _exp_of_minus(exponents: tf.Tensor) -> tf.Tensor:
    """XLA's own exp would take most of the time in float32."""
    if exponents.dtype != tf.float32:
        return tf.exp(-exponents)
    halvings = exponents * (1 / np.log(2))
    halvings = tf.where(halvings < 127, halvings, 127.0)
    whole = tf.cast(halvings, tf.int32)
    # A float32 whose exponent bits hold 127 − n is 2⁻ⁿ, and with no bits set it is 0.
    power = tf.bitcast(tf.bitwise.left_shift(127 - whole, 23), tf.float32)
    return power * tf.math.polyval(HALVING.tolist(), halvings - tf.cast(whole, tf.float32))
