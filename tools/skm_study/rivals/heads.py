"""The steps from an ordinary last layer to the SKM's, for two classes.

All of them start from the SKM's initial encoder, and train on its batches.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar

import numpy as np

from skm import head
from skm._backend import tf
from skm._checks import Array
from skm.engine.arguments import frozen_kernel, kernel_function
from skm.engine.dense import Parts
from skm.engine.padding import NO_ROW
from skm.engine.trainer import Loss, Settings, Weights, flatten, unflatten
from skm.post import Architecture, PostNetwork, PostSettings, PostSKM, log_total, network_loss

N_SUPPORT = 50  # centres or rows
N_HIDDEN = 32
LEAST_DUMMY = 1e-30  # without one, a class could have no weight at all, and an infinite loss


def overlap(model: PostSettings) -> float:
    """The share of the first layer's squared weights that lies in the ring's two columns."""
    squares = model.network_.first_layer(model.weights_.trainable) ** 2
    return float(squares[:2].sum() / squares.sum())


def support_rows(labels: Array, seed: Any, shape: tuple[int, ...], *, balanced: bool) -> Array:
    """Random indices of shape (*shape, N_SUPPORT). If `balanced`, half are of each class."""
    rng, size = np.random.default_rng([seed, 3]), (*shape, N_SUPPORT // 2)
    pools = [np.flatnonzero(labels == label) if balanced else len(labels) for label in (0, 1)]
    return np.concatenate([rng.choice(pool, size) for pool in pools], axis=-1)


def class_logits(
    queries: tf.Tensor, points: tf.Tensor, is_positive: tf.Tensor, settings: Settings
) -> tf.Tensor:
    """The logarithm of each class's weight in the average over N_SUPPORT points."""
    support = head.Support(points, None, tf.ones(N_SUPPORT), None)
    logs = head.log_weights(queries, support, settings["kernel"], settings["gamma"], left_out=None)
    dummy = tf.maximum(settings["epsilon"] / 2, LEAST_DUMMY)
    of_classes = [tf.where(chosen, logs, head.LOG_ZERO) for chosen in (~is_positive, is_positive)]
    return tf.stack([log_total(each, dummy) for each in of_classes], axis=1)


@dataclass(frozen=True)
class HiddenArchitecture(Architecture):
    """Adam's steps ignore a weight's scale, so a factor on a layer multiplies its learning rate."""

    speed: float = 1.0

    def layers(self, x: Any, parts: Parts) -> Any:
        embeddings = Architecture.layers(replace(self, n_outputs=0), x, parts)
        return embeddings, self.logits(embeddings, parts)

    def logits(self, embeddings: Any, parts: Parts) -> Any:
        hidden = parts.activation(self.speed * parts.dense(embeddings, N_HIDDEN))
        return self.speed * parts.dense(hidden, 1) * np.array([0, 1], np.float32)


@dataclass(frozen=True)
class CentresArchitecture(HiddenArchitecture):
    kernel: str | head.Kernel = PostSKM.kernel
    gamma: float = PostSKM.gamma
    epsilon: float = PostSKM.epsilon

    def logits(self, embeddings: Any, parts: Parts) -> Any:
        # A dense layer on the identity matrix gives its own weights: each centre and its label.
        identity = np.eye(N_SUPPORT, dtype=np.float32)
        centres = parts.dense(identity, self.embedding_dim + 1, bias=False)
        average = self.average if tf.is_tensor(embeddings) else _compiled_average(self)
        return average(embeddings, self.speed * centres)

    def average(self, embeddings: tf.Tensor, centres: tf.Tensor) -> tf.Tensor:
        settings = vars(self) | {"kernel": kernel_function(self.kernel)}
        is_positive = centres[:, -1] > 0.5  # which has no gradient, so a label never changes
        return class_logits(embeddings, centres[:, :-1], is_positive, settings)


