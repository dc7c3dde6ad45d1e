"""From a file to features and a target, with a note on all that was left out or converted."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd

from skm import _checks
from skm.reading.columns import Column, Kind, find_decimal_mark
from skm.reading.decoding import read_lines
from skm.reading.records import Sheet, split_lines
from skm.reading.screening import why_unusable
from skm.reading.wording import counted, listed, on_lines, quoted

Names: TypeAlias = str | Iterable[str]
Task: TypeAlias = Literal["classification", "regression"]

_MOST_NUMBERED_CLASSES = 10
_MOST_LINES_EXPLAINED = 20
_MIN_CLASS_SIZE = 3


@dataclass(frozen=True, eq=False)
class Table:
    """A table and how it was read. `lines` holds each row's line number in the file."""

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


def read_table(
    path: str | PathLike[str],
    target: str,
    *,
    drop: Names = (),
    text: Names = (),
    numbers: Names = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    skip_bad_rows: bool = False,
) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the target of a CSV file of up to 50 MB, which may be gzipped.

    Args:
        path: The file. Its encoding, separator and header line are detected.
        target: The name of the column to predict.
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
    table = _read(path, target, None, None, drop, text, numbers, decimal, day_first, skip_bad_rows)
    notes = table.notes
    if small := _small_classes(table, _MIN_CLASS_SIZE):
        notes.append(f"Some classes are too small to split: {_with_sizes(small)}.")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return table.X, table.y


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
    decimal: str | None = None,
    day_first: bool | None = None,
    skip_bad_rows: bool = False,
) -> Table:
    """`read_table` for cross-validation, with notes in place of warnings.

    The `group` column is no feature, and classes of under `min_class_size` rows are left out.
    """
    _checks.check_count("min_class_size", min_class_size)
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', got {task!r}")
    table = _read(path, target, group, task, drop, text, numbers, decimal, day_first, skip_bad_rows)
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
    target: str,
    group: str | None,
    task: Task | None,
    drop: Names,
    text: Names,
    numbers: Names,
    decimal: str | None,
    day_first: bool | None,
    skip_bad_rows: bool,
) -> Table:
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    if day_first not in (None, True, False):
        raise ValueError(f"day_first must be True or False, got {day_first!r}")
    lines, encoding = read_lines(Path(path).expanduser())
    sheet = split_lines(lines, target)
    target = sheet.find(target, "target")
    group = None if group is None else sheet.find(group, "group")
    dropped = _find_all(sheet, drop, "drop")
    if group == target or target in dropped:
        raise ValueError(f"The target {target!r} cannot also be dropped or be the group.")
    given = _given_kinds(sheet, text, numbers)
    kinds: dict[str, Kind] = {**given, group: "text"} if group else given

    notes = sheet.notes
    if encoding == "Windows-1252":
        notes.insert(0, "The file is not UTF-8, so it was read as Windows-1252.")
    columns = _columns(sheet, dropped - {group}, kinds, notes)
    if task == "regression" and columns[target].kind == "text":
        raise ValueError(
            f"Regression needs numbers, but the target {target!r} was read as text: "
            f"{listed(map(quoted, columns[target].counts), 3)}. Pass numbers=[{target!r}] "
            "or task='classification'."
        )
    decimal = decimal or find_decimal_mark(columns.values(), sheet.separator)
    frame = pd.DataFrame({name: c.convert(decimal, day_first) for name, c in columns.items()})
    frame = frame.drop(_bad_lines(sheet, columns, skip_bad_rows, notes), errors="ignore")
    for role, name in (("target", target), ("group", group)):
        if name and (without := frame.index[frame[name].isna()].tolist()):
            notes.append(
                f"Left out {counted(len(without), 'row')} without a {role}: {on_lines(without)}."
            )
            frame = frame.drop(without)
    if frame.empty:
        raise ValueError(" ".join(["No rows are left.", *notes, *columns[target].notes]))

    features = _features(frame, columns, {target, group}, given, notes)
    notes += _conversions([columns[name] for name in [*features, target]])
    if not features:
        raise ValueError(" ".join(["No feature columns are left.", *notes]))
    whole = [name for name, c in columns.items() if c.kind == "number" and _is_whole(frame[name])]
    row_lines = pd.Series(frame.index, name="line")
    frame = frame.astype(dict.fromkeys(whole, "int64")).reset_index(drop=True)
    return Table(
        X=frame[features],
        y=frame[target],
        groups=frame[group] if group else None,
        lines=row_lines,
        task=task or _infer_task(frame[target], columns[target].kind),
        encoding=encoding,
        separator=sheet.separator,
        decimal=decimal,
        header_line=sheet.header.line,
        column_types={name: columns[name].kind for name in [*features, target]},
        notes=notes,
    )


