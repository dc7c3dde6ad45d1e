"""The blend's losses."""

import numpy as np
import pytest
import tensorflow as tf

from skm.head import KERNELS
from skm_extras.blend import recipes

X = np.random.default_rng(0).normal(size=(4, 6))


def test_a_distant_partner_still_gives_a_gradient():
    points = tf.constant([[0.0], [1.0], [20.0]])
    targets, settings = (tf.constant([0, 1, 0]), tf.range(3)), {"kernel": KERNELS["gaussian"]}
    with tf.GradientTape() as tape:
        tape.watch(points)
        value = recipes.class_loss(points, targets, tf.ones(3), settings | {"gamma": 1.0})
    # Row 0 loses 20² − 1², and row 2 loses 20² − 19². Row 1 has no partner.
    assert value.numpy() == pytest.approx((399 + 39) / 2)
    assert tape.gradient(value, points).numpy().ravel() == pytest.approx([-39, 18, 21])


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=list(KERNELS))
@pytest.mark.parametrize("loss", [recipes.class_loss, recipes.regression_loss])
def test_rows_with_no_neighbour_have_no_gradient(loss, kernel):
    def gradient(groups, weights):
        points = tf.constant(X, tf.float32)
        labels = np.int32([0, 1, 0, 1])
        targets = np.float32(labels[:, None]) if loss is recipes.regression_loss else labels
        with tf.GradientTape() as tape:
            tape.watch(points)
            known = tf.constant(targets), tf.constant(groups)
            value = loss(
                points, known, tf.constant(weights, tf.float32), {"kernel": kernel, "gamma": 1.0}
            )
        return tape.gradient(value, points).numpy()

    assert not gradient([0, 0, 0, 0], [1, 1, 1, 1]).any()
    assert not gradient([0, 0, 0, 1], [1, 1, 1, 0]).any()
    assert gradient([0, 0, 1, 1], [1, 1, 1, 1]).all()
