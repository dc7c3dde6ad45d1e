import math

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, strategies as st

import skm
from skm import kernel_average, leave_one_out_average
from skm.engine import tiles


def by_loop(queries, support, targets, weights, gamma, epsilon, prior):
    """The formula, one term at a time, in float64."""
    rows = []
    for query in np.asarray(queries, float):
        top, bottom = epsilon * np.asarray(prior, float), epsilon
        for point, target, weight in zip(np.asarray(support, float), targets, weights, strict=True):
            term = weight * math.exp(-gamma * np.sum((query - point) ** 2))
            top, bottom = top + term * target, bottom + term
        rows.append(top / bottom)
    return np.array(rows)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.integers(2, 12))
    return {
        "support": rng.normal(size=(n_rows, 3)),
        "targets": rng.normal(size=(n_rows, 2)),
        "sample_weight": rng.uniform(0.1, 3, n_rows),
        "gamma": draw(st.floats(0.05, 5)),
        "epsilon": draw(st.sampled_from([0, 1e-3, 2.0])),
    }


@pytest.mark.parametrize("convert", [np.asarray, tf.constant])
@given(problem=problems(), n_queries=st.integers(1, 9))
def test_matches_a_plain_loop(convert, problem, n_queries):
    queries = np.random.default_rng(0).normal(size=(n_queries, 3))
    prior = np.average(problem["targets"], axis=0, weights=problem["sample_weight"])
    expected = by_loop(queries, *problem.values(), prior)
    np.testing.assert_allclose(kernel_average(convert(queries), **problem), expected, atol=1e-12)


@pytest.mark.parametrize("convert", [np.asarray, tf.constant])
@given(problem=problems())
def test_leaving_out_equals_deleting_the_row(convert, problem):
    found = leave_one_out_average(**problem | {"support": convert(problem["support"])})
    for j, point in enumerate(problem["support"]):
        rest = {name: np.delete(problem[name], j, 0) for name in list(problem)[:3]}
        expected = kernel_average([point], **problem | rest)[0]
        np.testing.assert_allclose(found[j], expected, atol=1e-12)


@given(problem=problems(), outlier=st.sampled_from([0.0, -3.0, 1e15]))
def test_a_prediction_never_depends_on_its_own_target(problem, outlier):
    before = leave_one_out_average(**problem)
    problem["targets"][1] = outlier
    np.testing.assert_array_equal(leave_one_out_average(**problem)[1], before[1])


@given(problem=problems())
def test_labels_give_what_one_hot_targets_give(problem):
    labels = problem.pop("targets")[:, 0].argsort() % 3
    found = leave_one_out_average(targets=labels, n_classes=4, **problem)
    expected = leave_one_out_average(targets=np.eye(4)[labels], **problem)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@given(problem=problems(), copies=st.sampled_from([0, 2]))
def test_a_weight_counts_a_row_that_many_times(problem, copies):
    queries, rows = problem["support"] + 0.1, list(range(1, len(problem["support"])))
    repeated = {name: problem[name][[0] * copies + rows] for name in list(problem)[:3]}
    expected = kernel_average(queries, **problem | repeated)
    problem["sample_weight"][0] *= copies
    np.testing.assert_allclose(kernel_average(queries, **problem), expected, atol=1e-12)


@given(
    seed=st.integers(0, 2**32),
    offset=st.sampled_from([0, 1e4, 1e7]),
    gap=st.sampled_from([0, 3, 6, 9, 1e4]),
    spread=st.sampled_from([1e-4, 1, 1e20]),
    epsilon=st.sampled_from([0, 1e-30, 1e-3]),
)
def test_float32_stays_close_to_float64_wherever_the_points_lie(seed, offset, gap, spread, epsilon):
    rng = np.random.default_rng(seed)
    support = (offset + spread * rng.normal(size=(20, 3))).astype(np.float32)
    queries = (offset + [gap, 0, 0] * np.ones((8, 1)) + rng.normal(size=(8, 3))).astype(np.float32)
    targets = rng.uniform(size=20)
    found = kernel_average(queries, support, targets, epsilon=epsilon)
    expected = kernel_average(
        queries.astype(float), support.astype(float), targets, epsilon=epsilon
    )
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("points", "expected"),
    [([0, 1, 3], [0.99966, 0, 0.99331]), ([0, 100, 300], [1, 0, 1]), ([5, 5, 90], [1, 0, 0.5])],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_leave_one_out_by_hand(points, expected, dtype):
    found = leave_one_out_average(np.array(points, dtype), [0, 1, 0], epsilon=0)
    np.testing.assert_allclose(found, expected, atol=5e-6)


