"""The regressor's intervals hold what they say, or are infinite."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

from skm import SKMRegressor
from skm._backend import keras
from skm_extras.blend.intervals import _scores_at

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(3000, 3)), RNG.normal(size=3000)
LINE = RNG.uniform(size=(3000, 1))
PROBLEMS = {
    "rough": (LINE, np.interp(LINE[:, 0], np.linspace(0, 1, 300), NOISE[:300].cumsum())),
    "smooth": (X, np.sin(X[:, 0]) + X[:, 1]),
    "skewed": (X, np.exp(X[:, 0] + NOISE)),
    "whole numbers": (X, np.round(X[:, 0] + NOISE / 2)),
}


def quick(**settings):
    return SKMRegressor(**{"encoder": ["scales", "mlp"], "steps": 60, "random_state": 0} | settings)


def held(model, rows, y, share=0.9):
    low, high = model.predict_quantiles(rows, [0.5 - share / 2, 0.5 + share / 2]).T
    assert (low < high).all()
    return np.mean((low <= y) & (y <= high))


@pytest.fixture(scope="module")
def model():
    return quick().fit(X[:600], X[:600, 0] + np.where(X[:600, 0] > 0, 1, 0.2) * NOISE[:600])


@pytest.mark.parametrize("name", PROBLEMS)
def test_an_interval_holds_its_share(name):
    """The bounds are three standard errors of a share among 300 rows."""
    rows, y = PROBLEMS[name]
    model = quick().fit(rows[:300], y[:300])
    assert held(model, rows[300:], y[300:], 0.5) == pytest.approx(0.5, abs=0.087)
    assert held(model, rows[300:], y[300:], 0.9) == pytest.approx(0.9, abs=0.052)


def test_it_does_so_for_new_groups_a_sampled_support_and_a_sparser_one():
    patients = np.arange(200).repeat(4)
    visits, y = X[patients] + 0.01 * X[2200:], X[:, 0] + NOISE
    assert held(quick().fit(visits, y[patients], groups=patients), X[200:], y[200:]) > 0.85
    rows, y = PROBLEMS["rough"]
    assert held(quick(support_size=60).fit(rows[:600], y[:600]), rows[600:], y[600:]) > 0.85
    sparser = quick().fit(rows[:600], y[:600]).with_support(rows[:100], 1e3 * y[:100])
    assert held(sparser, rows[600:], 1e3 * y[600:]) > 0.85


def test_copies_do_not_narrow_it():
    y, copied = X[:, 0] + NOISE, np.r_[np.arange(300), np.zeros(3000, int)]
    assert held(quick().fit(X[copied], y[copied]), X[300:], y[300:]) > 0.85
    twice, untaught = np.arange(600) % 300, quick(steps=2).fit(X[:50], np.zeros(50))
    assert held(untaught.with_support(X[twice], y[twice]), X[300:], y[300:]) > 0.85


def test_it_does_so_for_an_encoder_that_learns_its_rows_by_heart():
    keras.utils.set_random_seed(0)
    rows = np.random.default_rng(1).normal(size=(3000, 30))
    encoder = keras.Sequential([keras.layers.Dense(64, "relu"), keras.layers.Dense(2)])
    model = quick(encoder=encoder, steps=150, learning_rate=0.02).fit(rows[:300], NOISE[:300])
    assert model.score(rows[:300], NOISE[:300]) > 0.9
    for each in (model, model.with_support(rows[:300], NOISE[:300])):
        assert held(each, rows[300:], NOISE[300:]) > 0.8


def test_an_interval_widens_with_the_noise_and_survives_saving(model):
    low, high = pickle.loads(pickle.dumps(model)).predict_quantiles(X, [0.05, 0.95]).T
    np.testing.assert_array_equal(model.predict_quantiles(X, 0.05)[:, 0], low)
    assert (high - low)[X[:, 0] > 0].mean() > 1.5 * (high - low)[X[:, 0] < 0].mean()


@pytest.mark.parametrize("row", [[50, 0, 0], [-8, 0, 0], [1e300, 0, 0], [np.nan, 0, 0]])
def test_a_far_row_has_no_finite_interval(model, row):
    far, near = model.predict_quantiles([row, [X[:600, 0].max(), 0, 0]], [0.05, 0.5, 0.95])
    assert (far[0], far[2]) == (-np.inf, np.inf)
    assert np.isfinite([far[1], *near]).all()


@pytest.mark.parametrize("preprocess", [True, False])
def test_a_trend_gets_no_interval_beyond_its_rows(preprocess):
    rows, y = np.column_stack([np.arange(400) / 100, X[:400, 0]]), np.arange(400) / 10 + NOISE[:400]
    model = quick(preprocess=preprocess).fit(rows[:300], y[:300])
    is_finite = np.isfinite(model.predict_quantiles(rows, 0.95)[:, 0])
    assert is_finite[:300].all()
    assert not is_finite[303:].any()


@pytest.mark.parametrize("year", [2025, np.nan, 1e300])
def test_a_column_that_does_not_matter_leaves_the_usual_interval(year):
    frame = pd.DataFrame(X).add_prefix("x").assign(year=2023.0 + np.arange(3000) % 2)
    y = X[:, 0] + 0.3 * NOISE
    model = quick().fit(frame[:400], y[:400])
    usual, found = (
        model.predict_quantiles(x, [0.05, 0.95]) for x in (frame, frame.assign(year=year))
    )
    assert np.isinf(found).any(axis=1).mean() < 0.01
    assert np.median(np.diff(found)) == pytest.approx(np.median(np.diff(usual)), rel=0.05)
    assert held(model, frame[400:].assign(year=year), y[400:]) == pytest.approx(0.9, abs=0.045)


def test_it_follows_the_weights():
    """Noisy rows are 15% of the sample, and stand for 75% of the population."""
    place = np.arange(3000) % 20
    is_noisy = np.where(np.arange(3000) < 800, place < 3, place < 15)
    y = X[:, 0] + np.where(is_noisy, 2, 0.3) * NOISE
    model = quick().fit(X[:800], y[:800], np.where(is_noisy, 75 / 15, 25 / 85)[:800])
    assert held(model, X[800:], y[800:]) == pytest.approx(0.9, abs=0.07)


def test_a_fit_says_when_uneven_weights_leave_too_few_rows(model):
    weights = np.r_[np.ones(10), np.full(290, 1e-6)]
    for fit in (quick(steps=2).fit, model.with_support):
        with pytest.warns(UserWarning, match="300 rows .* count as 10 effective rows"):
            uneven = fit(X[:300], NOISE[:300], weights)
        assert np.isinf(uneven.predict_quantiles(X[:5], [0.05, 0.95])).all()
    with warnings.catch_warnings(action="error"):
        enough = quick(steps=2).fit(X[:300], NOISE[:300], np.where(np.arange(300) < 20, 1, 1e-9))
    assert np.isfinite(enough.predict_quantiles(X[:5], [0.05, 0.95])).all()


def test_rows_of_hardly_any_weight_hardly_count():
    is_wild = np.arange(400) < 80
    y = X[:400, 0] + np.where(is_wild, 30, 0.2) * NOISE[:400]
    models = (quick().fit(X[:400], y, np.where(is_wild, weight, 1)) for weight in (0, 1e-6))
    without, tiny = (np.median(np.diff(x.predict_quantiles(X, [0.05, 0.95]))) for x in models)
    assert tiny == pytest.approx(without, rel=0.15)


@pytest.mark.parametrize(
    ("y", "least", "most"),
    [
        (np.maximum(X[:, 0] + NOISE - 1, 0), 0, np.inf),
        (np.exp(X[:, 0] + NOISE), 0, np.inf),
        (-np.exp(X[:, 0] + NOISE), -np.inf, 0),
        (1 / (1 + np.exp(3 * X[:, 0] + NOISE)), 0, 1),
        (np.round(3 + X[:, 0] + NOISE).clip(1, 5), 1, 5),
    ],
)
def test_quantiles_stay_out_of_what_the_target_cannot_take(y, least, most):
    model = quick().fit(X[:300], y[:300])
    found = model.predict_quantiles(X[:300], [0, 0.05, 0.5, 0.95, 1])
    assert (found.min(), found.max()) == (least, most)
    low, high = model.predict_quantiles(X[300:], [0.05, 0.95]).T
    assert np.mean((low <= y[300:]) & (y[300:] <= high)) > 0.85
    beyond = model.predict_quantiles([[50, 0, 0]], [0.05, 0.95])[0].tolist()
    assert beyond == ([-np.inf, 0] if most == 0 else [0, np.inf])


def test_far_is_judged_by_the_rows_that_a_model_predicts_from(model):
    frame = pd.DataFrame(10 * X[:200]).mask(X[:200] > 1.5)
    other = model.with_support(frame, NOISE[:200])
    assert np.isfinite(other.predict_quantiles([[-20, np.nan, 0]], [0.05, 0.95])).all()


def test_an_ordered_category_can_be_far():
    def grades(codes):
        return pd.DataFrame({"grade": pd.Categorical(codes, range(50), ordered=True)})

    model = quick(steps=2).fit(grades(np.arange(100) % 5), np.arange(100) % 5 + NOISE[:100])
    highs = model.predict_quantiles(grades([49, None, *[3] * 8]), 0.95)[:, 0]
    assert np.isinf(highs).tolist() == [True, True, *[False] * 8]


def test_levels_can_be_worked_out_by_hand():
    scores, levels = np.array([3.0, 1, 4, 2]), np.array([0, 0.19, 0.2, 0.5, 0.8, 0.81, 1])
    expected = [-np.inf, -np.inf, 1, 2.5, 4, np.inf, np.inf]
    assert _scores_at(levels, scores, np.full(4, 0.3)).tolist() == pytest.approx(expected)
    with_a_stray = _scores_at(levels, np.append(scores, 99), np.array([1, 1, 1, 1, 1e-12]))
    assert with_a_stray.tolist() == pytest.approx(expected)


def test_each_target_has_its_own_whatever_its_units():
    y = X[:100, 0] + NOISE[:100]
    model = quick(steps=5).fit(X[:100], np.column_stack([y, 1e200 * y, y + 1e9, 0 * y + 7]))
    plain, huge, shifted, constant = model.predict_quantiles(X[100:110] / 2, [0.1, 0.9]).T
    np.testing.assert_allclose([huge / 1e200, shifted - 1e9], [plain, plain], atol=1e-4)
    assert (constant == 7).all()


@pytest.mark.parametrize("levels", [[5, 95], [-0.1], [], [[0.5]], [np.nan]])
def test_levels_that_are_no_quantiles_are_refused(model, levels):
    with pytest.raises(ValueError, match="quantiles must be"):
        model.predict_quantiles(X, levels)
