"""An encoder under the SKM head, as an ordinary Keras model."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skm import _checks
from skm._backend import keras, tf
from skm._checks import Array
from skm.head import Shape, SKMHead, Support

ROWS_PER_CALL = 1024  # of the encoder, on the support
STORED = ("points", "targets", "weights")

keras.saving.get_custom_objects()["skm>PhiloxDropout"] = keras.layers.Dropout  # in older files


@keras.saving.register_keras_serializable(package="skm")
class SKMModel(keras.Model):
    """A Keras model that predicts by a kernel average over its training rows.

    `fit` trains the encoder to predict each row of a batch from the others, and keeps the rows
    as the support. Validation, `evaluate` and `predict` average over the whole support, whatever
    the batch size, and `save` stores it. So a training row given to `predict` sees its own target.

        model = SKMModel(keras.Sequential([Dense(20, "elu"), Dense(4)]), SKMHead(n_classes=2))
        model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
        model.fit(X, y, batch_size=50, epochs=100, validation_data=(X_test, y_test))

    Args:
        encoder: A Keras model or layer, from one array of numbers to embeddings (rows, columns).
        head: An `SKMHead`. It gives probabilities or values, and never logits.
        **kwargs: The arguments of any Keras model, such as `name`.
    """

    def __init__(self, encoder: keras.Layer, head: SKMHead, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(encoder, keras.Layer) or not isinstance(head, SKMHead):
            raise TypeError(
                f"SKMModel takes a Keras model and an SKMHead, got {encoder!r} and {head!r}"
            )
        self.autocast = False  # the encoder chooses its own precision
        self.encoder, self.head = encoder, head
        # Plain arrays and not weights, which callbacks copy and which cannot change their shape.
        self._support: Support | None = None
        self._embedded: tf.Variable | None = None
        self._target_shape: Shape = ()

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: dict[int, float] | None = None,
        sample_weight: ArrayLike | None = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Train by leave-one-out. These rows replace any earlier support.

        Args:
            x: An array of numbers, of shape (rows, …).
            y: Labels or values of shape (rows,), or values of shape (rows, channels).
            batch_size: 32 by default. Each row is predicted from the others in its batch, so a
                last batch of one row is skipped.
            validation_split: The share of the rows, from the end, to hold out of the support.
            validation_data: (x, y) or (x, y, sample_weight), to score against the support.
            shuffle: Whether each epoch draws new batches, and so gives a row new neighbours.
            class_weight: A weight for each label, or 1 if none is given. It multiplies the next.
            sample_weight: Of shape (rows,). It weights a row in the loss and in the average.
            epochs, verbose, callbacks, **kwargs: As in Keras.
        """
        if not self.compiled:
            raise ValueError("call compile() before fit()")
        size = _checks.check_count("batch_size", 32 if batch_size is None else batch_size, least=2)
        rows = self._checked_rows(x, y, sample_weight, class_weight)
        if validation_split and validation_data is None:
            n_kept = int(len(rows.points) * (1 - validation_split))
            if not 0 < n_kept < len(rows.points):
                raise ValueError(f"validation_split={validation_split} leaves one side no rows")
            validation_data, rows = rows.take(slice(n_kept, None))[:3], rows.take(slice(n_kept))
        rows = rows.take(rows.weights > 0)  # also a copy, safe from later edits to x and y
        batches = _batches(rows, size, shuffle)
        batches = batches.repeat() if kwargs.get("steps_per_epoch") else batches
        kwargs = {"validation_data": validation_data, "validation_batch_size": size} | kwargs

        earlier, steps_before = self._support, int(self.optimizer.iterations.numpy())
        try:
            self._set_support(rows)
            self(rows.points[:2])  # builds a new model, and Keras exports only one that was called
            return super().fit(
                batches, None, None, epochs, verbose, callbacks, shuffle=False, **kwargs
            )
        except Exception:
            if self.optimizer.iterations.numpy() == steps_before:
                self._set_support(earlier)
            raise

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """The average for `inputs` (rows, …). Each call embeds the support; `predict` does once.

        A `tf.function` around the model keeps the support that it was traced with.
        """
        return self._average(inputs, self._embed_support())

    def train_step(self, data: Any) -> dict[str, Any]:
        """One step on the batch `data`, which is (x, y) or (x, y, sample_weight)."""
        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        with tf.GradientTape() as tape:
            predicted = self.head([self.encoder(x, training=True), y], sample_weight=weights)
            y, predicted = self._as_columns(y, predicted)
            loss = self.compute_loss(x, y, predicted, weights, training=True)
            scaled = self.optimizer.scale_loss(loss)
        self.optimizer.apply(tape.gradient(scaled, self.trainable_weights), self.trainable_weights)
        return self._report(loss, x, y, predicted, weights)

    def test_step(self, data: Any) -> dict[str, Any]:
        """Score the batch `data` against the support. Its own targets serve only as the truth."""
        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        y, predicted = self._as_columns(y, self._average(x, self._embedded))
        loss = self.compute_loss(x, y, predicted, weights, training=False)
        return self._report(loss, x, y, predicted, weights)

    def predict_step(self, data: Any) -> tf.Tensor:
        """The average for the batch `data`."""
        return self._average(keras.utils.unpack_x_y_sample_weight(data)[0], self._embedded)

    def make_test_function(self, force: bool = False) -> Any:
        """Embed the support. Keras calls this before it evaluates; `force` traces anew."""
        self._refresh_embedded()
        return super().make_test_function(force)

    def make_predict_function(self, force: bool = False) -> Any:
        """Embed the support. Keras calls this before it predicts; `force` traces anew."""
        self._refresh_embedded()
        return super().make_predict_function(force)

    def build(self, input_shape: Shape) -> None:
        """Create the encoder's weights, for rows of `input_shape` (rows, …)."""
        embeddings = self.encoder(keras.Input(input_shape[1:]))
        if len(getattr(embeddings, "shape", ())) != 2:
            raise ValueError(f"encoder must give one output (rows, columns), got {embeddings}")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        """(rows, n_classes), or a target's shape for each of the rows of `input_shape`."""
        n_classes = self.head.n_classes
        return (input_shape[0], *([n_classes] if n_classes else self._target_shape))

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, for Keras to save."""
        parts = {"encoder": self.encoder, "head": self.head, "target_shape": self._target_shape}
        return super().get_config() | keras.saving.serialize_keras_object(parts)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> SKMModel:
        """The model that `config` describes, before its weights and support are loaded."""
        arguments = keras.saving.deserialize_keras_object(config)
        target_shape = arguments.pop("target_shape")
        model = cls(**arguments)
        model._target_shape = tuple(target_shape)  # a model around this one needs it to load
        return model

    def save_own_variables(self, store: Any) -> None:
        """Write the support to Keras's `store`."""
        for name in STORED if self._support else ():
            store[name] = getattr(self._support, name)

    def load_own_variables(self, store: Any) -> None:
        """Read the support from Keras's `store`, if the model had been fitted."""
        if len(store.keys()):
            points, targets, weights = (np.array(store[name]) for name in STORED)
            self._set_support(Support(points, targets, weights, self.head.n_classes))

    def _checked_rows(self, x: Any, y: Any, sample_weight: Any, class_weight: Any) -> Support:
        several = isinstance(x, dict) or (isinstance(x, list | tuple) and any(map(_is_array, x)))
        if y is None or several:
            raise ValueError(
                "SKMModel keeps its training rows, so fit needs two arrays, x and y. "
                "It takes no dataset, and no encoder with several inputs."
            )
        inputs = np.asarray(x)  # whole numbers stay so, for pixels and token ids
        if inputs.dtype.kind not in "iu":
            inputs = _checks.check_finite("x", inputs).astype(keras.config.floatx())
        if inputs.ndim < 2:
            raise ValueError(f"x must have shape (rows, …), got {inputs.shape}")
        targets = _checks.check_targets(y, len(inputs), self.head.n_classes)
        targets = targets.reshape(np.shape(y)) if self.head.n_classes is None else targets
        weights = _checks.check_weights(sample_weight, len(inputs))
        if class_weight:
            columns = targets.reshape(len(inputs), -1)
            labels = columns.argmax(axis=1) if columns.shape[1] > 1 else columns[:, 0]
            factors = [class_weight.get(label, 1) for label in labels.tolist()]
            weights = _checks.check_weights(weights * factors, len(inputs))
        return Support(inputs, targets, weights.astype(np.float32), self.head.n_classes)

    def _set_support(self, rows: Support | None) -> None:
        self._target_shape = () if rows is None else rows.targets.shape[1:]
        self._support, self._embedded = rows, None
        self.test_function = self.predict_function = None  # their traces hold the old support

    def _fitted_support(self) -> Support:
        if self._support is None:
            raise ValueError("this SKMModel has no support to average over: call fit first")
        return self._support

    def _embed_support(self) -> tf.Tensor:
        inputs: Array = self._fitted_support().points
        starts = range(0, len(inputs), ROWS_PER_CALL)
        parts = [self.encoder(inputs[i : i + ROWS_PER_CALL], training=False) for i in starts]
        return tf.concat(parts, axis=0)

    def _refresh_embedded(self) -> None:
        """Every time, since training, a callback or the user may have changed the weights."""
        if self._embedded is None:
            self._embedded = tf.Variable(self._embed_support(), trainable=False)
        else:
            self._embedded.assign(self._embed_support())

    def _average(self, x: tf.Tensor, embedded: tf.Tensor) -> tf.Tensor:
        _, targets, weights, _ = self._fitted_support()
        inputs = [self.encoder(x, training=False), embedded, targets]
        return self.head(
            list(map(tf.convert_to_tensor, inputs)), sample_weight=tf.constant(weights)
        )

    def _as_columns(self, y: tf.Tensor, predicted: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Keras would take flat values for a single row, and get its weights and metrics wrong."""
        if self.head.n_classes:
            return y, predicted
        return tuple(x[:, None] if x.shape.rank == 1 else x for x in (y, predicted))

    def _report(self, loss: tf.Tensor, x: tf.Tensor, *batch: Any) -> dict[str, Any]:
        tracker = next(metric for metric in self.metrics if metric.name == "loss")
        tracker.update_state(loss, sample_weight=tf.shape(x)[0])
        return self.compute_metrics(x, *batch)


def _batches(rows: Support, size: int, shuffle: bool) -> tf.data.Dataset:
    """Given the arrays themselves, Keras would repeat the same batches in every epoch."""
    if (n_rows := len(rows.points)) < 2:
        raise ValueError(f"a row must predict another, but only {n_rows} has any weight")
    dataset = tf.data.Dataset.from_tensor_slices(rows[:3])
    dataset = dataset.shuffle(n_rows) if shuffle else dataset
    return dataset.batch(size, drop_remainder=n_rows % size == 1)


def _is_array(value: Any) -> bool:
    return bool(getattr(value, "shape", ()))
