"""One trained encoder of a blend, and the weights that a blend gives to its training rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from skm._checks import Array
from skm.engine.trainer import Weights
from skm.head import Kernel, Support, kernel_function
from skm_extras.blend import numpy_average


class Member(NamedTuple):
    """A blend predicts the sum, over its members, of share × kernel average."""

    name: str
    encoder: Any
    weights: Weights
    kernel: str | Kernel
    support: Support  # in this member's embedding
    gamma: float = 1.0
    share: float = 1.0

    def embed(self, inputs: Array) -> Array:
        points = self.encoder.outputs(self.weights, inputs)
        if not np.isfinite(points).all():
            raise FloatingPointError(
                f"the {self.name} encoder's outputs overflowed. Lower learning_rate, or scale X."
            )
        return points

    def supported_by(self, rows: Support) -> "Member":
        return self._replace(support=rows._replace(points=self.embed(rows.points)))

    def row_weights(self, inputs: Array) -> Iterator[tuple[slice, Array, Array]]:
        kernel = kernel_function(self.kernel)
        return numpy_average.weights(self.embed(inputs), self.support, kernel, self.gamma)


def embedding(members: Sequence[Member], inputs: Array) -> Array:
    return np.hstack([np.sqrt(m.share * m.gamma) * m.embed(inputs) for m in members])


def blended_weights(members: Sequence[Member], inputs: Array) -> Iterator[Array]:
    """Of shape (queries, rows), tile by tile. A blend of weighted averages is one itself."""
    for parts in zip(*(member.row_weights(inputs) for member in members), strict=True):
        total = np.zeros(())
        for member, (_, own, _) in zip(members, parts, strict=True):
            total = total + member.share * own
        yield total


def heaviest(weights: Array, n_rows: int) -> tuple[Array, Array]:
    """For each query, the positions of its heaviest support rows, and their weights."""
    rows = np.argsort(-weights, axis=1, kind="stable")[:, :n_rows].copy()
    return rows, np.take_along_axis(weights, rows, axis=1)


def total_weight(members: Sequence[Member], inputs: Array) -> Array:
    """The geometric mean over members, so that one which ignores a column cannot hide it."""
    logs = np.zeros(len(inputs))
    for member in members:
        for tile, _, log_total in member.row_weights(inputs):
            logs[tile] += member.share * log_total
    return np.exp(logs)
