"""From a text file or a workbook to records: lists of cells, by line number."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError

from skm_extras.tables.wording import folded, listed, quoted

MAX_BYTES = 100_000_000
SAMPLE_LINES = 200
WORKBOOK = "Excel"  # stands for a workbook's encoding

_UNICODE = {"utf-8": "UTF-8", "utf-16le": "UTF-16", "utf-16be": "UTF-16"}
SEPARATORS = "\t;,|"  # on a tie the first wins, as commas also occur within cells
_NAME_IT = "Pass its encoding, as in encoding='cp1251' or encoding='gbk'."
_MOST_BROKEN_QUOTES = 1_000  # parsing starts again after each


@dataclass(frozen=True)
class Options:
    """`read_table` describes them."""

    encoding: str | None = None
    sep: str | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    skip_bad_rows: bool = False
    legacy_encoding: str = "Windows-1252"  # of a file that is not Unicode

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}")
        if self.day_first not in (None, True, False):
            raise ValueError(f"day_first must be True or False, got {self.day_first!r}")
        if self.sep is not None and (len(self.sep) != 1 or self.sep in '"\r\n'):
            raise ValueError(f"sep must be one character, such as ';' or '\\t', got {self.sep!r}")


@dataclass
class Records:
    """The lines that could be split into cells, and why each other line could not."""

    separator: str = ""
    encoding: str = WORKBOOK
    cells: dict[int, tuple[str, ...]] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_records(path: str | PathLike[str], wanted: Collection[str], options: Options) -> Records:
    """`wanted` are names that the header should hold."""
    data = _read_bytes(Path(path).expanduser())
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(data, options.sheet, options.decimal or ".")
    if options.sheet is not None:
        raise ValueError(f"sheet is {options.sheet!r}, but the file is not a workbook.")
    text, name = _decode(data, options)
    # macOS stores an accent apart from its letter, which would make two labels of one.
    lines = io.StringIO(unicodedata.normalize("NFC", text.removeprefix("\ufeff")), None).readlines()
    if "\0" in text:
        line = next(number for number, line in enumerate(lines, 1) if "\0" in line)
        raise ValueError(
            f"Line {line} holds a NUL byte, so the file is not {name} text. Save it as CSV in "
            "UTF-8, or pass its encoding, as in encoding='utf-16-le'."
        )
    sep = options.sep
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE)):
        sep, lines[0] = sep or declared[1], ""
    records = _split(lines, sep or _find_separator(lines[:SAMPLE_LINES], wanted))
    records.encoding = name
    if name == "Windows-1252" and not options.encoding:
        records.notes.append(
            f"The file is not UTF-8, so it was read as {name}. Is its text garbled? {_NAME_IT}"
        )
    return records


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file
        try:
            data = stream.read(MAX_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"The gzip file is damaged: {error}.") from None
    if not data:
        raise ValueError("The file is empty.")
    if len(data) > MAX_BYTES:
        raise ValueError(f"The file is over the limit of {MAX_BYTES // 10**6} MB. Use a sample.")
    if data.startswith((b"PAR1\x15", b"%PDF-")):
        raise ValueError("The file is in Parquet or PDF. Save the table as CSV.")
    return data


def _decode(data: bytes, options: Options) -> tuple[str, str]:
    if options.encoding:
        try:
            return data.decode(options.encoding), options.encoding
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"The file cannot be read as {options.encoding!r}: {error}.") from None
    # Unlike a statistical guess, this never takes valid UTF-8 for something else.
    legacy = options.legacy_encoding
    found = UnicodeDammit(data, user_encodings=["utf-8", legacy])
    name = ({legacy.lower(): legacy} | _UNICODE).get(found.original_encoding or "")
    if name is None or found.contains_replacement_characters:
        raise ValueError(f"The file is not UTF-8, UTF-16 or {legacy} text. {_NAME_IT}")
    return found.unicode_markup or "", name


def _read_workbook(data: bytes, sheet: str | int | None, decimal: str) -> Records:
    try:
        with pd.ExcelFile(io.BytesIO(data), engine="calamine") as book:
            names = book.sheet_names
            if sheet not in (None, *names, *range(len(names))):
                raise ValueError(f"There is no sheet {sheet!r}, only {listed(map(quoted, names))}.")
            frame = pd.read_excel(book, sheet or 0, header=None, dtype=object, na_filter=False)
    except CalamineError as error:
        raise ValueError(
            f"The file is a zip archive or a damaged Excel workbook: {error}."
        ) from None

    def as_text(cell: object) -> str:
        text = unicodedata.normalize("NFC", str(cell))
        return text.replace(".", decimal) if isinstance(cell, float) else text

    rows = (tuple(map(as_text, row)) for row in frame.to_numpy())
    records = Records(cells=dict(enumerate(rows, 1)))
    if sheet is None and len(names) > 1:
        records.notes.append(
            f"Read the first sheet, {names[0]!r}. For another, pass sheet={names[1]!r}."
        )
    return records


def _split(lines: list[str], separator: str) -> Records:
    """pandas would pad a short row without a word, and does not tell which line a row is on."""
    records, done, spans = Records(separator), 0, []
    while done < len(lines):
        offset, rest = done, map(lines.__getitem__, range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                first, done = done + 1, offset + reader.line_num
                records.cells[first] = tuple(cells)
                if done > first:
                    spans.append(f"{first} to {done}")
        except csv.Error:  # a broken quote spoils only the line that it starts on
            done += 1
            records.faults[done] = (
                "has a quote that is not closed at the end of its cell"
                if '"' in lines[done - 1]
                else f"has a cell of over {csv.field_size_limit():,} characters"
            )
        if len(records.faults) > _MOST_BROKEN_QUOTES:
            line, fault = min(records.faults.items())
            raise ValueError(f"Line {line} {fault}. Too many lines are like it to go on.")
    if spans:  # two stray quotes make a valid cell of all the rows between them
        note = f"A quoted cell holds line breaks, so one row spans lines {listed(spans)}."
        records.notes.append(note)
    return records


def _find_separator(lines: list[str], wanted: Collection[str]) -> str:
    def fit(separator: str) -> tuple[bool, int]:
        """Whether it sets a wanted name apart, and how many lines it splits alike."""
        rows = [cells for cells in _split(lines, separator).cells.values() if len(cells) > 1]
        names = {folded(cell) for cells in rows for cell in cells}
        n_alike = max(Counter(map(len, rows)).values(), default=0)
        return not names.isdisjoint(map(folded, wanted)), n_alike

    # Spaces also occur within cells, so they must fit where no other separator comes near.
    best, (has_name, n_alike) = max(SEPARATORS, key=fit), fit(" ")
    is_clear = 2 * n_alike >= len(lines) and (has_name, n_alike // 2) > fit(best)
    return " " if is_clear and (has_name or not wanted) else best
