"""Variants of the post's two models, for the sections that take them apart."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar

import numpy as np

from skm import head
from skm._backend import tf
from skm.engine.arguments import frozen_kernel, kernel_function
from skm.engine.dense import Parts
from skm.post import Architecture, PostNetwork, PostSettings, PostSKM, log_total

N_CENTRES = 20


@dataclass(kw_only=True, repr=False, eq=False)
class ActivatedSKM(PostSKM):
    """An SKM whose embedding has a bias and an activation, like any other layer."""

    def _architecture(self) -> Architecture:
        return self._layers(linear_embedding=False, n_outputs=0)


@dataclass(kw_only=True, repr=False, eq=False)
class LinearHead(PostNetwork):
    """The SKM's encoder, from the same initial weights, under an ordinary output layer."""

    activation: str = PostSKM.activation

    def _architecture(self) -> Architecture:
        return self._layers(linear_embedding=True, n_outputs=len(self.classes_))


@dataclass(frozen=True)
class RBFArchitecture(Architecture):
    kernel: str | head.Kernel = PostSKM.kernel
    gamma: float = PostSKM.gamma
    epsilon: float = PostSKM.epsilon

    def layers(self, x: Any, parts: Parts) -> Any:
        embeddings = Architecture.layers(replace(self, n_outputs=0), x, parts)
        # A dense layer on the identity matrix gives its own weights.
        centres = parts.dense(np.eye(N_CENTRES, dtype=np.float32), self.embedding_dim, bias=False)
        logits = self.logits if tf.is_tensor(x) else _compiled_logits(self)
        return embeddings, logits(embeddings, centres)

    def logits(self, embeddings: tf.Tensor, centres: tf.Tensor) -> tf.Tensor:
        """The logarithms of each class's weight in the average."""
        support = head.Support(centres, None, tf.ones(N_CENTRES), None)
        kernel = kernel_function(self.kernel)
        logs = head.log_weights(embeddings, support, kernel, self.gamma, left_out=None)
        dummy = self.epsilon / self.n_outputs
        of_classes = [logs[:, label :: self.n_outputs] for label in range(self.n_outputs)]
        return tf.stack([log_total(each, dummy) for each in of_classes], axis=1)


@cache
def _compiled_logits(architecture: RBFArchitecture) -> Any:
    return tf.function(architecture.logits, jit_compile=True, autograph=False)


@dataclass(kw_only=True, repr=False, eq=False)
class RBFHead(LinearHead):
    """The SKM's encoder and its average, but over trainable centres that the classes share out."""

    kernel: str | head.Kernel = PostSKM.kernel
    gamma: float = PostSKM.gamma
    epsilon: float = PostSKM.epsilon

    _architecture_type: ClassVar[type] = RBFArchitecture

    def _architecture(self) -> Any:
        layers: Any = super()._architecture()
        kernel = frozen_kernel(self.kernel)
        return replace(layers, kernel=kernel, gamma=float(self.gamma), epsilon=float(self.epsilon))


def overlap(model: PostSettings) -> float:
    """The share of the first layer's squared weights that lies in the ring's two columns."""
    squares = model.network_.first_layer(model.weights_.trainable) ** 2
    return float(squares[:2].sum() / squares.sum())
