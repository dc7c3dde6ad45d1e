"""The choice of C and γ for scikit-learn's Gaussian SVMs.

It chooses what `GridSearchCV` would, but faster, by sharing each kernel matrix among all folds
and values of C.
"""

from collections.abc import Sequence

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances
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
            errors = _predicted(machine, score_on) - y[held_out]
        scores.append(np.mean(errors == 0) if kind is SVC else -np.mean(np.square(errors)))
        if np.abs(machine.dual_coef_).max(initial=0) < C:
            break  # the bound is not reached, so any larger C gives the same machine
    return scores + scores[-1:] * (len(C_GRID) - len(scores))


def _predicted(machine: SVC | SVR, gram: Array) -> Array:
    """`machine.predict(gram)`, whose checks and loop take as long as the fit."""
    if len(machine.intercept_) > 1:
        return machine.predict(gram)
    values = gram[:, machine.support_] @ machine.dual_coef_[0] + machine.intercept_[0]
    return machine.classes_[(values >= 0).astype(int)] if isinstance(machine, SVC) else values


def decision_values(machine: SVC | SVR, X: Array) -> Array:
    """As a matrix product, which is several times faster than the machine's own loop."""
    X, vectors = np.asarray(X, np.float64), machine.support_vectors_
    if not len(vectors):
        return np.full(len(X), machine.intercept_[0])
    # −γ‖a − b‖² is 2γa·b − γ‖a‖² − γ‖b‖², which loses least around the vectors' centre.
    a, b = (np.sqrt(machine.gamma) * (rows - vectors.mean(axis=0)) for rows in (X, vectors))
    left = np.column_stack([2 * a, -np.square(a).sum(axis=1), -np.ones(len(a))])
    right = np.vstack([b.T, np.ones(len(b)), np.square(b).sum(axis=1)])
    parts = [np.exp(left[rows] @ right) @ machine.dual_coef_[0] for rows in gen_batches(len(X), 64)]
    return np.concatenate(parts) + machine.intercept_[0]
