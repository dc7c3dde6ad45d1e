"""Variants of the post's two models, for the sections that take them apart."""

from dataclasses import dataclass

import numpy as np

from skm._checks import Array
from skm.post import Architecture, PostNetwork, PostSKM


@dataclass(kw_only=True, repr=False, eq=False)
class ActivatedSKM(PostSKM):
    """An SKM whose embedding has a bias and an activation, like any other layer."""

    def _architecture(self) -> Architecture:
        return self._layers(linear_embedding=False, n_outputs=0)


class UnshuffledSKM(PostSKM):
    """Every epoch has the batches of the first."""

    def _batches(self, rng: np.random.Generator) -> Array:
        return super()._batches(rng)[[0] * self.epochs]


class UnshuffledNetwork(PostNetwork):
    """The same, for the network."""

    def _batches(self, rng: np.random.Generator) -> Array:
        return super()._batches(rng)[[0] * self.epochs]
