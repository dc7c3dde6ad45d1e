"""Checks of arguments. Each error names the argument and the value at fault."""

from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Seed = int | Sequence[int] | np.random.Generator | np.random.RandomState | None


def check_positive(name: str, value: object, *, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (0 < number < np.inf or (or_zero and number == 0)):
        bound = "0 or more" if or_zero else "above 0"
        raise ValueError(f"{name} must be a finite number {bound}, got {value!r}")
    return number


def check_count(name: str, value: object, *, least: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, got {value!r}")
    return int(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {tuple(choices)}, got {value!r}")
    return value


def check_finite(name: str, values: ArrayLike) -> Array:
    """The values as an array: float32 if they were, otherwise float64."""
    try:
        array = np.asarray(values)
        if array.dtype != np.float32:
            array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
        raise ValueError(
            f"{name} must be finite, got {np.atleast_1d(array)[tuple(where)]} at {where.tolist()}"
        )
    return array


def check_points(name: str, points: ArrayLike) -> Array:
    """Points as rows. A flat list holds points on a line."""
    array = check_finite(name, points)
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2 or array.shape[1] == 0:
        raise ValueError(f"{name} must have shape (rows, columns), got {array.shape}")
    return array


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_finite("sample_weight", sample_weight).astype(np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must be 0 or more, got {weights.min()}")
    if weights.max() == 0:
        raise ValueError("sample_weight is zero for every row, which leaves nothing to average")
    return weights


def of_mean_one(weights: Array) -> Array:
    """Scaled so, over the rows that have any. Otherwise their unit would change the dummy's say."""
    relative = weights / weights.max()  # or their sum could overflow
    return relative / relative[relative > 0].mean()


def check_targets(targets: ArrayLike, n_rows: int, n_classes: int | None) -> Array:
    """Labels of shape (rows,) with `n_classes`, otherwise values of shape (rows, channels)."""
    array = check_points("targets", targets)
    if len(array) != n_rows:
        raise ValueError(f"targets has {len(array)} rows, but support has {n_rows}")
    if n_classes is None:
        return array
    check_count("n_classes", n_classes)
    if array.shape[1] != 1:
        raise ValueError(
            f"with n_classes, targets holds one label a row, got shape {array.shape}. "
            "For one-hot targets, leave n_classes out."
        )
    wrong = array[(array != np.floor(array)) | (array < 0) | (array >= n_classes)]
    if wrong.size:
        raise ValueError(
            f"with n_classes={n_classes}, targets must be whole numbers "
            f"from 0 to {n_classes - 1}, got {wrong[0]:g}"
        )
    return array[:, 0].astype(np.int32)


def check_prior(prior: ArrayLike, n_channels: int, *, classes: bool) -> Array:
    """One value per channel. A prior over classes is scaled to sum to 1."""
    values = check_finite("prior", prior).astype(np.float64)
    if values.shape not in ((), (1,), (n_channels,)):
        raise ValueError(f"prior must be one number or {n_channels}, one per channel, got {values}")
    values = np.broadcast_to(values, (n_channels,))
    if not classes:
        return values
    if values.min() < 0 or values.sum() == 0:
        raise ValueError(f"a prior over classes must be 0 or more and not all 0, got {prior!r}")
    return values / values.sum()
