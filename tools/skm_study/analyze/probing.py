"""Whether new individuals or later rows are harder to predict than rows like the table's own.

A small forest is scored on each kind of fold. No column's name plays a part.
"""

import contextlib
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics.pairwise import euclidean_distances

from skm._checks import Array
from skm_extras.datasets.tables import N_FOLDS, Problem
from skm_extras.tables.screening import MANY_VALUES
from skm_extras.tables.table import Table
from skm_study.analyze.questions import FEWEST_GROUPS, Question, codes_of, fault_of, values_of

LEAST_RISE = 0.2  # in the forest's RMSE, as a share of a constant guess's
N_TREES, MOST_COLUMNS_PER_SPLIT, MOST_CLASSES = 20, 8, 30
MOST_TRIED = 3  # columns of each kind
LEAST_AGREEMENT = 0.3  # of a column that may name individuals, where 0 is chance and 1 is perfect
LARGEST_SHARE = 0.2  # of the rows, for one of many individuals
N_QUERIES = 200  # whose nearest rows are looked up
FEWEST_STEPS = 4
DATED_SHARE = 0.9  # a date that more rows lack, such as that of a death, is not the table's clock


def harder_questions(table: Table, rows: Problem, seed: int) -> list[Question]:
    """At most one about individuals, and one about time. `rows` must be in random order."""
    X, targets = _as_numbers(rows.X), _as_channels(rows)

    def error(question: Question) -> float:
        folds = question.split(rows, np.random.default_rng([seed, 1]))
        return -np.inf if fault_of(folds, rows) else _relative_error(X, targets, folds)

    to_beat, found = error(Question()) + LEAST_RISE, []
    groupings = _groupings(table, rows, X)
    equals = pd.util.hash_pandas_object(rows.X, index=False)
    if FEWEST_GROUPS <= equals.nunique() < len(equals):  # rows may be copies
        groupings.append(equals)
    tried = [(Question(groups=x), error(Question(groups=x))) for x in groupings]
    of_groups = max([value for _, value in tried], default=-np.inf)
    if of_groups > to_beat:  # the finest, since an individual's age or ward would do nearly as well
        found.append(next(x for x, value in tried if value > max(to_beat, of_groups - LEAST_RISE)))
    for times, is_dated in islice(_clocks(table, rows.has_classes), MOST_TRIED):
        # A file that keeps an individual's rows together ends in new individuals.
        if error(Question(times=times)) > max(to_beat, 0 if is_dated else of_groups + LEAST_RISE):
            return [*found, Question(times=times)]
    return found


def _relative_error(X: Array, targets: Array, folds: list[tuple[Array, Array]]) -> float:
    """Beside that of the best constant for each fold, as in R²."""
    n_columns = min(X.shape[1], MOST_COLUMNS_PER_SPLIT)
    forest = ExtraTreesRegressor(N_TREES, max_features=n_columns, random_state=0)
    of_forest = of_constant = 0.0
    for train, test in folds:
        predicted = forest.fit(X[train], targets[train].squeeze()).predict(X[test])
        of_forest += np.square(predicted.reshape(len(test), -1) - targets[test]).sum()
        of_constant += np.square(targets[test] - targets[test].mean(axis=0)).sum()
    return float(np.sqrt(of_forest / of_constant)) if of_constant else -np.inf


def _groupings(table: Table, rows: Problem, X: Array) -> list[pd.Series]:
    """The columns of text or whole numbers that are likeliest to name individuals, finest first.

    Either a row's nearest row by the other columns shares its value, or its equals its target.
    """
    distances = euclidean_distances(X[:N_QUERIES], X, squared=True)
    np.fill_diagonal(distances, np.inf)
    targets, scored = _as_channels(rows), []
    for name, column in table.columns.items():
        if name == table.y.name or (column.readings and not column.is_whole):
            continue
        codes = codes_of(column, rows.X.index)
        shares = codes.value_counts(normalize=True)
        if _could_name_individuals(codes, rows):
            own = X[:, rows.X.columns == name].sum(axis=1)
            nearest = (distances - np.square(own[:N_QUERIES, None] - own)).argmin(axis=1)
            shared = np.mean(codes.array[nearest] == codes.array[:N_QUERIES])
            chance = np.square(shares).sum()
            score = (shared - chance) / (1 - chance)
            if len(shares) >= MANY_VALUES:
                score = max(score, _agreement(codes.to_numpy(), targets))
            scored += [(round(score, 1), len(shares), codes)] if score > LEAST_AGREEMENT else []
    best = sorted(scored, key=lambda each: each[:2], reverse=True)[:MOST_TRIED]
    return [codes for _, _, codes in sorted(best, key=lambda each: -each[1])]


