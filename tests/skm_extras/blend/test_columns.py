"""The estimators on the columns of ordinary tables: text, dates, and other libraries' frames."""

import datetime
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error as rmse

from skm import SKMClassifier, SKMRegressor


def quick(kind=SKMRegressor, **settings):
    return kind(**{"encoder": "scales", "steps": 60, "random_state": 0} | settings)


def rng():
    return np.random.default_rng(0)


def shops(n_rows):
    """200 equally common shops, each with its own effect."""
    random = rng()
    effects, shop = random.normal(size=200), random.integers(200, size=n_rows)
    X = pd.DataFrame({"shop": pd.Categorical([f"shop {k}" for k in shop])})
    X["price"] = random.normal(size=n_rows)
    return X, effects[shop] + X.price + 0.3 * random.normal(size=n_rows)


def test_each_of_two_hundred_values_has_its_own_effect():
    X, y = shops(4000)
    ours, trees = (
        rmse(y[3000:], model.fit(X[:3000], y[:3000]).predict(X[3000:]))
        for model in (quick(), HistGradientBoostingRegressor(random_state=0))
    )
    assert ours < 1.1 * trees


@pytest.mark.parametrize("n_classes", [2, 5, 40])
def test_many_values_can_tell_any_number_of_classes(n_classes):
    town = rng().integers(200, size=2000)
    X, y = pd.DataFrame({"town": [f"town {k}" for k in town]}), town % n_classes
    assert quick(SKMClassifier).fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.9


@pytest.mark.filterwarnings("ignore:.*unseen in training")
def test_a_useless_column_of_rare_values_does_not_give_the_targets_away():
    random = rng()
    X = pd.DataFrame({"x": random.normal(size=900)})
    X["customer"] = [f"no. {k}" for k in random.integers(300, size=900)]
    y = X.x + 0.5 * random.normal(size=900)
    assert rmse(y[600:], quick().fit(X[:600], y[:600]).predict(X[600:])) < 0.55


@pytest.mark.parametrize("stray", ["?", "n/a", " ", "<0.1"])
@pytest.mark.parametrize("dtype", [object, "str"])
def test_a_stray_word_leaves_a_column_its_numbers(stray, dtype):
    numbers = pd.DataFrame(rng().normal(size=(600, 2)), columns=["a", "b"])
    text = numbers.astype({"a": str}).astype({"a": dtype})
    text.loc[5, "a"] = stray
    model = quick(SKMClassifier).fit(text[:400], numbers.a[:400] > 0)
    assert model.score(text[400:], numbers.a[400:] > 0) > 0.95
    # With no stray word among them, new rows come as numbers.
    assert model.predict_proba(numbers[400:]) == pytest.approx(model.predict_proba(text[400:]))


GRADES = list("LKJIHGFEDCBA")
ORDERED = {
    "pandas": lambda cells: pd.DataFrame(cells, dtype=pd.CategoricalDtype(GRADES, ordered=True)),
    "Polars": lambda cells: pl.DataFrame(cells).cast(pl.Enum(GRADES)),
    "Arrow": lambda cells: pa.table(ORDERED["pandas"](cells)),
    "pandas on Arrow": lambda cells: ORDERED["Arrow"](cells).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("frame", ORDERED)
def test_ordered_categories_count_as_their_codes(frame):
    codes = pd.DataFrame(rng().integers(12, size=(100, 2)), columns=["a", "b"])
    y, cells = codes.a + rng().normal(size=100), codes.map(GRADES.__getitem__).to_dict("list")
    codes.loc[0, "b"], cells["b"][0] = np.nan, None
    expected = quick(steps=10).fit(codes, y).predict(codes)
    model = pickle.loads(pickle.dumps(quick(steps=10).fit(ORDERED[frame](cells), y)))
    assert model.predict(ORDERED[frame](cells)) == pytest.approx(expected, abs=1e-4)
    assert model.predict(pd.DataFrame(cells)) == pytest.approx(expected, abs=1e-4)  # as plain text


def rentals(n_rows, zone=None):
    hours = rng().integers(24 * 200, size=n_rows)
    time = pd.Series(pd.Timestamp("2021-02-01", tz=zone) + pd.to_timedelta(hours, "h"))
    y = np.sin(2 * np.pi * time.dt.hour / 24) + (time.dt.day_of_week >= 5)
    return time.to_frame("time"), y + 0.3 * rng().normal(size=n_rows)


@pytest.mark.parametrize("zone", [None, "Australia/Sydney"])
def test_a_timestamp_tells_as_much_as_its_hour_and_weekday(zone):
    X, y = rentals(1400, zone)
    parts = pd.DataFrame({"hour": X.time.dt.hour, "weekday": X.time.dt.day_of_week})
    whole, split = (
        rmse(y[1000:], quick().fit(table[:1000], y[:1000]).predict(table[1000:]))
        for table in (X, parts)
    )
    assert whole < 1.1 * split


def test_a_moment_is_the_same_in_another_time_zone_and_after_saving():
    X, y = rentals(200, "Australia/Sydney")
    model = quick(steps=5).fit(X, y)
    in_utc = X.assign(time=X.time.dt.tz_convert("UTC"))
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(in_utc), model.predict(X))


