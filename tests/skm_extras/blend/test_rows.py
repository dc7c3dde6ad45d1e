"""The estimators on the rows of ordinary tables: copies, groups, weights and odd targets."""

import multiprocessing
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score

from skm import SKMClassifier, SKMRegressor

POINTS = np.random.default_rng(0).normal(size=(6000, 6))
SIGNAL = POINTS[:, 0] + POINTS[:, 1] + np.random.default_rng(1).normal(size=6000)
X, X_TEST, Y, Y_TEST = POINTS[:300], POINTS[4000:], SIGNAL[:300], SIGNAL[4000:]


def quick(kind=SKMClassifier, **settings):
    return kind(**{"encoder": ["scales", "mlp"], "steps": 40, "random_state": 0} | settings)


@pytest.mark.parametrize("convert", [np.asarray, lambda rows: pd.DataFrame(rows).assign(k="a")])
def test_every_row_twice_changes_nothing(convert):
    def predictions(rows):
        frame = pd.DataFrame(convert(X[rows])).rename(columns=str)
        model = quick().fit(frame, Y[rows] > 0)
        return model.predict_proba(pd.DataFrame(convert(X_TEST)).rename(columns=str))

    assert predictions(np.arange(600) % 300) == pytest.approx(predictions(np.arange(300)))


def test_an_oversampled_class_is_a_heavier_class():
    rare = Y > 2
    rows = np.concatenate([np.arange(300), np.flatnonzero(rare).repeat(6)])
    copied, weighted = quick().fit(X[rows], rare[rows]), quick().fit(X, rare, 1 + 6 * rare)
    assert copied.predict_proba(X_TEST) == pytest.approx(weighted.predict_proba(X_TEST))


def test_some_rows_twice_leave_the_model_as_modest():
    once, some = (
        log_loss(Y_TEST > 0, quick().fit(X[rows], Y[rows] > 0).predict_proba(X_TEST))
        for rows in (np.arange(300), np.arange(500) % 300)
    )
    assert some < 1.1 * once


def test_rows_that_must_repeat_still_predict_each_other():
    """Parity on 6 bits: a row's equals are its only guide, and new rows will have equals too."""
    bits = (POINTS > 0).astype(int)
    labels = bits.sum(axis=1) % 2
    assert quick().fit(bits[:1000], labels[:1000]).score(bits[1000:], labels[1000:]) > 0.99


@pytest.mark.parametrize("factor", [1e160, 1e-160, 1e300, -1])
def test_the_scale_of_the_targets_does_not_matter(factor):
    plain, scaled = (quick(SKMRegressor).fit(X, k * Y).predict(X_TEST) / k for k in (1, factor))
    assert scaled == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("value", [0.1, 0.0, -1e300])
def test_a_constant_target_comes_back_exactly(value):
    assert set(quick(SKMRegressor, steps=2).fit(X, np.full(300, value)).predict(X_TEST)) == {value}


def test_a_new_support_may_have_classes_that_class_weight_does_not_name():
    model = quick(class_weight={0: 1, 1: 5}, steps=2).fit(X, 1 * (Y > 0))
    one_place = np.zeros((3, 6))
    assert model.with_support(one_place, [7, 8, 9]).predict_proba(X[:1])[0] == pytest.approx(1 / 3)
    odds = model.with_support(one_place, [0, 1, 2]).predict_proba(X[:1])[0]
    assert odds == pytest.approx([1 / 7, 5 / 7, 1 / 7])


def test_a_misspelt_class_in_class_weight_is_named():
    with pytest.raises(ValueError, match=r"class_weight names \{'yse'\}"):
        quick(class_weight={"yse": 5}).fit(X, np.where(Y > 0, "yes", "no"))


def test_balanced_weights_find_more_of_a_rare_class_and_rank_as_well():
    rare = np.quantile(SIGNAL, 0.98) < SIGNAL
    plain, balanced = (
        quick(class_weight=weights).fit(POINTS[:2000], rare[:2000]).predict_proba(X_TEST)[:, 1]
        for weights in (None, "balanced")
    )
    assert roc_auc_score(rare[4000:], balanced) > roc_auc_score(rare[4000:], plain) - 0.005
    assert np.mean(balanced[rare[4000:]] > 0.5) > np.mean(plain[rare[4000:]] > 0.5) + 0.3


def test_groups_reach_fit_through_metadata_routing():
    """Two groups are left for each fit, which is one too few: the error shows that they came."""
    with sklearn.config_context(enable_metadata_routing=True):
        model, groups = quick().set_fit_request(groups=True), np.arange(300) % 3
        with pytest.raises(ValueError, match="groups holds 2"):
            cross_val_score(model, X, Y > 0, cv=GroupKFold(3), params={"groups": groups})


def test_metadata_routing_changes_no_kind_of_column():
    frame = pd.DataFrame({"x": X[:, 0], "text": (np.arange(300) % 15).astype(str)})
    frame["grade"] = pd.cut(X[:, 1], 12)
    frame["day"] = pd.date_range("2020-01-01", periods=300)
    expected = quick(steps=2).fit(frame, Y > 0).predict_proba(frame)
    with sklearn.config_context(enable_metadata_routing=True, transform_output="pandas"):
        assert np.array_equal(quick(steps=2).fit(frame, Y > 0).predict_proba(frame), expected)


def test_the_memory_of_a_prediction_does_not_grow_with_its_rows():
    wide = np.random.default_rng(0).normal(size=(6000, 500))
    model = quick(encoder="periodic", steps=1).fit(wide[:50], Y[:50] > 0)

    def peak(n_rows):
        tracemalloc.start()
        model.predict(wide[:n_rows])
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(6000) < 1.1 * peak(2200)


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_child_can_predict_and_is_told_why_it_cannot_fit():
    model = quick(steps=2).fit(X, Y > 0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(model.predict, [X]).get(60), model.predict(X))
        with pytest.raises(RuntimeError, match=r"forked .*'spawn'"):
            pool.apply_async(model.fit, [X, Y > 0]).get(60)
