"""What a score is for: rows like these, new individuals or later rows. Each has its own folds."""

import shlex
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from skm._checks import Array
from skm_extras.datasets.tables import N_FOLDS, Problem
from skm_extras.tables.columns import Column
from skm_extras.tables.table import Table

Folds = list[tuple[Array, Array]]  # training and test positions

FEWEST_GROUPS, FEWEST_TO_TRAIN = 2 * N_FOLDS, 10


@dataclass(frozen=True)
class Question:
    """`groups` and `times` go by line, and have their column's name.

    Groups without a name are those of equal rows, and times without one the file's order.
    """

    groups: pd.Series | None = None
    times: pd.Series | None = None

    def __str__(self) -> str:
        if self.groups is not None and self.groups.name is None:
            return "rows that equal none in the table"
        new = "" if self.groups is None else f"a new {self.groups.name!r}"
        if self.times is None:
            return new or "rows like these"
        if self.times.name is None:
            return "rows from another part of the file"
        return f"later rows by {self.times.name!r}" + (new and f" and {new}")

    @property
    def option(self) -> str:
        """How to ask it."""
        named = {"GROUP": self.groups, "FOLDS": self.times}
        names = {key: x.name for key, x in named.items() if x is not None and x.name is not None}
        return " ".join(f"{key}={shlex.quote(name)}" for key, name in names.items())

    def split(self, rows: Problem, rng: np.random.Generator) -> Folds:
        """A row without a time is in no fold."""
        if self.groups is not None:
            rows = replace(rows, groups=self.groups[rows.X.index])
        if self.times is None:
            return rows.folds(rng)
        times = self.times[rows.X.index].to_numpy()
        if self.groups is not None:
            (cut,) = _cuts(times, [2 / 3])
            folds = [(a[times[a] < cut], b[times[b] >= cut]) for a, b in rows.folds(rng)]
            return [(train, test) for train, test in folds if len(test)]
        cuts = [*_cuts(times, [1 / 2, 2 / 3, 5 / 6]), np.inf]
        return [
            (np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < end)))
            for start, end in pairwise(cuts)
        ]


def asked(table: Table, group: str, folds: str) -> Question:
    """By GROUP= and FOLDS=. With neither, it is for rows like these."""
    groups = times = None
    if folds not in ("", "random"):
        times = values_of(table.columns[table.grid.find(folds)], table.y.index)
        if times.dtype.kind != "f" or times.nunique() < 2:
            raise ValueError(f"Folds along {folds!r} need dates or numbers that differ.")
    if group:
        groups = codes_of(table.columns[table.grid.find(group)], table.y.index)
        if groups.nunique() < FEWEST_GROUPS:
            raise ValueError(
                f"A comparison needs {FEWEST_GROUPS} groups, but {group!r} has {groups.nunique()}."
            )
    return Question(groups, times)


def fault_of(folds: Folds, rows: Problem) -> str:
    """Why models cannot be scored on them, if so."""
    for train in (rows.take(positions) for positions, _ in folds):
        n_groups = len(train.y) if train.groups is None else train.groups.nunique()
        if len(train.y) < FEWEST_TO_TRAIN or train.y.nunique() < 2 or n_groups < N_FOLDS:
            return (
                f"A fold leaves too little to train on: {len(train.y)} rows, with "
                f"{train.y.nunique()} values of {train.y.name!r}."
            )
    n_tested = sum(len(test) for _, test in folds)
    return f"The folds would test only {n_tested} rows." if n_tested < len(rows.y) / 10 else ""


def values_of(column: Column, lines: pd.Index) -> pd.Series:
    values = column.values if column.format.decimal else column.settled(None)
    return pd.Series(values, column.lines, name=column.name)[lines]


def codes_of(column: Column, lines: pd.Index) -> pd.Series:
    """Equal cells get equal codes, numbers in their order. A missing cell is like no other."""
    rows = column.lines.searchsorted(lines)
    cells = column.values[rows] if column.readings else pd.Index(column.cells(rows)).str.casefold()
    codes = np.where(column.is_present[rows], pd.factorize(cells, sort=True)[0], -2 - rows)
    return pd.Series(codes, lines, name=column.name)


def _cuts(times: Array, shares: list[float]) -> Array:
    """Equal times stay on one side, and some are before the first cut."""
    known = times[~np.isnan(times)]
    second = np.unique(known)[:2].max()
    return np.unique(np.maximum(np.quantile(known, shares, method="higher"), second))
