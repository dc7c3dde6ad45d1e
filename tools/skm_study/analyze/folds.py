"""Folds that score a model as it will be used: on new individuals, and on later dates."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skm._checks import Array
from skm_extras.datasets.tables import N_FOLDS, Problem
from skm_extras.tables import screening
from skm_extras.tables.columns import Column
from skm_extras.tables.table import Table
from skm_extras.tables.wording import listed

FEWEST_GROUPS = 2 * N_FOLDS
DATED_SHARE = 0.9  # a date that more rows lack, such as that of a death, is not the table's clock
TO_CHANGE = (
    "To change that, FOLDS=column predicts forward along a column, GROUP=column keeps its equal "
    "rows together, and FOLDS=random ignores dates and identifiers."
)
OF_A_DATE = r"(\w+ )?(date|datetime|timestamp)"
OF_A_PERIOD = r"(\w+ )?(time|year|quarter|month|week|day|hour|period)|t"
OF_A_BIRTH = r"birth|geburt|naissance|nacimiento|\b(dob|d o b|born)\b"
SMALLEST_DATE = 10_000  # as a number: a spreadsheet's days, 20240131, or seconds since 1970


@dataclass(frozen=True)
class Folding:
    """`groups` and `times` go by line."""

    groups: pd.Series | None
    times: pd.Series | None
    identifiers: list[str]  # behind the groups
    crossing: list[str]  # identifiers that would link nearly all rows into one group
    unread: list[str]  # text that is named as a date

    def split(self, rows: Problem, rng: np.random.Generator) -> list[tuple[Array, Array]]:
        """Training and test positions."""
        if self.times is None:
            return rows.folds(rng)
        times = self.times[rows.X.index].to_numpy()
        if self.groups is not None:
            is_late = times >= _cuts(times, [2 / 3])[0]
            folds = [(a[~is_late[a]], b[is_late[b]]) for a, b in rows.folds(rng)]
            return [(train, test) for train, test in folds if len(test)]
        period = np.digitize(times, _cuts(times, [1 / 2, 2 / 3, 5 / 6]))
        later = np.unique(period)[1:]
        return [(np.flatnonzero(period < k), np.flatnonzero(period == k)) for k in later]

    def explanation(self) -> str:
        """How the folds were made, why, and how to change that."""
        parts = []
        if self.times is not None:
            parts.append(
                f"The folds predict later rows from earlier ones, since {self.times.name!r} dates "
                "the table and a model in use cannot see the future."
            )
        if self.groups is not None:
            parts.append(
                f"Rows with the same {' or '.join(map(repr, self.identifiers))} stay in one fold, "
                "since a model that had seen one of them could recall the others."
            )
        if self.crossing:
            parts.append(
                f"That cannot also hold for {listed(self.crossing)}, which may flatter it."
            )
        how = " ".join(parts) or "The folds are random, which is right only for independent rows."
        if self.unread and self.times is None:
            how += f" If {listed(self.unread)} holds dates, write them as in 2024-01-31."
        return f"{how} {TO_CHANGE}"


def choose(table: Table, has_classes: bool, group: str, folds: str) -> Folding:
    """What `group` and `folds` ask for. With neither, what the table's columns call for."""
    others = [each for each in table.columns.values() if each.name != table.y.name]
    times = None
    if folds not in ("", "random"):
        times = _values(table.columns[table.grid.find(folds)], table)
        if times.dtype.kind != "f" or times.nunique() < 2:
            raise ValueError(f"Folds along {folds!r} need dates or numbers that differ.")
    elif not folds:
        clocks = [x for column in others if (x := _clock(column, table)) is not None]
        times = max(clocks, key=lambda x: (_is_sorted(x), x.count()), default=None)
    if group:
        found = [table.columns[table.grid.find(group)]]
    else:
        found = [] if folds else [each for each in others if _identifies(each, table, has_classes)]
    repeated = [codes for each in found if not (codes := _codes(each, table)).is_unique]
    if group and repeated and (n_groups := repeated[0].nunique()) < FEWEST_GROUPS:
        raise ValueError(
            f"A comparison needs {FEWEST_GROUPS} groups, but {group!r} has {n_groups}."
        )
    groups, names, crossing = None, list[str](), list[str]()
    for codes in sorted(repeated, key=pd.Series.nunique, reverse=True):
        linked = codes if groups is None else _linked(groups, codes)
        if groups is None or linked.value_counts().max() <= len(linked) / N_FOLDS:
            groups, names = linked, [*names, codes.name]
        else:
            crossing.append(codes.name)
    as_dates = f"{OF_A_DATE}|{OF_A_PERIOD}"
    named = [x for x in others if re.fullmatch(as_dates, screening.words_in(x.name))]
    return Folding(groups, times, names, crossing, [x.name for x in named if not x.readings])


