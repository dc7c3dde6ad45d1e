"""One rule reads a column: try each convention on all of it, and those that fit best must agree."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skm._checks import Array
from skm_extras.tables import conventions
from skm_extras.tables.conventions import Format
from skm_extras.tables.grid import Grid
from skm_extras.tables.wording import listed

FEW_VALUES = 10
SPOTS = np.random.default_rng(0).random(64)  # of a sample, which only rules out hopeless tries
MISSING = ["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n"]
MISSING_AMONG_NUMBERS = [*MISSING, "none", "nil", "missing", "--", "-", "–", "—", "."]
OPEN_END = r"[<>≤≥]=? ?\d+|\d+ ?(?:\+|(?:or|and) [a-z]+)"  # as in 3+ or "3 or more"
DOUBTS = {
    "number": "whether that mark sets off decimals. Pass decimal='.' or decimal=','",
    "date": "whether the day, the month or the year comes first. Write the dates as in "
    "2024-01-31, or pass day_first=True or day_first=False if the year is last",
    "century": "the century. Write the years in full",
}


class Column:
    """Unless a format is given, at least half of the cells must fit one, or else they are text."""

    def __init__(self, grid: Grid, name: str, given: Format | None, is_target: bool = False):
        self.name, self.lines, self.options = name, grid.lines, grid.options
        self._separator = grid.separator
        self.faults, self.notes = dict[int, str](), list[str]()
        (cells, self._typed), self._codes = grid.cells[name], np.arange(len(grid.lines))
        if len(cells[:200].unique()) < 190:  # work on the distinct cells, if that saves time
            encoded = cells.dictionary_encode()
            cells, self._codes = encoded.dictionary, np.asarray(encoded.indices)
        self._cells = pc.utf8_trim_whitespace(cells)
        self._declared = [] if given and given.as_written else self.options.missing_cells
        self._set_missing(MISSING_AMONG_NUMBERS)
        self.readings = self._best_readings(given)
        if self.readings:
            self.format, self.values = next(iter(self.readings.items()))
            if len(self.readings) > 1:
                self.format = replace(self.format, decimal=None, order=None)
            if self._typed is not None:  # a workbook's own numbers show no mark
                self.format = replace(self.format, decimal=None)
            if not given and (why := self._why_text(is_target)):
                self.notes.append(f"was read as text, as {why}. Or pass {self.added_to('numbers')}")
                self.readings = {}
        if not self.readings:
            self._read_labels(given, is_target)
        elif (unit := self.format.unit) and conventions.must_be_written(unit, bool(given)):
            is_bare = self.rows_with(r"[-+\d.,()' ]+") & (np.abs(self.values) > 0)
            self._refuse(is_bare, f"whose unit is {unit!r}")

    def settled(self, decimal: str | None) -> Array | pd.api.extensions.ExtensionArray:
        """The values. `decimal` is the mark that the rest of the file calls for."""
        if not self.readings:
            return pd.array(self.present.take(self._codes), "str")
        if chosen := [way for way in self.readings if decimal and way.decimal == decimal]:
            self.format, self.values = chosen[0], self.readings[chosen[0]]
        for other in [] if chosen else list(self.readings.values())[1:]:
            if not np.array_equal(other, self.values, equal_nan=True):
                raise self._doubt(np.nan_to_num(other) != np.nan_to_num(self.values))
        # Or it is d/m/y with one slip, such as 31/02/24.
        if self.format.order == "y/m/d" and not conventions.is_evenly_spaced(self.values):
            raise self._doubt(self.is_present)
        if self.format.kind == "date" and not np.isnan(self.values).all():
            is_short = self.rows_with(conventions.WITH_SHORT_YEAR) & ~np.isnan(self.values)
            if not (found := conventions.in_century(self.values, is_short, self.format)):
                raise self._doubt(is_short, "century")
            self.format, self.values = found
        self._refuse(self.is_present & np.isnan(self.values), f"which holds {self.format}")
        if self.format.kind == "number" and self.options.missing_numbers:
            return np.where(np.isin(self.values, self.options.missing_numbers), np.nan, self.values)
        return self.values

    @property
    def n_values(self) -> int:
        return pc.count_distinct(self.present).as_py()

    @property
    def is_whole(self) -> bool:
        return self.format.kind == "number" and not (np.floor(self.values) < self.values).any()

    def remarks(self) -> list[str]:
        """What a reader of the file might not expect."""
        found, way = list(self.notes), self.format
        if (markers := sorted(set(self.markers) - set(self._declared))) and (
            way.kind == "text" or "-" in markers
        ):
            found.append(f"has {listed(markers)}, read as missing")  # a label, or a zero?
        if way.kind == "text":
            plain = pc.utf8_rtrim(
                pc.utf8_lower(pc.utf8_normalize(self.present.unique(), "NFKC")), "."
            )
            if pc.count_distinct(plain).as_py() < self.n_values:
                found.append("has labels that differ only in case or a last point, kept apart")
        elif way.unit or way.kind != "number":
            found.append(f"holds {way}, read as {'plain numbers' if way.unit else 'days'}")
        return [f"Column {self.name!r} {each}." for each in found]

    def cells(self, rows: Array) -> list[str]:
        return self._cells.take(self._codes[rows]).to_pylist()

    def refusal(self, rows: Array, reason: str) -> ValueError:
        """It names the first of the rows."""
        first = np.flatnonzero(rows)[:1]
        cell = f"{listed(self.cells(first))} in column {self.name!r}"
        return ValueError(f"Line {self.lines[first[0]]} has {cell}, {reason}.")

    def added_to(self, keyword: str) -> str:
        return self.options.adding(keyword, self.name)

    def rows_with(self, pattern: str) -> Array:
        is_found = pc.match_substring_regex(self._cells, f"^(?:{pattern})$")
        return np.asarray(is_found)[self._codes]

    def _set_missing(self, markers: list[str]) -> None:
        is_missing = pc.is_in(pc.ascii_lower(self._cells), pa.array(markers, pa.string()))
        if self._declared:
            is_missing = pc.or_(is_missing, pc.is_in(self._cells, pa.array(self._declared)))
        self.markers = sorted(set(self._cells.filter(is_missing).to_pylist()) - {""})
        self.present = pc.if_else(is_missing, None, self._cells)
        self.is_present = ~np.asarray(is_missing)[self._codes]
        rows = np.flatnonzero(self.is_present)
        spots = rows if len(rows) <= len(SPOTS) else rows[(SPOTS * len(rows)).astype(int)]
        self.sample = self.cells(spots)

    def _best_readings(self, given: Format | None) -> dict[Format, Array]:
        ways = conventions.to_try(self.sample, given, self.options.day_first)
        found = {way: way.parse(self.present)[self._codes] for way in ways}
        if self._typed is not None:
            for way in (way for way in ways if way.kind == "number"):
                found[way] = np.where(np.isnan(self._typed), found[way], self._typed)
        counts = {way: np.count_nonzero(~np.isnan(values)) for way, values in found.items()}
        asked = [way for way in ways if way.decimal and way.decimal == self.options.decimal]
        if asked and 2 * counts[asked[0]] >= self.is_present.sum():
            return {asked[0]: found[asked[0]]}
        best = [way for way in ways if counts[way] == max(counts.values())]
        likelier = [way for way in best if len(best) > 1 and self._is_likelier(way, found[way])]
        return {way: found[way] for way in (likelier if len(likelier) == 1 else best)}

    def _is_likelier(self, way: Format, values: Array) -> bool:
        """Than another reading that fits as many cells."""
        if way.kind == "date":
            return conventions.is_evenly_spaced(values)
        if not (way.decimal and conventions.is_currency(way.unit or "")):
            return False
        if not self.rows_with(r"\D*[1-9]\d+\D*").any():
            return False
        # Beside $950, the 200 of $1,200 is no fraction: what wrote $950 would have written $1,2.
        # €1.459 may be a price per litre, so without a last 0 only a file's custom can tell.
        is_customary = way.decimal == "." and self._separator == ","
        digits = r"\d\d\d" if is_customary else r"\d\d0"
        return bool(self.rows_with(f".*[{conventions.OTHER_MARK[way.decimal]}]{digits}.*").any())

    def _why_text(self, is_target: bool) -> str | None:
        n_cells, n_read = self.is_present.sum(), np.count_nonzero(~np.isnan(self.values))
        is_few = len(self.present) < 100 and self.n_values <= FEW_VALUES
        # In a scale such as 2, 4, "more", the text is too common to be a slip.
        is_scale = is_few and n_cells - n_read >= max(10, n_cells / 10)
        if is_scale or (2 * n_read < n_cells > 2 * self.rows_with(conventions.AMOUNT).sum()):
            return f"only {n_read:,} of its {n_cells:,} cells hold {self.format}"
        if is_few and self.is_whole and self.rows_with(OPEN_END).any():
            return "it holds a scale with an open end"
        if self.is_whole and self.rows_with(r"0\d+|\d{16,}").any():
            return "it holds codes, which would lose digits"
        if is_target and is_few and self.format.kind == "number":
            is_fraction = self.rows_with(r"\d+[.,]\d*[1-9]0*")
            has_twins = len(set(self.cells(is_fraction))) > len(set(self.values[is_fraction]))
            if has_twins or (self.is_whole and "none" in map(str.lower, self.markers)):
                return "its classes would merge or go missing as numbers"
        return None

    def _read_labels(self, given: Format | None, is_target: bool) -> None:
        """NA is a label beside EU and AS, is missing beside "male", and is in doubt beside APAC."""
        if not (given and given.as_written):  # a no-break space would make a second label
            self._cells = pc.replace_substring(self._cells, "\xa0", " ")
        self._set_missing(MISSING)
        is_code = "NA" in self.markers and self.rows_with("[A-Z]{2}|").all()
        self.format = given or Format("text", as_written=bool(is_code and self.n_values))
        if self.format.as_written:
            self._set_missing([""])
        if is_target and "NA" in self.markers and self.rows_with("[A-Z]{3,}").any():
            self._refuse(self.rows_with("NA"), "which may be a class or may be missing")

    def _doubt(self, rows: Array, what: str = "") -> ValueError:
        doubt = f"and the file does not show {DOUBTS[what or self.format.kind]}"
        return self.refusal(rows, f"{doubt}. If the cells are labels, pass {self.added_to('text')}")

    def _refuse(self, is_bad: Array, reason: str) -> None:
        for line, cell in zip(self.lines[is_bad].tolist(), self.cells(is_bad), strict=True):
            self.faults[line] = f"has {listed([cell])} in column {self.name!r}, {reason}"
