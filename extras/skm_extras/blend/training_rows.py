"""What the encoders learn from: each distinct row once, and who may not predict whom."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skm._checks import Array
from skm.head import Support
from skm_extras.blend.frames import Table

FEWEST_DISTINCT_ROWS = 30
MOST_ROWS_PER_COMBINATION = 4


class Distinct(NamedTuple):
    firsts: Array  # the position of each distinct row
    origins: Array  # for every row, which of those it is
    groups: Array  # of the distinct rows


def in_groups(groups: ArrayLike, n_rows: int, positions: Array) -> Distinct:
    """The rows at `positions`, in the user's own groups, which are final."""
    if np.shape(groups) != (n_rows,):
        raise ValueError(f"groups has shape {np.shape(groups)}, but there are {n_rows} rows")
    codes, _ = pd.factorize(np.asarray(groups, object))
    if codes.min() < 0:
        raise ValueError(f"groups has no value for row {codes.argmin()}")
    return _all_distinct(codes[positions])


def without_copies(X: Table, targets: Array) -> Distinct:
    """Copies become one row. Left in, they would teach that the nearest row is always right.

    Equal rows are no copies if their targets mostly differ, or if the columns allow so few
    combinations that rows must repeat. New rows will have such equals too, so those stay.
    """
    equals = _equal_rows(X)
    origins = _equal_rows(pd.DataFrame(np.column_stack([equals, targets])))
    firsts = np.unique(origins, return_index=True)[1]
    n_rows, n_targets = np.bincount(equals), np.bincount(equals[firsts])
    if len(n_rows) < FEWEST_DISTINCT_ROWS or n_rows.max() == 1:
        return _all_distinct(np.arange(len(X)))
    if np.mean(n_targets[n_rows > 1] > 1) > 0.5 or _must_repeat(X):
        return _all_distinct(np.arange(len(X)))
    return Distinct(firsts, origins, equals[firsts].astype(np.int32))


def for_training(rows: Support, distinct: Distinct) -> Support:
    """Regression targets are standardised, and the rows of each class have a mean weight of 1.

    A heavy class changes the odds, and not which rows are alike. So its weight counts in the
    predictions alone: in the loss, it would only let a few rows drown the others.
    """
    merged = rows.take(distinct.firsts)
    weights = np.bincount(distinct.origins, rows.weights)
    if rows.n_classes is None:
        return Support(merged.points, _standardised(merged.targets), weights / weights.mean(), None)
    means = pd.Series(weights).groupby(merged.targets).transform("mean").to_numpy()
    return merged._replace(weights=weights / means)


def _all_distinct(groups: Array) -> Distinct:
    return Distinct(np.arange(len(groups)), np.arange(len(groups)), groups.astype(np.int32))


def _equal_rows(X: Table) -> Array:
    """A number for each row, which equal rows share."""
    if isinstance(X, pd.DataFrame):
        return pd.factorize(pd.util.hash_pandas_object(X, index=False, categorize=False))[0]
    return pd.factorize(np.array([image.tobytes() for image in X], object))[0]


def _must_repeat(X: Table) -> bool:
    if not isinstance(X, pd.DataFrame):
        return False
    n_values = [_equal_rows(X.iloc[:, [position]]).max() + 1 for position in range(X.shape[1])]
    return bool(np.log(len(X) / MOST_ROWS_PER_COMBINATION) > np.log(n_values).sum())


def _standardised(targets: Array) -> Array:
    largest = np.abs(targets).max(axis=0)
    targets = targets / np.where(largest > 0, largest, 1)  # or their squares could overflow
    deviation = targets.std(axis=0)
    return (targets - targets.mean(axis=0)) / np.where(deviation > 0, deviation, 1)
