"""What the machines share: labels of ±1, one-against-rest, and execution in dual form."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from skm._checks import Array, check_positive
from skm._fitted import all_or_nothing, labelled_rows, query_rows
from skm.svm.kernels import Kernel, KernelFunction

MOST_ROWS_IN_A_GRAM_MATRIX = 10_000  # 800 MB, and a solver needs several copies


class Solution(NamedTuple):
    coefficients: Array  # a weight for each feature, or αᵢyᵢ for each training row
    bias: float
    n_iter: int


class Machine(ClassifierMixin, BaseEstimator, ABC):
    """One binary machine, or with more classes one for each class against the rest."""

    classes_: Array

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on X (rows, columns) and its classes y (rows,)."""
        points, labels = labelled_rows(self, X, y, dtype=np.float64)
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        solutions = [self._solve(points, np.where(labels == c, 1.0, -1.0)) for c in positives]
        coefficients, self.intercept_, self.n_iter_ = map(np.array, zip(*solutions, strict=True))
        self._keep(points, coefficients)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """For X (rows, columns): (rows,), positive for the second of two; or (rows, classes)."""
        scores = self._scores(query_rows(self, X, dtype=np.float64)) + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """The predicted class for X (rows, columns), of shape (rows,)."""
        scores = self.decision_function(X)
        best = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[best]

    @abstractmethod
    def _solve(self, X: Array, y: Array) -> Solution: ...

    def _keep(self, X: Array, coefficients: Array) -> None:
        self.coef_ = coefficients

    def _scores(self, X: Array) -> Array:
        return X @ self.coef_.T


@dataclass(repr=False, eq=False)
class KernelMachine(Machine):
    """f(x) = Σᵢ αᵢ yᵢ K(x, xᵢ) + b, summed over the support vectors: the rows with αᵢ > 0.

    `alpha_` has a row for each machine and a column for each training row. `support_`,
    `support_vectors_` and `dual_coef_` (αᵢyᵢ) are named as in scikit-learn.
    """

    kernel: str | KernelFunction = "rbf"
    C: float = 1.0
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0

    @property
    def coef_(self) -> Array:  # type: ignore[override]
        """The primal weights w = Σᵢ αᵢ yᵢ xᵢ, so that f(x) = w·x + b."""
        check_is_fitted(self)
        if self.kernel_.kind != "linear":
            raise AttributeError(f"coef_ needs the linear kernel, but this is {self.kernel!r}")
        return self.dual_coef_ @ self.support_vectors_

    def pruned(self, share: float) -> Self:
        """A copy without that `share` of each machine's support vectors, smallest α first."""
        check_is_fitted(self)
        if check_positive("share", share, or_zero=True) > 1:
            raise ValueError(f"share must be from 0 to 1, got {share}")
        model, coefficients = copy.copy(self), np.zeros_like(self.alpha_)
        coefficients[:, self.support_] = self.dual_coef_
        for row in coefficients:
            support = np.flatnonzero(row)
            smallest_first = support[np.abs(row[support]).argsort(kind="stable")]
            row[smallest_first[: round(share * len(support))]] = 0
        model._keep_coefficients(coefficients)
        model.support_vectors_ = self.support_vectors_[np.isin(self.support_, model.support_)]
        return model

    def _kernel_for(self, X: Array) -> Kernel:
        if self.gamma == "scale":
            return Kernel(self.kernel, 1 / (X.shape[1] * X.var() or 1), self.degree, self.coef0)
        return Kernel(self.kernel, check_positive("gamma", self.gamma), self.degree, self.coef0)

    def _bound(self) -> float:
        return np.inf if np.inf == self.C else check_positive("C", self.C)

    def _keep(self, X: Array, coefficients: Array) -> None:
        self._keep_coefficients(coefficients)
        self.kernel_, self.support_vectors_ = copy.deepcopy(self._kernel_for(X)), X[self.support_]

    def _keep_coefficients(self, coefficients: Array) -> None:
        self.alpha_ = np.abs(coefficients)
        self.support_ = np.flatnonzero(self.alpha_.any(axis=0))
        self.dual_coef_ = coefficients[:, self.support_]

    def _scores(self, X: Array) -> Array:
        if self.kernel_.kind == "linear":  # the primal form: one product, however many vectors
            return super()._scores(X)
        return self.kernel_.expand(X, self.support_vectors_, self.dual_coef_.T)


def gram_matrix(kernel: Kernel, X: Array) -> Array:
    if len(X) > MOST_ROWS_IN_A_GRAM_MATRIX:
        raise ValueError(
            f"the Gram matrix of {len(X):,} rows would take {8e-9 * len(X) ** 2:.1f} GB. Above "
            f'{MOST_ROWS_IN_A_GRAM_MATRIX:,} rows, use SVMClassifier(solver="chunking").'
        )
    return kernel(X, X)
