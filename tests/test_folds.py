"""`analyze` scores a model on new individuals and on later dates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsClassifier

from skm_study.analyze import your_table
from skm_study.project import StudyError, sources

RNG = np.random.default_rng(0)
PATIENT = np.repeat(RNG.permutation(60), 4)
DAYS = pd.date_range("2023-01-01", periods=240)
VISITS = pd.DataFrame(RNG.normal(size=(60, 3))[PATIENT] + RNG.normal(0, 0.01, (240, 3)))
VISITS = VISITS.add_prefix("x").assign(target=RNG.choice(["ill", "well"], 60)[PATIENT])
WALK = pd.DataFrame({"x": RNG.normal(size=240), "target": RNG.normal(size=240).cumsum()})


@pytest.fixture
def load(tmp_path):
    def load(frame, **settings):
        frame.to_csv(tmp_path / "t.csv", index=False)
        return your_table.load(sources.find("16").settings({"csv": "t.csv", **settings}), tmp_path)

    return load


def parts(analysis):
    return [tuple(map(analysis.sample.take, fold)) for fold in analysis.folds]


def sides(analysis, values):
    """Of each fold, these values of the file's rows in training and in the test."""
    return [[np.asarray(values)[side.X.index - 2] for side in fold] for fold in parts(analysis)]


def accuracy(analysis):
    model = KNeighborsClassifier(1)
    return np.mean([model.fit(a.X, a.y).score(b.X, b.y) for a, b in parts(analysis)])


@pytest.mark.parametrize(
    ("name", "cells", "settings"),
    [
        ("patient_id", PATIENT, {}),
        ("patient_id", PATIENT, {"drop": ["patient_id"]}),
        ("SubjectNo", [f"{n:03}" for n in PATIENT], {}),
        ("who", [f"Name {n}" for n in PATIENT], {}),
        ("family", PATIENT, {"group": "family", "folds": "random"}),
    ],
)
def test_a_coin_flip_for_each_patient_cannot_be_predicted(load, name, cells, settings):
    analysis = load(VISITS.assign(**{name: cells}), **settings)
    assert list(analysis.everything.X) == ["x0", "x1", "x2"]
    assert all(set(train).isdisjoint(test) for train, test in sides(analysis, PATIENT))
    assert accuracy(analysis) < 0.7
    assert f"same {name!r} stay in one fold" in analysis.folding.explanation()


def test_random_folds_can_be_asked_for(load):
    analysis = load(VISITS.assign(patient_id=PATIENT, date=DAYS), folds="random", drop=["date"])
    assert accuracy(analysis) > 0.9
    assert "folds are random" in analysis.folding.explanation()


@pytest.mark.parametrize(
    ("name", "cells", "settings"),
    [
        ("when", DAYS, {}),
        ("when", DAYS, {"drop": ["when"]}),
        ("Date", DAYS.strftime("%Y%m%d"), {}),
        ("day", np.arange(240), {}),
        ("year", 2000 + np.arange(240) // 120, {}),
        ("year", 2000 + np.arange(240) // 236, {}),
        ("depth", np.arange(240) / 7, {"folds": "depth"}),
    ],
)
def test_a_random_walk_is_predicted_forward(load, name, cells, settings):
    analysis = load(WALK.assign(**{name: cells}), **settings)
    assert all(train.max() < test.min() for train, test in sides(analysis, range(240)))
    model = ExtraTreesRegressor(10, random_state=0)
    assert (
        np.mean([r2_score(b.y, model.fit(a.X, a.y).predict(b.X)) for a, b in parts(analysis)]) < 0
    )
    assert f"since {name!r} dates the table" in analysis.folding.explanation()


@pytest.mark.parametrize(
    "columns",
    [
        {"date_of_birth": DAYS},
        {"up_to_date": np.arange(240) % 2, "days_since_order_date": RNG.permutation(240)},
        {"exported": DAYS[np.arange(240) // 237]},
        {"died": DAYS.where(np.arange(240) % 2 == 0)},
        {"year": RNG.integers(1990, 2020, 240)},
        {"opens": RNG.choice(["08:00", "09:30"], 240)},
        {"order_id": RNG.permutation(240)},
        {"kind": np.char.add("k", (PATIENT % 30).astype(str))},
    ],
)
def test_other_columns_leave_the_folds_random(load, columns):
    assert "folds are random" in load(WALK.assign(**columns)).folding.explanation()


def test_the_date_that_sorts_the_file_and_the_years_of_a_panel_are_found(load):
    both = WALK.assign(signup=RNG.permutation(DAYS), order=DAYS)
    assert load(both).folding.times.name == "order"
    assert load(WALK.assign(year=2000 + np.arange(240) % 12)).folding.times.name == "year"


def test_dates_that_were_not_read_are_named(load):
    frame = WALK.assign(month=DAYS.strftime("%b-%y"))
    assert "If 'month' holds dates" in load(frame).folding.explanation()


def test_a_common_row_whose_targets_differ_is_no_copy(load):
    frame = WALK.assign(x=WALK.x.where(WALK.index % 20 > 0, 0))
    assert len(load(frame).sample.y) == len(frame)


def test_another_name_for_the_classes_makes_no_groups(load):
    frame = WALK.assign(target=PATIENT % 30, label=[f"class {n % 30}" for n in PATIENT])
    assert load(frame, task="classification", drop=["label"]).sample.groups is None


def test_dated_visits_are_predicted_for_new_patients_at_later_dates(load):
    days = RNG.permutation(DAYS)
    analysis = load(VISITS.assign(patient_id=PATIENT, seen=days))
    assert all(set(train).isdisjoint(test) for train, test in sides(analysis, PATIENT))
    assert all(train.max() < test.min() for train, test in sides(analysis, days))


def test_identifiers_are_joined_unless_they_cross(load):
    home, doctor = PATIENT // 2, RNG.integers(25, size=240)
    analysis = load(VISITS.assign(patient_id=PATIENT, home_id=home, doctor_id=doctor))
    assert all(set(train).isdisjoint(test) for train, test in sides(analysis, home))
    assert "cannot also hold for 'doctor_id'" in analysis.folding.explanation()


def test_a_past_with_one_class_is_refused_with_the_way_out(load):
    with pytest.raises(StudyError, match=r"too little to train on.*FOLDS=random"):
        load(WALK.assign(when=DAYS, target=DAYS.month > 6))
