"""The ways of writing numbers, dates and durations that the reader knows."""

import contextlib
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skm._checks import Array

OTHER_MARK = {".": ",", ",": "."}
CURRENCIES = "$€£¥₹"
MULTIPLIERS = {"%", "‰", "k", "K", "M", "B", "mn", "bn", "Mio", "thousand", "million", "billion"}
# Surely an amount, even if no convention reads what stands beside its digits, such as a sign.
AMOUNT = r"[^\w.,]{1,3}\d[\d,]*[.,]\d+\D{0,8}|\d[\d,]*[.,]\d+\D{1,8}|\W?\d[\d.,]* ?(?i:cr|dr)\.?"
UNIT = re.compile(
    rf"[-+(]?([A-Z]{{0,2}}[{CURRENCIES}]|[A-Z]{{3}}(?= .*[.,]\d\d$)) ?[-(]?[\d.,' ]+[-)]?"
    r"|[-+(]?\d[\d.,' ]*+(?!(?i:cr|dr)\.?$)([^\d\s.,()+-][^\d()+-]{0,7})[-)]?"
)
ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full width
ASCII |= str.maketrans("−–‐’\xa0\u2009\u202f", "---'   ")
ALIKE = str.maketrans("0123456789", "1" * 10)

MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|[12]\d{3}[-/]\d\d"
    rf"|\d\d?/[12]\d{{3}}|\d\d?[-/. ]+{MONTH}[-/. ]+(?:\d{{4}}|\d\d)"
    rf"|{MONTH}(?:\.? \d\d?,? |[-/. ]+)\d{{4}}|\d\d?{MONTH}(?:\d{{4}}|\d\d)"
    r"|[12]\d{3}[-/ ]?q[1-4]|q[1-4][-/ ]?[12]\d{3})"
)
CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|\+\d\d(?::?\d\d)?))?"
TIME = rf"{CLOCK}(?: ?-(?:0\d|1[0-2])(?::?\d\d)?)?"  # without a date, 09:00-11:00 is a span
MOMENT = rf"(?i:{DATE}(?:(?:T|,? +){TIME})?|{CLOCK})"
DURATION = r"(?:-?\d+ days?,? \+?)?\d+:\d\d:\d\d(?:\.\d+)?"
WITH_SHORT_YEAR = r"\d\d?(?:[-/. ]+\w+[-/. ]+|[A-Za-z]+)\d\d(?:\D.*)?"
ORDERS = {
    "d/m/y": ["%d %m %Y", "%d %m %y"],
    "m/d/y": ["%m %d %Y", "%m %d %y"],
    "y/m/d": ["%y %m %d"],
}
IN_ANY_ORDER = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y"]
CENTURY, CENTURY_STARTS = 36_525, (-14_610, -365)  # in days: Excel's from 1930, Python's from 1969


@dataclass(frozen=True)
class Format:
    """A convention. None stands for what a column has not shown."""

    kind: str  # number, date, duration or text
    as_written: bool = False  # of text: only an empty cell is missing
    unit: str | None = ""
    decimal: str | None = None
    order: str | None = None
    century: float | None = None  # the first day that a two-digit year can stand for

    def __str__(self) -> str:
        parts = {"in": self.unit, "with the decimal mark": self.decimal, "as": self.order}
        return " ".join([f"{self.kind}s", *(f"{word} {x!r}" for word, x in parts.items() if x)])

    def parse(self, cells: pa.Array) -> Array:
        """With NaN for a cell that does not fit. Dates and durations come as days."""
        if self.decimal:
            return _numbers(cells, self.decimal, (self.unit or "").translate(ASCII))
        if self.order:
            return _dates(cells, self.order)
        valid = pd.Series(cells, dtype="str").where(
            lambda x: x.str.fullmatch(rf"{DURATION}|-?\d+ days?")
        )
        return (pd.to_timedelta(valid, errors="coerce") / pd.Timedelta(days=1)).to_numpy()


def to_try(sample: list[str], given: Format | None, day_first: bool | None) -> list[Format]:
    """The conventions that `given` leaves open, or else those that fit a quarter of the sample."""
    shapes = Counter("\0".join(sample).translate(ASCII).translate(ALIKE).split("\0"))
    units = Counter[str]()
    for found in filter(None, map(UNIT.fullmatch, shapes)):
        units[found[1] or found[2]] += shapes[found[0]]
    unit = "".join(each for each, n in units.items() if 2 * n > len(sample))
    unit = given.unit if given and given.unit is not None else unit
    ways = _patterns(unit, day_first)
    if given:
        alike = [replace(way, century=given.century) for way in ways if way.kind == given.kind]
        return [x for x in alike if (x.decimal, x.order) == (given.decimal, given.order)] or alike
    return [
        way
        for way, pattern in ways.items()
        if 4 * sum(n for shape, n in shapes.items() if pattern.fullmatch(shape)) > len(sample)
    ]


@cache
def _patterns(unit: str, day_first: bool | None) -> dict[Format, re.Pattern[str]]:
    orders = ORDERS if day_first is None else ["d/m/y" if day_first else "m/d/y"]
    ways = {Format("number", False, unit, x): f"{number_pattern(x, unit)}|{AMOUNT}" for x in ".,"}
    ways |= {Format("date", order=x): MOMENT for x in orders} | {Format("duration"): DURATION}
    return {way: re.compile(pattern) for way, pattern in ways.items()}


