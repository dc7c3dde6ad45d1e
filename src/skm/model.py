"""An encoder under the SKM head, as an ordinary Keras model."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skm import _checks
from skm._backend import keras, tf
from skm._checks import Array
from skm.engine import keras_data
from skm.head import Support
from skm.layer import Shape, SKMHead

ROWS_PER_CALL = 1024  # of the encoder, on the support

keras.saving.get_custom_objects()["skm>PhiloxDropout"] = keras.layers.Dropout  # in older files


@keras.saving.register_keras_serializable(package="skm")
class SKMModel(keras.Model):
    """A Keras model that predicts by a kernel average over its training rows.

    `fit` trains the encoder to predict each row of a batch from the others, and keeps the rows
    as the support. Validation, `evaluate` and `predict` average over the whole support, whatever
    the batch size, and `save` stores it. So a training row given to `predict` sees its own target.

    Args:
        encoder: A Keras model or layer, from one input or several to embeddings (rows, columns).
        head: An `SKMHead`. It gives probabilities or values.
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
        self._version = tf.Variable(0, trainable=False, dtype=tf.int64)  # of the support

    def fit(
        self,
        x: Any,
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
            x: An array (rows, …), or a list or a dict of them. Or a finite `tf.data.Dataset` of
                batches (x, y) or (x, y, sample_weight), one pass over which is the support.
            y: Labels or values of shape (rows,), or values of shape (rows, channels).
            batch_size: 32 by default. Each row is predicted from the others in its batch, so a
                last batch of one row is skipped.
            validation_split: The share of the rows, from the end, to hold out of the support.
            validation_data: As in Keras. It is scored against the support.
            shuffle: Whether each epoch draws new batches, and so gives a row new neighbours. A
                dataset that changes its order by itself keeps its own batches.
            class_weight: A weight for each label, or 1 if none is given. It multiplies the
                `sample_weight` of the training rows, and leaves held-out rows alone.
            sample_weight: Of shape (rows,). It weights a row in the loss and in the average, and
                is scaled to a mean of 1.
            epochs, verbose, callbacks: As in Keras.
            **kwargs: Likewise.
        """
        if not self.compiled:
            raise ValueError("call compile() before fit()")
        size = _checks.check_count("batch_size", 32 if batch_size is None else batch_size, least=2)
        weighted = keras_data.class_weighting({} if class_weight is None else class_weight)
        if is_dataset := isinstance(x, tf.data.Dataset):
            if y is not None or sample_weight is not None or validation_split:
                raise ValueError("a dataset takes no y, sample_weight or validation_split")
            has_steps = bool(kwargs.get("steps_per_epoch"))
            rows, batches = keras_data.read_dataset(x, self.head.n_classes, shuffle, has_steps)
        else:
            rows = keras_data.rows_of_arrays(x, y, sample_weight, self.head.n_classes)
            rows = rows._replace(weights=_checks.of_mean_one(rows.weights))  # held-out rows too
        for loss in keras.tree.flatten(self.loss):
            keras_data.check_loss(loss, rows)
        if validation_split and validation_data is None:
            n_kept = int(len(rows.targets) * (1 - validation_split))
            if not 0 < n_kept < len(rows.targets):
                raise ValueError(f"validation_split={validation_split} leaves one side no rows")
            validation_data = _tensors(rows[:3], slice(n_kept, None))
            rows = rows.take(slice(n_kept))
        rows = rows._replace(weights=weighted(*rows[:3])[2].numpy())
        rows = rows.take(rows.weights > 0)  # a copy, safe from later edits to x and y
        if (n_rows := len(rows.targets)) < 2:
            raise ValueError(f"a row must predict another, but only {n_rows} has any weight")
        unit = rows.weights.mean()  # or the unit of the weights would change the dummy's say
        rows = rows._replace(weights=rows.weights / unit)
        if is_dataset:
            batches = batches.map(weighted).map(lambda x, y, weights: (x, y, weights / unit))
        else:
            single_rows = tf.data.Dataset.from_tensor_slices(keras.tree.lists_to_tuples(rows[:3]))
            batches = keras_data.batches_of_rows(single_rows, n_rows, size, shuffle)
        batches = batches.repeat() if kwargs.get("steps_per_epoch") else batches
        kwargs = {"validation_data": validation_data, "validation_batch_size": size} | kwargs

        earlier, steps_before = self._support, int(self.optimizer.iterations.numpy())
        try:
            self._set_support(rows)
            self._check_encoder(first_rows := _tensors(rows.points, slice(2)))
            self(first_rows)  # builds a new model, and Keras exports only one that was called
            return super().fit(
                batches, None, None, epochs, verbose, callbacks, shuffle=False, **kwargs
            )
        except Exception:
            if self.optimizer.iterations.numpy() == steps_before:
                self._set_support(earlier)
            raise

    def transform(self, X: Any) -> Array:
        """The embedding of X, of shape (rows, columns). X is as in `fit`, and needs no targets."""
        if not isinstance(X, tf.data.Dataset):
            return self._embed(keras_data.as_inputs(X)).numpy()
        inputs = (keras.utils.unpack_x_y_sample_weight(batch)[0] for batch in X)
        return np.concatenate([self.encoder(x, training=False) for x in inputs])

    def call(self, inputs: Any) -> tf.Tensor:
        """The average for `inputs`. Each call embeds the support; `predict` does so once."""
        with tf.init_scope():
            version = self._version.numpy()
        stale = "the SKMModel in this function has a new support: trace or compile it again"
        tf.debugging.assert_equal(self._version, version, stale)
        return self._average(inputs, self._embed(self._fitted_support().points))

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

    def make_test_function(self, force: bool = False) -> None:
        """Keras calls this before it evaluates; `force` traces anew."""
        self._prepare("test_function", super().make_test_function, force)

    def make_predict_function(self, force: bool = False) -> None:
        """Keras calls this before it predicts; `force` traces anew."""
        self._prepare("predict_function", super().make_predict_function, force)

    def build(self, input_shape: Any) -> None:
        """Create the encoder's weights, for inputs of `input_shape` (rows, …)."""
        if not self.encoder.built:
            self.encoder(keras.tree.map_shape_structure(lambda x: keras.Input(x[1:]), input_shape))

    def compute_output_shape(self, input_shape: Any) -> Shape:
        """(rows, n_classes), or a target's shape for each of the rows of `input_shape`."""
        n_rows, n_classes = keras.tree.flatten(input_shape)[0], self.head.n_classes
        return (n_rows, *([n_classes] if n_classes else self._target_shape))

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
        if (rows := self._support) is not None:
            store["inputs"] = keras_data.packed(rows.points)
            store["targets"], store["weights"] = rows.targets, rows.weights

    def load_own_variables(self, store: Any) -> None:
        """Read the support from Keras's `store`, if the model had been fitted."""
        if found := {name: np.array(store[name]) for name in list(store.keys())}:
            if "inputs" in found:  # up to format 3 there was one input, as "points"
                found["points"] = keras_data.unpacked(found.pop("inputs"))
            self._set_support(Support(**found, n_classes=self.head.n_classes))

    def _check_encoder(self, inputs: Any) -> None:
        shapes = tf.nest.map_structure(lambda x: x.shape, self.encoder(inputs, training=False))
        if not isinstance(shapes, tf.TensorShape) or shapes.rank != 2:
            raise ValueError(f"encoder must give one output (rows, columns), got {shapes}")

    def _set_support(self, rows: Support | None) -> None:
        earlier, self._target_shape = self._target_shape, rows.targets.shape[1:] if rows else ()
        if self._target_shape != earlier:
            self.train_function = None
        self._support, self._embedded = rows, None
        self._version.assign_add(1)
        self.test_function = self.predict_function = None  # their traces hold the old support

    def _fitted_support(self) -> Support:
        if self._support is None:
            raise ValueError("this SKMModel has no support to average over: call fit first")
        return self._support

    def _embed(self, inputs: Any) -> tf.Tensor:
        starts = range(0, len(tf.nest.flatten(inputs)[0]), ROWS_PER_CALL)
        parts = (_tensors(inputs, slice(start, start + ROWS_PER_CALL)) for start in starts)
        return tf.concat([self.encoder(part, training=False) for part in parts], axis=0)

    def _prepare(self, name: str, make: Any, force: bool) -> None:
        """The support is embedded at the first batch, since a callback may yet swap the weights."""
        self._fitted_support()
        self._is_embedded = False
        if force or getattr(self, name) is None:
            make(force=True)
            setattr(self, name, partial(self._with_embedded_support, getattr(self, name)))

    def _with_embedded_support(self, function: Any, batches: Any) -> Any:
        if not self._is_embedded:
            embedded = self._embed(self._fitted_support().points)
            if self._embedded is None:
                self._embedded = tf.Variable(embedded, trainable=False)
            self._embedded.assign(embedded)
            self._is_embedded = True
        return function(batches)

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
        tracker.update_state(loss, sample_weight=tf.shape(batch[0])[0])
        return self.compute_metrics(x, *batch)


def _tensors(inputs: Any, rows: slice) -> Any:
    return tf.nest.map_structure(lambda part: tf.constant(part[rows]), inputs)
