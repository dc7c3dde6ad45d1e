"""What kind of values a column of text holds, and those values."""

from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from joblib import cpu_count

from skm._checks import Array
from skm_extras.tables import dates, numbers
from skm_extras.tables.wording import counted, listed, quoted

Kind = Literal["number", "date", "duration", "text"]

FEW_VALUES = 10

_MISSING = r"|\?|na|n/a|n\.a\.|#n/a|<na>|nan|nat|null|\\n"
_MISSING_AMONG_NUMBERS = rf"{_MISSING}|none|nil|missing|--|[-–—.]"  # among text these are labels
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Format:
    """What was decided about a column, so that new rows can be read alike."""

    kind: Kind
    as_written: bool = False  # of text: only an empty cell is missing
    unit: str = ""
    day_first: bool | None = None


class Column:
    """A column's cells, by line. Its kind is that of at least half of them, unless it is given.

    The work is done on `present`: the distinct cells that are not missing, each by its first line.
    """

    def __init__(self, cells: pd.Series, day_first: bool | None = None) -> None:
        self.cells, self.name = cells, str(cells.name)
        self.format = Format("number", day_first=day_first)
        self.notes: list[str] = []
        self.faults: dict[int, str] = {}
        self._codes, distinct = pd.factorize(cells)
        is_first = np.diff(np.maximum.accumulate(self._codes), prepend=-1) > 0
        self._distinct = pd.Series(distinct, cells.index[is_first])
        self._counts = np.bincount(self._codes)
        self._set_missing(_MISSING_AMONG_NUMBERS)
        self._set_unit("")

    def decide(self, kind: Kind | None, may_be_classes: bool) -> None:
        if kind != "text" and 2 * self.count(self.fits["."] | self.fits[","]) < self.count():
            self._set_unit(numbers.shared_unit(self._sample()))
        found = kind or self._infer_kind(may_be_classes)
        self.follow(replace(self.format, kind=found, as_written=kind == "text"))

    def follow(self, decided: Format) -> None:
        if decided.kind == "text":
            self._set_missing("" if decided.as_written else _MISSING)
        elif decided.unit != self.format.unit:
            self._set_unit(decided.unit)
        self.format = decided

    def convert(self, decimal: str) -> pd.Series:
        """The values by line, with NaN for a cell that is missing or is entered in `faults`."""
        match self.format.kind:
            case "text":
                values = self._labels()
            case "number":
                values = self._numbers(decimal)
            case "date":
                values = self._dates()
            case "duration":
                values = dates.parse_durations(self.present)
                self._refuse(values.isna(), "which holds durations")
                self.notes.append(f"Column {self.name!r} holds durations, which were read as days.")
        return values.reindex(self._distinct.index).take(self._codes).set_axis(self.cells.index)

    def count(self, which: Array | slice = slice(None)) -> int:
        """How many cells those of `present` stand for."""
        return int(self._counts[~self._is_missing][which].sum())

    def where(self, line: int) -> str:
        return f"Line {line} has {quoted(self.cells[line])} in column {self.name!r}"

    def _set_missing(self, pattern: str) -> None:
        self._is_missing = is_missing = self._distinct.str.fullmatch(f"(?i:{pattern})").to_numpy()
        self.present = self._distinct[~is_missing]
        found = zip(self._distinct.array[is_missing], self._counts[is_missing], strict=True)
        self.markers = Counter({cell: int(count) for cell, count in found if cell})

    def _set_unit(self, unit: str) -> None:
        self.format = replace(self.format, unit=unit)
        self.bare = numbers.without(unit, self.present)
        self.fits = {m: self.bare.str.fullmatch(numbers.pattern(m)).to_numpy() for m in ".,"}

    def _sample(self) -> pd.Series:
        cells = self.cells[~self._is_missing[self._codes]]
        return cells.iloc[np.linspace(0, len(cells) - 1, min(len(cells), 1000), dtype=int)]

    def _infer_kind(self, may_be_classes: bool) -> Kind:
        n_cells, n_numbers = self.count(), self.count(self.fits["."] | self.fits[","])
        if not n_cells:
            return "text"
        if 2 * n_numbers >= n_cells:
            why_text = self._why_not_numbers(n_cells - n_numbers, may_be_classes)
            if why_text is None:
                return "number"
        elif self._sample().str.fullmatch(dates.DURATION).mean() >= 0.5:
            return "duration"
        elif dates.are_dates(self._sample(), self.format.day_first):
            return "date"
        else:
            why_text = f"it has a number in only {n_numbers:,} of {counted(n_cells, 'cell')}"
        if n_numbers and not (self.format.unit and len(self.present) <= FEW_VALUES):  # as 1Fam
            self.notes.append(
                f"Column {self.name!r} was read as text, as {why_text}. "
                f"To read it as numbers, pass numbers=[{self.name!r}]."
            )
        return "text"

    def _why_not_numbers(self, n_others: int, may_be_classes: bool) -> str | None:
        present = self.present
        # In a scale such as 2, 4, "more", the text is too common to be a slip.
        if len(present) <= FEW_VALUES and n_others >= max(10, self.count() / 10):
            return f"{n_others:,} of its cells are no numbers"
        # Cells with a fraction show that leading zeros are only padding.
        has_fractions = (self.fits["."] != self.fits[","]).any()
        if not has_fractions and len(codes := present[present.str.fullmatch(numbers.CODE)]):
            return f"it holds codes such as {quoted(codes.iloc[0])}"
        if may_be_classes and len(present) <= FEW_VALUES:
            fractions = present[present.str.fullmatch(r"\d+[.,]\d*[1-9]0*")]
            if len(twins := fractions[fractions.str.rstrip("0").duplicated(keep=False)]):
                return f"the classes {listed(map(quoted, twins))} would merge as numbers"
            words = [cell for cell in self.markers if cell.lower() in ("none", "nil")]
            if words and not has_fractions:
                return f"{words[0]!r} may be a class"
        return None

    def _refuse(self, is_bad: pd.Series | Array, reason: str) -> None:
        if is_bad.any():
            for line, cell in self.cells[self.cells.isin(self.present[is_bad])].items():
                fault = f"has {quoted(cell)} in column {self.name!r}, {reason}"
                self.faults.setdefault(line, fault)

    def _numbers(self, decimal: str) -> pd.Series:
        unit, fits, other = self.format.unit, self.fits, numbers.OTHER_MARK[decimal]
        values, is_plain = numbers.parse(self.bare[fits[decimal]], decimal)
        values = values.reindex(self.present.index)
        reason = f"but the decimal mark is a {_MARK_NAMES[decimal]} (decimal={decimal!r})"
        self._refuse(fits[other] & ~fits[decimal], reason)
        self._refuse(values.isna(), f"which holds numbers{f' in {unit!r}' * bool(unit)}")
        if unit:
            self._refuse(numbers.lacks(unit, self.present, values), f"whose unit is {unit!r}")
        if unit or not is_plain:
            examples = values[self.present.str.contains(unit or other, regex=False)].dropna()
            for line, value in examples.head(1).items():
                self.notes.append(
                    f"Column {self.name!r} was read as plain numbers: "
                    f"{quoted(self.cells[line])} is {value:.15g}."
                )
        return values

    def _dates(self) -> pd.Series:
        day_first, shown = self.format.day_first, self.present.index
        values = dates.parse(self.present, day_first is not False)
        if day_first is None and dates.have_an_order(self.present):
            other = dates.parse(self.present, day_first=False)
            shown = shown[values.fillna(0) != other.fillna(0)]
            if len(shown) and values.count() == other.count():
                raise ValueError(self._doubt(shown[0], "the day or the month"))
            if len(shown):
                self.format = replace(self.format, day_first=bool(values.count() > other.count()))
                values = values if self.format.day_first else other
            if dates.may_be_year_first(self.present, values):
                raise ValueError(self._doubt(self.present.index[0], "the year"))
        self._refuse(values.isna(), "which holds dates")
        for line, days in values[shown if len(shown) else values.index].dropna().head(1).items():
            meaning = (
                f"fractions of a day: {quoted(self.cells[line])} is {days:.3g}"
                if values.dropna().between(0, 1, "left").all()
                else f"days since 1970: {quoted(self.cells[line])} is {dates.in_words(days)}"
            )
            self.notes.append(f"Column {self.name!r} was converted to {meaning}.")
        return values

    def _doubt(self, line: int, what: str) -> str:
        return (
            f"{self.where(line)}, which is ambiguous: the column does not show whether "
            f"{what} comes first. Write the dates as in 2024-01-31, or pass day_first=True or "
            f"day_first=False if the year is last, or text=[{self.name!r}] if these are not dates."
        )

    def _labels(self) -> pd.Series:
        if self.markers:
            self.notes.append(
                f"Column {self.name!r} has {listed(map(quoted, self.markers))} in "
                f"{counted(self.markers.total(), 'row')}, read as missing. "
                f"If that is a label, pass text=[{self.name!r}]."
            )
        if len(twins := self.present[self.present.str.lower().duplicated(keep=False)]):
            self.notes.append(
                f"Column {self.name!r} has labels that differ only in case, such as "
                f"{listed(map(quoted, twins), 4)}. They were kept apart."
            )
        return self.present


def examine(cells: Mapping[str, pd.Series], day_first: bool | None = None) -> dict[str, Column]:
    with ThreadPoolExecutor(cpu_count()) as pool:  # Arrow works without Python's lock
        started = {name: pool.submit(Column, each, day_first) for name, each in cells.items()}
    return {name: column.result() for name, column in started.items()}


def find_decimal_mark(columns: Iterable[Column], separator: str) -> str | None:
    """The mark that most of the file's numbers call for, or None if it makes no difference."""
    numeric = [column for column in columns if column.format.kind == "number"]
    lead = sum(
        column.count(column.fits["."]) - column.count(column.fits[","]) for column in numeric
    )
    if lead:
        return "." if lead > 0 else ","
    # Between commas, a lone 1.234 is safe to take at face value.
    marks = "," if separator == "," else "[.,]"
    for column in numeric:
        fits_both = column.fits["."] & column.fits[","]
        for line in column.bare.index[fits_both & column.bare.str.contains(marks)]:
            raise ValueError(
                f"{column.where(line)}, and the file does not show whether that mark "
                "sets off decimals or thousands. Pass decimal='.' or decimal=','."
            )
    return None
