"""The models that the SKM is compared with. Any tuning uses the training rows alone."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC
from sklearn.utils import Tags, check_array

import skm
from skm._checks import Array, check_count
from skm._fitted import all_or_nothing, labelled_rows, query_rows
from skm.engine.svm_search import Folds, best_svm, decision_values
from skm.svm import Kernel

__all__ = [
    "LeastSquaresKernel",
    "NetworkSVCBag",
    "RBFNetwork",
    "RawKernelAverage",
    "TunedSVC",
    "nca_classifier",
    "network_plus_svc",
    "tuned_neighbours",
]

N_FOLDS = 3
NCA_NEIGHBOURS = 5  # a search on the rows that NCA has fitted would favour too few
GAMMA_FACTORS = (0.1, 0.5, 2.0, 10.0)


def gamma_grid(X: Array, factors: tuple[float, ...] = GAMMA_FACTORS) -> list[float]:
    """Multiples of 1 ÷ the total variance, so that a search follows the scale of X."""
    variance = float(X.var(axis=0).sum()) or 1.0
    return [factor / variance for factor in factors]


class Baseline(ClassifierMixin, BaseEstimator, ABC):
    """Checks the data as scikit-learn does, so that a subclass sees arrays and labels 0, 1, …"""

    classes_: Array

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune and fit on X (rows, columns) and its classes y (rows,)."""
        self._fit(*labelled_rows(self, X, y, allow_one_class=True))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The predicted class for X (rows, columns), of shape (rows,)."""
        return self._predict(query_rows(self, X))

    @abstractmethod
    def _fit(self, X: Array, labels: Array) -> None: ...

    @abstractmethod
    def _predict(self, X: Array) -> Array: ...


@dataclass(repr=False, eq=False)
class TunedSVC(Baseline):
    """scikit-learn's Gaussian SVC, with C and γ chosen by cross-validation.

    Args:
        gamma: Give it to search C alone.
        gamma_factors: Otherwise γ is one of these ÷ the total variance of X.
        folds: Pairs of positions to train and to score on. By default 3 stratified folds.
    """

    gamma: float | None = None
    gamma_factors: tuple[float, ...] = GAMMA_FACTORS
    folds: Folds | None = None

    def decision_function(self, X: ArrayLike) -> Array:
        """The SVC's output for X (rows, columns): (rows,) for two classes, or (rows, classes)."""
        X = query_rows(self, X)
        is_binary = len(self.classes_) == 2
        return decision_values(self.svc_, X) if is_binary else self.svc_.decision_function(X)

    def _fit(self, X: Array, labels: Array) -> None:
        X = X.astype(np.float64)
        gammas = gamma_grid(X, self.gamma_factors) if self.gamma is None else [self.gamma]
        folds = self.folds or list(StratifiedKFold(N_FOLDS).split(X, labels))
        self.svc_ = best_svm(SVC, X, self.classes_[labels], gammas, folds)

    def _predict(self, X: Array) -> Array:
        if len(self.classes_) > 2:
            return self.svc_.predict(X)
        return self.classes_[(decision_values(self.svc_, X) > 0).astype(int)]


def network_plus_svc(network: BaseEstimator) -> Pipeline:
    """NN+SVC: a pipeline of the network and a `TunedSVC` on its embedding.

    Args:
        network: Such as `skm.post_network()`. Fewer `epochs` stop it early.
    """
    return make_pipeline(network, TunedSVC())


@dataclass(repr=False, eq=False)
class NetworkSVCBag(Baseline):
    """NN+SVC pairs that vote, each with its own initial weights and order of batches.

    All see every row. A bootstrap sample would put copies of a row on both sides of the
    SVC's cross-validation, and so reward a kernel that only memorises.

    Args:
        network: Such as `skm.post_network()`. Its `random_state` seeds all the pairs.
        n_members: The number of pairs.
    """

    network: BaseEstimator
    n_members: int = 5

    def _fit(self, X: Array, labels: Array) -> None:
        first_seed = self.network.random_state
        n_others = check_count("n_members", self.n_members) - 1
        seeds = [first_seed, *np.random.default_rng(first_seed).integers(2**63, size=n_others)]
        networks = [clone(self.network).set_params(random_state=seed) for seed in seeds]
        self.members_ = [network_plus_svc(n).fit(X, self.classes_[labels]) for n in networks]

    def _predict(self, X: Array) -> Array:
        votes = sum(member.predict(X)[:, None] == self.classes_ for member in self.members_)
        return self.classes_[np.argmax(votes, axis=1)]


