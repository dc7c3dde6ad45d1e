"""Other ways to predict from a trained model's embedding. Each is fitted with dropout off."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skm._checks import Array
from skm.engine.svm_search import decision_values


def refitted(model: Any) -> Pipeline:
    """A trained network, whose output layer `fit` replaces with a logistic regression."""
    return make_pipeline(FrozenEstimator(model), output_layer())


def output_layer() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=10_000))


class QuickSVC(ClassifierMixin, BaseEstimator):
    """An SVC for the labels 0 and 1 that tunes nothing: C = 10, and γ = 1 ÷ the total variance."""

    def fit(self, X: Array, y: Array) -> Self:
        variance = float(np.var(X, axis=0, dtype=float).sum())
        self.svc_ = SVC(C=10, gamma=1 / variance if variance > 1e-12 else 1).fit(X, y)
        return self

    def predict(self, X: Array) -> Array:
        return (decision_values(self.svc_, X) > 0).astype(int)
