"""Which rows the encoders learn from: each distinct one once, in folds and in batches."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import hypergeom

from skm._checks import Array
from skm.engine.padding import NO_ROW

if TYPE_CHECKING:  # or pages that use this file would load TensorFlow
    from skm.head import Support

Folds = list[tuple[Array, Array]]

FEWEST_DISTINCT_ROWS = 30
MOST_ROWS_PER_COMBINATION = 4
N_FOLDS = 3
MOST_HELD_OUT = 500  # in each fold


class Distinct(NamedTuple):
    firsts: Array  # the position of each distinct row
    origins: Array  # for every row, which of those it is
    groups: Array  # of the distinct rows

    def mean_of(self, values: Array) -> Array:
        """For each distinct row, over its copies."""
        return np.bincount(self.origins, values) / np.bincount(self.origins)


def in_groups(groups: ArrayLike, n_rows: int, positions: Array) -> Distinct:
    """The rows at `positions`, in the user's own groups, which are final."""
    if np.shape(groups) != (n_rows,):
        raise ValueError(f"groups has shape {np.shape(groups)}, but there are {n_rows} rows")
    codes, _ = pd.factorize(np.asarray(groups, object))
    if codes.min() < 0:
        raise ValueError(f"groups has no value for row {codes.argmin()}")
    return _all_distinct(codes[positions])


def without_copies(X: pd.DataFrame | Array, targets: Array) -> Distinct:
    """Copies become one row. Left in, they would teach that the nearest row is always right.

    Equal rows are no copies if their targets mostly differ, or if the columns allow so few
    combinations that rows must repeat. New rows will have such equals too, so those stay.
    """
    equals = _equal_rows(X)
    origins = _equal_rows(pd.DataFrame(np.column_stack([equals, targets])))
    firsts = np.unique(origins, return_index=True)[1]
    n_rows, n_targets = np.bincount(equals), np.bincount(equals[firsts])
    if len(n_rows) < FEWEST_DISTINCT_ROWS or n_rows.max() == 1:
        return _all_distinct(np.arange(len(X)))
    if np.mean(n_targets[n_rows > 1] > 1) > 0.5 or _must_repeat(X):
        return _all_distinct(np.arange(len(X)))
    return Distinct(firsts, origins, equals[firsts].astype(np.int32))


def for_training(rows: Support, distinct: Distinct) -> Support:
    """Regression targets are standardised, and the rows of each class have a mean weight of 1.

    A heavy class changes the odds, and not which rows are alike. So its weight counts in the
    predictions alone: in the loss, it would only let a few rows drown the others.
    """
    merged = rows.take(distinct.firsts)
    weights = np.bincount(distinct.origins, rows.weights)
    if rows.n_classes is None:
        targets = _standardised(merged.targets, distinct.mean_of(rows.weights))
        return merged._replace(targets=targets, weights=weights / weights.mean())
    means = pd.Series(weights).groupby(merged.targets).transform("mean").to_numpy()
    return merged._replace(weights=weights / means)


def _all_distinct(groups: Array) -> Distinct:
    return Distinct(np.arange(len(groups)), np.arange(len(groups)), groups.astype(np.int32))


def _equal_rows(X: pd.DataFrame | Array) -> Array:
    """A number for each row, which equal rows share."""
    if isinstance(X, pd.DataFrame):
        return pd.factorize(pd.util.hash_pandas_object(X, index=False, categorize=False))[0]
    return pd.factorize(np.array([image.tobytes() for image in X], object))[0]


def _must_repeat(X: pd.DataFrame | Array) -> bool:
    if not isinstance(X, pd.DataFrame):
        return False
    n_values = [_equal_rows(X.iloc[:, [position]]).max() + 1 for position in range(X.shape[1])]
    return bool(np.log(len(X) / MOST_ROWS_PER_COMBINATION) > np.log(n_values).sum())


