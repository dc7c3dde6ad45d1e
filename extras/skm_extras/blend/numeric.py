"""The numbers in a table's columns: plain ones, dates, and numbers that were read as text."""

import zoneinfo
from datetime import timezone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skm._checks import Array
from skm_extras.tables.dates import days_since_1970

NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
DATE_KINDS = ("date", "datetime", "datetime64")
DAYS_PER_CYCLE = {"hour": 1, "day_of_week": 7, "month": 365}
FEWEST_NUMBERS_IN_TEXT = 3  # two values have no order that their indicators would miss


class Source(NamedTuple):
    """Where one number of each row comes from."""

    position: int  # of the column
    part: str = "value"  # or "text", or a key of DAYS_PER_CYCLE
    zone: str = "UTC"  # whose clock and calendar give that part


def sources_in(X: pd.DataFrame, position: int) -> list[Source]:
    """A date is a point in time, and a place in each cycle that the column goes round twice."""
    column = X.iloc[:, position]
    if not holds_numbers(column):
        return [Source(position, "text")] if _is_mostly_numbers(column) else []
    if not _holds_dates(column) or column.isna().all():
        return [Source(position)]
    days, zone = _values(column), _zone(column.dtype)
    span = np.nanmax(days) - np.nanmin(days)
    cycles = [part for part, length in DAYS_PER_CYCLE.items() if span >= 2 * length]
    return [Source(position), *(Source(position, part, zone) for part in cycles)]


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype != object:
        return column.dtype.kind in "biufcm" or _holds_dates(column)
    return pd.api.types.infer_dtype(column.dropna()) in (*NUMBER_KINDS, *DATE_KINDS)


def read(X: pd.DataFrame, sources: list[Source]) -> Array:
    """Of shape (rows, sources), with NaN for a missing cell."""
    kinds = [dtype.kind for dtype in X.dtypes]
    is_plain = np.array([s.part == "value" and kinds[s.position] in "biuf" for s in sources], bool)
    plain = X.take([sources[place].position for place in np.flatnonzero(is_plain)], axis=1)
    numbers = np.empty((len(X), len(sources)))
    numbers[:, is_plain] = plain.to_numpy(float, na_value=np.nan)
    for place in np.flatnonzero(~is_plain):
        numbers[:, place] = _part(X.iloc[:, sources[place].position], sources[place])
    if np.isinf(numbers).any():
        row, place = np.argwhere(np.isinf(numbers))[0]
        raise ValueError(
            f"X holds infinity, in row {X.index[row]} of column "
            f"{X.columns[sources[place].position]!r}. Replace it with a finite number, or with "
            "NaN if it is missing."
        )
    return numbers


def _part(column: pd.Series, source: Source) -> Array:
    if source.part == "text":
        return _numbers_in_text(column)
    if source.part == "value":
        return _values(column)
    seconds = pd.Series(np.round(86_400 * _values(column))).astype("Int64")
    moments = pd.to_datetime(seconds, unit="s", utc=True, errors="coerce")
    return getattr(moments.dt.tz_convert(source.zone).dt, source.part).to_numpy(float)


def _values(column: pd.Series) -> Array:
    name = column.name
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but column {name!r} of X holds it")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if _holds_dates(column):
        column = days_since_1970(column)
    elif column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    try:
        return column.astype(object).where(column.notna(), np.nan).to_numpy(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"column {name!r} of X held numbers in training, but now: {error}"
        ) from None


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    return column.dtype == object and pd.api.types.infer_dtype(column.dropna()) in DATE_KINDS


def _zone(dtype: Any) -> str:
    """A name that can be saved. A zone that has none counts as UTC."""
    zone = getattr(dtype, "tz", None)
    is_named = isinstance(zone, timezone) or str(zone) in zoneinfo.available_timezones()
    return str(zone) if is_named else "UTC"


def _is_mostly_numbers(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    is_number = ~np.isnan(_numbers_in_text(column.dropna().astype(str).drop_duplicates()))
    return bool(is_number.sum() >= max(FEWEST_NUMBERS_IN_TEXT, len(is_number) / 2))


def _numbers_in_text(column: pd.Series) -> Array:
    numbers = pd.to_numeric(column.astype(str), errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)