def test_a_far_query_gets_its_nearest_row_or_the_prior():
    assert kernel_average([1000], [0, 1], [0, 1], epsilon=0) == [1]
    assert kernel_average([1000], [0, 1], [0, 1], prior=0.3) == pytest.approx([0.3])
    assert kernel_average([1000], [0, 1], [0, 1], sample_weight=[1, 3]) == pytest.approx([0.75])
    probabilities = kernel_average([1000], [0, 1], [0, 1], prior=0.5, n_classes=3)
    np.testing.assert_allclose(probabilities, [[1 / 3] * 3])


def test_a_row_with_no_neighbour_gets_the_prior():
    assert leave_one_out_average([4.0], [7.0], epsilon=0, prior=0.3) == [0.3]
    assert leave_one_out_average([4.0], [7.0], epsilon=0) == [0]
    assert leave_one_out_average([4.0], [1], n_classes=2).tolist() == [[0.5, 0.5]]


def test_more_rows_than_one_call_takes():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(4166, 3)), rng.normal(size=4166)
    found = leave_one_out_average(points, targets, prior=0.2)
    for j in (0, 4095, 4096, 4165):
        rest = np.delete(points, j, 0), np.delete(targets, j), np.ones(4165)
        assert found[j] == pytest.approx(by_loop(points[[j]], *rest, 1, 1e-3, 0.2)[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_more_columns_than_are_unrolled(dtype):
    queries, support = np.split(np.random.default_rng(0).normal(size=(9, 70)).astype(dtype), [3])
    expected = by_loop(queries, support, range(6), np.ones(6), 0.02, 1e-3, 2.5)
    found = kernel_average(queries, support, range(6), gamma=0.02)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("n_classes", [3, 1000])
def test_labels_are_summed_rightly_across_tiles(n_classes):
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=(1300, 3)), rng.integers(n_classes, size=1300)
    weights = rng.random(1300)
    kernel = weights * np.exp(-np.square(points[:, None] - points).sum(axis=2))
    np.fill_diagonal(kernel, 0)
    expected = kernel @ np.eye(n_classes)[labels] / kernel.sum(axis=1, keepdims=True)
    options = {"epsilon": 0, "sample_weight": weights, "n_classes": n_classes}
    found = leave_one_out_average(points, labels, **options)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9, strict=True)


@pytest.mark.parametrize("n_columns", [1, 32])
@pytest.mark.parametrize("distance", [0.99, 1.01, 99, 101], ids="{} reaches".format)
def test_accuracy_holds_on_both_sides_of_each_change_of_method(distance, n_columns):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, n_columns)) / (10 * np.sqrt(n_columns))
    points[-8:] = 5 * points[-8:] + distance * np.sqrt(tiles.REACH["float32"] / n_columns)
    points, targets = points.astype("f"), np.arange(300) % 2
    kernel = np.exp(-np.square(points[-8:, None].astype(float) - points).sum(axis=2))
    found = kernel_average(points[-8:], points, targets, epsilon=0)
    assert found == pytest.approx(kernel @ targets / kernel.sum(axis=1), abs=2e-4)


def test_the_number_of_threads_changes_no_digit(monkeypatch):
    points = np.random.default_rng(0).normal(size=(1500, 3)).astype("f")
    alone = leave_one_out_average(points, points[:, 0])
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "3")
    assert np.array_equal(leave_one_out_average(points, points[:, 0]), alone)


