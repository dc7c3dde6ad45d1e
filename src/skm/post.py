"""The post's two models: a plain network, and the same layers under the kernel average.

The post is "Smooth Kernel Machines",
https://asymptoticlabs.com/blog/posts/smooth-kernel-machines.html.

A model is its layers, its loss and its way of predicting. `engine/estimator.py` adds the training
loop and scikit-learn's methods. docs/protocol.md says which settings are our guesses.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from skm import head
from skm._backend import tf
from skm._checks import Array, Seed, check_count, check_positive
from skm.engine.arguments import frozen_kernel, kernel_function
from skm.engine.blocks import average_in_blocks
from skm.engine.dense import Parts
from skm.engine.estimator import NetworkClassifier, NetworkEstimator
from skm.engine.trainer import Loss, Settings, weighted_mean


def post_skm(random_state: Seed = None, *, kernel: str | head.Kernel = "gaussian") -> PostSKM:
    """The post's smooth kernel machine, as an unfitted scikit-learn classifier.

    Change its other settings, which `skm.post.PostSKM` lists, with `set_params`.

    Args:
        random_state: The seed of the initial weights, the batches and the dropout.
        kernel: "gaussian" is exp(−γ‖a − b‖²), as in the post, and "laplace" is exp(−γ‖a − b‖).
            Or a function, as in `SKMHead`.
    """
    return PostSKM(random_state=random_state, kernel=kernel)


def post_network(random_state: Seed = None) -> PostNetwork:
    """The post's plain network, as an unfitted scikit-learn classifier.

    Change its other settings, which `skm.post.PostNetwork` lists, with `set_params`.

    Args:
        random_state: The seed of the initial weights, the batches and the dropout.
    """
    return PostNetwork(random_state=random_state)


@dataclass(frozen=True)
class Architecture:
    """The layers of both models. By default: dense, dropout, dense, embedding.

    Each value of a field is compiled anew. The activation and the dropout rate come with `parts`,
    so for `layers` to branch on either, add it as a field.
    """

    n_features: int
    widths: tuple[int, ...]  # of the hidden layers
    embedding_dim: int
    linear_embedding: bool  # no activation and no bias, as under the kernel
    n_outputs: int  # the classes of an ordinary output layer, or 0 for none

    def layers(self, x: Any, parts: Parts) -> Any:
        """The embeddings of the rows x, or with an output layer (embeddings, logits)."""
        for place, width in enumerate(self.widths):
            x = parts.activation(parts.dense(x, width))
            if place == 0:
                x = parts.dropout(x)
        if self.linear_embedding:
            embeddings = parts.dense(x, self.embedding_dim, bias=False)
        else:
            embeddings = parts.activation(parts.dense(x, self.embedding_dim))
        if not self.n_outputs:
            return embeddings
        if self.n_outputs == 2:  # one sigmoid unit: the softmax of (0, x)
            return embeddings, parts.dense(embeddings, 1) * np.array([0, 1], np.float32)
        return embeddings, parts.dense(embeddings, self.n_outputs)

    def penalty(self, first_layer: tf.Tensor) -> tf.Tensor:
        """The group lasso of Feng and Simon (2017), which the post does not have.

        It sums the length of each input column's weights, and so switches whole columns off.
        """
        squares = tf.reduce_sum(tf.square(first_layer), axis=1)
        return tf.reduce_sum(tf.sqrt(squares + 1e-12))  # a root has no slope at 0


def skm_loss(
    embeddings: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    """The mean of −log p(yⱼ), where p is the head's average over the other rows of the batch.

    p is the weight on the right class ÷ all the weight, so both sums stay in log space. Nothing
    is clipped, and at ε = 0 even a distant row has a gradient. A row that has no neighbour of
    its class then has p = 0, and is skipped.
    """
    batch = head.Support(embeddings, None, weights, None)  # kernel weights need no targets
    # Settings come as tensors of floats, so that changing one compiles nothing.
    left_out = tf.where(settings["leave_one_out"] > 0, tf.range(tf.shape(labels)[0]), -1)
    logs = head.log_weights(embeddings, batch, settings["kernel"], settings["gamma"], left_out)
    same_class = tf.where(labels[:, None] == labels, logs, tf.cast(head.LOG_ZERO, logs.dtype))
    right = log_total(same_class, settings["epsilon"] * settings["prior"])
    losses = log_total(logs, settings["epsilon"]) - right
    scored, zero = right > head.LOG_ZERO, tf.zeros_like(weights)
    return weighted_mean(tf.where(scored, losses, zero), tf.where(scored, weights, zero))


def log_total(logs: tf.Tensor, epsilon: float | tf.Tensor) -> tf.Tensor:
    """log(ε + Σᵢ weightᵢ) for each query, from the logarithms of its weights."""
    weights, dummy, peak = head.relative_weights(logs, epsilon)
    return peak[:, 0] + tf.math.log(dummy[:, 0] + tf.reduce_sum(weights, axis=1))


def network_loss(outputs: Any, labels: tf.Tensor, weights: tf.Tensor, _: Settings) -> tf.Tensor:
    """The mean cross-entropy of an ordinary output layer."""
    logits = outputs[1]
    log_probabilities = tf.nn.log_softmax(logits)
    is_label = tf.one_hot(labels, logits.shape[1], dtype=logits.dtype)
    return weighted_mean(-tf.reduce_sum(is_label * log_probabilities, axis=1), weights)


@dataclass(kw_only=True, repr=False, eq=False)
class PostSettings(NetworkEstimator):
    """What the post's models have in common."""

    width: int = 20
    depth: int = 2
    embedding_dim: int = 4
    activation: str = "relu"
    dropout: float = 0.2
    penalty: float = 0.0
    learning_rate: float = 0.01
    batch_size: int = 50
    epochs: int = 100
    keep_epochs: bool = False
    random_state: Seed = None

    _architecture_type: ClassVar[type] = Architecture

    def _layers(self, *, linear_embedding: bool, n_outputs: int) -> Architecture:
        width, depth = check_count("width", self.width), check_count("depth", self.depth, least=0)
        return self._architecture_type(
            self.n_features_in_,
            (width,) * depth,
            check_count("embedding_dim", self.embedding_dim),
            linear_embedding,
            n_outputs,
        )


