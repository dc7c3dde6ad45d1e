"""Padding to a few sizes. XLA compiles each shape anew, and never frees what it compiled."""

import numpy as np

from skm._checks import Array

NO_ROW = -1  # an empty place in a batch of row indices


def padded_size(n_rows: int) -> int:
    """The next of 256, 512, 1024, 1536, 2048, 3072, …: at most half as much again."""
    step = 256 if n_rows <= 256 else max(512, 1 << ((n_rows - 1).bit_length() - 2))
    return -(-n_rows // step) * step


def pad_rows(array: Array, size: int) -> Array:
    """The array followed by rows of zeros."""
    padded = np.zeros((size, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded
