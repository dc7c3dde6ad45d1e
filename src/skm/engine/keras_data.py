"""What `SKMModel.fit` is given, as rows to keep and batches to train on."""

import io
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from skm import _checks
from skm._backend import keras, tf
from skm._checks import Array
from skm.head import Support


def rows_of_arrays(x: Any, y: Any, sample_weight: Any, n_classes: int | None) -> Support:
    """The points are one array, or a list or a dict of them."""
    if y is None:
        raise ValueError(
            "SKMModel keeps its training rows, so fit needs arrays x and y, or a finite "
            f"tf.data.Dataset. It got a {type(x).__name__} and no y."
        )
    inputs = as_inputs(x)
    parts = tf.nest.flatten(inputs)
    n_rows, lengths = len(parts[0]), sorted({len(y), *map(len, parts)})
    if len(parts) > 1 and len(lengths) > 1:
        raise ValueError(f"x holds {len(parts)} inputs, and they and y differ in length: {lengths}")
    targets = _checks.check_targets(y, n_rows, n_classes)
    targets = targets.reshape(np.shape(y)) if n_classes is None else targets
    weights = _checks.check_weights(sample_weight, n_rows).astype(np.float32)
    return Support(inputs, targets, weights, n_classes)


def as_inputs(x: Any) -> Any:
    """Whole numbers stay so, for pixels and token ids. Text becomes bytes, as in TensorFlow."""
    if isinstance(x, Mapping):
        return {name: as_inputs(part) for name, part in x.items()}
    if isinstance(x, list | tuple) and any(getattr(part, "shape", ()) for part in x):
        return [as_inputs(part) for part in x]
    array = np.asarray(x.to_frame() if isinstance(x, pd.Series) else x)  # as Keras takes a Series
    if array.size and isinstance(array.flat[0], str | bytes):
        return tf.constant(array).numpy()
    if array.dtype.kind in "iu":
        return array
    return _checks.check_finite("x", array).astype(keras.config.floatx())


def batches_of_rows(rows: tf.data.Dataset, n_rows: int, size: int, shuffle: bool) -> Any:
    """Given arrays, Keras would repeat its batches, and so a row's neighbours, in every epoch."""
    rows = rows.apply(tf.data.experimental.assert_cardinality(n_rows))
    return (rows.shuffle(n_rows) if shuffle else rows).batch(size, n_rows % size == 1)


def read_dataset(
    dataset: tf.data.Dataset, n_classes: int | None, shuffle: bool, has_steps: bool
) -> tuple[Support, tf.data.Dataset]:
    """The rows of one pass, and the batches to train on."""
    length = dataset.cardinality()
    if length == tf.data.INFINITE_CARDINALITY or (length < 0 and has_steps):
        raise ValueError(
            "SKMModel keeps its training rows, so a dataset must be finite. Leave out repeat(), "
            "and steps_per_epoch too unless the dataset knows its length."
        )
    if any(spec.shape.rank is None for spec in tf.nest.flatten(dataset.element_spec)):
        raise ValueError("the dataset's shapes are unknown: give it an output_signature")
    try:
        batches = [keras.utils.unpack_x_y_sample_weight(x) for x in dataset.as_numpy_iterator()]
        sizes = [len(y) for _, y, _ in batches]
        x, y, weights = tf.nest.map_structure(_joined, *batches)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "the dataset must give batches (x, y) or (x, y, sample_weight), whose rows all have "
            f"one shape. It gives {dataset.element_spec}. The cause: {error}"
        ) from None
    rows = rows_of_arrays(x, y, weights if weights is None else weights.ravel(), n_classes)
    if max(sizes) < 2:
        raise ValueError("a row must predict another, but the dataset's batches hold one each")
    if shuffle and np.array_equal(y, _joined(*(batch[1] for batch in dataset))):
        return rows, batches_of_rows(dataset.unbatch(), len(y), max(sizes), shuffle)
    return rows, dataset.filter(lambda *batch: tf.shape(batch[1])[0] > 1) if 1 in sizes else dataset


def class_weighting(class_weight: Any) -> Callable[..., tuple[Any, Any, tf.Tensor]]:
    """A function that weights a batch. As in Keras, a class is an argmax or a rounded value."""
    try:
        factors = {int(label): float(factor) for label, factor in class_weight.items()}
    except (AttributeError, TypeError, ValueError):
        raise ValueError(
            f"class_weight must be a dict from whole numbers to weights, got {class_weight!r}"
        ) from None
    for label, factor in factors.items():
        _checks.check_positive(f"class_weight[{label}]", factor, or_zero=True)
    keys, values = tf.constant(list(factors), tf.int64), tf.constant(list(factors.values()))

    def weighted(x: Any, y: Any, weights: Any = 1.0) -> tuple[Any, Any, tf.Tensor]:
        columns = tf.reshape(tf.cast(y, tf.float64), (tf.shape(y)[0], -1))
        is_one_hot = len(y.shape) > 1 and y.shape[1] != 1
        labels = tf.argmax(columns, 1) if is_one_hot else tf.cast(tf.round(columns[:, 0]), tf.int64)
        found = tf.reduce_prod(tf.where(labels[:, None] == keys, values, 1.0), axis=1)
        return x, y, found * tf.cast(tf.reshape(weights, [-1]), tf.float32)

    return weighted


def check_loss(loss: Any, rows: Support) -> None:
    """A loss of Keras's own must suit what the head gives. Some would fail, and some mislead."""
    loss = keras.losses.get(loss) if isinstance(loss, str) else loss
    if isinstance(loss, keras.Loss) and loss.get_config().get("from_logits"):
        raise ValueError("the head gives probabilities, so the loss needs from_logits=False")
    name, y = getattr(loss, "__name__", type(loss).__name__).lower(), rows.targets
    if rows.n_classes:
        suits = "sparse" in name
    else:
        are_labels = y.min() < 0 or y.max() > 1 or ("categorical" in name and y.size == len(y))
        suits = not ("crossentropy" in name and are_labels)
    if not suits and getattr(loss, "__module__", "").startswith("keras."):
        raise ValueError(
            f"the loss {name} does not suit this y under SKMHead(n_classes={rows.n_classes}). "
            "Labels 0, 1, 2, … need n_classes, and the loss sparse_categorical_crossentropy."
        )


def packed(inputs: Any) -> Array:
    """As the bytes of an .npz file, since Keras stores neither text nor nested arrays."""
    parts = [x.astype(bytes) if x.dtype == object else x for x in tf.nest.flatten(inputs)]
    layout = json.dumps(tf.nest.pack_sequence_as(inputs, [f"arr_{k}" for k in range(len(parts))]))
    np.savez(file := io.BytesIO(), *parts, layout=layout)
    return np.frombuffer(file.getbuffer(), np.uint8)


def unpacked(content: Array) -> Any:
    arrays = np.load(io.BytesIO(content.tobytes()))
    return tf.nest.map_structure(arrays.get, json.loads(arrays["layout"].item()))


def _joined(*parts: Any) -> Any:
    return None if parts[0] is None else np.concatenate(parts)
