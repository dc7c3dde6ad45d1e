"""`TunedSVC`'s counterpart for the regression tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold
from sklearn.svm import SVR

from skm._checks import Array
from skm.baselines import GAMMA_FACTORS, N_FOLDS, gamma_grid
from skm.engine.svm_search import Folds, best_svm, decision_values


@dataclass(repr=False, eq=False)
class TunedSVR(RegressorMixin, BaseEstimator):
    """It expects standardised targets."""

    gamma_factors: tuple[float, ...] = GAMMA_FACTORS
    folds: Folds | None = None

    def fit(self, X: Array, y: Array) -> Self:
        X, y = np.asarray(X, np.float64), np.asarray(y)
        folds = self.folds or list(KFold(N_FOLDS).split(X))
        self.svr_ = best_svm(SVR, X, y, gamma_grid(X, self.gamma_factors), folds)
        return self

    def predict(self, X: Array) -> Array:
        return decision_values(self.svr_, X)
