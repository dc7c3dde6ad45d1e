"""The models that meet on a table, and how each is scored. Sections 12, 16 and 17 share this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer as by_column,
)
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    NeighborhoodComponentsAnalysis,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

import skm
from skm._checks import Array
from skm.baselines import NCA_NEIGHBOURS, TunedSVC
from skm.engine import metrics
from skm_extras.datasets.tables import Problem
from skm_study.measure.standings import BLEND
from skm_study.rivals.post_regression import PostSKMRegressor
from skm_study.rivals.tuned_svr import TunedSVR
from skm_study.rivals.twins import LinearTwin, SoftmaxTwin

GAMMA_FACTORS = (0.02, 0.1, 0.5, 2.0, 10.0)
NEIGHBOUR_COUNTS = (1, 3, 5, 10, 15, 35)
PENALTIES = np.logspace(-3, 3, 7)
MOST_TUNING_ROWS = 1000  # in one fit of a search; this binds on tables of over 2,250 rows
MOST_NCA_ROWS = 1500
MOST_CATEGORIES = 64
N_BANDS = 10
NUMBERS = make_column_selector(dtype_include=["number"])
TEXT = make_column_selector(dtype_exclude=["number"])


@dataclass
class Entry:
    """The training rows of one fold. Each method gives a model that is fitted on them alone."""

    rows: Problem
    seed: int
    steps: int | None = None  # of the SKM, its twin and CatBoost, for a run at toy size

    def skm(self, **changes: Any) -> Any:
        return self._blend(self._by_task(skm.SKMClassifier, skm.SKMRegressor), **changes)

    def twin(self) -> Any:
        return self._blend(self._by_task(SoftmaxTwin, LinearTwin))

    def post(self) -> Any:
        model = self._by_task(skm.post_skm, PostSKMRegressor)(random_state=self.seed)
        return self.on_numbers(model if self.steps is None else model.set_params(epochs=2))

    def svm(self) -> Any:
        kind = self._by_task(TunedSVC, TunedSVR)
        return self.on_numbers(kind(gamma_factors=GAMMA_FACTORS, folds=self._inner_folds()))

    def neighbours(self) -> Any:
        most = min(len(train) for train, _ in self._inner_folds())
        counts = [count for count in NEIGHBOUR_COUNTS if count <= most]
        kind = self._by_task(KNeighborsClassifier, KNeighborsRegressor)
        return self._tuned(kind(weights="distance", algorithm="brute"), {"n_neighbors": counts})

    def nca(self) -> Any:
        numbers = _as_numbers().fit(self.rows.X)
        X, y = numbers.transform(self.rows.X), self.rows.y
        size = min(*X.shape, 32)
        nca = NeighborhoodComponentsAnalysis(size, init="pca", random_state=self.seed)
        nca.fit(X[:MOST_NCA_ROWS], y[:MOST_NCA_ROWS])
        vote = KNeighborsClassifier(min(NCA_NEIGHBOURS, len(X)), weights="distance")
        return make_pipeline(numbers, nca, vote.fit(nca.transform(X), y))

    def forest(self) -> Any:
        kind = self._by_task(RandomForestClassifier, RandomForestRegressor)
        return self.on_numbers(kind(200, random_state=self.seed))

    def boosting(self) -> Any:
        kind = self._by_task(HistGradientBoostingClassifier, HistGradientBoostingRegressor)
        codes = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=255
        )
        text = list(range(len(TEXT(self.rows.X))))
        trees = kind(categorical_features=text or None, random_state=self.seed)
        filled = NUMBERS(self.rows.X.dropna(axis=1, how="all"))  # the trees refuse an empty column
        columns = by_column((codes, TEXT), ("passthrough", self.rows.X.columns.isin(filled)))
        return make_pipeline(columns, trees).fit(self.rows.X, self.rows.y)

    def catboost(self) -> Any:
        """With its default settings, and its own treatment of categories and missing numbers."""
        text = np.flatnonzero(self.rows.X.columns.isin(TEXT(self.rows.X)))
        # It keeps statistics for each class and category, which takes 30 times as long, or more.
        is_slow = self.rows.has_classes and self.rows.y.nunique() > 2 and len(text) > 0
        trees = self._by_task(CatBoostClassifier, CatBoostRegressor)(
            iterations=self.steps,
            cat_features=text.tolist(),
            one_hot_max_size=255 if is_slow else None,
            random_seed=self.seed,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        )
        cells = FunctionTransformer(_with_plain_text, kw_args={"positions": text})
        return make_pipeline(cells, trees).fit(self.rows.X, self.rows.y)

    def linear(self) -> Any:
        if self.rows.has_classes:
            return self._tuned(LogisticRegression(max_iter=2000), {"C": 1 / PENALTIES[::-1]})
        return self._tuned(Ridge(), {"alpha": PENALTIES})

    def constant(self) -> Any:
        return self._by_task(DummyClassifier, DummyRegressor)().fit(self.rows.X, self.rows.y)

    def on_numbers(self, model: Any) -> Pipeline:
        if not self.rows.has_classes:
            model = TransformedTargetRegressor(model, transformer=StandardScaler())
        return make_pipeline(_as_numbers(), model).fit(self.rows.X, self.rows.y)

    def _tuned(self, model: Any, grid: dict[str, Any]) -> Pipeline:
        scoring = self._by_task("accuracy", "neg_mean_squared_error")
        return self.on_numbers(GridSearchCV(model, grid, scoring=scoring, cv=self._inner_folds()))

    def _by_task(self, classifier: Any, regressor: Any) -> Any:
        return classifier if self.rows.has_classes else regressor

    def _blend(self, kind: Any, **changes: Any) -> Any:
        model = kind(steps=self.steps, random_state=self.seed, **changes)
        return model.fit(self.rows.X, self.rows.y, groups=self.rows.groups)

    def _inner_folds(self) -> list[tuple[Array, Array]]:
        folds = self.rows.folds(np.random.default_rng(self.seed))
        return [(train[:MOST_TUNING_ROWS], test[:MOST_TUNING_ROWS]) for train, test in folds]


MODELS: dict[str, Callable[[Entry], Any]] = {
    BLEND: Entry.skm,
    "The post's SKM": Entry.post,
    "Output layer": Entry.twin,
    "Linear model": Entry.linear,
    "SVM": Entry.svm,
    "Nearest neighbours": Entry.neighbours,
    "NCA": Entry.nca,
    "Random forest": Entry.forest,
    "Boosted trees": Entry.boosting,
    "CatBoost": Entry.catboost,
}


def models_for(problem: Problem) -> dict[str, Callable[[Entry], Any]]:
    return {name: fit for name, fit in MODELS.items() if problem.has_classes or name != "NCA"}


def score(model: Any, test: Problem, whole: Problem) -> dict[str, float]:
    """The error, and for a model that gives probabilities their log loss and calibration error.

    The error is the misclassification rate, or the RMSE in units of the whole table's deviation.
    """
    if not test.has_classes:
        squares = np.square(model.predict(test.X) - test.y.to_numpy())
        return {"error": np.sqrt(squares.mean()) / whole.y.std()}
    if not hasattr(model, "predict_proba"):
        return {"error": np.mean(model.predict(test.X) != test.y.to_numpy())}
    # A label that the model never saw becomes −1, which points at a last column of zeros.
    labels = pd.Index(model.classes_).get_indexer(test.y)
    probabilities = np.pad(model.predict_proba(test.X), [(0, 0), (0, 1)])
    right, confidence = probabilities.argmax(axis=1) == labels, probabilities.max(axis=1)
    bands = np.minimum(N_BANDS * confidence, N_BANDS - 1).astype(int)
    return {
        "error": 1 - right.mean(),
        "log_loss": metrics.log_loss(labels, probabilities),
        "calibration": np.abs(np.bincount(bands, confidence - right)).sum() / len(right),
    }


def coverage(model: Any, train: Problem, test: Problem) -> dict[str, float]:
    """Of the finite central intervals: how many hold, and their median width ÷ a constant one's."""
    found = {}
    for percent in (50, 80, 90):
        ends = [0.5 - percent / 200, 0.5 + percent / 200]
        low, high = model.predict_quantiles(test.X, ends).T
        widths, is_finite = pd.Series(high - low), np.isfinite(high - low)
        found[f"held_{percent}"] = test.y.between(low, high)[is_finite].mean()
        found[f"width_{percent}"] = widths[is_finite].median() / np.ptp(train.y.quantile(ends))
    return found | {"finite": is_finite.mean()}


def _with_plain_text(X: pd.DataFrame, positions: Array) -> Array:
    """CatBoost takes a missing number, but not a missing category."""
    cells = X.to_numpy(object, na_value=np.nan, copy=True)
    cells[:, positions] = cells[:, positions].astype(str)
    return cells


def _as_numbers() -> Any:
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    one_hot = OneHotEncoder(
        sparse_output=False, handle_unknown="ignore", max_categories=MOST_CATEGORIES
    )
    return by_column((make_pipeline(imputer, StandardScaler()), NUMBERS), (one_hot, TEXT))