def must_be_written(unit: str, is_given: bool) -> bool:
    """Whether a bare number is bad beside this unit. Beside 5k or 5%, 5 is on another scale."""
    return unit in MULTIPLIERS or not (is_given or unit in CURRENCIES)


def is_currency(unit: str) -> bool:
    return unit.endswith(tuple(CURRENCIES))


@cache
def number_pattern(decimal: str, unit: str = "") -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{OTHER_MARK[decimal]}' ]\d{{3}})+"
    digits = rf"(?:(?:{whole})(?:[{decimal}]\d+)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    before, after = (f"(?:{re.escape(unit)} ?)?", f"(?: ?{re.escape(unit)})?") if unit else ("", "")
    amount = before + digits + after
    sign = re.escape(unit)
    nil = f"|{sign} *-|- *{sign}" if is_currency(unit) else ""  # how accountants write 0
    return rf"(?:{before}[-+]?{amount}|{amount}-|{before}\({amount}\)|[-+]?\d+[{decimal}]{nil})"


def is_number(cell: str) -> bool:
    return any(re.fullmatch(number_pattern(mark), cell) for mark in OTHER_MARK)


def is_evenly_spaced(days: Array) -> bool:
    """Whether the dates run in equal steps, as far as months are equal."""
    steps = np.diff(np.unique(np.floor(days[~np.isnan(days)])))
    return len(steps) >= 3 and steps.max() <= 31 / 28 * steps.min()


def in_century(days: Array, is_short: Array, way: Format) -> tuple[Format, Array] | None:
    """A century fits if it puts two-digit years within 80 years. Those that fit must agree."""
    fitting: dict[int, Array] = {}
    for start in CENTURY_STARTS if way.century is None else [way.century]:
        moved = days.copy()
        moved[is_short] -= (days[is_short] - start) // CENTURY * CENTURY
        span = round(np.ptp(moved[is_short])) if is_short.any() else 0
        if way.century is not None or span < 0.8 * CENTURY:
            fitting.setdefault(span, moved)
    if len(fitting) != 1:
        return None
    (moved,) = fitting.values()
    return replace(way, century=float(np.nanmin(moved) + np.nanmax(moved) - CENTURY) / 2), moved


def _numbers(cells: pa.Array, decimal: str, unit: str) -> Array:
    if not unit and not pc.any(pc.match_substring(cells, OTHER_MARK[decimal])).as_py():
        with contextlib.suppress(pa.ArrowInvalid):  # most columns are plain, and this is quicker
            return _finite(cells, decimal)
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pa.array(
            [cell and cell.translate(ASCII) for cell in cells.to_pylist()], pa.string()
        )
    fits = pc.match_substring_regex(cells, f"^{number_pattern(decimal, unit)}$")
    cells = pc.if_else(fits, cells, None)
    for mark in filter(None, (unit, OTHER_MARK[decimal], " ", "'")):
        cells = pc.replace_substring(cells, mark, "")
    cells = pc.if_else(pc.equal(cells, "-"), "0", cells)
    is_negative = pc.not_equal(pc.ascii_trim(cells, "(-"), cells).fill_null(False)
    return np.where(is_negative, -1, 1) * _finite(pc.ascii_trim(cells, "()+-"), decimal)


def _finite(cells: pa.Array, decimal: str) -> Array:
    with_points = cells if decimal == "." else pc.replace_substring(cells, ",", ".")
    values = np.asarray(with_points.cast(pa.float64()))
    return np.where(np.isfinite(values), values, np.nan)


def _dates(cells: pa.Array, order: str) -> Array:
    """The date and the time apart, as each has few values. A time alone is a fraction of a day."""
    with contextlib.suppress(pa.ArrowInvalid):  # most dates are in ISO 8601, and this is quicker
        return np.asarray(cells.cast(pa.timestamp("us")).cast(pa.int64())) / 86_400e6
    valid = pd.Series(cells, dtype="str").where(lambda each: each.str.fullmatch(MOMENT))
    date = valid.str.replace(rf"(?i)(?:^|T|,? +){TIME}$", "", regex=True)
    time = "1970-01-01 " + valid.str.replace(rf"(?i)^{DATE}(?:$|T|,? +)", "", regex=True)
    date = date.str.replace(r"(\d)([A-Za-z]{3,})(\d)", r"\1 \2 \3", regex=True)
    date = date.str.replace(r"([A-Za-z]{3})[A-Za-z]*[-/., ]+|[-/., ]+", r"\1 ", regex=True)
    if date.str.contains("[Qq]").any():  # a quarter stands for its first month
        for quarter, month in enumerate([1, 4, 7, 10], 1):
            date = date.str.replace(f"[Qq]{quarter}", f" {month} ", regex=True)
        date = date.str.replace("  ", " ").str.strip()
    days = 0 if set(date.dropna()) == {""} else _days(date, ORDERS[order] + IN_ANY_ORDER)
    return days + _days(time, ["mixed"])


def _days(cells: pd.Series, formats: list[str]) -> Array:
    """By the first format that fits."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    found = (pd.to_datetime(distinct, format=x, utc=True, errors="coerce") for x in formats)
    moments = reduce(lambda first, other: first.where(first.notna(), other), found)
    return np.where(moments.isna(), np.nan, moments.as_unit("us").asi8 / 86_400e6)[codes]
