"""From a table as it comes to columns of numbers on one scale."""

from collections import Counter
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from skm._checks import Array, check_finite
from skm.reading.dates import days_since_1970

Table: TypeAlias = pd.DataFrame | Array

MOST_CATEGORIES = 64  # the rarer ones of a column are all treated like an unseen one
LINEAR_REACH = 2.0  # standard deviations from the median; beyond it, growth is logarithmic
NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
DATE_KINDS = ("date", "datetime")
MOST_SKEW = 4.0  # how many times longer the upper tail may be than the lower
INDICATOR_SCALE = 1.4  # a column of 0s and 1s then varies about as much as a number does


def as_table(X: Any) -> Table:
    """A DataFrame as it is, and anything else as an array of rows or of images."""
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X needs at least one row and one column, but has shape {X.shape}")
        return X
    array = check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True, input_name="X")
    # NumPy turns a list of numbers and text into text alone.
    return np.array(X, object) if array.dtype.kind in "US" else array


def untouched(X: Table) -> Array:
    """The numbers as they are, in float32. Images in bytes stay so, which saves memory."""
    is_bytes = X.ndim > 2 and X.dtype == np.uint8
    return X if is_bytes else check_finite("X", X).astype(np.float32)


@dataclass(frozen=True)
class Preprocessor:
    """Numbers are unskewed and scaled, and their tails pulled in. Text is one-hot encoded.

    A missing number gets the median and an indicator column. Missing text is a category.
    """

    numeric: list[int]  # positions of columns, like the keys of `categories`
    categories: dict[int, list[Any]]
    knee: Array  # above it, a skewed column is taken on a log scale; 0 for any other
    median: Array
    scale: Array
    has_missing: Array
    mean: Array  # of each encoded column
    factor: Array  # 0 for a constant one, which is dropped

    @classmethod
    def learn(cls, X: Table) -> Self:
        kinds = [_holds_numbers(_column(X, position)) for position in range(X.shape[1])]
        numeric = np.flatnonzero(kinds).tolist()
        categories = {}
        for position in (position for position, is_number in enumerate(kinds) if not is_number):
            counts = Counter(_labels(_column(X, position)))
            categories[position] = [label for label, _ in counts.most_common(MOST_CATEGORIES)]
        numbers = _numbers(X, numeric)
        missing = np.isnan(numbers)
        numbers[:, missing.all(axis=0)] = 0
        knee = np.array([_knee(column[~np.isnan(column)]) for column in numbers.T])
        numbers = _unskewed(numbers, knee)
        median = np.nanmedian(numbers, axis=0)
        scale = np.array([_robust_scale(deviations) for deviations in np.abs(numbers - median).T])
        has_missing, unknown = missing.sum(axis=0) > 0, np.empty(0)
        draft = cls(numeric, categories, knee, median, scale, has_missing, unknown, unknown)

        encoded = draft._encoded(X)
        varies = np.ptp(encoded, axis=0) > 0
        factor = INDICATOR_SCALE * varies
        scaled = np.flatnonzero(varies[: len(numeric)])
        factor[scaled] = 1 / encoded[:, scaled].std(axis=0)
        factor[0] += not varies.any()  # an encoder needs one column, even an empty one
        return replace(draft, mean=encoded.mean(axis=0), factor=factor)

    def __call__(self, X: Table) -> Array:
        return ((self._encoded(X) - self.mean) * self.factor)[:, self.factor > 0]

    def _encoded(self, X: Table) -> Array:
        with np.errstate(over="ignore"):
            numbers = _unskewed(_numbers(X, self.numeric), self.knee)
            scores = np.nan_to_num((numbers - self.median) / self.scale)
        inner = scores.clip(-LINEAR_REACH, LINEAR_REACH)
        parts = [inner + np.arcsinh(scores - inner), np.isnan(numbers[:, self.has_missing])]
        for position, known in self.categories.items():
            found = _codes(_labels(_column(X, position)), known)
            parts.append(np.array(found)[:, None] == np.arange(len(known)))
        return np.hstack(parts)


def _knee(values: Array) -> float:
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    is_skewed = values.min() >= 0 and high - middle > MOST_SKEW * (middle - low)
    return float(np.quantile(values[values > 0], 0.05)) if is_skewed else 0.0


def _unskewed(numbers: Array, knee: Array) -> Array:
    return np.where(knee > 0, np.arcsinh(numbers / np.where(knee > 0, knee, 1)), numbers)


def _robust_scale(deviations: Array) -> float:
    """About the standard deviation of a normal column, but a few wild cells cannot move it."""
    deviations = deviations[~np.isnan(deviations)]
    if not deviations.any():
        return 1.0
    cap = np.quantile(deviations[deviations > 0], 0.95, method="lower")
    return float(np.sqrt(np.pi / 2) * np.minimum(deviations, cap).mean())


def _column(X: Table, position: int) -> pd.Series:
    return X.iloc[:, position] if isinstance(X, pd.DataFrame) else pd.Series(X[:, position])


def _holds_numbers(column: pd.Series) -> bool:
    if column.dtype != object:
        return column.dtype.kind in "biufcmM" or isinstance(column.dtype, pd.PeriodDtype)
    return pd.api.types.infer_dtype(column.dropna()) in (*NUMBER_KINDS, *DATE_KINDS)


def _labels(column: pd.Series) -> list[Any]:
    """Plain values, so that they can be saved. A missing one is None."""
    return [
        None if is_missing else float(value) if isinstance(value, Real) else str(value)
        for value, is_missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _codes(labels: list[Any], known: list[Any]) -> list[int]:
    """Places in `known`, or −1. Readers differ on whether True or 0123 is text, so either fits."""
    places = {label: place for place, label in enumerate(known)}
    if strangers := set(labels) - places.keys():
        loose = {_as_number(label): place for label, place in places.items()}
        places |= {label: loose.get(_as_number(label), -1) for label in strangers}
    return [places[label] for label in labels]


def _as_number(label: Any) -> Any:
    try:
        return float({"true": 1, "false": 0}.get(str(label).lower(), label))
    except (TypeError, ValueError):
        return label


def _numbers(X: Table, positions: list[int]) -> Array:
    """These columns as float64, with NaN for a missing cell."""
    is_frame = isinstance(X, pd.DataFrame)
    part: Any = X.take(positions, axis=1)
    if all(dtype.kind in "biuf" for dtype in (set(part.dtypes) if is_frame else [part.dtype])):
        numbers = part.to_numpy(float, True, np.nan) if is_frame else part.astype(float)
    else:
        numbers = np.empty(part.shape)
        for place, position in enumerate(positions):
            numbers[:, place] = _converted(_column(X, position), _name(X, position))
    if np.isinf(numbers).any():
        row, place = np.argwhere(np.isinf(numbers))[0]
        raise ValueError(
            f"X holds infinity, in row {row} of column {_name(X, positions[place])}. "
            "Replace it with a finite number, or with NaN if it is missing."
        )
    return numbers


def _converted(column: pd.Series, name: str) -> Array:
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but column {name} of X holds it")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind == "M" or pd.api.types.infer_dtype(column.dropna()) in DATE_KINDS:
        column = days_since_1970(column)
    elif column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    try:
        return column.astype(object).where(column.notna(), np.nan).to_numpy(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name} of X held numbers in training, but now: {error}") from None


def _name(X: Table, position: int) -> str:
    return repr(X.columns[position] if isinstance(X, pd.DataFrame) else position)
