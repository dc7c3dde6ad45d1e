import numpy as np
import pytest
import tensorflow as tf
from scipy.spatial.distance import cdist

import skm


@pytest.mark.parametrize("n_columns", [1, 4, 32, 33, 100])
def test_matches_scipy(n_columns):
    a, b = np.split(np.random.default_rng(0).normal(size=(12, n_columns)), [5])
    np.testing.assert_allclose(skm.squared_distances(a, b), cdist(a, b, "sqeuclidean"), atol=1e-12)


@pytest.mark.parametrize("n_columns", [1, 40])
def test_float32_is_exact_far_from_the_origin(n_columns):
    points = np.zeros((3, n_columns), np.float32)
    points[:, 0] = 0, 10_000, 10_001
    distances = skm.squared_distances(points, points).numpy()
    assert distances.dtype == np.float32
    assert distances[1, 2] == 1
    assert distances.min() == 0


@pytest.mark.parametrize("n_columns", [2, 40])
@pytest.mark.parametrize("compiled", [False, True])
def test_gradient_is_right_even_between_identical_points(n_columns, compiled):
    points = np.random.default_rng(0).normal(size=(3, n_columns))[[0, 0, 1, 2]]

    def gradient(z):
        with tf.GradientTape() as tape:
            tape.watch(z)
            total = tf.reduce_sum(skm.squared_distances(z, z))
        return tf.convert_to_tensor(tape.gradient(total, z))

    found = (tf.function(gradient, jit_compile=True, autograph=False) if compiled else gradient)(
        tf.constant(points)
    )
    np.testing.assert_allclose(found, 4 * (4 * points - points.sum(axis=0)), atol=1e-12)


def test_unequal_columns_are_named():
    with pytest.raises(ValueError, match="a has 2 columns, but b has 3"):
        skm.squared_distances(np.ones((1, 2)), np.ones((1, 3)))


@pytest.mark.parametrize("n_columns", [3, 40])
def test_the_gradient_by_hand_is_tensorflows_own_to_the_second_order(n_columns):
    points = np.random.default_rng(0).normal(size=(7, n_columns))

    def derivatives(dtype):
        z = tf.constant(points, dtype)
        with tf.GradientTape() as outer:
            outer.watch(z)
            with tf.GradientTape() as inner:
                inner.watch(z)
                total = tf.reduce_sum(tf.math.log1p(skm.squared_distances(z[:3], z[3:])))
            first = inner.gradient(total, z)
            length = tf.reduce_sum(first**2)
        return first, outer.gradient(length, z)

    np.testing.assert_allclose(derivatives(tf.float32), derivatives(tf.float64), atol=1e-5)