def _find_all(sheet: Sheet, names: Names, keyword: str) -> set[str]:
    return {sheet.find(name, keyword) for name in ([names] if isinstance(names, str) else names)}


def _given_kinds(sheet: Sheet, text: Names, numbers: Names) -> dict[str, Kind]:
    kinds: dict[str, Kind] = dict.fromkeys(_find_all(sheet, text, "text"), "text")
    for name in _find_all(sheet, numbers, "numbers"):
        if kinds.setdefault(name, "number") != "number":
            raise ValueError(f"Column {name!r} cannot be in both text and numbers.")
    return kinds


def _columns(
    sheet: Sheet, dropped: set[str], kinds: dict[str, Kind], notes: list[str]
) -> dict[str, Column]:
    lines = [row.line for row in sheet.rows]
    columns: dict[str, Column] = {}
    for index, name in enumerate(sheet.header.cells):
        if not name:
            if any(any(row.cells[index : index + 1]) for row in sheet.rows):
                notes.append(f"Left out column {index + 1}, as it has no name.")
        elif name in columns:
            raise ValueError(
                f"Line {sheet.header.line} has the name {name!r} for both column "
                f"{sheet.header.cells.index(name) + 1} and column {index + 1}. Rename one."
            )
        elif name not in dropped:
            cells = [row.cells[index] for row in sheet.rows]
            columns[name] = Column(name, cells, lines, kinds.get(name))
    if dropped:
        notes.append(f"Left out {listed(map(quoted, sorted(dropped)), len(dropped))}, as asked.")
    return columns


def _bad_lines(sheet: Sheet, columns: dict[str, Column], skip: bool, notes: list[str]) -> list[int]:
    """The lines to skip. Unless `skip` is set, the first of them is an error."""
    faults = {line: (fault, "") for line, fault in sheet.bad_lines.items()}
    for name, column in columns.items():
        for line, fault in column.bad_lines().items():
            faults.setdefault(line, (fault, f", or text=[{name!r}] to read the column as text"))
    lines = sorted(faults)
    if lines and not skip:
        fault, other_fix = faults[lines[0]]
        others = f" Also bad: {on_lines(lines[1:])}." if lines[1:] else ""
        raise ValueError(
            f"Line {lines[0]} {fault}.{others} Correct the file, or pass skip_bad_rows=True to "
            f"leave out bad rows{other_fix}."
        )
    explained, rest = lines[:_MOST_LINES_EXPLAINED], lines[_MOST_LINES_EXPLAINED:]
    notes += [f"Left out line {line}: it {faults[line][0]}." for line in explained]
    if rest:
        notes.append(f"Left out {counted(len(rest), 'more bad row')}: {on_lines(rest, len(rest))}.")
    return lines


def _features(
    frame: pd.DataFrame,
    columns: dict[str, Column],
    others: set[str | None],
    given: dict[str, Kind],
    notes: list[str],
) -> list[str]:
    features = []
    for name in (name for name in columns if name not in others):
        kind = columns[name].kind
        screened = name not in given and kind != "date"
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
    markers = sum((c.markers for c in columns if c.kind != "text"), Counter[str]())
    if markers:
        notes.append(
            f"Read {listed(map(quoted, markers))} as missing in "
            f"{counted(markers.total(), 'cell')} among numbers or dates."
        )
    return notes


def _is_whole(values: pd.Series) -> bool:
    return bool(((values % 1 == 0) & (values.abs() <= 2**53)).all())


def _infer_task(y: pd.Series, kind: Kind) -> Task:
    most_classes = _MOST_NUMBERED_CLASSES if y.dtype.kind == "i" else 2
    return "classification" if kind == "text" or y.nunique() <= most_classes else "regression"


def _small_classes(table: Table, min_size: int) -> dict[object, int]:
    if table.task == "regression":
        return {}
    return {label: size for label, size in table.y.value_counts().items() if size < min_size}


def _with_sizes(sizes: dict[object, int]) -> str:
    return listed(f"{quoted(label)} ({counted(size, 'row')})" for label, size in sizes.items())
