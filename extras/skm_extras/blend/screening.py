"""A first look at each column by itself, so that training starts from the promising ones.

Among many columns of noise every row is far from every other, and the gradient says little.
"""

import numpy as np

from skm._checks import Array
from skm.head import Support

N_BINS = 8
FLOOR = 0.2  # of the mean score, since a column may matter only together with another


def relevance(rows: Support) -> Array:
    """For each column, about how much of the target's variance it explains, with a mean of 1."""
    scores = np.array([_explained(_bins(column), rows) for column in rows.points.T])
    if not scores.any():
        return np.ones(len(scores))
    return (scores / scores.mean() + FLOOR) / (1 + FLOOR)


def _bins(column: Array) -> Array:
    values, codes = np.unique(column, return_inverse=True)
    if len(values) <= N_BINS:
        return codes
    return np.searchsorted(np.quantile(column, np.arange(1, N_BINS) / N_BINS), column)


def _explained(bins: Array, rows: Support) -> float:
    """The sum of squares between the bins. A label stands for a 1 among 0s."""
    sums = np.zeros((N_BINS, rows.n_channels))
    if rows.n_classes:
        np.add.at(sums, (bins, rows.targets), rows.weights)
    else:
        np.add.at(sums, bins, rows.weights[:, None] * rows.targets)
    sizes = np.bincount(bins, rows.weights, N_BINS)
    means = sums[sizes > 0] / sizes[sizes > 0, None]
    return float(sizes[sizes > 0] @ np.square(means - sums.sum(axis=0) / sizes.sum()).sum(axis=1))
