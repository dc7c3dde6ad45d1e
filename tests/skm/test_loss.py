import numpy as np
import pytest
import tensorflow as tf

import skm
from skm.head import KERNELS
from skm.post import skm_loss


def loss(points, labels, weights=None, epsilon=0.0):
    settings = {"gamma": 1, "epsilon": epsilon, "prior": 0.5, "leave_one_out": 1}
    return skm_loss(
        points,
        tf.constant(labels),
        tf.constant(weights or [1] * len(labels), points.dtype),
        {name: tf.constant(value, points.dtype) for name, value in settings.items()}
        | {"kernel": KERNELS["gaussian"]},
    )


def loss_and_gradient(line, labels, **options):
    points = tf.Variable(np.float32(line)[:, None])
    with tf.GradientTape() as tape:
        value = loss(tf.identity(points), labels, **options)
    return value.numpy(), tape.gradient(value, points).numpy()


@pytest.mark.parametrize("epsilon", [0, 1e-3])
def test_is_the_cross_entropy_of_the_leave_one_out_average(epsilon):
    points = np.random.default_rng(0).normal(size=(5, 2))
    labels, weights = [0, 1, 1, 0, 1], [1, 2, 0, 0.5, 1]
    p = skm.leave_one_out_average(
        points, labels, epsilon=epsilon, prior=0.5, sample_weight=weights, n_classes=2
    )
    expected = np.average(-np.log(p[range(5), labels]), weights=weights)
    assert loss(tf.constant(points), labels, weights, epsilon).numpy() == pytest.approx(expected)

    exact, numerical = tf.test.compute_gradient(
        lambda z: loss(z, labels, weights, epsilon), [tf.constant(points)], delta=1e-6
    )
    np.testing.assert_allclose(exact[0], numerical[0], atol=1e-7)


def test_distant_rows_keep_their_gradient():
    value, gradient = loss_and_gradient([0, 10, 30, 70], [0, 1, 0, 1])
    assert value == pytest.approx((800 + 3500 + 500 + 2000) / 4)
    assert np.isfinite(gradient).all()
    assert np.abs(gradient).min() > 0


@pytest.mark.parametrize("epsilon", [0, 1e-3])
@pytest.mark.parametrize(
    ("line", "labels"),
    [([0, 100, 300], [0, 1, 0]), ([2, 2, 3], [0, 0, 1]), ([0, 1], [0, 1]), ([4], [1])],
    ids=["far apart", "identical rows", "classes of one", "batch of one"],
)
def test_awkward_batches_stay_finite(line, labels, epsilon):
    value, gradient = loss_and_gradient(line, labels, epsilon=epsilon)
    assert np.isfinite(value)
    assert np.isfinite(gradient).all()
