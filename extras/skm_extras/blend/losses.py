"""The estimators' leave-one-out losses.

They differ from the post's in three ways. A row sees no row of its own group. There is no dummy
observation. And distances come from a matrix product, which is much faster for a wide embedding,
and accurate enough once the batch is centred.
"""

from skm import head
from skm._backend import tf
from skm.distance import precise_matmul
from skm.engine.trainer import Settings, weighted_mean

Targets = tuple[tf.Tensor, tf.Tensor]  # labels or regression targets, and groups

VARIANCE_FLOOR = 1e-4
ROUNDING = 1e-13  # more than a product in float64 loses
HIDDEN = -1e30  # finite, or a row with no neighbour would give NaN


def class_loss(
    embeddings: tf.Tensor, targets: Targets, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    """In log space, so that even a distant partner gives a gradient."""
    labels, groups = targets
    logits = _logits(embeddings, groups, weights, settings)
    right = tf.reduce_logsumexp(tf.where(labels[:, None] == labels[None], logits, HIDDEN), axis=1)
    # A row that meets no row of its class teaches nothing, so it must not dilute the others.
    has_partner = right > HIDDEN / 2
    losses = tf.where(has_partner, tf.reduce_logsumexp(logits, axis=1) - right, 0.0)
    return weighted_mean(losses, tf.where(has_partner, weights, 0.0))


def regression_loss(
    embeddings: tf.Tensor, targets: Targets, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    values, groups = targets
    logits = _logits(embeddings, groups, weights, settings)
    predicted = precise_matmul(tf.nn.softmax(logits), values)
    return log_squared_error(predicted, values, tf.where(_has_neighbour(logits), weights, 0.0))


def log_squared_error(predicted: tf.Tensor, values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """½ log of the mean squared error. Like the class loss, it is a log likelihood."""
    errors = tf.reduce_mean(tf.square(predicted - values), axis=1)
    return 0.5 * tf.math.log(weighted_mean(errors, weights) + VARIANCE_FLOOR)


def _has_neighbour(logits: tf.Tensor) -> tf.Tensor:
    return tf.reduce_max(logits, axis=1) > HIDDEN / 2


def _logits(
    embeddings: tf.Tensor, groups: tf.Tensor, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    """Row j holds log(wᵢK(zⱼ, zᵢ)), give or take a constant, which an average cancels."""
    kernel, gamma = settings["kernel"], settings["gamma"]
    z = embeddings - tf.stop_gradient(tf.reduce_mean(embeddings, axis=0))
    log_weights = tf.maximum(tf.math.log(weights), HIDDEN)
    offsets = tf.where(groups[:, None] == groups[None], HIDDEN, log_weights)
    if head.is_gaussian(kernel):  # the constant is γ‖zⱼ‖²
        lengths = gamma * tf.reduce_sum(tf.square(z), axis=1)
        return precise_matmul(2 * gamma * z, z, transpose_b=True) - lengths + offsets
    return offsets + -gamma * kernel(_squared_distances(z), tf.math)


def _squared_distances(z: tf.Tensor) -> tf.Tensor:
    """‖a‖² + ‖b‖² − 2a·b as one product. They stay above 0, where a root has no slope."""
    z = tf.cast(z, tf.float64)  # near 0, a root would magnify float32's error
    lengths = (1 + ROUNDING) * tf.reduce_sum(z * z, axis=1, keepdims=True) + ROUNDING
    ones = tf.ones_like(lengths)
    left, right = tf.concat([-2 * z, lengths, ones], 1), tf.concat([z, ones, lengths], 1)
    return tf.cast(tf.matmul(left, right, transpose_b=True), tf.float32)
