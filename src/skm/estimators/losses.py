"""The estimators' leave-one-out losses.

They differ from the post's in three ways. A row sees no row of its own group. A floor bounds
what one wrong label can cost. And distances come from a matrix product, which is much faster
for a wide embedding, and accurate enough once the batch is centred.
"""

from skm import head
from skm._backend import tf
from skm.distance import precise_matmul
from skm.engine.trainer import Settings, weighted_mean

Targets = tuple[tf.Tensor, tf.Tensor]  # labels or regression targets, and groups

PROBABILITY_FLOOR = 1e-3
VARIANCE_FLOOR = 1e-4
HIDDEN = -1e30  # finite, so that a row with no neighbour has no gradient, and not a NaN


def class_loss(
    embeddings: tf.Tensor, targets: Targets, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    labels, groups = targets
    same_class = tf.cast(labels[:, None] == labels[None], tf.float32)
    shares = tf.nn.softmax(_logits(embeddings, groups, weights, settings["kernel"]))
    right = tf.reduce_sum(shares * same_class, axis=1)
    # A row that meets no row of its class teaches nothing, so it must not dilute the others.
    return weighted_mean(-tf.math.log(right + PROBABILITY_FLOOR), tf.where(right > 0, weights, 0.0))


def unbounded_class_loss(
    embeddings: tf.Tensor, targets: Targets, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    """With no floor, for an encoder that may start with its rows very far apart."""
    labels, groups = targets
    logits = _logits(embeddings, groups, weights, settings["kernel"])
    right = tf.reduce_logsumexp(tf.where(labels[:, None] == labels[None], logits, HIDDEN), axis=1)
    has_partner = right > HIDDEN / 2
    losses = tf.where(has_partner, tf.reduce_logsumexp(logits, axis=1) - right, 0.0)
    return weighted_mean(losses, tf.where(has_partner, weights, 0.0))


def regression_loss(
    embeddings: tf.Tensor, targets: Targets, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    values, groups = targets
    shares = tf.nn.softmax(_logits(embeddings, groups, weights, settings["kernel"]))
    return log_squared_error(precise_matmul(shares, values), values, weights)


def log_squared_error(predicted: tf.Tensor, values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """½ log of the mean squared error. Like the class loss, it is a log likelihood."""
    errors = tf.reduce_mean(tf.square(predicted - values), axis=1)
    return 0.5 * tf.math.log(weighted_mean(errors, weights) + VARIANCE_FLOOR)


def _logits(
    embeddings: tf.Tensor, groups: tf.Tensor, weights: tf.Tensor, kernel: head.Kernel
) -> tf.Tensor:
    """Row j holds log(wᵢK(zⱼ, zᵢ)) at γ = 1, give or take a constant, which an average cancels."""
    z = embeddings - tf.stop_gradient(tf.reduce_mean(embeddings, axis=0))
    log_weights = tf.maximum(tf.math.log(weights), HIDDEN)
    hidden = HIDDEN * tf.cast(groups[:, None] == groups[None], tf.float32)
    if head.is_gaussian(kernel):  # the constant is ‖zⱼ‖²
        offsets = log_weights - tf.reduce_sum(tf.square(z), axis=1)
        return precise_matmul(2 * z, z, transpose_b=True) + offsets + hidden
    z = tf.cast(z, tf.float64)  # near 0, a square root would magnify float32's error
    lengths = tf.reduce_sum(tf.square(z), axis=1)
    squared = lengths[:, None] + lengths - tf.matmul(2 * z, z, transpose_b=True)
    return log_weights - head.kernel_distances(kernel, tf.cast(squared, tf.float32)) + hidden
