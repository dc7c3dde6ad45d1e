"""`analyze` says what each score is for, and finds out where that makes a difference."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsClassifier

from skm_study.analyze import your_table
from skm_study.analyze.questions import Question
from skm_study.project import StudyError, sources

RNG = np.random.default_rng(0)
PATIENT = np.repeat(RNG.permutation(60), 4)
DAYS = pd.date_range("2023-01-01", periods=240)
VISITS = pd.DataFrame(RNG.normal(size=(60, 3))[PATIENT] + RNG.normal(0, 0.01, (240, 3)))
VISITS = VISITS.add_prefix("x").assign(target=RNG.choice(["ill", "well"], 60)[PATIENT])
WALK = pd.DataFrame(RNG.normal(size=(240, 4)).cumsum(axis=0), columns=[*"abc", "target"])
PLAIN = pd.DataFrame(RNG.normal(size=(240, 3)), columns=[*"abc"])
PLAIN["target"] = PLAIN.a + PLAIN.b + RNG.normal(0, 0.3, 240)
SHOPS = pd.DataFrame({"date": DAYS[:24].repeat(25), "store_id": np.tile(np.arange(25), 24)})
SHOPS["price"] = RNG.uniform(1, 2, 600).round(2)
SHOPS["target"] = RNG.normal(0, 3, 25)[SHOPS.store_id] - SHOPS.price


@pytest.fixture
def load(tmp_path):
    def load(frame, **settings):
        frame.to_csv(tmp_path / "t.csv", index=False)
        return your_table.load(sources.find("16").settings({"csv": "t.csv", **settings}), tmp_path)

    return load


@pytest.fixture
def found(load):
    def found(frame, **settings):
        wanted = sources.find("16").settings(settings)
        return list(map(str, your_table.other_questions(load(frame, **settings), wanted)))

    return found


def parts(analysis):
    return [tuple(map(analysis.sample.take, fold)) for fold in analysis.folds]


def sides(analysis, values):
    """Of each fold, these values of the file's rows in training and in the test."""
    return [[np.asarray(values)[side.X.index - 2] for side in fold] for fold in parts(analysis)]


def accuracy(analysis):
    model = KNeighborsClassifier(1)
    return np.mean([model.fit(a.X, a.y).score(b.X, b.y) for a, b in parts(analysis)])


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("target", [VISITS.target, RNG.normal(size=60)[PATIENT]])
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("mouse", PATIENT),
        ("Sample", [f"S{n:03}" for n in PATIENT]),
        ("case_no", 1000 + np.arange(240) // 4),
        ("patient_id", PATIENT),
    ],
)
def test_individuals_are_found_under_any_name(found, name, cells, target, shuffled):
    frame = VISITS.assign(**{name: cells}, age=20 + PATIENT % 37, target=target)
    assert (
        found(frame.sample(frac=1, random_state=0) if shuffled else frame)[0] == f"a new {name!r}"
    )


def test_so_are_a_few_animals_and_shops_that_only_the_target_tells_apart(found):
    animals = VISITS.head(60).assign(
        animal_id=PATIENT[:60], target=RNG.normal(size=60)[PATIENT[:60]]
    )
    assert "a new 'animal_id'" in found(animals)
    assert found(SHOPS.rename(columns={"store_id": "PATNO"})) == ["a new 'PATNO'"]


def panel(n_units, n_steps, growth, seed):
    """Each unit has a level of its own, and no column but its number tells it from another."""
    rng, (unit, step) = np.random.default_rng(seed), np.divmod(range(n_units * n_steps), n_steps)
    levels = rng.permutation(np.linspace(-3, 3, n_units))
    target = levels[unit] + growth * step + rng.normal(0, 0.5, len(unit))
    return pd.DataFrame({"unit": unit + 1, "step": step, "target": target})