def test_a_stratified_support_keeps_the_shares_of_the_classes():
    points, labels = np.zeros(100), np.arange(100) < 10
    options = {"support_size": 4, "stratified": True, "epsilon": 0}
    found = skm.bootstrap_average([0.0], points, labels, n_classes=2, **options)
    assert found[0] == pytest.approx([0.9, 0.1])
    with pytest.raises(ValueError, match="give n_classes"):
        skm.bootstrap_average([0.0], points, labels, **options)


def test_no_queries_give_no_rows():
    assert kernel_average(np.empty((0, 1)), [0, 1], [0, 1]).shape == (0,)


def test_a_new_number_of_rows_compiles_nothing_new():
    kernel_average(np.zeros((3, 3)), np.zeros((5, 3)), np.zeros(5))
    traces = tiles._tile_sums.experimental_get_tracing_count()
    kernel_average(np.zeros((5000, 3)), np.zeros((200, 3)), np.zeros(200), gamma=2, epsilon=0)
    assert tiles._tile_sums.experimental_get_tracing_count() == traces


@pytest.mark.parametrize("in_graph", [False, True])
def test_gradient_matches_finite_differences(in_graph, monkeypatch):
    monkeypatch.setattr(tiles, "PAIRS_PER_EAGER_TILE", 10)
    points, targets = np.random.default_rng(0).normal(size=(5, 2)), np.array([0.0, 1, 1, 0, 1])
    points[4] = points[3]

    def total(z):
        return tf.reduce_sum(leave_one_out_average(z, targets, gamma=0.7) ** 2)

    signature = [tf.TensorSpec((None, 2), tf.float64)]
    function = tf.function(total, input_signature=signature, autograph=False) if in_graph else total
    exact, numerical = tf.test.compute_gradient(function, [tf.constant(points)], delta=1e-6)
    assert np.abs(exact[0]).max() > 0.01
    np.testing.assert_allclose(exact[0], numerical[0], atol=1e-7)


def test_bootstrap_averages_over_a_seeded_sample():
    support, targets = np.zeros(50), np.arange(50.0)
    options = {"epsilon": 0, "random_state": 1}
    one_row = skm.bootstrap_average([0, 1], support, targets, support_size=1, **options)
    assert one_row[0] == pytest.approx(one_row[1])
    assert round(one_row[0], 9) in targets
    many = skm.bootstrap_average([0], support, targets, support_size=200, n_draws=20, **options)
    assert many[0] == pytest.approx(24.5, abs=1)
    weights = targets == 7
    only = skm.bootstrap_average([0], support, targets, support_size=2, sample_weight=weights)
    assert only == pytest.approx([7])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gamma": 0}, "gamma .* got 0"),
        ({"gamma": -1}, "gamma .* got -1"),
        ({"gamma": math.nan}, "gamma .* got nan"),
        ({"epsilon": -0.1}, "epsilon .* got -0.1"),
        ({"sample_weight": [1, -2]}, "sample_weight .* got -2"),
        ({"sample_weight": [0, 0]}, "sample_weight is zero"),
        ({"sample_weight": [1, 1, 1]}, r"sample_weight has shape \(3,\), but there are 2"),
        ({"support": [], "targets": []}, "support is empty"),
        ({"targets": [0, 1, 0]}, "targets has 3 rows, but support has 2"),
        ({"targets": ["a", "b"]}, "targets must be an array of numbers"),
        ({"queries": [[1, 2]]}, "queries has 2 columns, but support has 1"),
        ({"queries": [math.inf]}, "queries must be finite, got inf"),
        ({"support": tf.constant([0, math.nan])}, "support must be finite, got nan"),
        ({"n_classes": 2, "targets": [0, 2]}, "from 0 to 1, got 2"),
        ({"n_classes": 2, "targets": [0, 0.5]}, "whole numbers .* got 0.5"),
        ({"n_classes": 2, "prior": [1, -1]}, r"prior .* got \[1, -1\]"),
        ({"prior": [1, 2]}, "prior must be one number or 1"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        kernel_average(**{"queries": [0.5], "support": [0, 1], "targets": [0, 1]} | change)
