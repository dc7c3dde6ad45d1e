"""Adam, with the whole loop over batches in one TensorFlow function.

Keras's `model.fit` returns to Python after each step, which costs far more than the step of
a small network. Here weights, data and settings are all arguments, so later fits reuse the
function. XLA makes its steps several times faster, but takes seconds for each new shape, and
slows convolutions down. Without XLA the sizes are left open, and one trace serves them all.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from skm._backend import check_not_forked, tf
from skm._checks import Array
from skm.engine.padding import NO_ROW, pad_rows, padded_size

# Numbers reach a loss as tensors, so that a new value compiles nothing. Functions stay as they are.
Settings = Mapping[str, Any]
Loss = Callable[[Any, Any, tf.Tensor, Settings], tf.Tensor]  # outputs, targets, sample weights

XLA_STEPS_PER_CALL = 2048
XLA_FEWEST_ROWS = 4096  # rows that no batch takes cost nothing, and small tables share one shape
PLAIN_STEPS_PER_CALL = 50  # few enough for a progress bar, and for Ctrl-C
SNAPSHOT_FLOATS = 2**18
BETA_1, BETA_2, ADAM_EPSILON = 0.9, 0.999, 1e-7  # Keras's defaults
MOST_COMPILED = 64


class Weights(NamedTuple):
    trainable: Array  # one flat vector, so that an optimizer step is a few large operations
    state: list[Array]  # what a model updates by itself, such as the seeds of its dropout


class Progress(NamedTuple):
    weights: Weights
    mean: tf.Tensor  # Adam's running mean of the gradient
    square: tf.Tensor  # and of its square
    step: tf.Tensor


def train(
    network: Any,
    loss: Loss,
    weights: Weights,
    rows: tuple[Array, Any, Array],
    batches: Array,
    settings: Settings,
    *,
    schedule: Array | None = None,
    xla: bool = True,
    on_steps: Callable[[int], object] = lambda _: None,
) -> list[Weights]:
    """Take a step on each batch, and return the weights after each stage.

    `network.call(weights, inputs, training=True)` gives its outputs and its new state.
    `rows` holds the inputs, the targets (an array, or a tuple of them) and the sample weights.
    `batches` holds row indices, of shape (stages, steps, batch size). How a run is cut into
    stages does not change its result. `settings` holds `learning_rate`, what `loss` reads, and
    perhaps Adam's `beta_2`, an `l2` penalty, and the factor of the network's own `penalty`.
    `schedule` multiplies the rate of each step.
    """
    check_not_forked()
    n_stages, stage_length, batch_size = batches.shape
    steps = batches.reshape(-1, batch_size)
    factors = np.ones(len(steps)) if schedule is None else schedule
    rates = (settings["learning_rate"] * factors).astype(np.float32)
    per_call = XLA_STEPS_PER_CALL if xla else PLAIN_STEPS_PER_CALL
    n_slots = int(np.clip(SNAPSHOT_FLOATS // len(weights.trainable), 1, 128)) if xla else 1
    if xla:
        size = padded_size(max(len(rows[0]), XLA_FEWEST_ROWS))
        rows = tf.nest.map_structure(lambda array: pad_rows(array, size), rows)
    data = tf.nest.map_structure(tf.constant, rows)
    scalars = {name: x if callable(x) else tf.constant(float(x)) for name, x in settings.items()}
    zeros = np.zeros_like(weights.trainable)
    progress = tf.nest.map_structure(tf.constant, Progress(weights, zeros, zeros, 0))

    kept: list[Weights] = []
    start, run = 0, _compiled(network, loss, n_slots, xla)
    while len(kept) < n_stages:
        stop = min(start + per_call, (len(kept) + n_slots) * stage_length, len(steps))
        ends = np.minimum((len(kept) + 1 + np.arange(n_slots)) * stage_length, stop) - start
        plan = (tf.constant(pad_rows(part[start:stop], per_call)) for part in (steps, rates))
        arguments = (progress, data, *plan, tf.constant(ends, tf.int32), scalars)
        if not xla and start == 0:
            run = run.get_concrete_function(*tf.nest.map_structure(_any_size, arguments))
        progress, snapshots = run(*arguments)
        check_not_diverged(progress.weights, stop, settings)
        trainable, state = tf.nest.map_structure(np.asarray, snapshots)
        for slot in range(stop // stage_length - len(kept)):
            kept.append(Weights(trainable[slot].copy(), [part[slot].copy() for part in state]))
        on_steps(stop - start)
        start = stop
    return kept


def check_not_diverged(weights: Weights, n_steps: int, settings: Settings) -> None:
    if not np.isfinite(weights.trainable).all():
        raise FloatingPointError(
            f"training diverged within {n_steps} steps: the weights are no longer finite. "
            f"Lower learning_rate={settings['learning_rate']}, or scale the inputs."
        )


def shuffled_batches(n_rows: int, batch_size: int, epochs: int, rng: np.random.Generator) -> Array:
    """Row indices of shape (epochs, steps, batch_size). NO_ROW fills up a short last batch."""
    steps = -(-n_rows // batch_size)
    rows = np.full((epochs, steps * batch_size), NO_ROW, np.int32)
    for epoch in rows:
        epoch[:n_rows] = rng.permutation(n_rows)
    return rows.reshape(epochs, steps, batch_size)


def weighted_mean(losses: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """A batch's loss from those of its rows. Rows that only fill up the batch have weight 0."""
    return tf.math.divide_no_nan(tf.reduce_sum(weights * losses), tf.reduce_sum(weights))


