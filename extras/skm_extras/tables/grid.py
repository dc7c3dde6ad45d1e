"""From records to a grid of text under a header, and the lines that do not fit it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from os import PathLike
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa

from skm_extras.tables import numbers
from skm_extras.tables.files import SAMPLE_LINES, Options, read_records
from skm_extras.tables.wording import counted, folded, listed, on_lines, quoted

MAX_COLUMNS = 10_000

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)


@dataclass
class Grid:
    encoding: str
    separator: str
    header_line: int
    cells: pd.DataFrame  # of the named columns, by line
    faults: dict[int, str]  # of the lines that are not among them
    notes: list[str]

    @property
    def lines(self) -> pd.Index:
        """Of all the rows, good or bad."""
        return self.cells.index.union(list(self.faults))

    def find(self, wanted: str, keyword: str) -> str:
        """The column's name as the file spells it."""
        names = list(self.cells)
        if wanted in names:
            return wanted
        if len(matches := [name for name in names if folded(name) == folded(wanted)]) == 1:
            return matches[0]
        by_folded = {folded(name): name for name in names}
        nearest = get_close_matches(folded(wanted), by_folded, n=1, cutoff=0.5)
        hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
        raise ValueError(
            f"{keyword} names {wanted!r}, which is not a column.{hint} The columns on line "
            f"{self.header_line} are {listed(map(quoted, names), 100)}. {' '.join(self.notes)}"
        )


def read_grid(
    path: str | PathLike[str], wanted: Collection[str], options: Options, keep_empty: bool
) -> Grid:
    """`wanted` are names that the header should hold."""
    records = read_records(path, wanted, options)
    faults, notes = dict(records.faults), list(records.notes)
    filled = (line for line, cells in records.cells.items() if _filled(cells))
    top = {line: records.cells[line] for line in islice(filled, SAMPLE_LINES)}
    start = _find_header(top, wanted)
    if faults and (start is None or (min(faults) < start and not _n_named(top[start], wanted))):
        raise ValueError("Line {} {}.".format(*min(faults.items())))
    if start is None:
        raise ValueError("The file is empty.")
    header = [cell.strip() for cell in top[start]]
    if len(header) > MAX_COLUMNS:
        raise ValueError(f"Line {start} is over the limit of {MAX_COLUMNS:,} columns.")
    if titles := [line for line in top if line < start]:
        notes.append(f"Left out {on_lines(titles)}, above the header on line {start}.")
    if 2 * sum(map(numbers.is_number, header)) >= len(_filled(header)):
        notes.append(
            f"Line {start} was read as the header, but it holds numbers. "
            "If it is a row of data, add a line of column names above it."
        )
    rows = {
        line: cells
        for line, cells in records.cells.items()
        if line > start and ("".join(cells).strip() or (keep_empty and len(cells) == len(header)))
    }
    if not rows and not faults:
        raise ValueError(f"The file has no rows below the header on line {start}.")
    if _has_row_names(header, list(rows.values()), records.separator):
        header.insert(0, "")
    faults |= _misfits(header, rows)
    rows = {line: cells for line, cells in rows.items() if line not in faults}
    columns = _named_columns(header, rows, start, notes)
    return Grid(records.encoding, records.separator, start, columns, faults, notes)


def _find_header(top: dict[int, tuple[str, ...]], wanted: Collection[str]) -> int | None:
    """The first line that is about as full as the rows, unless a later one has the wanted names."""
    usual = mode(len(_filled(cells)) for cells in top.values()) if top else 0
    full = [line for line, cells in top.items() if len(_filled(cells)) > max(usual > 1, usual / 2)]
    if not full:
        return None
    n_named = {line: _n_named(top[line], wanted) for line in full}
    is_data = {line: any(map(numbers.is_number, _filled(top[line]))) for line in full}
    first = next((i for i, line in enumerate(full) if not top[line][0].startswith("#")), 0)
    if first and not n_named[full[first]] and (n_named[full[first - 1]] or is_data[full[first]]):
        first -= 1  # the last comment is the header, as NumPy writes it
    most = max(n_named[line] for line in full[first:])
    naming = [line for line in full[first:] if n_named[line] == most]
    # A label given as the target by mistake must not turn a row into the header.
    if most and not is_data[naming[0]] and len({top[line] for line in naming}) == 1:
        return naming[0]
    return full[first]


def _has_row_names(header: list[str], rows: list[tuple[str, ...]], separator: str) -> bool:
    """R's `write.table` starts each row with a name of its own, which the header lacks."""
    if not rows or any(len(cells) != len(header) + 1 for cells in rows):
        return False
    names = [cells[0] for cells in rows]
    # Between commas, the extra cell could be half of a number with a decimal comma.
    is_safe = separator != "," or names == [str(i + 1) for i in range(len(rows))]
    return is_safe and len(set(names)) == len(rows) and any(cells[-1].strip() for cells in rows)


def _misfits(header: list[str], rows: dict[int, tuple[str, ...]]) -> dict[int, str]:
    width, usual = len(header), mode(map(len, rows.values())) if rows else 0
    last = max(place for place, name in enumerate(header) if name)
    misfits = {}
    for line, cells in rows.items():
        # A separator may end every row. In just one row it may mean that cells have shifted.
        if len(cells) != width and not (
            len(cells) == usual > last and not _filled(cells[last + 1 :])
        ):
            misfits[line] = f"has {counted(len(cells), 'cell')}, but the header has {width}"
        elif cells[last].strip() == header[last] and _filled(cells) == _filled(header):
            misfits[line] = "repeats the header"
    for line in list(rows)[-1:]:
        label = "".join(_filled(rows[line])[:1])
        if _TOTAL.fullmatch(label) and sum(label in _filled(cells) for cells in rows.values()) == 1:
            misfits[line] = f"looks like a row of totals, as it starts with {label!r}"
    return misfits


def _named_columns(
    header: list[str], rows: dict[int, tuple[str, ...]], header_line: int, notes: list[str]
) -> pd.DataFrame:
    width, lines = len(header), pd.Index(list(rows), dtype=int)
    even = (row if len(row) == width else (row + ("",) * width)[:width] for row in rows.values())
    flat = pd.Series(pa.array(even, pa.list_(pa.large_string())).flatten(), dtype="str")
    flat = flat.str.strip().array
    columns: dict[str, pd.Series] = {}
    for place, name in enumerate(header):
        cells = pd.Series(flat.take(np.arange(place, len(flat), width)), lines)
        if name in columns:
            raise ValueError(
                f"Line {header_line} has the name {name!r} for both column "
                f"{header.index(name) + 1} and column {place + 1}. Rename one."
            )
        if name:
            columns[name] = cells
        elif cells.ne("").any():
            notes.append(f"Left out column {place + 1}, as it has no name.")
    return pd.DataFrame(columns)


def _filled(cells: Collection[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]


def _n_named(cells: Collection[str], wanted: Collection[str]) -> int:
    return len(set(map(folded, cells)).intersection(map(folded, wanted)))
