"""From a file to columns of cells under a header, and the lines that do not fit it."""

import gzip
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skm._checks import Array
from skm_extras.tables import text, workbooks
from skm_extras.tables.conventions import is_number
from skm_extras.tables.wording import folded, listed, on_lines

MAX_MB, MAX_COLUMNS, MAX_CELLS = 100, 10_000, 50_000_000
TOP_LINES, TOP_CHARACTERS = 200, 1_000_000  # in which the separator and the header are sought
NOTE = re.compile(r"[^\W\d][\w ]{0,30}:\s|[#*©†]+\s*[^\W\d]+ ")  # as in "Source: the census"


@dataclass(frozen=True)
class Options:
    """`read_table` describes them."""

    encoding: str | None = None
    sep: str | None = None
    sheet: str | int | None = None
    drop: Iterable[str] = ()
    text: Iterable[str] = ()
    numbers: Iterable[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    skip_bad_rows: bool = False
    missing: Sequence[str | float] = ()

    @cached_property
    def missing_cells(self) -> list[str]:
        return [x.strip() if isinstance(x, str) else str(x) for x in self.missing]

    @cached_property
    def missing_numbers(self) -> list[float]:
        """These match a number however it is written."""
        return [x for x in pd.to_numeric(self.missing_cells, errors="coerce") if not np.isnan(x)]

    def adding(self, keyword: str, value: object) -> str:
        """As in "text=['zip', 'ward']". Advice replaces a list, so it keeps what that holds."""
        given = getattr(self, keyword)
        return f"{keyword}={[given, value] if isinstance(given, str) else [*given, value]}"

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ",") or self.day_first not in (None, True, False):
            raise ValueError("decimal must be '.' or ',', and day_first must be True or False.")
        if not all(isinstance(x, str | Real) for x in self.missing):
            raise ValueError(f"missing must hold numbers or text, got {self.missing!r}")
        if self.sep is not None and (len(self.sep) != 1 or self.sep in '"\r\n'):
            raise ValueError(f"sep must be one character, such as ';' or '\\t', got {self.sep!r}")


