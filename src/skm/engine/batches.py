"""Which rows go into each step of training, and into a sample of the support."""

import numpy as np

from skm._checks import Array

NO_ROW = -1


def shuffled_batches(n_rows: int, batch_size: int, epochs: int, rng: np.random.Generator) -> Array:
    """Row indices of shape (epochs, steps, batch_size). NO_ROW fills up a short last batch."""
    steps = -(-n_rows // batch_size)
    rows = np.full((epochs, steps * batch_size), NO_ROW, np.int32)
    for epoch in rows:
        epoch[:n_rows] = rng.permutation(n_rows)
    return rows.reshape(epochs, steps, batch_size)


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
