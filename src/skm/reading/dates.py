"""Dates and times as days since 1970, which a model can order and subtract."""

import re
from collections.abc import Iterable

import pandas as pd

_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|(?:19|20)\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d"
    rf"|(?:\d\d?[-/. ]+)?{_MONTH}[-/. ]+(?:\d{{4}}|\d\d)|{_MONTH}\.? \d\d?,? \d{{4}}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d(?::?\d\d)?))?"
_MOMENT = re.compile(rf"(?:({_DATE})(?:$|T|,? +))?({_TIME})?", re.IGNORECASE)
_FORMATS = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y"]
_FORMATS_BY_DAY_FIRST = {True: ["%d %m %Y", "%d %m %y"], False: ["%m %d %Y", "%m %d %y"]}


def is_date(cell: str) -> bool:
    return _MOMENT.fullmatch(cell) is not None


def parse_dates(cells: Iterable[str], day_first: bool) -> dict[str, float]:
    """The days since 1970 of each valid cell. A time alone is a fraction of a day."""
    parts = {cell: match.groups("") for cell in cells if (match := _MOMENT.fullmatch(cell))}
    dates = pd.Series(sorted({date for date, _ in parts.values()}), dtype=object)
    plain = dates.str.replace(r"[-/., ]+", " ", regex=True)
    plain = plain.str.replace(r"([A-Za-z]{3})[A-Za-z]+", r"\1", regex=True)
    days = pd.Series(float("nan"), index=dates.index)
    for pattern in _FORMATS_BY_DAY_FIRST[day_first] + _FORMATS:
        days = days.fillna(_days(plain[days.isna()], pattern))
    day_of = dict(zip(dates, days, strict=True))
    if set(day_of) == {""}:
        day_of[""] = 0.0

    times = pd.Series(sorted({time for _, time in parts.values()}), dtype=object)
    fraction_of = dict(zip(times, _days("1970-01-01 " + times, "mixed"), strict=True)) | {"": 0.0}
    moments = {cell: day_of[date] + fraction_of[time] for cell, (date, time) in parts.items()}
    return {cell: moment for cell, moment in moments.items() if pd.notna(moment)}


def in_words(days: float) -> str:
    moment = _EPOCH + pd.Timedelta(int(days // 1) * 86_400, "s")
    return f"{moment.day} {moment.month_name()} {moment.year}"


def days_since_1970(moments: pd.Series) -> pd.Series:
    """Of any kind of date. One with no time zone counts as UTC."""
    return (pd.to_datetime(moments, utc=True).dt.as_unit("us") - _EPOCH).dt.total_seconds() / 86_400


def _days(cells: pd.Series, pattern: str) -> pd.Series:
    return days_since_1970(pd.to_datetime(cells, format=pattern, utc=True, errors="coerce"))
