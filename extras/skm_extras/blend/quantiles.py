"""Quantiles of the support's targets, under each query's weights."""

from collections.abc import Iterable

import numpy as np

from skm._checks import Array


def weighted_quantiles(targets: Array, tiles: Iterable[Array], levels: Array) -> Array:
    """The least target at which the weights add up to each level: (queries, levels, targets)."""
    orders, found = np.argsort(targets, axis=0).T, []
    for weights in tiles:
        places = [order[_places(weights[:, order], levels)] for order in orders]
        found.append(np.stack([targets[rows, k] for k, rows in enumerate(places)], axis=2))
    return np.concatenate(found)


def _places(weights: Array, levels: Array) -> Array:
    totals = weights.cumsum(axis=1)
    return np.array([total.searchsorted(levels * total[-1]) for total in totals])
