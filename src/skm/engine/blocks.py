"""`head.average` itself, compiled, for a block of queries at a time."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from skm import head
from skm._backend import check_not_forked, tf
from skm._checks import Array
from skm.engine.padding import NO_ROW, pad_rows, padded_size

PAIRS_PER_BLOCK = 2**20  # with fewer, most of the time goes on the calls
FEWEST_QUERIES, MOST_QUERIES = 8, 1024


def average_in_blocks(
    queries: Array | None,
    support: head.Support,
    kernel: head.Kernel,
    gamma: float,
    epsilon: float,
    prior: float,
) -> Array:
    """For float32 arrays. With no queries, each row of the support is predicted from the others."""
    check_not_forked()
    points = support.points if queries is None else queries
    left_out = np.arange(len(points)) if queries is None else np.full(len(points), NO_ROW)
    size = padded_size(len(support.points))  # the added rows have a weight of 0
    embedded, targets, weights = (tf.constant(pad_rows(part, size)) for part in support[:3])
    rows = head.Support(embedded, targets, weights, support.n_classes)
    numbers = [tf.constant(float(number)) for number in (gamma, epsilon, prior)]
    step = int(np.clip(PAIRS_PER_BLOCK // size, FEWEST_QUERIES, MOST_QUERIES))
    average = _compiled(kernel, support.n_classes, size, points.shape[1])
    blocks = []
    for start in range(0, len(points), step):
        block = pad_rows(points[start : start + step], step)
        own = pad_rows(left_out[start : start + step].astype(np.int32), step)
        blocks.append(average(block, rows, kernel, *numbers, own))
    return np.concatenate(blocks)[: len(points)]


@lru_cache
def _compiled(*_kind_and_shape: object) -> Any:
    """One function for each, since TensorFlow warns of one that it traces often."""
    return tf.function(partial(head.average), jit_compile=True, autograph=False)
