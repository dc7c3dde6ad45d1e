"""How a table's encoders start, how many are kept, and how much say each has."""

import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from threadpoolctl import threadpool_info, threadpool_limits

import skm
from skm.head import Support
from skm_extras.blend import encoders, members, rows, training

X, Y = skm.make_ring(400, 4, random_state=0)
ONES = np.ones(len(Y))


def test_relevance_follows_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    columns = rng.integers(5, size=(400, 3))
    target = columns[:, 0] + np.cos(columns[:, 1]) + rng.normal(size=400)
    f = np.array([f_classif(target[:, None], column)[0][0] for column in columns.T])
    explained = 4 * f / (4 * f + 395)
    found = training.relevance(Support(columns, target[:, None], ONES, None))
    assert found == pytest.approx((explained / explained.mean() + 0.2) / 1.2)


def test_relevance_sees_a_ring_that_no_correlation_shows():
    wide, labels = skm.make_ring(400, 100, random_state=0)
    found = training.relevance(Support(wide, labels, ONES, 2))
    assert set(np.argsort(found)[-2:]) == {0, 1}
    assert found.min() > 0.16  # every column keeps a chance


def test_columns_count_alike_when_none_says_anything():
    assert training.relevance(Support(X, 0 * X[:, :1], ONES, None)).tolist() == [1] * 4


def test_screening_does_not_lose_columns_that_matter_only_together():
    points = np.random.default_rng(0).normal(size=(2000, 10))
    labels = points[:, 0] * points[:, 1] > 0
    model = skm.SKMClassifier(random_state=0).fit(points[:1000], labels[:1000])
    assert model.score(points[1000:], labels[1000:]) > 0.9


@pytest.mark.parametrize(("most_rows", "n_members"), [(400, 3), (399, 1)])
def test_a_large_table_keeps_one_member_of_an_encoder(monkeypatch, capsys, most_rows, n_members):
    monkeypatch.setattr(training, "MOST_ROWS_TO_KEEP_ALL", most_rows)
    model = skm.SKMClassifier("scales", steps=10, verbose=True, random_state=0).fit(X, Y)
    assert len(model.members_) == n_members
    assert model.shares_ == pytest.approx({"scales": 1})
    n_steps = 3 * 6 + n_members * 4
    assert f"{n_steps}/{n_steps}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("encoder", "kernel", "used"),
    [("scales", "auto", "laplace"), ("mlp", "auto", "gaussian"), ("mlp", "laplace", "laplace")],
)
def test_each_encoder_has_its_kernel_unless_one_is_chosen(encoder, kernel, used):
    model = skm.SKMClassifier(encoder, kernel=kernel, steps=2, random_state=0).fit(X, Y)
    assert {member.kernel for member in model.members_} == {used}


def test_embedding_in_parts_changes_nothing(monkeypatch):
    encoder = encoders.TableEncoder(4, 8, 2)
    weights = encoder.initial_weights(X, np.random.default_rng(0))
    whole = encoder.outputs(weights, X)
    monkeypatch.setattr(encoders, "CELLS_PER_CHUNK", 100)
    assert encoder.outputs(weights, X) == pytest.approx(whole, abs=1e-12)


def test_threads_change_no_bit_of_a_prediction(monkeypatch):
    model = skm.SKMClassifier(steps=3, random_state=0).fit(X, Y)
    with threadpool_limits(1):
        expected = model.predict_proba(X)
    monkeypatch.setattr(members, "LEAST_PAIRS_FOR_THREADS", 0)
    with threadpool_limits(2):
        before = threadpool_info()
        np.testing.assert_array_equal(model.predict_proba(X), expected)
        assert threadpool_info() == before


def test_inner_folds_keep_a_group_on_one_side():
    groups = np.arange(len(Y)) // 7
    folds = rows.inner_folds(Support(X, Y, np.ones(len(Y)), 2), groups, np.random.default_rng(0))
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(len(Y)))
    assert not any(set(groups[train]) & set(groups[held]) for train, held in folds)


def test_shares_favour_small_errors_and_errors_that_cancel():
    error = np.random.default_rng(0).normal(size=1000)
    assert training.best_shares(np.stack([error, 5 * error]), 1000) == pytest.approx([1, 0])
    assert training.best_shares(np.stack([error, -error]), 1000) == pytest.approx([0.5, 0.5])
    assert training.best_shares(np.zeros((2, 5)), 5) == pytest.approx([0.5, 0.5])
