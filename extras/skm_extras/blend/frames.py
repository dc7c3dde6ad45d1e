"""Whatever a user passes as X, as a plain pandas DataFrame or an array of images."""

from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array

from skm._checks import Array, check_finite

Table: TypeAlias = pd.DataFrame | Array


def as_table(X: Any) -> Table:
    """A DataFrame's index becomes the rows' positions, so that an error can name a row."""
    if isinstance(X, pd.DataFrame):
        frame = X.reset_index(drop=True)
        for position, dtype in enumerate(X.dtypes):
            if isinstance(dtype, pd.ArrowDtype):
                column = nw.from_native(frame.iloc[:, position], series_only=True)
                frame.isetitem(position, _plain(column))
    elif nw.dependencies.is_into_dataframe(X):
        columns = nw.from_native(X, eager_only=True).iter_columns()
        frame = pd.DataFrame({column.name: _plain(column) for column in columns}, copy=False)
    else:
        array = check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True, input_name="X")
        if array.ndim > 2:
            return array
        # NumPy turns a list of numbers and text into text alone.
        frame = pd.DataFrame(np.array(X, object) if array.dtype.kind in "US" else array, copy=False)
    if frame.empty:
        raise ValueError(f"X needs at least one row and one column, but has shape {frame.shape}")
    return frame


def untouched(X: Table, first_row: int = 0) -> Array:
    """The numbers as they are, in float32. Images in bytes stay so, which saves memory."""
    if isinstance(X, np.ndarray) and X.dtype == np.uint8:
        return X
    return check_finite(f"X[{first_row}:]" if first_row else "X", X).astype(np.float32)


def _plain(column: nw.Series[Any]) -> pd.Series:
    if isinstance(column.dtype, nw.Datetime) and (zone := column.dtype.time_zone):
        in_utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return _plain(in_utc).dt.tz_localize("UTC").dt.tz_convert(zone)
    is_category = column.dtype in (nw.Categorical, nw.Enum)
    return pd.Series(column.to_numpy(), dtype="category" if is_category else None, copy=False)
