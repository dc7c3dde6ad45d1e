from itertools import product

import numpy as np
import pytest
import tensorflow as tf

import skm
from skm.engine.gaussian_loss import fastest_equal, gaussian_loss
from skm.head import KERNELS
from skm.post import skm_loss
from skm_extras.blend.recipes import class_loss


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


@pytest.mark.parametrize("leave_one_out", [0.0, 1.0])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.01, 0), (1, 1000), (30, 0)])
def test_the_fast_loss_has_the_plain_ones_value_and_gradient(leave_one_out, scale, offset):
    rng = np.random.default_rng(0)
    points = (offset + scale * rng.normal(size=(30, 4))).astype("f")
    labels, weights = tf.constant(np.arange(30) % 3), rng.uniform(size=30) * (np.arange(30) < 27)
    settings = {"gamma": 0.7, "epsilon": 1e-3, "prior": 1 / 3, "leave_one_out": leave_one_out}
    found = []
    for function, dtype in [(gaussian_loss, tf.float32), (skm_loss, tf.float64)]:
        z, given = tf.constant(points, dtype), settings | {"kernel": KERNELS["gaussian"]}
        with tf.GradientTape() as tape:
            tape.watch(z)
            value = function(z, labels, tf.constant(weights, dtype), given)
        found.append(np.append(tape.gradient(value, z), value))
    np.testing.assert_allclose(*found, atol=1e-5)


@pytest.mark.parametrize("embedding_dim", [1, 4, 64])
def test_the_fast_loss_stands_in_wherever_it_may(embedding_dim):
    def chosen(**changes):
        settings = {"gamma": 1, "epsilon": 1e-3, "prior": 0.5, "leave_one_out": True}
        settings |= {"kernel": KERNELS["gaussian"]} | changes
        return fastest_equal(skm_loss, settings, np.ones(3), embedding_dim)

    for gamma, epsilon, leave_one_out in product([1e-4, 0.3, 1e4], [1e-6, 1e-3, 10], [True, False]):
        assert chosen(gamma=gamma, epsilon=epsilon, leave_one_out=leave_one_out) is gaussian_loss
    assert chosen(epsilon=0) is chosen(kernel=KERNELS["laplace"]) is skm_loss


def test_in_the_blends_loss_a_distant_partner_still_gives_a_gradient():
    points = tf.constant([[0.0], [1.0], [20.0]])
    targets, settings = (tf.constant([0, 1, 0]), tf.range(3)), {"kernel": KERNELS["gaussian"]}
    with tf.GradientTape() as tape:
        tape.watch(points)
        value = class_loss(points, targets, tf.ones(3), settings | {"gamma": 1.0})
    # Row 0 loses 20² − 1², and row 2 loses 20² − 19². Row 1 has no partner.
    assert value.numpy() == pytest.approx((399 + 39) / 2)
    assert tape.gradient(value, points).numpy().ravel() == pytest.approx([-39, 18, 21])