@dataclass(kw_only=True, repr=False, eq=False)
class PostNetwork(NetworkClassifier, PostSettings):
    """Dense, dropout, dense, embedding, and a sigmoid output (softmax for several classes).

    Args:
        width: The units of each hidden layer.
        depth: The number of hidden layers. With 0 there is no dropout either.
        embedding_dim: The units of the embedding.
        activation: The name of a Keras activation.
        dropout: The share of the first layer's units that each step drops.
        penalty: The factor λ of a group lasso on the first layer, added to a batch's mean loss.
        learning_rate, batch_size, epochs: Of training with Adam.
        keep_epochs: Keep each epoch's weights, for `history` and `at_epoch`.
        random_state: The seed of the initial weights, the batches and the dropout.
    """

    def _architecture(self) -> Architecture:
        return self._layers(linear_embedding=False, n_outputs=len(self.classes_))

    def _loss(self) -> tuple[Loss, Settings]:
        return network_loss, {}

    def _probabilities(self, outputs: Any) -> Array:
        _, logits = self.training_outputs_ if outputs is None else outputs
        # Column order makes the sums over a few classes several times faster.
        return softmax(np.asfortranarray(logits, np.float64), axis=1)


@dataclass(kw_only=True, repr=False, eq=False)
class PostSKM(NetworkClassifier, PostSettings):
    """The same layers under the head's kernel average, whose dummy gives all classes equal weight.

    Args:
        width, depth, embedding_dim, activation, dropout: The layers, as in `PostNetwork`. With
            a depth of 0, the encoder is one linear map.
        penalty, learning_rate, batch_size, epochs, keep_epochs, random_state: The training, as in
            `PostNetwork`.
        gamma, epsilon, kernel: The head, as in `skm.SKMHead`.
        leave_one_out: Whether training leaves each row out of its own prediction.
    """

    activation: str = "elu"
    gamma: float = 1.0
    epsilon: float = 1e-3
    kernel: str | head.Kernel = "gaussian"
    leave_one_out: bool = True

    def _architecture(self) -> Architecture:
        return self._layers(linear_embedding=True, n_outputs=0)

    def _loss(self) -> tuple[Loss, Settings]:
        self.kernel_ = frozen_kernel(self.kernel)
        return skm_loss, {
            "kernel": kernel_function(self.kernel_),
            "gamma": check_positive("gamma", self.gamma),
            "epsilon": check_positive("epsilon", self.epsilon, or_zero=True),
            "prior": 1 / len(self.classes_),
            "leave_one_out": bool(self.leave_one_out),
        }

    def _probabilities(self, outputs: Array | None) -> Array:
        """For the rows with these embeddings, or with None for each training row from the rest."""
        n_classes = len(self.classes_)
        support = self.rows_._replace(points=self.training_outputs_)
        if n_classes == 2:  # averaged as the values 0 and 1, since one channel is faster
            support = support._replace(targets=np.float32(support.targets[:, None]), n_classes=None)
        result = average_in_blocks(
            outputs,
            support,
            kernel_function(self.kernel_),
            check_positive("gamma", self.gamma),
            check_positive("epsilon", self.epsilon, or_zero=True),
            prior=1 / n_classes,
        ).astype(np.float64)
        if n_classes > 2:
            return result / result.sum(axis=1, keepdims=True)
        positive = result.clip(0, 1)
        return np.hstack([1 - positive, positive])
