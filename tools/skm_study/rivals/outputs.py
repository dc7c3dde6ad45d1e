"""A network's output layer, fitted once more with dropout off."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def refitted(model: Any) -> Pipeline:
    """A trained network, whose output layer `fit` replaces with a logistic regression."""
    return make_pipeline(FrozenEstimator(model), output_layer())


def output_layer() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=10_000))
