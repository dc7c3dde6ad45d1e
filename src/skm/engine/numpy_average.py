"""`head.average` at ε = 0, in NumPy's float64 and a few queries at a time.

An estimator has many encoders, each with its own size of embedding. `tiles.py` would compile for
each of them, and this needs no compiling.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from skm._checks import Array
from skm.engine.tiles import MOST_DENSE_CLASSES
from skm.head import Kernel, Support, is_gaussian

Groups = tuple[Array, Array]  # of the queries and of the support; a query may not see its own

MOST_PAIRS_PER_TILE = 2**22
MOST_QUERIES_PER_TILE = 64
ROWS_PER_BLOCK = 2048  # so that a block stays in the cache
LEAST_EXPONENT = -600.0  # below about −700, exp is many times slower


def averages(
    queries: Array,
    support: Support,
    kernel: Kernel,
    gammas: Sequence[float],
    groups: Groups | None = None,
) -> Array:
    """The weighted average of the targets for each γ, of shape (gammas, queries, channels)."""
    blocks = _slices(len(support.points), ROWS_PER_BLOCK)
    terms = [_weighted_targets(support.take(rows)) for rows in blocks]
    result = np.empty((len(gammas), len(queries), support.n_channels))
    for tile, excess, _ in _excess_distances(queries, support.points, kernel, groups):
        sums, totals = np.zeros(result[:, tile].mT.shape), np.zeros((len(gammas), excess.shape[1]))
        for rows, weighted_targets in zip(blocks, terms, strict=True):
            for index, gamma in enumerate(gammas):
                similarity = _similarity(excess[rows], gamma)
                sums[index] += weighted_targets @ similarity
                totals[index] += support.weights[rows] @ similarity
        result[:, tile] = (sums / totals[:, None]).mT
    return result


def weights(
    queries: Array, support: Support, kernel: Kernel, gamma: float
) -> Iterator[tuple[slice, Array, Array]]:
    """For each tile of queries: each row's share of the average, (queries, rows), and log Σ wᵢK."""
    for tile, excess, nearest in _excess_distances(queries, support.points, kernel):
        relative = support.weights * _similarity(excess, gamma).T
        total = relative.sum(axis=1)
        yield tile, relative / total[:, None], np.log(total) - gamma * nearest


def _excess_distances(
    queries: Array, points: Array, kernel: Kernel, groups: Groups | None = None
) -> Iterator[tuple[slice, Array, Array]]:
    """For each tile: how much further each point is than a query's nearest, and that nearest.

    Distances are the kernel's d, of shape (points, queries). The next tile overwrites them.
    """
    by_product, lengths = is_gaussian(kernel), np.einsum("ij,ij->i", points, points)[:, None]
    step = min(len(queries), MOST_QUERIES_PER_TILE, 1 + MOST_PAIRS_PER_TILE // len(points))
    space = np.empty(len(points) * step)
    for tile in _slices(len(queries), step):
        excess = space[: len(points) * len(queries[tile])].reshape(len(points), -1)
        doubled, least = -2 * queries[tile].T, np.inf
        for rows in _slices(len(points), ROWS_PER_BLOCK):
            block = excess[rows]
            if by_product:  # ‖a − b‖², but for the query's ‖a‖², which all points share
                np.matmul(points[rows], doubled, out=block)
                block += lengths[rows]
            else:
                block[:] = kernel(cdist(points[rows], queries[tile], "sqeuclidean"), np)
            if groups is not None:
                np.putmask(block, groups[1][rows, None] == groups[0][tile], np.inf)
            least = np.minimum(least, block.min(axis=0))
        excess -= least
        shared = np.square(queries[tile]).sum(axis=1) if by_product else 0
        yield tile, excess, np.maximum(least + shared, 0)


def _similarity(excess: Array, gamma: float) -> Array:
    exponents = -gamma * excess
    return np.exp(np.maximum(exponents, LEAST_EXPONENT, out=exponents), out=exponents)


def _weighted_targets(support: Support) -> Any:
    """wᵢyᵢ, of shape (channels, rows). For many classes it is sparse."""
    if support.n_classes is None:
        return support.weights * support.targets.T
    if support.n_classes <= MOST_DENSE_CLASSES:
        return support.weights * (np.arange(support.n_classes)[:, None] == support.targets)
    n_rows = len(support.targets)
    columns = support.weights, support.targets, np.arange(n_rows + 1)
    return sparse.csc_array(columns, (support.n_classes, n_rows))


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, length, step)]
