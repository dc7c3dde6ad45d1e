"""A grid's good rows as values, and new rows read by the decisions made for the training file."""

from dataclasses import dataclass, replace
from os import PathLike

import pandas as pd

from skm_extras.tables.columns import Column, Format, examine, find_decimal_mark
from skm_extras.tables.files import SEPARATORS, WORKBOOK, Options
from skm_extras.tables.grid import Grid, read_grid
from skm_extras.tables.wording import counted, folded, listed, on_lines, quoted

_MOST_LINES_EXPLAINED = 20


@dataclass(frozen=True)
class Layout:
    """How a training file was read. None stands for what it did not show."""

    features: dict[str, Format]
    decimal: str | None
    encoding: str | None
    sep: str | None


def read_alike(
    path: str | PathLike[str], layout: Layout, options: Options
) -> tuple[pd.DataFrame, pd.DataFrame, Grid]:
    """The features and the other columns of the good rows, by line. `options` overrule `layout`."""
    options = replace(
        options,
        decimal=options.decimal or layout.decimal,
        sep=options.sep or (None if (layout.sep or ",") in SEPARATORS else layout.sep),
        legacy_encoding=layout.encoding or options.legacy_encoding,
    )
    grid = read_grid(path, layout.features, options, keep_empty=True)
    present = set(map(folded, grid.cells))
    if missing := [name for name in layout.features if folded(name) not in present]:
        raise ValueError(
            f"The model needs {listed(map(repr, missing), 100)}, which the file lacks. The "
            f"columns on line {grid.header_line} are {listed(map(quoted, grid.cells), 100)}."
        )
    columns = examine({name: grid.cells[grid.find(name, "The model")] for name in layout.features})
    for name, decided in layout.features.items():
        is_overruled = options.day_first is not None
        columns[name].follow(
            replace(decided, day_first=options.day_first) if is_overruled else decided
        )
    X, _ = good_rows(grid, columns, options, may_be_text=False)
    if X.empty:
        raise ValueError(" ".join(["No rows are left.", *grid.notes]))
    return X, grid.cells.drop(columns=[column.name for column in columns.values()]), grid


def good_rows(
    grid: Grid, columns: dict[str, Column], options: Options, may_be_text: bool
) -> tuple[pd.DataFrame, str | None]:
    """Also the decimal mark, if it is known. A bad row is an error, or is added to the faults."""
    decimal = options.decimal
    if decimal is None and grid.encoding != WORKBOOK:
        decimal = find_decimal_mark(columns.values(), grid.separator)
    frame = pd.DataFrame({name: each.convert(decimal or ".") for name, each in columns.items()})
    for column in columns.values():
        grid.faults = column.faults | grid.faults
    lines = sorted(grid.faults)
    if lines and not options.skip_bad_rows:
        others = f" Also bad: {on_lines(lines[1:])}." if lines[1:] else ""
        blamed = [name for name, each in columns.items() if may_be_text and lines[0] in each.faults]
        as_text = f", or text={blamed} to read the cells as text" if blamed else ""
        raise ValueError(
            f"Line {lines[0]} {grid.faults[lines[0]]}.{others} Correct the file, or pass "
            f"skip_bad_rows=True to leave out bad rows{as_text}."
        )
    explained, rest = lines[:_MOST_LINES_EXPLAINED], lines[_MOST_LINES_EXPLAINED:]
    grid.notes += [f"Left out line {line}: it {grid.faults[line]}." for line in explained]
    if rest:
        more = counted(len(rest), "more bad row")
        grid.notes.append(f"Left out {more}: {on_lines(rest, len(rest))}.")
    return frame.drop(lines, errors="ignore"), decimal
