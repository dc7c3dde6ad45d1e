"""From a worksheet to cells."""

import io
import posixpath
import re
import unicodedata
import zlib
from datetime import timedelta
from functools import reduce
from itertools import chain
from xml.etree.ElementTree import fromstring
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from skm._checks import Array
from skm_extras.tables.text import Rows
from skm_extras.tables.wording import listed

MAX_UNPACKED_MB, MAX_CELLS = 500, 10_000_000
_CELL = re.compile(rb'c (?=[^>]*?\br="([A-Z]+)(\d+)")[^>]*+(?<!/)>(?!</)')  # one with a value
_FORMULA = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f [^>]*/>)\s*(?:<(?:\w+:)?v\b[^>]*>([^<]*))?")


def read_sheet(data: bytes, sheet: str | int | None, notes: list[str]) -> tuple[Rows, Array]:
    """Also the cells that are typed as numbers, with NaN for the others."""
    try:
        archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive and sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
            raise ValueError(f"Unpacked, the workbook is over the limit of {MAX_UNPACKED_MB} MB.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets]
        visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if (sheet or 0) not in (*names, *range(len(names))):
            raise ValueError(f"There is no sheet {sheet!r}, only {listed(names)}.")
        name = names[sheet] if isinstance(sheet, int) else sheet or (visible or names)[0]
        errors, found = _scan(archive, name) if archive else {}, book.get_sheet_by_name(name)
    except (CalamineError, BadZipFile, KeyError, zlib.error) as error:
        raise ValueError(f"The file is no .xlsx or .xls workbook, or is damaged: {error}") from None
    if sheet is None and len(visible) > 1:
        notes.append(f"Read the first sheet, {name!r}. For another, pass sheet={visible[1]!r}.")
    rows = found.to_python(skip_empty_area=False)
    for (row, column), error_text in errors.items():
        rows[row][column] = error_text
    for (top, left), (bottom, _) in found.merged_cell_ranges or []:
        for below in rows[top + 1 : bottom + 1]:
            if left < len(below) and set(below) != {""}:
                below[left] = rows[top][left]
    typed = np.array([[x if type(x) is float else np.nan for x in row] for row in rows])
    return {line: tuple(map(_as_text, row)) for line, row in enumerate(rows, 1)}, typed


def _scan(archive: ZipFile, name: str) -> dict[tuple[int, int], str]:
    """calamine reads #DIV/0! as empty, and takes memory for every empty cell up to the last."""
    book = fromstring(archive.read("xl/workbook.xml"))
    sheets = book.iterfind(".//{*}sheet")
    keys = next(each.attrib.values() for each in sheets if each.get("name") == name)
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    part = next(link.attrib["Target"] for link in links if link.get("Id") in keys)
    xml, width, errors = archive.read(posixpath.join("/xl", part)[1:]), 0, {}
    ending = _CELL.finditer(xml, max(len(xml) - 100_000, 0))  # first, for a quick refusal
    for cell in chain(ending, _CELL.finditer(xml)):
        row, column = int(cell[2]), reduce(lambda n, letter: 26 * n + letter - 64, cell[1], 0)
        if row * (width := max(width, column)) > MAX_CELLS:
            raise ValueError(
                f"With cell {cell[1].decode()}{row}, sheet {name!r} is over the limit of "
                f"{MAX_CELLS:,} cells, counting empty ones. Delete stray cells, or save it as CSV."
            )
        if b't="e"' in cell[0] and (start := xml.find(b"v>#", cell.end()) + 2) > 1:
            errors[row - 1, column - 1] = xml[start : xml.index(b"<", start)].decode()
    asks_to_calculate = any(x.get("fullCalcOnLoad") in ("1", "true") for x in book.iter())
    _check_calculated(xml, name, {b"", b"0"} if asks_to_calculate else set())
    return errors


def _check_calculated(xml: bytes, name: str, stand_ins: set[bytes]) -> None:
    """A program that writes formulas cannot work them out, and stores 0 or nothing for each."""
    values = [found[1] for found in _FORMULA.finditer(xml)]
    if values and set(values) <= {None, *stand_ins}:
        raise ValueError(
            f"The formulas of sheet {name!r} were never calculated, so the file lacks their "
            "values. Open it in a spreadsheet program, have it recalculate, and save it."
        )


def _as_text(cell: object) -> str:
    text = str(pd.Timedelta(cell) if isinstance(cell, timedelta) else cell)
    return text.removesuffix(".0") if type(cell) is float else unicodedata.normalize("NFC", text)
