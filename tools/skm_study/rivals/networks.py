"""Variants of the post's two models, for the sections that take them apart."""

from dataclasses import dataclass

import numpy as np

from skm._checks import Array
from skm.engine.trainer import Weights
from skm.post import Architecture, PostNetwork, PostSettings, PostSKM


@dataclass(kw_only=True, repr=False, eq=False)
class ActivatedSKM(PostSKM):
    """An SKM whose embedding has a bias and an activation, like any other layer."""

    def _architecture(self) -> Architecture:
        return self._layers(linear_embedding=False, n_outputs=0)


@dataclass(kw_only=True, repr=False, eq=False)
class HessianStart(PostSettings):
    """The first layer starts with its usual random weights, projected onto a few directions."""

    n_directions: int = 4

    def _initial_weights(self, rng: np.random.Generator) -> Weights:
        weights = super()._initial_weights(rng)
        first = weights.trainable[: self.n_features_in_ * self.width].reshape(-1, self.width)
        directions = hessian_directions(self.rows_.points, self.rows_.targets)
        kept = directions[:, : self.n_directions]
        projected = kept @ kept.T @ first
        first[:] = projected * (np.linalg.norm(first) / np.linalg.norm(projected))
        return weights


@dataclass(kw_only=True, repr=False, eq=False)
class HessianSKM(PostSKM, HessianStart):
    """The post's SKM, from that start."""


@dataclass(kw_only=True, repr=False, eq=False)
class HessianNetwork(PostNetwork, HessianStart):
    """The post's network, from that start."""


def hessian_directions(X: Array, y: Array) -> Array:
    """The principal Hessian directions of Li (1992) as columns, the strongest first.

    They are the eigenvectors of the mean of (y − ȳ)·x·xᵀ, for columns that are standard normal.
    """
    values, vectors = np.linalg.eigh(X.T * (y - y.mean()) @ X / len(X))
    return vectors[:, np.argsort(-np.abs(values))]