def _identifies(column: Column, table: Table, has_classes: bool) -> bool:
    """By its name and spread, or as text of many values that each fix the target."""
    if column.is_present.any() and screening.role_of(column) == screening.IDENTIFIER:
        return True
    # Other names for the classes are no identifiers.
    fewest = max(screening.MANY_VALUES, N_FOLDS * table.y.nunique() * has_classes)
    if column.readings or column.n_values < fewest:
        return False
    return bool(table.y.groupby(_codes(column, table)).nunique().max() == 1)


def _clock(column: Column, table: Table) -> pd.Series | None:
    """Its values, if it holds dates, or is named for a period and has the file in its order."""
    words, kind = screening.words_in(column.name), column.format.kind
    is_named = kind == "number" and re.fullmatch(f"{OF_A_DATE}|{OF_A_PERIOD}", words)
    if not (kind == "date" or is_named) or re.search(OF_A_BIRTH, words):
        return None
    values = _values(column, table)
    known = values.dropna()
    if known.nunique() < 2 or len(known) < DATED_SHARE * len(values):
        return None
    if kind == "date":
        tells_time = not known.between(0, 1).all()  # which are times of day
    else:
        is_panel = words == "year" and abs(np.sign(known.diff()).mean()) > 0.5
        tells_time = is_panel or (
            bool(re.fullmatch(OF_A_DATE, words)) and known.min() > SMALLEST_DATE
        )
    if not (tells_time or _is_sorted(known)):
        return None
    if 0.25 <= (known < _cuts(known.to_numpy(), [1 / 2])[0]).mean() <= 0.75:
        return values
    # A year may be too coarse for folds, and then the order of the rows tells the rest.
    is_coarse = kind == "number" and known.is_monotonic_increasing
    return values.rank(method="first") if is_coarse else None


def _is_sorted(values: pd.Series) -> bool:
    known = values.dropna()
    return bool(known.is_monotonic_increasing or known.is_monotonic_decreasing)


def _values(column: Column, table: Table) -> pd.Series:
    try:
        values = (
            column.values if column.name in table.X and column.readings else column.settled(None)
        )
    except ValueError as error:
        raise ValueError(f"{error} The folds need that column, unless FOLDS=random.") from None
    return pd.Series(values, column.lines, name=column.name)[table.y.index]


def _codes(column: Column, table: Table) -> pd.Series:
    """Equal cells get equal codes, and a missing cell is like no other."""
    cells = pd.Series(column.cells(np.arange(len(column.lines)))).str.casefold()
    codes = np.where(column.is_present, pd.factorize(cells)[0], -1 - cells.index)
    return pd.Series(codes, column.lines, name=column.name)[table.y.index]


def _linked(first: pd.Series, second: pd.Series) -> pd.Series:
    """The groups of rows that either column links."""
    n, left, right = len(first), pd.factorize(first)[0], pd.factorize(second)[0]
    links = coo_array((np.ones(n), (left, n + right)), shape=(2 * n, 2 * n))
    return pd.Series(connected_components(links, directed=False)[1][left], first.index)


def _cuts(times: Array, shares: list[float]) -> Array:
    """Equal times stay on one side, and some are before the first cut."""
    return np.unique(np.maximum(np.quantile(times, shares, method="higher"), np.unique(times)[1]))
