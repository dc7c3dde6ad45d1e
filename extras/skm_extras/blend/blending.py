"""Choices made on rows that an encoder has not trained on.

Its leave-one-out error on its own training rows would favour the encoder that overfits most.
"""

import numpy as np
from scipy.optimize import nnls

from skm._checks import Array
from skm.head import Support
from skm_extras.blend.batches import dealt

N_FOLDS = 3
MOST_HELD_OUT = 500  # in each fold
GAMMA_FACTORS = (0.5, 1.0, 2.0, 4.0, 8.0)  # of the γ that an encoder trained with
SHRINKAGE = 10.0  # pulls the shares together, by about as much as so many rows would


def inner_folds(
    rows: Support, groups: Array, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Rows to train on and rows to score on. A group stays on one side."""
    strata = rows.targets if rows.n_classes else np.zeros(len(groups))
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    n_piles = min(len(first_rows), max(N_FOLDS, len(groups) // MOST_HELD_OUT))
    pile = dealt(strata[first_rows], n_piles, rng)[group_of]
    return [
        (np.flatnonzero(pile != k), rng.permutation(np.flatnonzero(pile == k))[: 2 * MOST_HELD_OUT])
        for k in range(min(N_FOLDS, n_piles))
    ]


def residuals(predictions: Array, targets: Array, weights: Array) -> Array:
    """Weighted errors of shape (candidates, rows × channels). A label stands for a 1 among 0s."""
    errors = predictions.copy()
    if targets.ndim == 1:
        errors[:, np.arange(len(targets)), targets] -= 1
    else:
        errors -= targets
    return (errors * np.sqrt(weights)[:, None]).reshape(len(errors), -1)


def shares(errors: Array, n_rows: int) -> Array:
    """The shares, 0 or more and summing to 1, whose blend has the least squared error."""
    products = errors @ errors.T
    products /= max(products.diagonal().min(), 1e-12 * products.max(), 1e-300)
    products += (SHRINKAGE / n_rows) * np.eye(len(errors))
    # The s ≥ 0 that minimises s·Ps − 2Σs is a multiple of the one that minimises s·Ps at Σs = 1.
    root = np.linalg.cholesky(products)
    solution, _ = nnls(root.T, np.linalg.solve(root, np.ones(len(errors))))
    return solution / solution.sum()
