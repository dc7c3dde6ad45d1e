"""Whether new individuals or later rows are harder to predict than rows like the table's own.

A small forest is scored on each kind of fold, and each question is judged by itself.
"""

import contextlib
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from skm._checks import Array
from skm_extras.datasets.tables import N_FOLDS, Problem
from skm_extras.tables.columns import Column
from skm_extras.tables.screening import role_of
from skm_extras.tables.table import Table
from skm_study.analyze.questions import (
    FEWEST_GROUPS,
    Folds,
    Question,
    codes_of,
    fault_of,
    values_of,
)

# To count as harder, the forest's RMSE must rise by this share of a constant guess's. The lower
# its RMSE on random folds, the less it takes.
USUAL_RMSE, LEAST_RISE = (0, 0.6), (0.05, 0.2)
ROWS_TO_SCORE, MOST_SPLITS = 1200, 5  # a small table is split several times, to even out luck
N_TREES, MOST_COLUMNS_PER_SPLIT, MOST_CLASSES = 20, 8, 30
MOST_TRIED = 3  # columns of each kind
MOST_COMPARED = 50  # columns, to tell how alike two rows are
LARGEST_SHARE = 0.2  # of the rows, for one of many individuals
YEARS = 1800, 2100
MOSTLY = 0.75


def harder_questions(table: Table, rows: Problem, seed: int) -> list[Question]:
    """At most one about individuals, and one about order. `rows` must be in random order."""
    X, targets = _as_numbers(rows.X), _as_channels(rows)
    is_label = np.array([dtype.kind not in "iuf" for dtype in rows.X.dtypes])
    n_splits = np.clip(ROWS_TO_SCORE // len(X), 1, MOST_SPLITS)

    def error(question: Question) -> float:
        rng = np.random.default_rng([seed, 1])
        splits = [
            question.split(rows, rng) for _ in range(n_splits if question.times is None else 1)
        ]
        if fault_of(splits[0], rows):
            return -np.inf
        return _relative_error(X, targets, is_label, list(chain(*splits)))

    usual = error(Question())
    to_beat = usual + np.interp(usual, USUAL_RMSE, LEAST_RISE)

    def first_harder(questions: Iterator[Question]) -> list[Question]:
        return list(islice((each for each in questions if error(each) > to_beat), 1))

    columns = [column for name, column in table.columns.items() if name != table.y.name]
    timeless = [column for column in columns if not _is_calendar(column)]
    found = first_harder(Question(groups=x) for x in _groupings(timeless, rows, X, targets))
    individuals = [each.groups.name for each in found if each.groups is not None]
    others = [column for column in columns if column.name not in individuals]
    return found + first_harder(Question(times=x) for x in _orders(others, table.y, rows))


def _relative_error(X: Array, targets: Array, is_label: Array, folds: Folds) -> float:
    """Beside that of the best constant for each fold, as in R²."""
    # Given all the columns, a tree would split a panel by time, and lose track of who is who.
    n_columns = np.clip((X.shape[1] + is_label.sum()) // 2, 1, MOST_COLUMNS_PER_SPLIT)
    forest = ExtraTreesRegressor(N_TREES, max_features=n_columns, random_state=0)
    of_forest = of_constant = 0.0
    for train, test in folds:
        effects = [_effects(labels, targets[:, 0], train) for labels in X.T[is_label]]
        inputs = np.column_stack([X, *effects])
        predicted = forest.fit(inputs[train], targets[train].squeeze()).predict(inputs[test])
        of_forest += np.square(predicted.reshape(len(test), -1) - targets[test]).sum()
        of_constant += np.square(targets[test] - targets[test].mean(axis=0)).sum()
    return float(np.sqrt(of_forest / of_constant)) if of_constant else -np.inf


def _effects(labels: Array, target: Array, train: Array) -> Array:
    """Each label's mean target in training, as the blend has it too."""
    means = pd.Series(target[train]).groupby(labels[train]).mean()
    return means.reindex(labels, fill_value=target[train].mean()).to_numpy()


def _groupings(columns: list[Column], rows: Problem, X: Array, targets: Array) -> list[pd.Series]:
    """The text or whole numbers whose equal cells have the likest rows, and copies of a row."""
    labels = [codes_of(x, rows.X.index) for x in columns if x.is_whole or not x.readings]
    labels = [codes for codes in labels if _could_name_individuals(codes, rows)]
    some = X[:, :: 1 + X.shape[1] // MOST_COMPARED]
    labels.sort(key=lambda codes: -max(_agreement(codes, some), _agreement(codes, targets)))
    # The finest comes first, since an individual's age or ward would do nearly as well.
    found = sorted(labels[:MOST_TRIED], key=lambda codes: -codes.nunique())
    equals = pd.util.hash_pandas_object(rows.X, index=False)
    return [*found, equals] if _could_name_individuals(equals, rows) else found


def _could_name_individuals(codes: pd.Series, rows: Problem) -> bool:
    sizes = codes.value_counts()
    is_coarse = rows.has_classes and len(sizes) < N_FOLDS * rows.y.nunique()
    names_the_classes = is_coarse and rows.y.groupby(codes).nunique().max() == 1
    is_spread = sizes.max() <= max(LARGEST_SHARE * len(codes), 2 * sizes.mean())
    return FEWEST_GROUPS <= len(sizes) < len(codes) and is_spread and not names_the_classes


def _agreement(codes: pd.Series, values: Array) -> float:
    """How much closer two rows' values are for the same code than for the next one."""
    order = np.argsort(codes.to_numpy(), kind="stable")
    gaps = np.square(np.diff(values[order], axis=0)).sum(axis=1)
    is_same = np.diff(codes.to_numpy()[order]) == 0
    return float(1 - gaps[is_same].mean() / gaps[~is_same].mean()) if gaps[~is_same].any() else 0


def _orders(columns: list[Column], y: pd.Series, rows: Problem) -> list[pd.Series]:
    """The clocks, and then the file's own order, unless the target sets that."""
    clocks = []
    for column in (x for x in columns if x.format.kind in ("date", "number") and not role_of(x)):
        with contextlib.suppress(ValueError):  # a dropped column may be ambiguous
            values = values_of(column, y.index)
            is_filled = values.notna().mean() >= MOSTLY and values.nunique() > 1
            clocks += [values] if is_filled and (_is_calendar(column) or _ticks(values)) else []
    clocks = sorted(clocks, key=lambda values: -_trend(values))[:MOST_TRIED]
    order = pd.Series(np.arange(len(y), dtype=float), y.index)
    if rows.has_classes:
        return [*clocks, order.groupby(y).rank(pct=True)]
    return [*clocks, order] if _trend(y) < 1 else clocks


def _is_calendar(column: Column) -> bool:
    """Dates, but not times of day; or years."""
    if column.format.kind == "date":
        return bool((column.values > 1).any() or (column.values < 0).any())
    return column.is_whole and not ((column.values < YEARS[0]) | (column.values > YEARS[1])).any()


def _ticks(values: pd.Series) -> bool:
    """Whether it runs down the file in a steady step, with about as many rows at each value."""
    steps, sizes = values.dropna().diff().dropna().loc[lambda x: x != 0], values.value_counts()
    is_even = len(sizes) >= FEWEST_GROUPS and sizes.mean() >= MOSTLY * sizes.quantile(0.9)
    return is_even and np.isclose(steps, steps.median(), rtol=0.05).mean() >= MOSTLY


def _trend(values: pd.Series) -> float:
    """1 if it only rises down the file or only falls, and about 0 if it is in no order."""
    steps = np.sign(np.diff(values.dropna()))
    return float(abs(steps.sum()) / np.count_nonzero(steps))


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
