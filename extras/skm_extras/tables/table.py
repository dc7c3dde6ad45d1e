"""From a file to features and a target, with a note on all that was left out or converted."""

import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import pandas as pd
from joblib import cpu_count

from skm_extras.tables.columns import Column
from skm_extras.tables.conventions import Format
from skm_extras.tables.grid import Grid, Options
from skm_extras.tables.screening import check_readable, names_individuals, totals, why_unusable
from skm_extras.tables.wording import on_lines

Names = str | Iterable[str]

CUSTOMARY_MARK = {",": ".", ";": ","}  # by separator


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
    missing: str | float | Iterable[str | float] = (),
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The features and the target of an Excel workbook or a CSV file, which may be gzipped.

    Numbers come as int or float, dates as days since 1970 and missing values as NaN. What is left
    out or converted comes as a warning. An ambiguous or broken file raises a ValueError.

    Args:
        path: The file, of up to 100 MB. Its header line is detected.
        target: The name of the column to predict. Without one, y is None.
        encoding: Such as "cp1252". By default the file must be in Unicode.
        sep: The character between cells. By default a comma, semicolon, tab, bar or space.
        sheet: Of a workbook: a name, or a position from 0. By default the first visible.
        drop: Columns to leave out.
        text: Columns to keep as they are written. Only their empty cells are missing.
        numbers: Columns to keep as numbers, even if they look like codes or identifiers.
        decimal: The decimal mark, "." or ",", for columns that do not show it.
        day_first: Whether 01/02/2024 is in February. By default the column must show it.
        skip_bad_rows: Whether to leave out a broken row with a warning, and not raise.
        missing: What else stands for a missing value, such as `[-200, "***"]`. It holds in every
            column but those in `text`.
    """
    codes = [missing] if isinstance(missing, str) or not isinstance(missing, Iterable) else missing
    reading = (encoding, sep, sheet, drop, text, numbers, decimal, day_first, skip_bad_rows)
    options = Options(*reading, missing=list(codes))
    table = Table(Path(path), target, options)
    for note in table.grid.notes:
        warnings.warn(note, stacklevel=2)
    return table.X.reset_index(drop=True), table.y.reset_index(drop=True) if target else None


class Table:
    """X and y go by line. `columns` also holds those that were left out.

    With `keeps_individuals`, an identifier that repeats, such as a shop's, is a column of labels.
    """

    def __init__(
        self, path: Path, target: str | None, options: Options, keeps_individuals: bool = False
    ) -> None:
        self.grid = grid = Grid(path, [target] if target else [], options)
        target = target and grid.find(target)
        asked = [
            [x] if isinstance(x, str) else x for x in (options.drop, options.text, options.numbers)
        ]
        dropped, text, numbers = (set(map(grid.find, names)) for names in asked)
        if twice := (text & numbers) | (dropped & {target}):
            raise ValueError(f"Column {min(twice)!r} is named by two keywords that conflict.")
        given = dict.fromkeys(text, Format("text", as_written=True))
        given |= dict.fromkeys(numbers, Format("number", unit=None))

        def examine(name: str) -> tuple[Column, str | None]:
            column = Column(grid, name, given.get(name), name == target)
            if name in dropped:
                return column, "asked"
            if name not in given:
                check_readable(column)
                if keeps_individuals and name != target and names_individuals(column):
                    return Column(grid, name, Format("text")), None
            return column, why_unusable(column, name in given)

        with ThreadPoolExecutor(cpu_count()) as pool:  # Arrow works without Python's lock
            examined = dict(zip(grid.cells, pool.map(examine, grid.cells), strict=True))
        self.columns, kept = {name: column for name, (column, _) in examined.items()}, {}
        for name, (column, why) in examined.items():
            if why and name != target:
                grid.notes.append(f"Left out column {name!r}, as {why}.")
            else:
                kept[name] = column
        grid.faults = totals(list(self.columns.values()), numbers) | grid.faults
        frame = good_rows(grid, kept, "text= or numbers=")
        if target and (without := frame.index[frame[target].isna()].tolist()):
            grid.notes.append(f"Left out {on_lines(without)}, without a target.")
            frame = frame.drop(without)
        grid.notes += [note for column in kept.values() for note in column.remarks()]
        whole = [name for name in kept if kept[name].is_whole and frame[name].abs().le(2**53).all()]
        frame[whole] = frame[whole].astype(int)
        self.y = frame.pop(target) if target else pd.Series()
        self.X = frame
        if frame.empty:
            raise ValueError(" ".join(["No rows or no feature columns are left.", *grid.notes]))


def good_rows(grid: Grid, columns: dict[str, Column], keywords: str) -> pd.DataFrame:
    """The values by line. A bad row is an error, unless it may be skipped."""
    shown, values = {each.format.decimal for each in columns.values()} - {None}, {}
    custom = CUSTOMARY_MARK.get(grid.separator)
    for name, column in columns.items():
        # Between commas, 1.234 is taken at face value unless a column says otherwise.
        is_plain = custom == "." and not shown and column.rows_with(r"[^,]*\.[^,]*").any()
        mark = grid.options.decimal or (custom if shown == {custom} or is_plain else None)
        values[name] = column.settled(mark)
        grid.faults = column.faults | grid.faults
    if (lines := sorted(grid.faults)) and not grid.options.skip_bad_rows:
        raise ValueError(
            f"Line {lines[0]} {grid.faults[lines[0]]}. Correct {on_lines(lines)}, or pass "
            f"skip_bad_rows=True to leave out bad rows, missing= to name a mark for missing "
            f"values, or {keywords} to read a column otherwise."
        )
    if lines:
        first = f"Line {lines[0]} {grid.faults[lines[0]]}."
        grid.notes.append(f"Left out {on_lines(lines, len(lines))} as bad. {first}")
    return pd.DataFrame(values, grid.lines).drop(lines, errors="ignore")
