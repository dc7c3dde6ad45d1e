"""A blend's trained encoders, and their kernel averages in NumPy's float64.

`tiles.py` would compile for each member's size of embedding, and this needs no compiling.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from skm._checks import Array
from skm.engine.arguments import kernel_function
from skm.engine.tiles import MOST_DENSE_CLASSES
from skm.engine.trainer import Weights
from skm.head import Kernel, Support

Groups = tuple[Array, Array]  # of the queries and of the support; a query may not see its own

MOST_PAIRS_PER_TILE = 2**22
MOST_QUERIES_PER_TILE = 32
LEAST_PAIRS_FOR_THREADS = 2**25
ROWS_PER_BLOCK = 2048  # so that a block stays in the cache
CLOSE = 1e-6  # a squared distance below this share of ‖a‖² has lost too many digits
FAR = 1e300
LEAST_EXPONENT = -600.0  # below about −700, exp is many times slower


class Member(NamedTuple):
    """A blend predicts the sum, over its members, of share × kernel average."""

    name: str
    encoder: Any
    weights: Weights
    kernel: str | Kernel
    support: Support  # in this member's embedding
    gamma: float = 1.0
    share: float = 1.0

    def embed(self, inputs: Array) -> Array:
        points = self.encoder.outputs(self.weights, inputs)
        if not np.isfinite(points).all():
            raise FloatingPointError(
                f"the {self.name} encoder's outputs overflowed. Lower learning_rate, or scale X."
            )
        return points

    def supported_by(self, rows: Support) -> "Member":
        return self._replace(support=rows._replace(points=self.embed(rows.points)))

    def row_weights(self, inputs: Array) -> Iterator[tuple[slice, Array, Array]]:
        """For each tile of queries: each row's share of their averages, and log Σ wᵢK."""
        queries, points = self.embed(inputs), _extended(self.support.points)
        step = min(MOST_QUERIES_PER_TILE, 1 + MOST_PAIRS_PER_TILE // len(self.support.points))
        for tile in _slices(len(queries), step):
            distances = _distances_from(queries[tile], self.kernel)(points)
            nearest = distances.min(axis=1)
            relative = self.support.weights * _similarity(distances - nearest[:, None], self.gamma)
            total = relative.sum(axis=1)
            yield tile, relative / total[:, None], np.log(total) - self.gamma * nearest


class Trial(NamedTuple):
    """A blend whose encoders trained on one inner fold, and the positions of rows to try it on."""

    members: list[Member]
    unseen: Array
    seen: Array


def supported(members: Sequence[Member], rows: Support) -> list[Member]:
    return [member.supported_by(rows) for member in members]


def embedding(members: Sequence[Member], inputs: Array) -> Array:
    return np.hstack([np.sqrt(m.share * m.gamma) * m.embed(inputs) for m in members])


def blended_weights(members: Sequence[Member], inputs: Array) -> Iterator[Array]:
    """Of shape (queries, rows), tile by tile. A blend of weighted averages is one itself."""
    for parts in zip(*(member.row_weights(inputs) for member in members), strict=True):
        total = np.zeros(())
        for member, (_, own, _) in zip(members, parts, strict=True):
            total = total + member.share * own
        yield total


def heaviest(weights: Array, n_rows: int) -> tuple[Array, Array]:
    """For each query, the positions of its heaviest support rows, and their weights."""
    rows = np.argsort(-weights, axis=1, kind="stable")[:, :n_rows].copy()
    return rows, np.take_along_axis(weights, rows, axis=1)


def total_weight(members: Sequence[Member], inputs: Array) -> Array:
    """The geometric mean over members, so that one which ignores a column cannot hide it."""
    logs = np.zeros(len(inputs))
    for member in members:
        for tile, _, log_total in member.row_weights(inputs):
            logs[tile] += member.share * log_total
    return np.exp(logs)


def averages(
    queries: Array,
    support: Support,
    kernel: str | Kernel,
    gammas: Sequence[float],
    groups: Groups | None = None,
) -> Array:
    """The weighted average of the targets for each γ, of shape (gammas, queries, channels)."""
    blocks = _slices(len(support.points), ROWS_PER_BLOCK)
    extended = [_extended(support.points[rows]) for rows in blocks]
    terms = [_weighted_targets(support.take(rows)) for rows in blocks]

    def of_tile(tile: slice) -> Array:
        # Weights are relative to that of the nearest row so far, so that they cannot all vanish.
        nearest = np.full((len(queries[tile]), 1), FAR)
        sums = np.zeros((len(gammas), len(nearest), 1 + support.n_channels))
        distances_to = _distances_from(queries[tile], kernel)
        for rows, points, weighted_targets in zip(blocks, extended, terms, strict=True):
            distances = distances_to(points, groups and groups[0][tile, None] == groups[1][rows])
            earlier, nearest = nearest, np.minimum(nearest, distances.min(axis=1, keepdims=True))
            distances -= nearest
            for running, gamma in zip(sums, gammas, strict=True):
                running *= np.exp(-gamma * (earlier - nearest))
                running += _similarity(distances, gamma) @ weighted_targets
        return sums[..., 1:] / sums[..., :1]

    tiles = _slices(len(queries), MOST_QUERIES_PER_TILE)
    is_large = len(queries) * len(support.points) >= LEAST_PAIRS_FOR_THREADS
    return np.concatenate(list((_in_threads if is_large else map)(of_tile, tiles)), axis=1)


def _in_threads(work: Callable[[slice], Array], tiles: list[slice]) -> list[Array]:
    """Use the threads that NumPy's matrix products may have: most of the time goes on exp."""
    blas = ThreadpoolController().select(user_api="blas")
    n_threads = min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, tiles))