def flatten(parts: Sequence[Array]) -> Array:
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def unflatten(flat: Array | tf.Tensor, shapes: Sequence[Sequence[Any]]) -> list[Any]:
    """The inverse of `flatten`, for an array or a tensor. A size may be a tensor too."""
    sizes = [math.prod(shape) for shape in shapes]
    if tf.is_tensor(flat):
        return list(map(tf.reshape, tf.split(flat, sizes), shapes))
    return list(map(np.reshape, np.split(flat, np.cumsum(sizes[:-1], dtype=int)), shapes))


def _any_size(value: Any) -> Any:
    return tf.TensorSpec([None] * value.shape.rank, value.dtype) if tf.is_tensor(value) else value


@lru_cache(MOST_COMPILED)
def _compiled(network: Any, loss: Loss, n_slots: int, xla: bool) -> Any:
    return tf.function(partial(_run, network, loss, n_slots, xla), jit_compile=xla, autograph=False)


def _run(
    network: Any,
    loss: Loss,
    n_slots: int,
    xla: bool,
    progress: Progress,
    data: tuple[tf.Tensor, Any, tf.Tensor],
    batches: tf.Tensor,
    rates: tf.Tensor,
    ends: tf.Tensor,
    settings: Settings,
) -> tuple[Progress, Weights]:
    """Each slot gets the weights after as many steps as its entry in `ends`."""

    def step(index: tf.Tensor, progress: Progress) -> tuple[Any, Progress]:
        rows, rate = tf.gather(batches, index), tf.gather(rates, index)
        if not xla:  # or padding would count in a batch's statistics
            rows = tf.gather_nd(rows, tf.where(rows != NO_ROW))
        batch = tf.nest.map_structure(lambda array: tf.gather(array, tf.maximum(rows, 0)), data)
        inputs, targets, row_weights = batch
        row_weights = tf.where(rows == NO_ROW, 0.0, row_weights)
        with tf.GradientTape() as tape:
            tape.watch(progress.weights.trainable)
            outputs, state = network.call(progress.weights, inputs, training=True)
            value = loss(outputs, targets, row_weights, settings)
            if "penalty" in settings:
                value += settings["penalty"] * network.penalty(progress.weights.trainable)
        gradient = tape.gradient(value, progress.weights.trainable)
        if "l2" in settings:
            gradient += settings["l2"] * progress.weights.trainable
        progress = _adam(progress, gradient, list(state), rate, settings.get("beta_2", BETA_2))
        return index + 1, progress

    def stage(slot: tf.Tensor, index: tf.Tensor, progress: Progress, snapshots: Any) -> Any:
        end = tf.gather(ends, slot)
        index, progress = tf.while_loop(lambda i, _: i < end, step, (index, progress))
        snapshots = tf.nest.map_structure(
            lambda snapshot, part: snapshot.write(slot, part), snapshots, progress.weights
        )
        return slot + 1, index, progress, snapshots

    empty = tf.nest.map_structure(
        lambda part: tf.TensorArray(part.dtype, n_slots, element_shape=part.shape), progress.weights
    )
    start = (0, 0, progress, empty)
    *_, progress, snapshots = tf.while_loop(lambda slot, *_: slot < n_slots, stage, start)
    return progress, tf.nest.map_structure(lambda snapshot: snapshot.stack(), snapshots)


def _adam(
    progress: Progress, gradient: tf.Tensor, state: list[Any], rate: tf.Tensor, beta_2: tf.Tensor
) -> Progress:
    step = tf.cast(progress.step + 1, tf.float32)
    mean = BETA_1 * progress.mean + (1 - BETA_1) * gradient
    square = beta_2 * progress.square + (1 - beta_2) * tf.square(gradient)
    rate = rate * tf.sqrt(1 - beta_2**step) / (1 - BETA_1**step)
    trainable = progress.weights.trainable - rate * mean / (tf.sqrt(square) + ADAM_EPSILON)
    return Progress(Weights(trainable, state), mean, square, progress.step + 1)
