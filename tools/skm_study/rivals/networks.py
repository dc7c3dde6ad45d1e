"""Variants of the post's two models, for the sections that take them apart."""

from dataclasses import dataclass

import numpy as np

from skm._checks import Array
from skm.post import Architecture, PostNetwork, PostSettings, PostSKM


@dataclass(kw_only=True, repr=False, eq=False)
class ActivatedSKM(PostSKM):
    """An SKM whose embedding has a bias and an activation, like any other layer."""

    def _architecture(self) -> Architecture:
        return self._layers(linear_embedding=False, n_outputs=0)


class _Unshuffled(PostSettings):
    def _batches(self, rng: np.random.Generator) -> Array:
        return super()._batches(rng)[[0] * self.epochs]


class UnshuffledSKM(PostSKM, _Unshuffled):
    """Every epoch has the batches of the first."""


class UnshuffledNetwork(PostNetwork, _Unshuffled):
    """The same, for the network."""
