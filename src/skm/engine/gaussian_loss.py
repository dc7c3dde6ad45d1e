"""`post.skm_loss` for the Gaussian kernel, with its gradient worked out by hand.

A test holds it to that plain version. It needs no log space, since the dummy's weight keeps each
sum away from 0, and so it serves only where ε is not tiny.
"""

from typing import Any

from skm._backend import tf
from skm.distance import precise_matmul
from skm.engine.trainer import Settings

LEAST_EPSILON = 1e-20  # as a share of the largest sample weight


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
