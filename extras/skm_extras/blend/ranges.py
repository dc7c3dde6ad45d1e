"""Which rows a blend cannot vouch for: those out of range in a column that it depends on.

An average cannot follow a trend beyond its training rows, and held-out errors do not show that.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from skm._checks import Array
from skm.head import Support
from skm_extras.blend.members import Member, Trial, averages, supported

FAR_SHARE = 0.005  # of ordinary rows, which the margins may leave out
LEAST_RISE, LEAST_STANDARD_ERRORS = 0.05, 2  # of the mean error, when a column is shuffled
MOST_QUERIES, ROWS_PER_COLUMN, MOST_SUPPORT = 5000, (30, 300), 1500  # in that test
CELLS_PER_CALL = 2**21


class Ranges(NamedTuple):
    bounds: Array  # (2, columns)
    has_missing: Array
    matters: Array

    @classmethod
    def learn(cls, values: Array, matters: Array) -> Self:
        """A column's range, and at each end as much again as its k outermost values span.

        A new row is beyond an end of n values once in n + 1 times, and if the tail falls off
        exponentially, beyond that margin once in k(n + 1) times.
        """
        bounds = np.full((2, len(matters)), np.nan)
        for place in np.flatnonzero(~np.isnan(values).all(axis=0)):
            known = np.sort(values[~np.isnan(values[:, place]), place])
            k = int(np.ceil(2 * matters.sum() / (FAR_SHARE * len(values))))
            inward = min(max(k - 1, 1), len(known) // 2)
            bounds[:, place] = 2 * known[[0, -1]] - known[[inward, -1 - inward]]
        return cls(bounds, np.isnan(values).sum(axis=0) > 0, matters)

    def for_support(self, values: Array) -> Self:
        new = self.learn(values, np.broadcast_to(self.matters, values.shape[1]))
        return new._replace(bounds=np.where(new.matters, new.bounds, self.bounds))

    def reined_in(self, numbers: Array) -> Array:
        """The first columns of the values. Far enough out, even one that does not matter would."""
        low, high = np.where(self.matters, np.nan, self.bounds)[:, : numbers.shape[1]]
        return np.select([numbers < low, numbers > high], [low, high], numbers).astype(
            numbers.dtype
        )

    def is_far(self, values: Array) -> Array:
        """A missing value or a new label is out of range in a column that had none."""
        low, high = self.bounds
        is_inside = np.where(np.isnan(values), self.has_missing, (low <= values) & (values <= high))
        return (self.matters & ~is_inside).any(axis=1)  # type: ignore[return-value]


def columns_that_matter(trials: list[Trial], rows: Support, owners: Array, n_columns: int) -> Array:
    """Those whose shuffling raises the error on held-out rows. `owners` has each input's column."""
    n_rows = int(np.clip(MOST_QUERIES // max(n_columns, 1), *ROWS_PER_COLUMN)) // len(trials)
    parts, weights = [], []
    for blend, unseen, _ in trials:
        others = np.setdiff1d(np.arange(len(rows.weights)), unseen)
        blend = supported(blend, rows.take(others[:: 1 + len(others) // MOST_SUPPORT]))
        held_out = rows.take(unseen[:n_rows])
        parts.append(np.concatenate(list(_errors(blend, held_out, owners, n_columns))))
        weights.append(held_out.weights)
    errors, shares = np.hstack(parts), np.concatenate(weights) / np.concatenate(weights).sum()
    usual, rises = shares @ errors[0], errors[1:] - errors[0]
    mean = shares @ rises
    standard_error = np.sqrt(shares**2 @ np.square(rises - mean[:, None]))
    least = np.maximum(LEAST_RISE * usual, LEAST_STANDARD_ERRORS * standard_error)
    return (mean - least).max(axis=1) > 0


def _errors(blend: list[Member], rows: Support, owners: Array, n_columns: int) -> Iterator[Array]:
    """Of shape (versions, rows, targets): as the rows are, and with each column shuffled."""
    columns, shuffled = np.arange(-1, n_columns), np.roll(rows.points, 1, axis=0)
    n_calls = min(len(columns), 1 + n_columns * rows.points.size // CELLS_PER_CALL)
    for some in np.array_split(columns, n_calls):
        versions = np.where(owners == some[:, None, None], shuffled, rows.points)
        inputs = versions.reshape(-1, len(owners))
        found = sum(
            m.share * averages(m.embed(inputs), m.support, m.kernel, [m.gamma]) for m in blend
        )
        found = np.reshape(found, (len(some), len(shuffled), -1))
        if rows.n_classes:
            yield 1 - np.take_along_axis(found, rows.targets[None, :, None], axis=2)
        else:
            yield np.abs(found - rows.targets)
