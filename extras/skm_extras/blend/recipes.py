"""Which encoders an estimator trains, and on what loss. docs/recipe.md gives the reasons.

The losses differ from the post's in three ways. A row sees no row of its own group. There is no
dummy observation. And distances come from a matrix product, which is much faster for a wide
embedding without XLA.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from skm._backend import keras, tf
from skm._checks import Array
from skm.distance import precise_matmul
from skm.engine.trainer import Loss, Settings, weighted_mean
from skm.head import Kernel
from skm_extras.blend.encoders import ConvEncoder, KerasEncoder, TableEncoder

Targets = tuple[tf.Tensor, tf.Tensor]  # labels or regression targets, and groups

TRIAL_SHARE = 0.6  # of an encoder's steps
USUAL_ROWS = 1500  # a larger table gets more steps
MOST_RATE_TIMES_COLUMNS = 3.0
VARIANCE_FLOOR = 1e-4
CLOSEST = 1e-12  # a squared distance stays above 0, where a root has no slope
HIDDEN = -1e30  # finite, or a row with no neighbour would give NaN

Encoder: TypeAlias = TableEncoder | ConvEncoder | KerasEncoder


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
    """Row j holds log(wᵢK(zⱼ, zᵢ))."""
    log_weights = tf.maximum(tf.math.log(weights), HIDDEN)
    offsets = tf.where(groups[:, None] == groups[None], HIDDEN, log_weights)
    distances = settings["kernel"](_squared_distances(embeddings), tf.math)
    return offsets + -settings["gamma"] * distances


def _squared_distances(z: tf.Tensor) -> tf.Tensor:
    """‖a‖² + ‖b‖² − 2a·b as one product, which in float64 loses less than z's own rounding.

    The batch is not centred, or one far row would take all the others far from 0.
    """
    z = tf.cast(z, tf.float64)
    lengths = tf.reduce_sum(z * z, axis=1, keepdims=True)
    ones = tf.ones_like(lengths)
    left, right = tf.concat([-2 * z, lengths, ones], 1), tf.concat([z, ones, lengths], 1)
    return tf.maximum(tf.cast(tf.matmul(left, right, transpose_b=True), tf.float32), CLOSEST)


@dataclass(frozen=True)
class Recipe:
    encoder: Encoder
    learning_rate: float
    penalty: float  # on ½‖weights‖², against a loss that is summed over the rows
    steps: int
    batch_size: int = 128
    warm_up: float = 0.0  # the share of the steps over which the rate rises
    kernel: str | Kernel = "gaussian"
    screening: float = 0.0  # a column's gate starts at its relevance, to this power
    class_loss: Loss = class_loss
    regression_loss: Loss = regression_loss

    def trial(self) -> "Recipe":
        """The first part of the run, on an inner fold."""
        return replace(self, steps=math.ceil(TRIAL_SHARE * self.steps))

    def finish(self) -> "Recipe":
        """The rest, on all the rows. It starts gently, so as not to undo the trial."""
        steps = max(1, self.steps - self.trial().steps)
        return replace(self, steps=steps, learning_rate=self.learning_rate / 2, warm_up=0.1)

    def schedule(self) -> Array:
        """The rate of each step, as a share of `learning_rate`: cosine decay after the warm-up."""
        done = np.arange(self.steps)
        rise = np.minimum(1, (done + 1) / max(1, self.warm_up * self.steps))
        return rise * (1 + np.cos(np.pi * done / self.steps)) / 2


TABLE_RECIPES = {
    "scales": Recipe(TableEncoder(initial_norm=2), 0.1, 4.0, 80, kernel="laplace", screening=0.5),
    "linear": Recipe(TableEncoder(16), 0.05, 3.0, 150),
    "mlp": Recipe(TableEncoder(16, 64), 0.03, 3.0, 250),
    "gentle_mlp": Recipe(
        TableEncoder(32, 128, initial_norm=2), 0.003, 1.0, 140, kernel="laplace", screening=0.25
    ),
    "periodic": Recipe(TableEncoder(16, 64, 8), 0.03, 5.0, 140, kernel="laplace", screening=0.5),
}
DEFAULT_BLEND = ("scales", "mlp", "gentle_mlp", "periodic")


def recipes_for(encoder: Any, inputs: Array, changes: dict[str, Any]) -> dict[str, Recipe]:
    """What an estimator's `encoder` stands for, by name, with `changes` made to each."""
    if isinstance(encoder, keras.Model):
        own = KerasEncoder(encoder, inputs.shape[1:])
        recipes = {"keras": Recipe(own, 0.003, 0.0, 500)}
    elif inputs.ndim in (3, 4) and (encoder == "auto" or isinstance(encoder, ConvEncoder)):
        conv = ConvEncoder() if encoder == "auto" else encoder
        recipes = {"conv": Recipe(conv, 0.01, 1e-4 * len(inputs), 300, 96, warm_up=0.1)}
    elif inputs.ndim == 2 and not isinstance(encoder, ConvEncoder):
        recipes = {name: _for_width(name, inputs.shape[1]) for name in _table_names(encoder)}
    else:
        raise ValueError(
            f"encoder={encoder!r} cannot take X with {inputs.ndim} axes. A ConvEncoder takes "
            "images, of shape (rows, height, width[, channels]), and the named encoders a table."
        )
    growth = np.clip(np.sqrt(len(inputs) / USUAL_ROWS), 1, 8)
    return {
        name: replace(recipe, **{"steps": round(growth * recipe.steps)} | changes)
        for name, recipe in recipes.items()
    }


def _for_width(name: str, n_columns: int) -> Recipe:
    """Adam moves every weight alike, so a unit that sums many columns needs a lower rate."""
    recipe = TABLE_RECIPES[name]
    most = MOST_RATE_TIMES_COLUMNS / n_columns if name != "scales" else np.inf
    return replace(recipe, learning_rate=min(recipe.learning_rate, most))


def _table_names(encoder: Any) -> list[str]:
    names = list(encoder) if isinstance(encoder, list | tuple) else [encoder]
    if names == ["auto"]:
        return list(DEFAULT_BLEND)
    if not names or not all(isinstance(name, str) and name in TABLE_RECIPES for name in names):
        raise ValueError(
            f"encoder must be 'auto', a ConvEncoder, a Keras model, or one or more of "
            f"{list(TABLE_RECIPES)}, got {encoder!r}"
        )
    return [name for name in TABLE_RECIPES if name in names]
