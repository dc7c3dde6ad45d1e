"""scikit-learn's methods around the compiled trainer, for the post's layers and any loss."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import starmap
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skm._backend import keras, tf
from skm._checks import Array, Seed, check_count, check_positive, check_weights, of_mean_one
from skm._fitted import Versioned, all_or_nothing, labelled_rows, query_rows
from skm.engine import metrics, migrations
from skm.engine.dense import DenseNetwork
from skm.engine.trainer import Loss, Settings, Weights, shuffled_batches, train
from skm.head import Support

MOST_UNCOMPILED_STEPS = 64  # so short a fit is over long before XLA would have compiled it


class NetworkEstimator(
    Versioned, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC
):
    """Trains a subclass's architecture on its loss. The network's first output is the embedding."""

    activation: str
    dropout: float
    penalty: float
    learning_rate: float
    batch_size: int
    epochs: int
    keep_epochs: bool
    random_state: Seed
    _architecture_type: ClassVar[type]  # a frozen dataclass with `layers` and `penalty`
    _migrated = staticmethod(migrations.migrated)

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the network with Adam, on batches that are shuffled in each epoch.

        Args:
            X: Numbers, of shape (rows, columns). They are not scaled.
            y: The targets, of shape (rows,).
            sample_weight: Of shape (rows,). Only their proportions count, and 0 gives a row no say.
        """
        rate = check_positive("learning_rate", self.learning_rate)
        penalty = check_positive("penalty", self.penalty, or_zero=True)
        if (dropout := check_positive("dropout", self.dropout, or_zero=True)) >= 1:
            raise ValueError(f"dropout must be below 1, got {self.dropout}")
        inputs, targets, n_classes = self._training_data(X, y)
        weights = of_mean_one(check_weights(sample_weight, len(inputs))).astype(np.float32)
        self.rows_ = Support(inputs, targets, weights, n_classes)
        self.network_ = DenseNetwork(self._architecture(), self.activation, dropout)
        loss, settings = self._loss()

        seed = np.random.default_rng(self.random_state).integers(2**63)
        weight_rng, batch_rng = np.random.default_rng(seed).spawn(2)  # neither disturbs the other
        network, start = self.network_.to_compile, self._initial_weights(weight_rng)
        batches = self._batches(batch_rng)
        stages = batches if self.keep_epochs else batches.reshape(1, -1, batches.shape[2])
        settings = {**settings, "learning_rate": rate, "penalty": penalty}
        xla = math.prod(batches.shape[:2]) > MOST_UNCOMPILED_STEPS
        trained = train(network, loss, start, (inputs, targets, weights), stages, settings, xla=xla)
        self.epoch_weights_ = trained if self.keep_epochs else None
        return self._with_weights(trained[-1])

    def transform(self, X: ArrayLike) -> Array:
        """The embedding of X (rows, columns), of shape (rows, embedding_dim)."""
        return tf.nest.flatten(self._outputs(self._checked(X)))[0]

    def at_epoch(self, epoch: int) -> Self:
        """The model that `epochs=epoch` would have given. Needs `keep_epochs=True`."""
        kept = self._kept_epochs()
        if check_count("epoch", epoch) > len(kept):
            raise ValueError(f"epoch is {epoch}, but the model was trained for {len(kept)}")
        model = copy.copy(self)
        model.epochs, model.epoch_weights_ = epoch, kept[:epoch]
        return model._with_weights(kept[epoch - 1])

    def to_keras(self) -> keras.Model:
        """A copy of the trained network as a Keras model. An SKM's is its encoder, with no head."""
        check_is_fitted(self)
        return self.network_.to_keras(self.weights_)

    @abstractmethod
    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array, int | None]:
        """The checked inputs and targets, and the number of classes if there are any."""

    @abstractmethod
    def _architecture(self) -> Any: ...

    @abstractmethod
    def _loss(self) -> tuple[Loss, Settings]: ...

    def _initial_weights(self, rng: np.random.Generator) -> Weights:
        return self.network_.initial_weights(rng)

    def _batches(self, rng: np.random.Generator) -> Array:
        size = check_count("batch_size", self.batch_size, least=2)
        epochs = check_count("epochs", self.epochs)
        return shuffled_batches(len(self.rows_.points), size, epochs, rng)

    def _with_weights(self, weights: Weights) -> Self:
        self.weights_ = weights
        self.training_outputs_ = self._outputs(self.rows_.points)
        return self

    def _outputs(self, inputs: Array) -> Any:
        outputs = self.network_.outputs(self.weights_, inputs)
        if not all(np.isfinite(part).all() for part in tf.nest.flatten(outputs)):
            raise FloatingPointError(
                f"the network's outputs overflowed. Scale the inputs, which reach "
                f"{np.abs(inputs).max():.3g}, or lower learning_rate={self.learning_rate}."
            )
        return outputs

    def _checked(self, X: ArrayLike) -> Array:
        return query_rows(self, X, dtype=np.float32)

    def _kept_epochs(self) -> list[Weights]:
        check_is_fitted(self)
        if self.epoch_weights_ is None:
            raise ValueError("only the last epoch was kept: set keep_epochs=True and fit again")
        return self.epoch_weights_

    def _stages(self, epochs: Sequence[int] | None) -> Iterator[Self]:
        every_epoch = range(1, len(self._kept_epochs()) + 1)
        return map(self.at_epoch, every_epoch if epochs is None else epochs)

    @property
    def _n_features_out(self) -> int:
        return tf.nest.flatten(self.training_outputs_)[0].shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _to_plain(self) -> dict[str, Any]:
        if not hasattr(self, "weights_"):
            return self.__dict__
        state = dict(self.__dict__)
        network = asdict(state.pop("network_"))
        return state | {
            "architecture_": network.pop("architecture") | network,
            "rows_": tuple(self.rows_),
            "weights_": tuple(self.weights_),
            "epoch_weights_": [tuple(weights) for weights in self.epoch_weights_ or []] or None,
        }

    def _from_plain(self, state: dict[str, Any]) -> dict[str, Any]:
        if "weights_" not in state:
            return state
        epochs, layers = state["epoch_weights_"], dict(state.pop("architecture_"))
        activation, dropout = layers.pop("activation"), layers.pop("dropout")
        return state | {
            "network_": DenseNetwork(self._architecture_type(**layers), activation, dropout),
            "rows_": Support(*state["rows_"]),
            "weights_": Weights(*state["weights_"]),
            "epoch_weights_": epochs and list(starmap(Weights, epochs)),
        }


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """A subclass also turns the network's outputs into class probabilities."""

    classes_: Array

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probabilities of `classes_` for X (rows, columns), of shape (rows, classes)."""
        return self._probabilities(self._outputs(self._checked(X)))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class for X (rows, columns), of shape (rows,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def staged_predict_proba(
        self, X: ArrayLike, epochs: Sequence[int] | None = None
    ) -> Iterator[Array]:
        """Yields `predict_proba(X)` after each epoch. Needs `keep_epochs=True`.

        Args:
            X: Numbers, of shape (rows, columns).
            epochs: Only these epochs, counted from 1.
        """
        inputs = self._checked(X)
        return (stage._probabilities(stage._outputs(inputs)) for stage in self._stages(epochs))

    def history(
        self, X_test: ArrayLike, y_test: ArrayLike, epochs: Sequence[int] | None = None
    ) -> pd.DataFrame:
        """Train and test loss and accuracy, with a row for each epoch. Needs `keep_epochs=True`.

        All are unweighted and without dropout. An SKM predicts a training row from the others.

        Args:
            X_test: Held-out rows, of shape (rows, columns).
            y_test: Their classes, of shape (rows,).
            epochs: Only these epochs, counted from 1.
        """
        inputs, labels = self._checked(X_test), pd.Index(self.classes_).get_indexer(y_test)
        if len(labels) != len(inputs):
            raise ValueError(f"X_test has {len(inputs)} rows, but y_test has {len(labels)}")
        if (labels < 0).any():
            unknown = np.asarray(y_test)[labels < 0][0]
            raise ValueError(f"y_test holds {unknown}, which is not among {self.classes_}")
        records: list[dict[str, float]] = []
        for stage in self._stages(epochs):
            parts = {"train": (self.rows_.targets, None), "test": (labels, stage._outputs(inputs))}
            records.append({"epoch": stage.epochs})
            for name, (truth, outputs) in parts.items():
                probabilities = stage._probabilities(outputs)
                records[-1][f"{name}_loss"] = metrics.log_loss(truth, probabilities)
                records[-1][f"{name}_accuracy"] = metrics.accuracy(truth, probabilities)
        return pd.DataFrame(records)

    @abstractmethod
    def _probabilities(self, outputs: Any) -> Array:
        """For the rows with these outputs, or if they are None for the training rows."""

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array, int]:
        inputs, labels = labelled_rows(self, X, y, dtype=np.float32, copy=True)
        return inputs, labels.astype(np.int32), len(self.classes_)
