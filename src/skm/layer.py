"""The head as a Keras layer."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from skm import _checks, _formula
from skm._backend import keras, tf
from skm.engine.arguments import dummy_value, frozen_kernel, kernel_function, tensor_support
from skm.head import Kernel, average

Shape = tuple[int | None, ...]

# Keras's steps on held-out rows, and the names that AutoGraph gives them.
HELD_OUT_STEPS = {"test_step", "predict_step", "tf__test_step", "tf__predict_step"}


@keras.saving.register_keras_serializable(package="skm")
class SKMHead(keras.layers.Layer):
    """The kernel average as a Keras layer, for any encoder. It has no weights and stores no data.

    Called on `[queries, support, targets]` it gives the average at each query. Called on
    `[embeddings, targets]` it predicts each row from the others, which is what to train on.

    `SKMModel` makes both calls for you. A model of your own that makes the second can train, but
    Keras may not validate or predict with it: new rows would predict each other.

    Args:
        gamma, epsilon, prior, n_classes: As in `skm.kernel_average`.
        kernel: "gaussian" is exp(−γ‖a − b‖²), and "laplace" is exp(−γ‖a − b‖). Or a function
            `(squared, xp)` that gives the d of exp(−γ·d) from ‖a − b‖². `xp` is NumPy or tf.math.
        **kwargs: The arguments of any Keras layer, such as `name`.
    """

    __module__ = "skm"  # the path that a pickle names

    def __init__(
        self,
        gamma: float = 1.0,
        epsilon: float = 1e-3,
        prior: ArrayLike | None = None,
        n_classes: int | None = None,
        kernel: str | Kernel = "gaussian",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # half precision is too coarse for distances
        self.gamma = _checks.check_positive("gamma", gamma)
        self.epsilon = _checks.check_positive("epsilon", epsilon, or_zero=True)
        self.prior = None if prior is None else _checks.check_finite("prior", prior).tolist()
        self.n_classes = None if n_classes is None else _checks.check_count("n_classes", n_classes)
        self.kernel = frozen_kernel(kernel)

    def call(self, inputs: Sequence[tf.Tensor], sample_weight: tf.Tensor = None) -> tf.Tensor:
        """The average at each query. All pairs of a query and a row are in memory at once.

        Args:
            inputs: `[queries, support, targets]`, of shapes (queries, columns), (rows, columns)
                and (rows,) or (rows, channels). Or `[embeddings, targets]`, to predict each row
                from the others.
            sample_weight: wᵢ, of shape (rows,).

        Returns:
            Shape (queries, n_classes) for labels, and otherwise a target's shape for each query.
        """
        self._check(inputs, sample_weight)
        *points, targets = inputs
        dtype = tf.float64 if self.compute_dtype == "float64" else tf.float32
        queries, rows = tf.cast(points[0], dtype), tf.cast(points[-1], dtype)
        support = tensor_support(rows, targets, sample_weight, self.n_classes)
        leave_one_out = len(points) == 1
        left_out = tf.range(tf.shape(rows)[0]) if leave_one_out else None
        prior = tf.cast(dummy_value(self.prior, support, leave_one_out), dtype)
        kernel = kernel_function(self.kernel)
        result = average(queries, support, kernel, self.gamma, self.epsilon, prior, left_out)
        return result[:, 0] if self.n_classes is None and targets.shape.rank == 1 else result

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        """The shape that `call` returns, where `input_shape` lists the shapes of its inputs."""
        if len(input_shape) not in (2, 3) or not isinstance(input_shape[0], Sequence):
            raise ValueError(
                "SKMHead takes [embeddings, targets] or [queries, support, targets], "
                f"got inputs of shape {input_shape}"
            )
        queries, support, targets = input_shape[0], input_shape[-2], input_shape[-1]
        if len(queries) != 2 or len(support) != 2 or queries[1] != support[1]:
            raise ValueError(
                "SKMHead needs embeddings of shape (rows, columns), with equal columns, "
                f"got {queries} and {support}"
            )
        if support[0] == 0:
            raise ValueError(f"support is empty: it has shape {support}")
        if None not in (support[0], targets[0]) and support[0] != targets[0]:
            raise ValueError(f"targets has {targets[0]} rows, but support has {support[0]}")
        return (queries[0], *(targets[1:] if self.n_classes is None else [self.n_classes]))

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, for Keras to save."""
        config = {name: getattr(self, name) for name in ("gamma", "epsilon", "prior", "n_classes")}
        return super().get_config() | config | {"kernel": _formula.to_plain(self.kernel)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> SKMHead:
        """The layer that `config` describes."""
        kernel = keras.saving.deserialize_keras_object(config.get("kernel", "gaussian"))
        return cls(**config | {"kernel": _formula.from_plain(kernel)})

    def _check(self, inputs: Sequence[tf.Tensor], sample_weight: tf.Tensor | None) -> None:
        self.compute_output_shape(keras.tree.map_structure(lambda x: tuple(x.shape), inputs))
        if len(inputs) == 2 and _keras_is_predicting():
            raise ValueError(
                "SKMHead on [embeddings, targets] would predict these rows from each other's "
                "targets, and not from the training rows. To validate or predict, use SKMModel."
            )
        if tf.executing_eagerly():  # a graph has no values to check yet
            if sample_weight is not None:
                _checks.check_weights(tf.reshape(sample_weight, [-1]), inputs[-2].shape[0])
            _checks.check_targets(inputs[-1], inputs[-2].shape[0], self.n_classes)


def _keras_is_predicting() -> bool:
    """`training` cannot tell: a direct call may set it, and Keras hands it only to some models."""
    return any(frame.f_code.co_name in HELD_OUT_STEPS for frame, _ in traceback.walk_stack(None))