@pytest.mark.parametrize("seed", range(2))
def test_a_few_subjects_are_found_sorted_or_shuffled(found, seed):
    frame = panel(18, 10, 0.3, seed)
    for rows in (frame, frame.sample(frac=1, random_state=seed)):
        assert found(rows, seed=seed)[0] == "a new 'unit'"


@pytest.mark.parametrize("seed", range(2))
def test_firms_by_years_get_both_questions_and_a_firm_is_no_clock(found, seed):
    frame = panel(10, 20, 0.5, seed)
    assert found(frame, seed=seed) == ["a new 'unit'", "later rows by 'step'"]
    years = frame.assign(step=frame.step + 1935).sample(frac=1, random_state=seed)
    assert found(years, seed=seed) == ["a new 'unit'", "later rows by 'step'"]


@pytest.mark.parametrize("by", ["a", "kind"])
def test_a_file_that_is_only_sorted_has_no_later_rows(found, by):
    frame = PLAIN.assign(kind=np.array([*"pqr"])[np.arange(240) % 3])
    frame["target"] = 3 * frame.a + 9 * (frame.kind == "r") + frame.b
    numbered = frame.sort_values(by).assign(rownames=np.arange(1, 241))
    assert found(numbered) == ["rows from another part of the file"]


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        ({"Jahr": 1980 + np.arange(240) // 6}, "'Jahr'"),
        (
            {"yyyymm": pd.period_range("2000-01", periods=240, freq="M").strftime("%Y%m")},
            "'yyyymm'",
        ),
        ({"time (s)": np.arange(240) / 7}, "'time (s)'"),
        ({"when": DAYS}, "'when'"),
    ],
)
def test_a_random_walk_is_also_scored_on_later_rows(found, columns, order):
    assert found(WALK.assign(**columns))[-1] == f"later rows by {order}"


def test_time_may_run_up_the_file_or_in_no_order_or_once_for_each_country(load, found):
    years = WALK.assign(Jahr=1980 + np.arange(240) / 6)[::-1]
    (later,) = your_table.other_questions(load(years), sources.find("16").settings({}))
    assert later.times.is_monotonic_decreasing
    assert found(WALK.assign(when=DAYS).sample(frac=1, random_state=0)) == ["later rows by 'when'"]
    year = np.arange(240) % 12
    assert "later rows by 'Jahr'" in found(PLAIN.assign(Jahr=2000 + year, target=year**2 + PLAIN.a))


def test_a_file_that_is_merely_sorted_gets_both_scores_and_random_folds(load, found):
    year = np.sort(RNG.integers(2000, 2020, 240))
    cars = PLAIN.assign(year=year, target=1000.5 * (year - 1990) + 300 * PLAIN.a)
    assert found(cars)[-1] == "later rows by 'year'"
    analysis, model = load(cars), ExtraTreesRegressor(10, random_state=0)
    assert str(analysis.question) == "rows like these"
    assert min(model.fit(a.X, a.y).score(b.X, b.y) for a, b in parts(analysis)) > 0.95


