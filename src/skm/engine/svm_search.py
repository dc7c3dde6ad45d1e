"""The choice of C and γ for scikit-learn's Gaussian SVMs.

It chooses what `GridSearchCV` would, but faster, by sharing each kernel matrix among all folds
and values of C.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.svm import SVC, SVR
from sklearn.utils import gen_batches

from skm._checks import Array

Folds = Sequence[tuple[Array, Array]]

C_GRID = (1.0, 10.0, 100.0)


def best_svm(kind: type, X: Array, y: Array, gammas: Sequence[float], folds: Folds) -> SVC | SVR:
    """An unfitted SVC or SVR, with the settings that score best on the folds."""
    distances = euclidean_distances(X, squared=True)
    scores = np.zeros((len(C_GRID), len(gammas)))
    for column, gamma in enumerate(gammas):
        gram = np.exp(-gamma * distances)
        for train, held_out in folds:
            if np.ptp(y[train]) > 0:  # one class alone cannot be fitted, and favours no setting
                scores[:, column] += _score_for_each_C(kind, gram, y, train, held_out)
    best_C, best_gamma = np.unravel_index(scores.argmax(), scores.shape)
    return kind(C=C_GRID[best_C], gamma=gammas[int(best_gamma)])


def _score_for_each_C(
    kind: type, gram: Array, y: Array, train: Array, held_out: Array
) -> list[float]:
    columns = gram.take(train, axis=1)
    fit_on, score_on = columns[train], columns[held_out]
    scores: list[float] = []
    for C in C_GRID:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = kind(C=C, kernel="precomputed").fit(fit_on, y[train])
            errors = machine.predict(score_on) - y[held_out]
        scores.append(np.mean(errors == 0) if kind is SVC else -np.mean(np.square(errors)))
        if np.abs(machine.dual_coef_).max(initial=0) < C:
            break  # the bound is not reached, so any larger C gives the same machine
    return scores + scores[-1:] * (len(C_GRID) - len(scores))


def decision_values(machine: SVC | SVR, X: Array) -> Array:
    """By matrix products, which is several times faster than the machine's own loop."""
    if not len(vectors := machine.support_vectors_):
        return np.full(len(X), machine.intercept_[0])
    centre = vectors.mean(axis=0)  # far from the origin, a product loses the distances
    kernel = partial(rbf_kernel, Y=vectors - centre, gamma=machine.gamma)
    parts = [kernel(X[rows] - centre) @ machine.dual_coef_[0] for rows in gen_batches(len(X), 1024)]
    return np.concatenate(parts) + machine.intercept_[0]
