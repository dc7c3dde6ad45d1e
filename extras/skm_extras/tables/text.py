"""From the bytes of a text file to cells."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter

import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from skm_extras.tables.wording import folded

Rows = dict[int, tuple[str, ...]]  # by line

SEPARATORS = "\t;,|"  # on a tie the first wins, as commas also occur within cells


def decode(data: bytes, encoding: str | None) -> str:
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}.") from None
    except UnicodeDecodeError as error:
        raise UnicodeError(
            f"Line {len(error.object[: error.end].splitlines())} is not {encoding or 'Unicode'} "
            'text. If this is a sound CSV file, pass its encoding, most likely encoding="cp1252".'
        ) from None
    text = io.IncrementalNewlineDecoder(None, True).decode(text.removeprefix("\ufeff"), True)
    # macOS stores an accent apart from its letter, and fixed-width exports pad with NUL.
    return unicodedata.normalize("NFC", text.replace("\0", " "))


def find_separator(lines: list[str], wanted: set[str]) -> str:
    def fit(separator: str) -> tuple[bool, int]:
        """Whether it sets a wanted name apart, and how many lines it splits alike."""
        rows = [cells for cells in split(lines, separator)[0].values() if len(cells) > 1]
        has_name = any(folded(cell) in wanted for cells in rows[:20] for cell in cells)
        return has_name, max(Counter(map(len, rows)).values(), default=0)

    # Spaces also occur within cells, so they count only where nothing else splits the header.
    best = max(SEPARATORS, key=fit)
    return " " if fit(best) < (bool(wanted), 1) <= fit(" ") else best


def split(lines: list[str], separator: str) -> tuple[Rows, dict[int, str]]:
    """Also why a line cannot be split. pandas would pad a short row without a word."""
    rows, faults, done = {}, {}, 0
    while done < len(lines):
        offset, rest = done, (lines[place] + "\n" for place in range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                rows[done + 1], done = tuple(cells), offset + reader.line_num
        except csv.Error:  # a broken quote spoils only the line that it starts on
            done += 1
            faults[done] = "has a quote that is not closed, or a cell of over 131,072 characters"
    return rows, faults


def split_quickly(body: bytes, separator: str, width: int) -> list[pa.Array]:
    """The columns that `split` would give. None at all, unless each line is a row of that width."""
    inside = f"[^{re.escape(separator)}\n]"
    well_quoted = f'(?:[^"]++|(?<!{inside})"(?:[^"\n]++|"")*+"(?!{inside}))*+'.encode()
    has_empty_lines = body.startswith(b"\n") or b"\n\n" in body
    if (
        separator == " "
        or has_empty_lines
        or (b'"' in body and not re.fullmatch(well_quoted, body))
    ):
        return []
    names = [str(place) for place in range(width)]
    reading = ReadOptions(column_names=names, block_size=len(body) // 4 + 1_000_000)
    as_text = ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    try:
        table = read_csv(pa.py_buffer(body), reading, ParseOptions(delimiter=separator), as_text)
    except ValueError:
        return []
    return [each.combine_chunks() for each in table.columns]