def _standardised(targets: Array, weights: Array) -> Array:
    largest = np.abs(targets).max(axis=0)
    targets = targets / np.where(largest > 0, largest, 1)  # or their squares could overflow
    centred = targets - np.average(targets, axis=0, weights=weights)
    deviation = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    return centred / np.where(deviation > 0, deviation, 1)


def inner_folds(rows: Support, groups: Array, rng: np.random.Generator) -> Folds:
    """Rows to train on and rows to score on. A group stays on one side."""
    strata = rows.targets if rows.n_classes else np.zeros(len(groups))
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    n_piles = min(len(first_rows), max(N_FOLDS, len(groups) // MOST_HELD_OUT))
    pile = dealt(strata[first_rows], n_piles, rng)[group_of]
    return [
        (np.flatnonzero(pile != k), rng.permutation(np.flatnonzero(pile == k))[: 2 * MOST_HELD_OUT])
        for k in range(min(N_FOLDS, n_piles))
    ]


def dealt(labels: Array, n_piles: int, rng: np.random.Generator) -> Array:
    """A pile for each row, dealt out like cards, so that each pile gets its share of a class."""
    piles = np.empty(len(labels), np.int32)
    piles[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % n_piles
    return piles


def random_batches(n_rows: int, batch_size: int, steps: int, rng: np.random.Generator) -> Array:
    """Row indices of shape (steps, batch_size). All are full, and none holds a row twice."""
    size = min(batch_size, n_rows)
    per_epoch = n_rows // size
    epochs = [rng.permutation(n_rows)[: per_epoch * size] for _ in range(-(-steps // per_epoch))]
    return np.concatenate(epochs, dtype=np.int32).reshape(-1, size)[:steps]


def stratified_batches(
    labels: Array, batch_size: int, steps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Batches with equally many rows of each class, and a weight per row that undoes the bias.

    Leave-one-out needs two rows of a class. If there is no room for two of each, a batch
    draws its classes first, the larger ones more often, which keeps the weights close to equal.
    NO_ROW fills the places that a small class leaves empty.
    """
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    per_class = min(max(2, batch_size // len(counts)), counts.max())
    chosen, chances = _drawn_classes(counts, batch_size // per_class, steps, rng)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(counts[:-1]))
    rows = np.full((*chosen.shape, per_class), NO_ROW, np.int32)
    places = np.argsort(chosen, axis=None, kind="stable")
    turns = np.split(places, np.cumsum(np.bincount(chosen.ravel(), minlength=len(counts))[:-1]))
    for own, turn in zip(members, turns, strict=True):
        if len(turn):
            drawn = own[random_batches(len(own), per_class, len(turn), rng)]
            rows.reshape(-1, per_class)[turn, : drawn.shape[1]] = drawn
    return rows.reshape(steps, -1), (counts / np.minimum(counts, per_class) / chances)[classes]


def _drawn_classes(
    counts: Array, n_drawn: int, steps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Different classes for each step, and each class's chance: as its size, but at most 1."""
    if n_drawn >= len(counts):
        return np.tile(np.arange(len(counts)), (steps, 1)), np.ones(len(counts))
    chances = counts * (n_drawn / counts.sum())
    while chances.max() > 1:
        sure = chances >= 1
        chances = np.where(sure, 1, counts * ((n_drawn - sure.sum()) / counts[~sure].sum()))
    # Lay the chances end to end in random order, and take the classes at points 1 apart.
    chosen = np.empty((steps, n_drawn), int)
    for step in chosen:
        order = rng.permutation(len(counts))
        ends = np.cumsum(chances[order])[:-1]
        step[:] = order[np.searchsorted(ends, rng.random() + np.arange(n_drawn))]
    return chosen, chances


def share_without_partner(labels: Array, batch_size: int) -> float:
    """The expected share of a random batch's rows that meet no other row of their class.

    Rows that are alone in their class are not counted, since no sampling would help them.
    """
    counts = np.unique(labels, return_counts=True)[1]
    counts, n_others = counts[counts > 1], len(labels) - 1
    alone = hypergeom.pmf(0, n_others, counts - 1, min(batch_size - 1, n_others))
    return float(counts @ alone / len(labels))
