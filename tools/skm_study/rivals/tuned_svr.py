"""`TunedSVC`'s counterpart for the regression tables."""

from dataclasses import dataclass
from typing import Self

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.svm import SVR

from skm._checks import Array
from skm.baselines import gamma_grid
from skm.engine.svm_search import Folds, best_svm, decision_values


@dataclass(repr=False, eq=False)
class TunedSVR(RegressorMixin, BaseEstimator):
    """It expects standardised targets."""

    gamma_factors: tuple[float, ...]
    folds: Folds

    def fit(self, X: Array, y: Array) -> Self:
        self.svr_ = best_svm(SVR, X, y, gamma_grid(X, self.gamma_factors), self.folds)
        return self

    def predict(self, X: Array) -> Array:
        return decision_values(self.svr_, X)
