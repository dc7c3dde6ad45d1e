"""The choice of C and γ for scikit-learn's Gaussian SVMs.

It chooses what `GridSearchCV` would, but faster, by sharing each kernel matrix among all folds
and values of C.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.svm import SVC, SVR

from skm._checks import Array
from skm.svm import Kernel

Folds = Sequence[tuple[Array, Array]]

C_GRID = (1.0, 10.0, 100.0)


def best_svm(kind: type, X: Array, y: Array, gammas: Sequence[float], folds: Folds) -> SVC | SVR:
    """A fitted SVC or SVR, with the settings that score best on the folds."""
    distances = cdist(X, X, "sqeuclidean")
    scores = np.zeros((len(C_GRID), len(gammas)))
    for column, gamma in enumerate(gammas):
        gram = np.exp(-gamma * distances)
        for train, held_out in folds:
            if (y[train] != y[train[0]]).any():  # one class cannot be fitted, and favours no γ
                scores[:, column] += _score_for_each_C(kind, gram, y, train, held_out)
    best_C, best_gamma = np.unravel_index(scores.argmax(), scores.shape)
    centre = np.median(X, axis=0)  # libsvm trains on a² − 2ab + b², which cancels far from 0
    machine = kind(C=C_GRID[best_C], gamma=gammas[int(best_gamma)]).fit(X - centre, y)
    machine.support_vectors_ = X[machine.support_]
    return machine


def _score_for_each_C(
    kind: type, gram: Array, y: Array, train: Array, held_out: Array
) -> list[float]:
    columns = gram.take(train, axis=1)
    fit_on, score_on = columns[train], columns[held_out]
    scores: list[float] = []
    for C in C_GRID:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = kind(C=C, kernel="precomputed").fit(fit_on, y[train])
            found, truth = machine.predict(score_on), y[held_out]
        scores.append(np.mean(found == truth) if kind is SVC else -np.mean((found - truth) ** 2))
        if np.abs(machine.dual_coef_).max(initial=0) < C:
            break  # the bound is not reached, so any larger C gives the same machine
    return scores + scores[-1:] * (len(C_GRID) - len(scores))


def decision_values(machine: SVC | SVR, X: Array) -> Array:
    """A block of rows at a time, which is faster than the machine's own loop."""
    kernel = Kernel("rbf", machine.gamma)
    return kernel.expand(X, machine.support_vectors_, machine.dual_coef_[0]) + machine.intercept_[0]
