import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR

from skm.baselines import GAMMA_FACTORS, TunedSVC, gamma_grid
from skm.engine.svm_search import C_GRID
from skm_extras.datasets.tables import Problem, load_table
from skm_study.rivals import contest
from skm_study.rivals.tuned_svr import TunedSVR


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_every_model_learns_from_text_and_gaps(task):
    X = pd.DataFrame(
        {"size": 1000 * rng().normal(size=240), "colour": ["red", "blue", "grey"] * 80}
    )
    amount = X["size"] / 1000 + 2 * (X.colour == "red")
    X.iloc[::30] = None
    X.loc[239, "colour"] = "new"
    table = Problem(X, amount if task == "regression" else amount > 0.5, task)
    entry, test = contest.Entry(table.take(np.arange(160)), 0), table.take(np.arange(160, 240))
    guess = contest.score(entry.constant(), test, table)["error"]
    for name, fit in contest.models_for(table).items():
        assert contest.score(fit(entry), test, table)["error"] < 0.5 * guess, name


def test_the_rivals_take_an_empty_column_and_more_columns_than_rows():
    X = pd.DataFrame(rng().normal(size=(24, 40))).add_prefix("x").assign(empty=np.nan)
    entry = contest.Entry(Problem(X, X.x0 > 0, "classification"), 0)
    for fit in (entry.nca, entry.boosting, entry.svm, entry.forest):
        assert set(fit().predict(X.fillna(1))) <= {True, False}


def test_a_label_that_a_model_never_saw_counts_as_wrong():
    table = Problem(pd.DataFrame({"x": range(4)}), pd.Series(list("aaab")), "classification")
    model = contest.Entry(table.take([0, 1]), 0).constant()
    scores = contest.score(model, table.take([2, 3]), table)
    assert scores == pytest.approx(
        {"error": 0.5, "log_loss": -np.log(1e-7) / 2, "calibration": 0.5}
    )


@pytest.mark.parametrize(
    ("name", "ours", "theirs", "scoring"),
    [("glass", TunedSVC, SVC, "accuracy"), ("yacht", TunedSVR, SVR, "neg_mean_squared_error")],
)
def test_the_tuned_svms_choose_what_a_grid_search_would(name, ours, theirs, scoring):
    table = load_table(name)
    X, folds = ((table.X - table.X.mean()) / table.X.std()).to_numpy(), table.folds(rng())
    y = table.y if table.has_classes else table.y / table.y.std()
    search = GridSearchCV(
        theirs(), {"C": C_GRID, "gamma": gamma_grid(X)}, scoring=scoring, cv=folds
    )
    tuned = ours(gamma_factors=GAMMA_FACTORS, folds=folds).fit(X, np.array(y))
    assert tuned.predict(X) == pytest.approx(search.fit(X, y).predict(X))


def test_coverage_counts_the_targets_inside_finite_intervals_and_compares_the_width():
    class Fixed:
        def predict_quantiles(self, X, quantiles):
            return np.where(X[["x"]] < 50, 10 * np.array(quantiles), [0, np.inf])

    def problem(y):
        return Problem(pd.DataFrame({"x": y}), pd.Series(y), "regression")

    train, test = problem(np.arange(41.0)), problem([0.0, 1.0, 2.5, 7.0, 9.9, 60, 70, 80])
    found = contest.coverage(Fixed(), train, test)
    expected = {"held_50": 0.4, "width_50": 0.25, "held_90": 0.6, "width_90": 0.25}
    expected["finite"] = 5 / 8
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("name", "is_default"), [("australian", True), ("nursery", False)])
def test_catboost_leaves_its_defaults_only_for_categories_with_several_classes(name, is_default):
    table = load_table(name).sample(200, np.random.default_rng(0))
    trees = contest.Entry(table, 0, 2).catboost()[-1]
    assert ("one_hot_max_size" not in trees.get_params()) == is_default
