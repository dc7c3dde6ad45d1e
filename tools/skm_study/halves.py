"""The lecture's kind of problem: two classes on either side of a straight line."""

import numpy as np

from skm._checks import Array

NORMAL, OFFSET = np.array([0.6, 0.8]), 0.3
GAP = 0.05


def signed_distance(X: Array) -> Array:
    """From the true border, positive on the side of class 1."""
    return X @ NORMAL - OFFSET


def make_halves(n_samples: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Standard normal points in a plane, moved apart so that none is within GAP of the border."""
    X = rng.standard_normal((n_samples, 2))
    side = np.sign(signed_distance(X))
    return X + GAP * side[:, None] * NORMAL, (side > 0).astype(np.int64)


def flip_labels(y: Array, share: float, rng: np.random.Generator) -> Array:
    """Labels of 0 and 1, with that share of them changed."""
    return np.where(rng.permutation(len(y)) < round(share * len(y)), 1 - y, y)
