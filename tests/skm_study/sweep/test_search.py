"""A search of a reader's own models, and its figure."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import skm
import skm_study
from skm_study.measure import curves, searches
from skm_study.sweep import tuning

MODELS = {"Near": lambda _: KNeighborsClassifier(), "Guess": lambda _: DummyClassifier()}


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("SKM_JOBS", "1")


def ring(random_state):
    X, y = skm.make_ring(300, 2, random_state=random_state)
    order = np.argsort(y[200:])  # the held-out rows are sorted by class
    return X[:200], y[:200], X[200:][order], y[200:][order]


def draw(rng):
    return {"n_neighbors": int(rng.integers(1, 100))}


def test_each_model_takes_the_settings_that_it_has():
    trials = skm_study.search(MODELS, ring, draw, n_trials=3, n_seeds=2, seed=1)
    assert list(trials) == ["seed", "trial", "model", "validation", "test", "n_neighbors"]
    assert len(trials) == 12
    assert trials.groupby(["seed", "trial"]).n_neighbors.nunique().eq(1).all()
    assert trials.n_neighbors.nunique() > 3
    X, y, X_held, y_held = ring(10_001)
    for row in trials.query("seed == 1 and model == 'Near'").itertuples():
        whole = KNeighborsClassifier(row.n_neighbors).fit(X, y).score(X_held, y_held)
        assert (row.validation + row.test) / 2 == pytest.approx(whole)
    longer = skm_study.search(MODELS, ring, draw, n_trials=4, n_seeds=2, seed=1)
    assert longer[longer.trial < 3].reset_index(drop=True).equals(trials)


def test_the_halves_share_no_row_and_both_hold_each_class():
    data = tuning.split(ring(0), 0)
    assert len(np.unique(np.vstack([data.validation[0], data.test[0]]), axis=0)) == 100
    assert len(data.test[1]) == 50
    assert abs(data.validation[1].mean() - data.test[1].mean()) < 0.25


def test_a_pipeline_of_a_regressor_on_data_frames():
    def line(random_state):
        X = pd.DataFrame(np.random.default_rng(random_state).normal(size=(40, 2)))
        return X[:20], X[0][:20], X[20:], X[0][20:]

    models = {"Ridge": lambda _: make_pipeline(Ridge())}
    trials = skm_study.search(models, line, lambda rng: {"ridge__alpha": 10 ** rng.uniform(-3, 3)})
    assert len(trials) == 320
    assert searches.best(trials).Ridge.min() > 0.999 > 0.5 > trials.test.min()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"draw": lambda rng: {"n_neighbours": 3}}, "no model has the setting 'n_neighbours'"),
        ({"draw": lambda rng: {"test": 3}}, "cannot be called test"),
        ({"draw": lambda rng: [3]}, "must return a dict"),
        ({"draw": {"n_neighbors": 3}}, "draw must be a function"),
        ({"draw": lambda rng: {"n_neighbors": -1}}, "In trial 0 of Near"),
        ({"n_trials": 0}, "n_trials .* got 0"),
        ({"models": {"Near": KNeighborsClassifier()}}, "a function of random_state"),
        ({"make_data": lambda seed: ring(seed)[:2]}, "X, y, X_test, y_test"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        skm_study.search(**{"models": MODELS, "make_data": ring, "draw": draw} | changes)


def made_up(names, n_seeds=10):
    index = pd.MultiIndex.from_product(
        [range(n_seeds), range(6), names], names=["seed", "trial", "model"]
    )
    rng = np.random.default_rng(0)
    scores = {"validation": rng.integers(4, size=len(index)) / 4, "test": rng.random(len(index))}
    return pd.DataFrame(scores, index).reset_index()


def test_the_curve_is_the_mean_over_every_subset_of_trials():
    rows = made_up(["SKM"], n_seeds=1)  # with ties
    for k, found in searches.expected(rows).items():
        subsets = [rows[rows.trial.isin(subset)] for subset in combinations(range(6), k)]
        assert found == pytest.approx(np.mean([searches.chosen(each) for each in subsets]))


@pytest.mark.parametrize("n_seeds", [1, 10])
@pytest.mark.parametrize(
    "names",
    [["SKM", "SKM, wide", "Mine", r"$\frac$"], ["Network", "Softmax"], list("abcdefghijkl")],
)
def test_the_figure_tells_any_models_apart(names, n_seeds):
    trials, style = made_up(names, n_seeds), dict(plt.rcParams.items())
    figure = skm_study.plot_search(trials)
    figure.draw_without_rendering()
    lines = figure.axes[0].get_lines()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == len(names)
    of_first = trials[trials.model == names[0]]
    ends = of_first.test.mean(), of_first.groupby("seed").apply(searches.chosen).mean()
    assert lines[0].get_ydata()[[0, -1]] == pytest.approx(ends)
    assert dict(plt.rcParams.items()) | {"backend": None} == style | {"backend": None}
    plt.close(figure)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda trials: trials.drop(columns="validation"), "no column validation"),
        (lambda trials: trials[:0], "no rows"),
        (lambda trials: pd.concat([trials, trials]), "one search at a time"),
        (lambda trials: trials.assign(test=np.nan), "SKM has no score in trial 0 of seed 0"),
    ],
)
def test_a_table_that_is_no_search_is_refused(spoil, message):
    with pytest.raises(ValueError, match=message):
        skm_study.plot_search(spoil(made_up(["SKM"])))


@pytest.mark.parametrize(("level", "expected"), [(0.5, 0), (0.7, 5), (0.85, 25), (0.95, np.nan)])
def test_a_path_is_read_where_it_first_reaches_a_level(level, expected):
    path = pd.DataFrame({"train": [0.6, 0.8, 0.6 + 0.2, 0.9, 0.6], "value": [0, 10, 20, 30, 40]})
    found = curves.on_reaching(path, "train", level).value
    assert found == pytest.approx(expected, nan_ok=True)


def test_the_curve_of_a_long_search_is_finite():
    scores = np.linspace(0, 1, 1500)
    curve = searches.expected(pd.DataFrame({"validation": scores, "test": scores}))
    assert curve[[1, 750, 1500]].tolist() == pytest.approx([0.5, 1, 1], abs=0.001)
