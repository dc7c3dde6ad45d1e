"""The encoders for tables, on plain tensors, so that one trace serves any number of columns.

    z = u·A + relu(φ·B + b)·C,    uₖ = gₖ xₖ
    φ = u, or the periodic embedding gₖ cos(fₖₗ xₖ + pₖₗ)

Training runs the formula in TensorFlow. Prediction runs the same lines in NumPy's float64,
where a row's embedding does not depend on the rows beside it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skm._backend import tf
from skm._checks import Array
from skm.engine.trainer import Weights, flatten, unflatten

CELLS_PER_CHUNK = 2**20


@dataclass(frozen=True)
class TableEncoder:
    size: int = 0  # of the embedding; with 0 it is u, one learned scale per column
    width: int = 0  # of the hidden layer; with 0 there is none
    n_frequencies: int = 0  # of the periodic embedding, per column; with 0 there is none
    initial_norm: float = 1.0  # the length of a typical embedding before training
    frequency: float = 2.0  # the standard deviation of f before training

    def initial_weights(
        self, inputs: Array, rng: np.random.Generator, gates: Array | None = None
    ) -> Weights:
        """Only the proportions of `gates` count. By default every column starts alike."""
        n_columns = inputs.shape[1]
        shapes = self._shapes(n_columns)
        gates = np.ones(n_columns) if gates is None else gates
        gates = gates / np.sqrt(np.mean(np.square(gates)))
        deviations = {
            "A": self.initial_norm / np.sqrt(n_columns * max(self.size, 1)),
            "f": self.frequency,
            "p": np.pi,
            "B": np.sqrt(2 / (n_columns * max(self.n_frequencies, 1))),
            "b": 0.0,
            "C": self.initial_norm / np.sqrt(max(self.width * self.size, 1)),
        }
        first = gates if self.size else gates * deviations["A"]
        rest = [rng.normal(0, deviations[name], shapes[name]) for name in list(shapes)[1:]]
        return Weights(flatten([first, *rest]), [])

    def call(self, weights: Weights, inputs: tf.Tensor, *, training: bool) -> tuple[Any, list[Any]]:
        return self._embed(tf, weights.trainable, inputs, tf.shape(inputs)[1]), []

    def outputs(self, weights: Weights, inputs: Array) -> Array:
        n_rows, n_columns = inputs.shape
        n_cells = n_rows * (n_columns * max(self.n_frequencies, 1) + self.width)
        parts = np.array_split(inputs, 1 + n_cells // CELLS_PER_CHUNK)
        return np.concatenate(
            [self._embed(np, weights.trainable, x.astype(np.float64), n_columns) for x in parts]
        )

    def _embed(self, library: Any, flat: Any, x: Any, n_columns: Any) -> Any:
        shapes = self._shapes(n_columns)
        w = dict(zip(shapes, unflatten(flat, list(shapes.values())), strict=True))
        u = x * w["g"]
        if not self.size:
            return u
        if not self.width:
            return u @ w["A"]
        features = u
        if self.n_frequencies:
            periodic = w["g"] * library.cos(x[:, None, :] * w["f"] + w["p"])
            features = library.reshape(periodic, (-1, self.n_frequencies * n_columns))
        hidden = features @ w["B"] + w["b"]
        return u @ w["A"] + (tf.nn.relu(hidden) if library is tf else hidden.clip(0)) @ w["C"]

    def _shapes(self, n_columns: Any) -> dict[str, tuple[Any, ...]]:
        shapes: dict[str, tuple[Any, ...]] = {"g": (n_columns,)}
        if self.size:
            shapes["A"] = (n_columns, self.size)
        if self.n_frequencies:
            shapes["f"] = shapes["p"] = (self.n_frequencies, n_columns)
        if self.width:
            shapes["B"] = (n_columns * max(self.n_frequencies, 1), self.width)
            shapes["b"], shapes["C"] = (self.width,), (self.width, self.size)
        return shapes
