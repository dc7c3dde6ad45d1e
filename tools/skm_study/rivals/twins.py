"""The estimators' twins: the same encoders, training and blending, under a linear output layer.

They exist so that the study can tell what the kernel head contributes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from skm._backend import tf
from skm._checks import Array
from skm.engine.trainer import Settings, Weights, flatten, weighted_mean
from skm.head import Support
from skm_extras.blend.base import BaseSKM
from skm_extras.blend.encoders import TableEncoder
from skm_extras.blend.members import Member
from skm_extras.blend.models import SKMClassifier, SKMRegressor
from skm_extras.blend.recipes import Recipe, log_squared_error

# The kernel head's penalty is too strong here. On the development tables this beat 1 and 0.1.
TABLE_PENALTY_FACTOR = 0.3


@dataclass(frozen=True)
class _WithOutputs:
    """The layer's weights follow the encoder's. The last of the state holds the layer's shape."""

    encoder: Any
    n_outputs: int = field(compare=False)  # only for the initial weights, so one trace serves all

    def initial_weights(self, inputs: Array, rng: np.random.Generator, **hint: Any) -> Weights:
        inner = self.encoder.initial_weights(inputs, rng, **hint)
        size = self.encoder.outputs(inner, inputs[:2]).shape[1]
        layer = rng.normal(0, size**-0.5, (size, self.n_outputs))
        trainable = flatten([inner.trainable, layer, np.zeros(self.n_outputs)])
        return Weights(trainable, [*inner.state, np.array([size + 1, self.n_outputs], np.int32)])

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        *state, shape = weights.state
        inner, flat = tf.split(weights.trainable, [-1, shape[0] * shape[1]])
        embeddings, state = self.encoder.call(Weights(inner, state), inputs, training=training)
        layer = tf.reshape(flat, (shape[0], shape[1]))
        return embeddings @ layer[:-1] + layer[-1], [*state, shape]

    def outputs(self, weights: Weights, inputs: Array) -> Array:
        *state, shape = weights.state
        return self.encoder.outputs(Weights(weights.trainable[: -shape.prod()], state), inputs)


class _Twin(BaseSKM):
    def _recipes(self, rows: Support, changes: dict[str, Any]) -> dict[str, Recipe]:
        recipes = super()._recipes(rows, changes)
        return {name: _with_outputs(recipe, rows.n_channels) for name, recipe in recipes.items()}

    def _member_predictions(
        self, member: Member, queries: Array, gammas: Sequence[float], groups: object = None
    ) -> Array:
        """γ multiplies the logits, so that it sharpens them as it does the kernel."""
        shape, support = member.weights.state[-1], member.support
        layer = member.weights.trainable[-shape.prod() :].reshape(shape)
        outputs = queries @ layer[:-1] + layer[-1]
        if support.n_classes:
            return softmax(np.multiply.outer(gammas, outputs), axis=2)
        values = outputs * support.targets.std(axis=0) + support.targets.mean(axis=0)
        return np.stack([values] * len(gammas))


class SoftmaxTwin(SKMClassifier, _Twin):
    """`SKMClassifier`, with a softmax layer in place of the kernel average."""


class LinearTwin(SKMRegressor, _Twin):
    """`SKMRegressor`, with a linear layer in place of the kernel average."""

    _has_intervals = _has_ranges = False

    def predict(self, X: ArrayLike) -> Array:
        """Unlike an average, it may leave the range of the training targets."""
        return self._average(X).reshape(-1, *self.target_shape_)


def _with_outputs(recipe: Recipe, n_outputs: int) -> Recipe:
    factor = TABLE_PENALTY_FACTOR if isinstance(recipe.encoder, TableEncoder) else 1
    encoder: Any = _WithOutputs(recipe.encoder, n_outputs)
    recipe = replace(recipe, class_loss=_class_loss, regression_loss=_regression_loss)
    # The Gaussian kernel's γ is 1, which leaves the logits as they were trained.
    return replace(recipe, encoder=encoder, penalty=factor * recipe.penalty, kernel="gaussian")


def _class_loss(logits: tf.Tensor, targets: Any, weights: tf.Tensor, _: Settings) -> tf.Tensor:
    chosen = tf.gather(tf.nn.log_softmax(logits), targets[0], batch_dims=1)
    return weighted_mean(-chosen, weights)


def _regression_loss(values: tf.Tensor, targets: Any, weights: tf.Tensor, _: Settings) -> tf.Tensor:
    return log_squared_error(values, targets[0], weights)
