"""Which rows go into each step of an estimator's training."""

import numpy as np
from scipy.stats import hypergeom

from skm._checks import Array
from skm.engine.padding import NO_ROW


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