def _extended(points: Array) -> Array:
    """A column (b, ‖b‖², 1) for each point. Its product with (−2a, 1, ‖a‖²) is ‖a − b‖²."""
    return np.vstack([points.T, _squared_lengths(points), np.ones(len(points))])


def _distances_from(queries: Array, kernel: str | Kernel) -> Callable[..., Array]:
    """A function from extended points to the kernel's d, of shape (queries, points)."""
    to_distance, lengths = kernel_function(kernel), _squared_lengths(queries)
    factors = np.column_stack([-2 * queries, np.ones(len(queries)), lengths])

    def distances_to(points: Array, is_hidden: Array | None = None) -> Array:
        squared = factors @ points
        hidden = slice(0) if is_hidden is None else np.flatnonzero(is_hidden)
        squared.flat[hidden] = 1 + lengths.max()  # so that a row is not close to itself
        for query in np.flatnonzero(squared.min(axis=1) <= CLOSE * lengths):
            close = np.flatnonzero(squared[query] <= CLOSE * lengths[query])
            squared[query, close] = _squared_lengths(points[:-2, close].T - queries[query])
        distances = to_distance(squared, np)
        distances.flat[hidden] = np.inf
        return distances

    return distances_to


def _squared_lengths(points: Array) -> Array:
    return np.einsum("ij,ij->i", points, points, dtype=np.float64)


def _similarity(excess: Array, gamma: float) -> Array:
    exponents = -gamma * excess
    if exponents.min() < LEAST_EXPONENT:
        np.maximum(exponents, LEAST_EXPONENT, out=exponents)
    return np.exp(exponents, out=exponents)


def _weighted_targets(support: Support) -> Any:
    """wᵢ, and beside it wᵢyᵢ: of shape (rows, 1 + channels). For many classes it is sparse."""
    weights, n_rows = support.weights[:, None], len(support.targets)
    if support.n_classes is None:
        return np.hstack([weights, weights * support.targets])
    if support.n_classes <= MOST_DENSE_CLASSES:
        one_hot = support.targets[:, None] == np.arange(support.n_classes)
        return np.hstack([weights, weights * one_hot])
    cells = support.weights, support.targets, np.arange(n_rows + 1)
    by_class = sparse.csr_array(cells, (n_rows, support.n_classes))
    return sparse.hstack([sparse.csr_array(weights), by_class], format="csr")


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, length, step)]