def _could_name_individuals(codes: pd.Series, rows: Problem) -> bool:
    sizes = codes.value_counts()
    is_coarse = rows.has_classes and len(sizes) < N_FOLDS * rows.y.nunique()
    if is_coarse and rows.y.groupby(codes).nunique().max() == 1:
        return False  # it is another name for the classes
    is_spread = sizes.max() <= max(LARGEST_SHARE * len(codes), 2 * sizes.mean())
    return FEWEST_GROUPS <= len(sizes) < len(codes) and is_spread


def _agreement(codes: Array, targets: Array) -> float:
    """How much closer the targets of two rows are for the same value than for the next one."""
    order = np.argsort(codes, kind="stable")
    gaps = np.square(np.diff(targets[order], axis=0)).sum(axis=1)
    is_same = np.diff(codes[order]) == 0
    return float(1 - gaps[is_same].mean() / (gaps[~is_same].mean() or np.nan))


def _clocks(table: Table, has_classes: bool) -> Iterator[tuple[pd.Series, bool]]:
    """Dates, the file's order, and whole numbers that rise again and again, as a panel's years do.

    Each comes with whether it is a date.
    """
    series = dict(_ordered_columns(table))
    trends = {name: _trend(values) for name, values in series.items()}
    for name in sorted(series, key=lambda name: -abs(trends[name])):
        is_time_of_day = series[name].between(0, 1).all()
        if table.columns[name].format.kind == "date" and not is_time_of_day:
            yield series.pop(name), True

    y, sorting = table.y, [name for name in series if name in table.X and abs(trends[name]) == 1]
    order = pd.Series(np.arange(len(y), dtype=float), y.index)
    if sorting:
        order = (trends[sorting[0]] * order).rename(sorting[0])
    if has_classes:  # a file may be sorted by class
        yield order.groupby(y).rank(pct=True), False
    elif sorting or abs(_trend(y)) < 1:
        yield order, False

    for name, values in series.items():
        if table.columns[name].is_whole and 0.5 <= abs(trends[name]) < 1:
            yield values, False


def _ordered_columns(table: Table) -> Iterator[tuple[str, pd.Series]]:
    for name, column in table.columns.items():
        if name != table.y.name and column.format.kind in ("date", "number"):
            with contextlib.suppress(ValueError):  # a dropped column may be ambiguous
                values = values_of(column, table.y.index)
                if values.notna().mean() >= DATED_SHARE and values.min() < values.max():
                    yield name, values


def _trend(values: pd.Series) -> float:
    """From 1 if every step down the file is a rise, to −1. A few steps show nothing."""
    steps = np.sign(np.diff(values.dropna()))
    return float(steps.sum() / max(np.count_nonzero(steps), FEWEST_STEPS))


def _as_numbers(X: pd.DataFrame) -> Array:
    """Standardised. A label becomes its place in a random order, and a missing number the mean."""
    numbers = X.apply(lambda x: x if x.dtype.kind in "iuf" else pd.factorize(x)[0]).astype(float)
    return ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()


def _as_channels(rows: Problem) -> Array:
    """A column for a number, or one for each of the commonest classes."""
    if rows.has_classes:
        common = rows.y.value_counts().index[:MOST_CLASSES]
        return (rows.y.to_numpy()[:, None] == common.to_numpy()).astype(float)
    return (rows.y / rows.y.abs().max()).to_numpy(float)[:, None]
