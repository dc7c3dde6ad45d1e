"""The post's recipe with squared error in place of cross-entropy. The post only classifies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from skm import head
from skm._backend import tf
from skm._checks import Array
from skm.engine.averages import kernel_average
from skm.engine.trainer import Loss, Settings, weighted_mean
from skm.post import Architecture, PostSettings, PostSKM

HEAD: dict[str, Any] = {
    "kernel": PostSKM.kernel,
    "gamma": PostSKM.gamma,
    "epsilon": PostSKM.epsilon,
    "prior": 0,
}


@dataclass(kw_only=True, repr=False, eq=False)
class PostSKMRegressor(RegressorMixin, PostSettings):
    """A rival for the study's regression tables. It expects standardised columns and targets."""

    activation: str = PostSKM.activation

    def predict(self, X: ArrayLike) -> Array:
        queries = self._outputs(self._checked(X))
        return kernel_average(queries, self.training_outputs_, self.rows_.targets, **HEAD)

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array, None]:
        inputs, values = validate_data(self, X, y, dtype=np.float32, y_numeric=True)
        return inputs, values.astype(np.float32), None

    def _architecture(self) -> Architecture:
        return self._layers(linear_embedding=True, n_outputs=0)

    def _loss(self) -> tuple[Loss, Settings]:
        return _squared_loss, HEAD | {"kernel": head.KERNELS[HEAD["kernel"]]}


def _squared_loss(
    embeddings: tf.Tensor, values: tf.Tensor, weights: tf.Tensor, settings: Settings
) -> tf.Tensor:
    batch = head.Support(embeddings, values[:, None], weights, n_classes=None)
    options = {name: settings[name] for name in HEAD}
    averages = head.average(embeddings, batch, left_out=tf.range(tf.shape(values)[0]), **options)
    return weighted_mean(tf.square(averages[:, 0] - values), weights)
