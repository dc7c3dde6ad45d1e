"""Wherever rows lie, all that takes their distances agrees with plain differences in float64.

Written as a² − 2ab + b², a distance cancels far from 0. Centring moves that to the other rows.
"""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax

import skm
from skm import baselines
from skm.head import KERNELS, Support
from skm.post import skm_loss
from skm_extras.blend import members, recipes

N_ROWS = 24
LABELS, ONE_HOT = np.arange(N_ROWS) % 2, np.eye(2)[np.arange(N_ROWS) % 2]
IS_OWN = np.eye(N_ROWS, dtype=bool)
each_kernel = pytest.mark.parametrize("kernel", KERNELS)


@st.composite
def batches(draw, farthest=1e12):
    """In float32: ordinary rows, and some that share a large value. A pair may be identical."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    points = rng.normal(size=(N_ROWS, 3))
    n_far, n_columns = draw(st.sampled_from([4, 12, N_ROWS])), draw(st.sampled_from([1, 3]))
    points[:n_far, :n_columns] += draw(st.sampled_from([farthest, farthest**0.5, 30]))
    points[1] = points[draw(st.integers(0, 1))]
    return points.astype(np.float32)


def logs_in_float64(z, kernel):
    """TensorFlow can differentiate this, and none of it is the library's."""
    squared = tf.reduce_sum(tf.square(z[:, None] - z), axis=2)
    distances = squared if kernel == "gaussian" else tf.sqrt(squared + 1e-300)
    return tf.where(IS_OWN, np.float64(-np.inf), -distances)


def value_and_gradient(loss, points):
    z = tf.constant(points)
    with tf.GradientTape() as tape:
        tape.watch(z)
        value = loss(z)
    return np.append(tape.gradient(value, z), value)


@each_kernel
@given(points=batches())
def test_the_posts_loss(kernel, points):
    def expected(z):
        weights = tf.exp(logs_in_float64(z, kernel))
        p = (1e-3 / 2 + weights @ ONE_HOT) / (1e-3 + tf.reduce_sum(weights, 1, keepdims=True))
        return -tf.reduce_mean(tf.math.log(tf.reduce_sum(p * ONE_HOT, axis=1)))

    settings = {"gamma": 1.0, "epsilon": 1e-3, "prior": 0.5, "leave_one_out": 1}
    batch = LABELS, tf.ones(N_ROWS), settings | {"kernel": KERNELS[kernel]}
    found = value_and_gradient(lambda z: skm_loss(z, *batch), points)
    np.testing.assert_allclose(found, value_and_gradient(expected, np.float64(points)), atol=1e-4)


@each_kernel
@pytest.mark.parametrize("loss", [recipes.class_loss, recipes.regression_loss])
@given(points=batches(farthest=1e5))
def test_the_blends_losses(kernel, loss, points):
    """Farther out, float32 itself rounds the points by more than this tolerance."""

    def expected(z):
        p = tf.nn.softmax(logs_in_float64(z, kernel)) @ ONE_HOT
        if loss is recipes.class_loss:
            return -tf.reduce_mean(tf.math.log(tf.reduce_sum(p * ONE_HOT, axis=1)))
        return tf.math.log(tf.reduce_mean(tf.square(p - ONE_HOT)) + recipes.VARIANCE_FLOOR) / 2

    targets = LABELS if loss is recipes.class_loss else np.float32(ONE_HOT)
    batch = (targets, tf.range(N_ROWS)), tf.ones(N_ROWS), {"kernel": KERNELS[kernel], "gamma": 1.0}
    found = value_and_gradient(lambda z: loss(z, *batch), points)
    np.testing.assert_allclose(found, value_and_gradient(expected, np.float64(points)), atol=2e-3)


@each_kernel
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(points=batches())
def test_the_averages(kernel, dtype, points):
    points, rows = points.astype(dtype), np.arange(N_ROWS)
    distances = cdist(points, points, "sqeuclidean" if kernel == "gaussian" else "euclidean")
    expected = softmax(np.where(IS_OWN, -np.inf, -distances), axis=1) @ ONE_HOT
    found = skm.leave_one_out_average(points, LABELS, kernel=kernel, epsilon=0, n_classes=2)
    np.testing.assert_allclose(found, expected, atol=3e-4)
    support = Support(np.float64(points), LABELS, np.ones(N_ROWS), 2)
    (of_the_blend,) = members.averages(support.points, support, kernel, [1.0], (rows, rows))
    np.testing.assert_allclose(of_the_blend, expected, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        baselines.TunedSVC(),
        baselines.RBFNetwork(9, random_state=0),
        baselines.LeastSquaresKernel(5),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("offset", [2.0**20, 2.0**31])
def test_an_offset_changes_no_baseline(model, offset):
    X, y = skm.make_ring(90, 2, random_state=0)
    X = (X + offset) - offset  # rounded alike on both sides
    near, far = (model.fit(x[:60], y[:60]).decision_function(x[60:]) for x in (X, X + offset))
    np.testing.assert_allclose(far, near, atol=1e-2)


def test_an_offset_changes_no_nearest_neighbour_in_many_columns():
    X, y = skm.make_ring(90, 20, random_state=0)
    model = baselines.tuned_neighbours()
    near, far = (model.fit(x[:60], y[:60]).predict_proba(x[60:]) for x in (X, X + 1e9))
    np.testing.assert_array_equal(far, near)