@dataclass(repr=False, eq=False)
class RBFNetwork(Baseline):
    """Gaussian basis functions on k-means centres, under a ridge output layer.

    Args:
        n_centres: The number of basis functions.
        gamma: Their γ. By default it is chosen by leave-one-out error, as the ridge penalty is.
        random_state: The seed of k-means.
    """

    n_centres: int = 100
    gamma: float | None = None
    random_state: int | None = None

    def decision_function(self, X: ArrayLike) -> Array:
        """The output for X (rows, columns): (rows,) for two classes, or (rows, classes)."""
        X = query_rows(self, X)
        return self.output_.decision_function(Kernel("rbf", self.gamma_)(X, self.centres_))

    def _fit(self, X: Array, labels: Array) -> None:
        clusters = KMeans(min(self.n_centres, len(X)), random_state=self.random_state)
        self.centres_, y = clusters.fit(X).cluster_centers_, self.classes_[labels]
        penalties = np.logspace(-6, 2, 9)
        layers = {
            gamma: RidgeClassifierCV(penalties).fit(Kernel("rbf", gamma)(X, self.centres_), y)
            for gamma in (gamma_grid(X) if self.gamma is None else [self.gamma])
        }
        self.gamma_ = max(layers, key=lambda gamma: layers[gamma].best_score_)
        self.output_ = layers[self.gamma_]

    def _predict(self, X: Array) -> Array:
        return self.output_.predict(Kernel("rbf", self.gamma_)(X, self.centres_))


@dataclass(repr=False, eq=False)
class LeastSquaresKernel(Baseline):
    """Coefficients c that solve K·c = y by least squares, with no penalty, for two classes.

    Args:
        gamma: γ of the Gaussian kernel.
    """

    gamma: float = 1.0

    def decision_function(self, X: ArrayLike) -> Array:
        """For X (rows, columns), the fitted value minus ½, where the classes are 0 and 1."""
        return self._values(query_rows(self, X)) - 0.5

    def _fit(self, X: Array, labels: Array) -> None:
        if len(self.classes_) > 2:
            raise ValueError(f"Only binary classification is supported, but y has {self.classes_}")
        if self.classes_.tolist() in ([0], [1]):  # a small batch may hold only one of them
            self.classes_, labels = np.arange(2), labels + int(self.classes_[0])
        self.support_ = X.copy()
        self.coefficients_ = np.linalg.lstsq(Kernel("rbf", self.gamma)(X, X), labels)[0]

    def _predict(self, X: Array) -> Array:
        return self.classes_[(self._values(X) > 0.5).astype(int)]

    def _values(self, X: Array) -> Array:
        return Kernel("rbf", self.gamma).expand(X, self.support_, self.coefficients_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@dataclass(repr=False, eq=False)
class RawKernelAverage(Baseline):
    """The SKM's head on the columns as they are, with no encoder.

    Args:
        gamma: γ of the Gaussian kernel. By default it is chosen by leave-one-out accuracy.
    """

    gamma: float | None = None

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probabilities of `classes_` for X (rows, columns), of shape (rows, classes)."""
        return self._probabilities(query_rows(self, X))

    def _fit(self, X: Array, labels: Array) -> None:
        def accuracy(gamma: float) -> float:
            probabilities = skm.leave_one_out_average(
                X, labels, gamma=gamma, epsilon=0, n_classes=len(self.classes_)
            )
            return float(np.mean(probabilities.argmax(axis=1) == labels))

        # An average needs a narrower kernel than an SVM, which can subtract.
        gammas = gamma_grid(X, (1.0, 3.0, 10.0, 30.0, 100.0))
        self.gamma_ = max(gammas, key=accuracy) if self.gamma is None else self.gamma
        self.support_, self.labels_ = X.copy(), labels

    def _predict(self, X: Array) -> Array:
        return self.classes_[self._probabilities(X).argmax(axis=1)]

    def _probabilities(self, X: Array) -> Array:
        rows, n_classes = (self.support_, self.labels_), len(self.classes_)
        return skm.kernel_average(X, *rows, gamma=self.gamma_, epsilon=0, n_classes=n_classes)


def tuned_neighbours() -> GridSearchCV:
    """k-nearest neighbours, with k chosen by cross-validation."""
    exact = Neighbours(algorithm="kd_tree")  # the brute search expands the square, which cancels
    return GridSearchCV(exact, {"n_neighbors": [1, 5, 15, 35]}, cv=N_FOLDS)


class Neighbours(KNeighborsClassifier):
    """scikit-learn's, but on its own copy of X, which later edits cannot reach."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return super().fit(copy.deepcopy(X), y)


def nca_classifier(n_components: int = 4, random_state: int | None = None) -> Pipeline:
    """A vote of 5 neighbours after NCA, which is leave-one-out training of a linear encoder.

    Args:
        n_components: The size of the embedding, or the number of columns if that is less.
        random_state: The seed of NCA's first guess.
    """
    nca = CappedNCA(n_components, random_state=random_state)
    vote = Neighbours(NCA_NEIGHBOURS, weights="distance", algorithm="kd_tree")
    return Pipeline([("neighborhoodcomponentsanalysis", nca), ("neighbours", vote)])


class CappedNCA(NeighborhoodComponentsAnalysis):
    """scikit-learn's NCA, but it asks for no more components than X has columns."""

    n_components: int | None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the linear map from X (rows, columns) and its classes y (rows,)."""
        wanted = self.n_components
        self.n_components = wanted and min(wanted, check_array(X).shape[1])
        try:
            return super().fit(X, y)
        finally:
            self.n_components = wanted
