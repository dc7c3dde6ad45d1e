"""From a file to features and a target, with a note on all that was left out or converted."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Literal, TypeAlias

import pandas as pd

from skm._checks import Array, check_count
from skm_extras.tables.columns import FEW_VALUES, Column, Kind, examine
from skm_extras.tables.files import Options
from skm_extras.tables.grid import Grid, read_grid
from skm_extras.tables.rows import Layout, good_rows
from skm_extras.tables.screening import why_unusable
from skm_extras.tables.wording import counted, listed, on_lines, quoted

Names: TypeAlias = str | Iterable[str]
Task: TypeAlias = Literal["classification", "regression"]

_MIN_CLASS_SIZE = 3


@dataclass(frozen=True, eq=False)
class Table:
    """A table and how it was read.

    `lines` holds each row's line in the file, and `all_lines` also those of the rows left out.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    lines: pd.Series
    task: Task
    encoding: str
    separator: str
    decimal: str
    header_line: int
    column_types: dict[str, Kind]
    notes: list[str]
    all_lines: pd.Index
    layout: Layout


def read_table(
    path: str | PathLike[str],
    target: str | None = None,
    *,
    encoding: str | None = None,
    sep: str | None = None,
    sheet: str | int | None = None,
    drop: Names = (),
    text: Names = (),
    numbers: Names = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    skip_bad_rows: bool = False,
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The features and the target of an Excel workbook or a CSV file, which may be gzipped.

    Args:
        path: The file, of up to 100 MB. Its header line is detected.
        target: The name of the column to predict. Without one, y is None.
        encoding: Such as "cp1251". By default UTF-8, UTF-16 or Windows-1252.
        sep: The character between cells. By default a comma, semicolon, tab, bar or space.
        sheet: Of a workbook: a name, or a position from 0. By default the first.
        drop: Columns to leave out.
        text: Columns to keep as they are written. Only their empty cells are missing.
        numbers: Columns to keep as numbers, even if they look like codes or identifiers.
        decimal: The decimal mark, "." or ",". By default the file must show it.
        day_first: Whether 01/02/2024 is in February. By default the column must show it.
        skip_bad_rows: Whether to leave out a broken row with a warning, and not raise.

    Returns:
        X (rows, columns) and y (rows,). Numbers come as int or float, dates as days since 1970
        and missing values as NaN. Rows without a target, identifiers and free text are left
        out, each with a warning.

    Raises:
        ValueError: The file is ambiguous or broken. The message names the line and the cause.
    """
    options = Options(encoding, sep, sheet, decimal, day_first, skip_bad_rows)
    table = _read(path, target, None, None, drop, text, numbers, options)
    notes = table.notes
    if small := _small_classes(table, _MIN_CLASS_SIZE):
        notes.append(f"Some classes are too small to split: {_with_sizes(small)}.")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return table.X, None if target is None else table.y


def read_report(
    path: str | PathLike[str],
    target: str,
    *,
    group: str | None = None,
    task: Task | None = None,
    min_class_size: int = _MIN_CLASS_SIZE,
    drop: Names = (),
    text: Names = (),
    numbers: Names = (),
    **options: Any,
) -> Table:
    """`read_table` for cross-validation, with notes in place of warnings.

    The `group` column is no feature, and classes of under `min_class_size` rows are left out.
    """
    check_count("min_class_size", min_class_size)
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', got {task!r}")
    table = _read(path, target, group, task, drop, text, numbers, Options(**options))
    y, notes = table.y, table.notes
    if task is None and table.task == "classification" and y.dtype.kind == "i" and y.nunique() > 2:
        notes.append(
            f"The {y.nunique()} whole numbers in {y.name!r} were taken as classes. "
            "If they are a quantity, pass task='regression'."
        )
    small = _small_classes(table, min_class_size)
    kept = ~y.isin(list(small))
    if y[kept].nunique() < 2:
        what = f"classes of {min_class_size} rows or more" if small else "distinct values"
        raise ValueError(
            f"The target {y.name!r} needs two {what}, but has "
            f"{_with_sizes(y.value_counts().to_dict())}."
        )
    if small:
        notes.append(
            f"Left out {on_lines(table.lines[~kept].tolist())}, as classes of fewer than "
            f"{min_class_size} rows are too small to split: {_with_sizes(small)}."
        )
    if table.task == "classification" and y.dtype.kind == "f":
        y = y.astype(str)  # scikit-learn takes no fractions as labels
    return replace(
        table,
        X=table.X[kept].reset_index(drop=True),
        y=y[kept].reset_index(drop=True),
        groups=None if table.groups is None else table.groups[kept].reset_index(drop=True),
        lines=table.lines[kept].reset_index(drop=True),
    )


def _read(
    path: str | PathLike[str],
    target: str | None,
    group: str | None,
    task: Task | None,
    drop: Names,
    text: Names,
    numbers: Names,
    options: Options,
) -> Table:
    grid = read_grid(path, [] if target is None else [target], options, keep_empty=False)
    if target is not None and grid.cells.shape[1] == 1:
        raise ValueError("The file has only one column. Pass its separator, as in sep=':'.")
    target = None if target is None else grid.find(target, "target")
    group = None if group is None else grid.find(group, "group")
    notes, dropped = grid.notes, _find_all(grid, drop, "drop")
    if target is not None and (group == target or target in dropped):
        raise ValueError(f"The target {target!r} cannot also be dropped or be the group.")
    if dropped:
        notes.append(f"Left out {listed(map(quoted, sorted(dropped)), len(dropped))}, as asked.")
    given = _given_kinds(grid, text, numbers)
    cells = grid.cells.drop(columns=list(dropped - {group}))
    columns = examine(dict(cells), options.day_first)
    for name, column in columns.items():
        may_be_classes = name == target and task != "regression"
        column.decide("text" if name == group else given.get(name), may_be_classes)
    kinds = {name: column.format.kind for name, column in columns.items()}
    if target and task == "regression" and kinds[target] == "text":
        raise ValueError(
            f"Regression needs numbers, but the target {target!r} was read as text: "
            f"{listed(map(quoted, columns[target].present.unique()), 3)}. "
            f"Pass numbers=[{target!r}] or task='classification'."
        )

    frame, decimal = good_rows(grid, columns, options, may_be_text=True)
    for role, needed in (("target", target), ("group", group)):
        if needed and (without := frame.index[frame[needed].isna()].tolist()):
            notes.append(
                f"Left out {counted(len(without), 'row')} without a {role}: {on_lines(without)}."
            )
            frame = frame.drop(without)
    features = _features(frame, columns, {target, group}, given, notes) if len(frame) else []
    kept = [*features, target] if target else features
    notes += _conversions([columns[name] for name in kept])
    if not features:
        raise ValueError(
            " ".join([f"No {'feature columns' if len(frame) else 'rows'} are left.", *notes])
        )
    whole = [name for name in kept if kinds[name] == "number" and _is_whole(frame[name].to_numpy())]
    lines = pd.Series(frame.index, name="line")
    frame = frame.astype(dict.fromkeys(whole, "int64")).reset_index(drop=True)
    y = frame[target] if target else pd.Series(dtype=float)
    formats = {name: columns[name].format for name in features}
    return Table(
        X=frame[features],
        y=y,
        groups=frame[group] if group else None,
        lines=lines,
        task=task or _infer_task(y),
        encoding=grid.encoding,
        separator=grid.separator,
        decimal=decimal or ".",
        header_line=grid.header_line,
        column_types={name: kinds[name] for name in kept},
        notes=notes,
        all_lines=grid.lines,
        layout=Layout(formats, decimal, options.encoding, options.sep),
    )


def _find_all(grid: Grid, names: Names, keyword: str) -> set[str]:
    return {grid.find(name, keyword) for name in ([names] if isinstance(names, str) else names)}


def _given_kinds(grid: Grid, text: Names, numbers: Names) -> dict[str, Kind]:
    kinds: dict[str, Kind] = dict.fromkeys(_find_all(grid, text, "text"), "text")
    for name in _find_all(grid, numbers, "numbers"):
        if kinds.setdefault(name, "number") != "number":
            raise ValueError(f"Column {name!r} cannot be in both text and numbers.")
    return kinds


def _features(
    frame: pd.DataFrame,
    columns: dict[str, Column],
    others: set[str | None],
    given: dict[str, Kind],
    notes: list[str],
) -> list[str]:
    features = []
    for name in (name for name in columns if name not in others):
        kind = columns[name].format.kind
        screened = name not in given and kind in ("text", "number")
        if frame[name].isna().all():
            notes.append(f"Left out column {name!r}, as it has no values.")
        elif screened and (reason := why_unusable(frame[name], kind == "text")):
            keyword = "text" if kind == "text" else "numbers"
            notes.append(
                f"Left out column {name!r}, as {reason}. To keep it, pass {keyword}=[{name!r}]."
            )
        else:
            features.append(name)
    if constant := [name for name in features if frame[name].nunique() == 1]:
        notes.append(f"Kept, but with only one value: {listed(map(quoted, constant))}.")
    return features


def _conversions(columns: list[Column]) -> list[str]:
    notes = [note for column in columns for note in column.notes]
    markers = sum((c.markers for c in columns if c.format.kind != "text"), Counter[str]())
    if markers:
        notes.append(
            f"Read {listed(map(quoted, markers))} as missing in "
            f"{counted(markers.total(), 'cell')} among numbers or dates."
        )
    return notes


def _is_whole(values: Array) -> bool:
    return bool(((values % 1 == 0) & (abs(values) <= 2**53)).all())


def _infer_task(y: pd.Series) -> Task:
    most_classes = FEW_VALUES if y.dtype.kind == "i" else 2
    is_text = y.dtype.kind not in "if"
    return "classification" if is_text or y.nunique() <= most_classes else "regression"


def _small_classes(table: Table, min_size: int) -> dict[object, int]:
    if table.task == "regression":
        return {}
    return {label: size for label, size in table.y.value_counts().items() if size < min_size}


def _with_sizes(sizes: dict[object, int]) -> str:
    return listed(f"{quoted(label)} ({counted(size, 'row')})" for label, size in sizes.items())