def contracts():
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(7 * k + k % 5) for k in range(120)]
    return {
        "ends": [datetime.date(9999, 12, 31), None, *days[2:]],
        "signed": [datetime.datetime(d.year, d.month, d.day, k % 24) for k, d in enumerate(days)],
        "called": [datetime.datetime(2020, 1, 1, k % 24, tzinfo=datetime.UTC) for k in range(120)],
        "lasted": [datetime.timedelta(hours=k % 17) for k in range(120)],
        "kind": ["fixed", "open", None] * 40,
        "renewed": [True, False, False, None] * 30,
        "visits": [None, *range(119)],
    }


@pytest.mark.parametrize(
    "frame",
    [pl.DataFrame, pa.table, lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype)],
    ids=["Polars", "Arrow", "pandas on Arrow"],
)
def test_other_frames_give_what_plain_pandas_gives(frame):
    plain, other, y = pd.DataFrame(contracts()), frame(contracts()), np.arange(120)
    model = quick(steps=20).fit(plain, y)
    assert model.score(plain, y) > 0.9
    assert model.predict(other) == pytest.approx(model.predict(plain))
    assert quick(steps=20).fit(other, y).predict(other) == pytest.approx(model.predict(plain))


def test_the_date_that_means_never_does_not_hide_the_others():
    X, y = pd.DataFrame(contracts())[["ends"]], np.arange(120)
    assert quick().fit(X[::2], y[::2]).score(X[3::2], y[3::2]) > 0.9


def sales():
    X = pd.DataFrame({"deed": ["WD", "New", "COD"] * 30, "area": rng().normal(size=90)})
    return X, X.area + 3 * (X.deed == "WD")


@pytest.mark.parametrize("padded", ["{} ", " {}", "{}\t", "{}\xa0"])
def test_spaces_round_a_value_change_nothing(padded):
    X, y = sales()
    spaced, model = X.assign(deed=X.deed.map(padded.format)), quick().fit(X, y)
    assert np.array_equal(model.predict(spaced), model.predict(X))
    assert np.array_equal(quick().fit(spaced, y).predict(X), model.predict(X))


def test_a_warning_comes_only_when_much_of_a_column_is_unseen():
    X, y = sales()
    model = quick().fit(X, y)
    with pytest.warns(UserWarning, match=r"33% of column 'deed' .* such as 'Warranty'"):
        model.predict(X.replace("WD", "Warranty"))
    with warnings.catch_warnings(action="error"):
        model.predict(X.assign(deed=["Other", *X.deed[1:]]))


@pytest.mark.parametrize("then", [np.nan, 1.0, "same", None, pd.Timestamp("2020-01-01")])
@pytest.mark.parametrize("now", ["text", np.inf, pd.Timestamp("2024-05-01")])
def test_a_column_that_was_dropped_is_not_read(then, now):
    X, y = sales()
    model = quick(steps=2).fit(X.assign(note=then), y)
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(model.predict(X.assign(note=now)), model.predict(X.assign(note=then)))