@cache
def _compiled_average(architecture: CentresArchitecture) -> Any:
    shapes = [tf.TensorSpec([None, architecture.embedding_dim + more]) for more in (0, 1)]
    return tf.function(architecture.average, shapes, jit_compile=True, autograph=False)


@dataclass(kw_only=True, repr=False, eq=False)
class LinearHead(PostNetwork):
    """An ordinary output layer."""

    activation: str = PostSKM.activation

    def _architecture(self) -> Any:
        return self._layers(linear_embedding=True, n_outputs=len(self.classes_))


@dataclass(kw_only=True, repr=False, eq=False)
class HiddenHead(LinearHead):
    """An ordinary head with a hidden layer. Its learning rate is `speed` times the encoder's."""

    speed: float = 1.0

    _architecture_type: ClassVar[type] = HiddenArchitecture

    def _architecture(self) -> Any:
        return replace(super()._architecture(), speed=float(self.speed))

    def _initial_weights(self, rng: np.random.Generator) -> Weights:
        start = super()._initial_weights(rng)
        parts, n_below = unflatten(start.trainable, self.network_.shapes), 2 * self.depth + 1
        own = [part / self.speed for part in self._start_of_head(start, parts[n_below:])]
        return start._replace(trainable=flatten([*parts[:n_below], *own]))

    def _start_of_head(self, start: Weights, drawn: list[Array]) -> list[Array]:
        return drawn


@dataclass(kw_only=True, repr=False, eq=False)
class FreeCentres(HiddenHead):
    """The kernel average over centres that are weights. They start where `RowsHead`'s rows do."""

    kernel: str | head.Kernel = PostSKM.kernel
    gamma: float = PostSKM.gamma
    epsilon: float = PostSKM.epsilon

    _architecture_type: ClassVar[type] = CentresArchitecture

    def _architecture(self) -> Any:
        numbers = {"gamma": float(self.gamma), "epsilon": float(self.epsilon)}
        return replace(super()._architecture(), kernel=frozen_kernel(self.kernel), **numbers)

    def _start_of_head(self, start: Weights, drawn: list[Array]) -> list[Array]:
        rows = support_rows(self.rows_.targets, self.random_state, (), balanced=False)
        embeddings, _ = self.network_.outputs(start, self.rows_.points[rows])
        return [np.column_stack([embeddings, self.rows_.targets[rows]])]


@dataclass(kw_only=True, repr=False, eq=False)
class RowsHead(PostSKM):
    """Trains on the average over N_SUPPORT training rows, which the encoder embeds in each step.

    It predicts from all the training rows, as the SKM does.
    """

    redraws: bool = False
    balanced: bool = False
    mislabels: bool = False  # then a row votes with another one's label

    def _batches(self, rng: np.random.Generator) -> Array:
        batches = super()._batches(rng)
        shape = batches.shape[:2]
        draws = shape if self.redraws else ()
        support = support_rows(self.rows_.targets, self.random_state, draws, balanced=self.balanced)
        support = np.broadcast_to(support, (*shape, N_SUPPORT))
        would_vote_for_itself = (batches[..., None] == support[..., None, :]).any(axis=-1)
        queries = np.where(would_vote_for_itself, NO_ROW, batches)
        return np.concatenate([queries, support], axis=-1, dtype=np.int32)

    def _loss(self) -> tuple[Loss, Settings]:
        return rows_loss, {**super()._loss()[1], "mislabels": self.mislabels}


def rows_loss(z: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, settings: Settings) -> tf.Tensor:
    """A batch ends with its support."""
    own = labels[-N_SUPPORT:]
    votes = tf.where(settings["mislabels"] > 0, own[::-1], own)
    logits = class_logits(z[:-N_SUPPORT], z[-N_SUPPORT:], votes > 0, settings)
    return network_loss((z, logits), labels[:-N_SUPPORT], weights[:-N_SUPPORT], settings)
