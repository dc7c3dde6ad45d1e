"""A faster copy of `post.skm_loss` for the Gaussian kernel, which gives way to any edit.

Each fit first runs both on a probe batch, with its own settings. Unless their values and gradients
agree, it trains on the plain loss. The copy has its gradient worked out by hand. It needs no log
space, since the dummy's weight keeps each sum away from 0, and so serves only where ε is not tiny.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from skm import head
from skm._backend import check_not_forked, tf
from skm._checks import Array
from skm.distance import precise_matmul
from skm.engine.trainer import Loss, Settings, as_tensors

LEAST_EPSILON = 1e-20  # as a share of the largest sample weight
PROBE_ROWS = 128
TOLERANCE = 2e-5  # as a share of the loss, and of its gradient's length


def fastest_equal(plain: Loss, settings: Settings, weights: Array, embedding_dim: int) -> Loss:
    """`gaussian_loss` if it computes what `plain` does, and otherwise `plain`."""
    check_not_forked()
    has_dummy = settings["epsilon"] > LEAST_EPSILON * max(1, weights.max())
    if not (has_dummy and head.is_gaussian(settings["kernel"])):
        return plain
    for ours, theirs in zip(*_probe(plain, embedding_dim)(as_tensors(settings)), strict=True):
        if not np.linalg.norm(ours - theirs) <= TOLERANCE * np.linalg.norm(theirs):
            return plain
    return gaussian_loss


def gaussian_loss(
    embeddings: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    gamma, epsilon = settings["gamma"], settings["epsilon"]
    places = tf.range(tf.shape(labels)[0])
    is_hidden = (places[:, None] == places) & (settings["leave_one_out"] > 0)
    same_class = labels[:, None] == labels
    shares = tf.math.divide_no_nan(weights, tf.reduce_sum(weights))

    @tf.custom_gradient
    def loss(z: tf.Tensor) -> tuple[tf.Tensor, Any]:
        z -= tf.reduce_sum(shares[:, None] * z, axis=0)  # or float32 would lose the distances
        lengths = tf.reduce_sum(z * z, axis=1)
        squared = lengths[:, None] + lengths - 2 * precise_matmul(z, z, transpose_b=True)
        kernel = tf.where(is_hidden, 0.0, tf.exp(-gamma * tf.maximum(squared, 0)))
        votes = kernel * weights[:, None]
        total = epsilon + tf.reduce_sum(votes, axis=0)
        right = epsilon * settings["prior"] + tf.reduce_sum(tf.where(same_class, votes, 0.0), 0)

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            # Row j's loss has the slope wᵢ/total − wᵢ/right in Kᵢⱼ, and Kᵢⱼ serves rows i and j.
            apart, together = 1 / total, 1 / total - 1 / right
            slopes = tf.where(same_class, together[:, None] + together, apart[:, None] + apart)
            pulls = kernel * weights[:, None] * shares * slopes
            moves = precise_matmul(pulls, z) - tf.reduce_sum(pulls, axis=0)[:, None] * z
            return 2 * gamma * upstream * moves

        return tf.reduce_sum(shares * tf.math.log(total / right)), gradient

    return loss(embeddings)


@lru_cache
def _probe(plain: Loss, embedding_dim: int) -> Any:
    """From the settings to each loss's value and gradient, on rows both near and far apart."""
    rng = np.random.default_rng(0)
    radii = np.geomspace(0.03, 10, PROBE_ROWS)[:, None]
    points = radii * rng.normal(size=(PROBE_ROWS, embedding_dim)) / np.sqrt(embedding_dim)
    labels = rng.integers(3, size=PROBE_ROWS, dtype=np.int32)
    weights = rng.uniform(-0.2, 2, PROBE_ROWS).clip(0)

    def both(settings: Settings) -> list[tuple[tf.Tensor, tf.Tensor]]:
        z = tf.constant(points + 1, tf.float32) / tf.sqrt(settings["gamma"])
        batch = z, tf.constant(labels), tf.constant(weights, tf.float32)
        values = [loss(*batch, settings) for loss in (gaussian_loss, plain)]
        return [(value, tf.convert_to_tensor(tf.gradients(value, z)[0])) for value in values]

    return tf.function(both, autograph=False)