@pytest.mark.parametrize(
    "frame",
    [
        PLAIN,
        PLAIN.sort_values("target").assign(Id=np.arange(240)),
        PLAIN.assign(target=PLAIN.target > 0).sort_values("target"),
        PLAIN.assign(date=DAYS, patient_id=PATIENT, year=2000 + np.arange(240) // 20),
        PLAIN.assign(age=(50 + 10 * PLAIN.a).round(), opens=RNG.choice(["08:00", "09:30"], 240)),
        PLAIN.assign(
            target=[f"k{n % 30}" for n in PATIENT], label=PATIENT % 30, a=PATIENT % 30 / 7
        ),
    ],
)
def test_independent_rows_get_one_score(found, frame):
    assert found(frame) == []


def test_a_table_of_copies_is_also_scored_on_rows_that_are_none(found):
    copies = PLAIN.assign(target=RNG.normal(size=240)).iloc[RNG.permutation(PATIENT)]
    assert found(copies) == ["rows that equal none in the table"]


def test_group_settles_it_and_a_coin_flip_for_each_patient_cannot_be_predicted(load, found):
    frame = VISITS.assign(family=PATIENT)
    analysis = load(frame, group="family")
    assert list(analysis.everything.X) == ["x0", "x1", "x2"]
    assert all(set(train).isdisjoint(test) for train, test in sides(analysis, PATIENT))
    assert accuracy(analysis) < 0.7 < 0.9 < accuracy(load(frame, drop=["family"]))
    assert (str(analysis.question), analysis.question.option) == ("a new 'family'", "GROUP=family")
    assert found(frame, group="family") == found(frame, folds="random") == []


def test_folds_settles_it_and_a_shop_is_a_feature_where_it_is_known(load):
    analysis = load(SHOPS, folds="date")
    assert all(train.max() < test.min() for train, test in sides(analysis, SHOPS.date))
    assert analysis.sample.X.store_id.dtype == "str"
    for train, test in parts(analysis):
        assert (
            r2_score(test.y, test.X.store_id.map(train.y.groupby(train.X.store_id).mean())) > 0.95
        )
    assert "store_id" not in load(SHOPS, group="store_id").sample.X
    assert "order_id" not in load(SHOPS.assign(order_id=RNG.permutation(600))).sample.X


def test_both_together_ask_for_new_patients_at_later_dates(load):
    days = RNG.permutation(DAYS)
    analysis = load(VISITS.assign(patient=PATIENT, seen=days), group="patient", folds="seen")
    assert all(set(train).isdisjoint(test) for train, test in sides(analysis, PATIENT))
    assert all(train.max() < test.min() for train, test in sides(analysis, days))
    assert str(analysis.question) == "later rows by 'seen' and a new 'patient'"


def test_a_common_row_whose_targets_differ_is_no_copy(load):
    frame = WALK[["a", "target"]].assign(a=WALK.a.where(WALK.index % 20 > 0, 0))
    assert len(load(frame).sample.y) == len(frame)


def test_a_past_with_one_class_is_refused_if_asked_for_and_otherwise_passed_over(load, found):
    frame = PLAIN.assign(when=DAYS, target=DAYS.month > 6)
    with pytest.raises(StudyError, match=r"too little to train on.*FOLDS="):
        load(frame, folds="when")
    assert "later rows by 'when'" not in found(frame)


def test_coverage_counts_only_finite_intervals():
    rows = pd.DataFrame({"actual": [1.0, 5, 1, 1, 1], "high_90": [2, 2, np.inf, np.inf, np.nan]})
    rows["low_90"] = [0, 0, 0, -np.inf, np.nan]
    assert your_table.coverage_in_words(rows) == (
        "Of the 5 rows, 2 have a finite 90% interval, and 50.0% of those hold the target."
    )
    assert your_table.coverage_in_words(rows[2:]) == "Of the 3 rows, 0 have a finite 90% interval."


def test_each_score_comes_with_its_question():
    models = ["SKM blend", "The post's SKM", "SVM", "Constant guess"]
    scores = pd.DataFrame({"model": models, "rmse": [1.0, 2, 3, 4], "r2": [0.9, 0.7, 0.4, 0]})
    others = pd.DataFrame({"question": ["a new 'mouse'", "later rows"], "rmse": 5.0, "r2": -1.0})
    others["option"] = ["GROUP=mouse", None]
    blend, comparison = your_table.verdict(Question(), scores, others, steps=0)
    assert blend == (
        "For rows like these, the SKM blend has an RMSE of 1 (R² = 0.90). For a new 'mouse', it "
        "has an RMSE of 5 (R² = −1.00). For later rows, it has an RMSE of 5 (R² = −1.00)."
    )
    assert comparison.startswith("The comparison of models is for rows like these.")
    assert comparison.endswith("To compare them for a new 'mouse', add GROUP=mouse.")