class Grid:
    """`wanted` are names that the header should hold."""

    lines: Array  # of the rows, and `start` is that of the header

    def __init__(self, path: Path, wanted: Iterable[str], options: Options):
        self.options, self.wanted, self.separator = options, set(map(folded, wanted)), ""
        self.faults: dict[int, str] = {}  # of the bad rows, by line
        self.notes: list[str] = []
        data, typed = _bytes_of(path.expanduser()), None
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            rows, typed = workbooks.read_sheet(data, options.sheet, self.notes)
            self._find_header(rows)
            footer = self._footer(reversed(rows.items()))
            columns = self._columns_of({n: row for n, row in rows.items() if n not in footer})
        elif options.sheet is not None:
            raise ValueError(f"sheet is {options.sheet!r}, but the file is not a workbook.")
        else:
            columns = self._split(text.decode(data, options.encoding))

        unwanted = _rows_like(columns, self.header)
        self.faults |= dict.fromkeys(self.lines[unwanted].tolist(), "repeats the header")
        unwanted = np.append(unwanted, _rows_like(columns, [""] * len(columns)))
        if len(unwanted):
            kept = np.delete(np.arange(len(self.lines)), unwanted)
            self.lines, columns = self.lines[kept], [cells.take(kept) for cells in columns]
        if not (len(self.lines) or self.faults):
            raise ValueError(" ".join([f"No rows are below line {self.start}.", *self.notes]))
        self.cells: dict[str, tuple[pa.Array, Array | None]] = {}  # with a workbook's own numbers
        for place, (name, cells) in enumerate(zip(self.header, columns, strict=True)):
            if name in self.cells:
                raise ValueError(f"Line {self.start} has the name {name!r} twice. Rename one.")
            if name:
                self.cells[name] = cells, None if typed is None else typed[self.lines - 1, place]
            elif len(_rows_like([cells], [""])) < len(cells):
                self.notes.append(f"Left out column {place + 1}, as it has no name.")

    def find(self, wanted: str) -> str:
        """The column's name as the file spells it."""
        if wanted in self.cells:
            return wanted
        if len(matches := [name for name in self.cells if folded(name) == folded(wanted)]) == 1:
            return matches[0]
        hint = [f"Did you mean {name!r}?" for name in get_close_matches(wanted, self.cells, 1)]
        names = f"The columns on line {self.start} are {listed(self.cells, 100)}."
        raise ValueError(" ".join([f"There is no column {wanted!r}.", *hint, names, *self.notes]))

    def _split(self, content: str) -> list[pa.Array]:
        top = content[:TOP_CHARACTERS].split("\n")[:TOP_LINES]
        self.separator = sep = self.options.sep or text.find_separator(top, self.wanted)
        rows, faults = text.split(top, sep)
        self._find_header(rows)
        if min(faults, default=np.inf) < self.start and not self._n_wanted(self.header):
            raise ValueError("Line {} {}.".format(*min(faults.items())))
        n_separators = content.count(sep) if len(content) > MAX_CELLS else 0
        if max(content.count("\n") * len(self.header), n_separators) > MAX_CELLS:
            raise ValueError(f"The file is over the limit of {MAX_CELLS:,} cells. Use a sample.")
        content = self._without_footer(content)
        body = content[len("\n".join(top[: self.start])) + 1 :].encode().rstrip(b"\n")
        if columns := text.split_quickly(body, sep, len(self.header)):
            self.lines = self.start + 1 + np.arange(len(columns[0]))
            return columns
        rows, faults = text.split(content.split("\n"), sep)
        self.faults = {line: fault for line, fault in faults.items() if line > self.start}
        # Two stray quotes make a valid cell of all the rows between them.
        if joined := [line for line, cells in rows.items() if "\n" in "".join(cells)]:
            self.notes.append(f"A quoted cell goes on past the end of {on_lines(joined)}.")
        return self._columns_of(rows)

    def _without_footer(self, content: str) -> str:
        tail = content[-TOP_CHARACTERS:].split("\n")[-TOP_LINES:]
        if not any(NOTE.match(line.lstrip('" ')) for line in tail):
            return content
        n_lines, rows = content.count("\n") + 1, {}
        for line, written in zip(range(n_lines, 0, -1), reversed(tail), strict=False):
            if written.count('"') % 2:  # it ends a cell of several lines
                break
            rows[line] = text.split([written], self.separator)[0].get(1, (written,))
        footer = self._footer(rows.items())
        return content.rsplit("\n", n_lines + 1 - min(footer))[0] if footer else content

    def _footer(self, from_the_end: Iterable[tuple[int, tuple[str, ...]]]) -> list[int]:
        """The lines of the notes below the table, which start like one and fill no row."""
        lines: list[int] = []
        for line, row in from_the_end:
            if line > self.start and (cells := _filled(row)):
                is_short = len(cells) == 1 < len(self.header) or len(row) != len(self.header)
                is_sentence = self.separator == " " or not any(map(is_number, cells[1:-1]))
                if not (is_short and is_sentence and NOTE.match(row[0].strip() + " ")):
                    break
                lines.insert(0, line)
        if lines:
            self.notes.append(f"Left out {on_lines(lines)}, below the table.")
        return lines

    def _find_header(self, rows: text.Rows) -> None:
        """Of the lines that are about as full as the rows, the first with the wanted names."""
        top = dict(islice(((n, x) for n, row in rows.items() if (x := _filled(row))), TOP_LINES))
        if not top:
            raise ValueError(
                " ".join(["The file is empty, or starts with no header.", *self.notes])
            )
        usual = mode(map(len, top.values()))
        full = [line for line, cells in top.items() if len(cells) > max(usual > 1, usual / 2)]
        fitting = full[:1] + [line for line in full if not any(map(is_number, top[line]))]
        ranks = {line: (self._n_wanted(top[line]), top[line][0][:2] != "# ") for line in fitting}
        best = [line for line in ranks if ranks[line] == max(ranks.values())]
        # A label given as the target by mistake must not turn a row into the header.
        is_label = ranks[best[0]][0] and len({rows[line] for line in best}) > 1
        self.start = full[0] if is_label else best[0]
        self.header = [cell.strip() for cell in rows[self.start]]
        self._drop_comment_sign([row for line, row in top.items() if line > self.start][:1])
        if len(self.header) > MAX_COLUMNS:
            raise ValueError(f"Line {self.start} is over the limit of {MAX_COLUMNS:,} columns.")
        if titles := [line for line in top if line < self.start]:
            self.notes.append(f"Left out {on_lines(titles)}, above the header.")
        if not self.wanted and all(map(is_number, self.header)) and "." in "".join(self.header):
            raise ValueError(f"Line {self.start} holds only numbers. Give the columns a header.")
        if 2 * sum(map(is_number, self.header)) >= len(top[self.start]):
            self.notes.append(f"Line {self.start} was read as the header, though it holds numbers.")

    def _drop_comment_sign(self, first_rows: list[list[str]]) -> None:
        """NumPy writes its header as a comment, above rows of numbers."""
        first, *others = self.header
        if first == "#" and [len(row) for row in first_rows] == [len(others)]:
            self.header = others
        elif first.startswith("# ") and folded(first) not in self.wanted:
            are_floats = all(re.fullmatch(r"-?\d\.\d+e[-+]\d+", x) for x in chain(*first_rows))
            if first_rows and (are_floats or folded(first[2:]) in self.wanted):
                self.header = [first[2:], *others]

    def _n_wanted(self, cells: Iterable[str]) -> int:
        return len(self.wanted.intersection(map(folded, cells)))

    def _columns_of(self, rows: text.Rows) -> list[pa.Array]:
        width = len(self.header)
        rows = {n: x for n, x in rows.items() if n > self.start and (len(x) == width or _filled(x))}
        usual, firsts = mode(map(len, rows.values())) if rows else 0, [x[0] for x in rows.values()]
        # R's row names have no header. Between commas, they could be half of a number such as 3,5.
        is_safe = self.separator != "," or firsts == [str(n + 1) for n in range(len(rows))]
        is_named = is_safe and usual == width + 1 and len(set(firsts)) == len(rows)
        if is_named and _filled(cells[-1] for cells in rows.values()):
            self.header, width = ["", *self.header], width + 1
        named = 1 + max(place for place, name in enumerate(self.header) if name)
        for line, cells in rows.items():
            # A separator may end every row. In just one row it may mean that cells have shifted.
            if len(cells) != width and (not len(cells) == usual >= named or _filled(cells[named:])):
                self.faults[line] = f"does not have the header's {width} cells, but {len(cells)}"
        good = {n: (x + ("",) * width)[:width] for n, x in rows.items() if n not in self.faults}
        self.lines, flat = np.fromiter(good, int), pa.array(good.values(), pa.list_(pa.string()))
        return [pc.list_element(flat, place) for place in range(width)]


def _bytes_of(path: Path) -> bytes:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file
        try:
            data = stream.read(MAX_MB * 10**6 + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"The gzip file is damaged: {error}.") from None
    if len(data) > MAX_MB * 10**6:
        raise ValueError(f"The file is over the limit of {MAX_MB} MB. Use a sample.")
    return data


def _rows_like(columns: list[pa.Array], row: list[str]) -> Array:
    places = np.arange(len(columns[0]))
    for cells, cell in zip(columns, row, strict=True):
        if len(places):
            places = places[np.array(pc.equal(pc.utf8_trim_whitespace(cells.take(places)), cell))]
    return places


def _filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]
