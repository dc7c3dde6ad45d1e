"""Dates, times and durations as days, which a model can order and subtract."""

import pandas as pd

_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|(?:19|20)\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d"
    rf"|\d\d?[-/. ]+{_MONTH}[-/. ]+(?:\d{{4}}|\d\d)|{_MONTH}(?:\.? \d\d?,? |[-/. ]+)\d{{4}})"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d(?::?\d\d)?))?"
_MOMENT = rf"(?i:{_DATE}(?:(?:T|,? +){_TIME})?|{_TIME})"
_CLOCK = r"\d+:\d\d:\d\d(?:\.\d+)?"
DURATION = rf"-?\d+ days?,? \+?{_CLOCK}"
_FORMATS = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y"]
_FORMATS_BY_DAY_FIRST = {True: ["%d %m %Y", "%d %m %y"], False: ["%m %d %Y", "%m %d %y"]}


def are_dates(cells: pd.Series, day_first: bool | None) -> bool:
    """Whether half are, and not lap times such as 24:23, or versions such as 1.2.10."""
    if 2 * cells.str.fullmatch(_MOMENT).sum() < len(cells):
        return False
    if cells.str.fullmatch(r"(?:2[4-9]|[3-9]\d):\d\d(?::\d\d)?").any():
        return False
    short = cells[cells.str.fullmatch(r"\d\d?\.\d\d?\.\d\d?")]
    if day_first is not None or short.str.len().eq(8).all():
        return True
    moments = pd.to_datetime(short, format="%d.%m.%y", errors="coerce")
    return bool(moments.notna().all() and moments.dt.day.max() > 12)


def parse(cells: pd.Series, day_first: bool) -> pd.Series:
    """Days since 1970, or NaN. A time alone is a fraction of a day."""
    return _parse(cells, _FORMATS_BY_DAY_FIRST[day_first] + _FORMATS)


def have_an_order(cells: pd.Series) -> bool:
    return bool(cells.str.match(r"\d\d?[-/.]\d\d?[-/.]").any())


def may_be_year_first(cells: pd.Series, days: pd.Series) -> bool:
    """Whether cells such as 24-01-13 lie closer together with the year first than as `days`."""
    if not cells.str.match(r"\d\d[-/.]\d\d?[-/.]\d\d(?:\D|$)").all():
        return False
    other = _parse(cells, ["%y %m %d"])
    return bool(other.notna().all() and other.max() - other.min() < days.max() - days.min())


def parse_durations(cells: pd.Series) -> pd.Series:
    valid = cells.where(cells.str.fullmatch(rf"(?:{DURATION}|{_CLOCK}|-?\d+ days?)"))
    return pd.to_timedelta(valid, errors="coerce").dt.total_seconds() / 86_400


def in_words(days: float) -> str:
    moment = _EPOCH + pd.Timedelta(int(days // 1) * 86_400, "s")
    return f"{moment.day} {moment.month_name()} {moment.year}"


def days_since_1970(moments: pd.Series) -> pd.Series:
    """Of any kind of date. One with no time zone counts as UTC."""
    return (pd.to_datetime(moments, utc=True).dt.as_unit("us") - _EPOCH).dt.total_seconds() / 86_400


def _parse(cells: pd.Series, formats: list[str]) -> pd.Series:
    """The date and the time apart, since each has few distinct values."""
    valid = cells.where(cells.str.fullmatch(_MOMENT))
    date = valid.str.replace(rf"(?i)(?:^|T|,? +){_TIME}$", "", regex=True)
    time = valid.str.replace(rf"(?i)^{_DATE}(?:$|T|,? +)", "", regex=True)
    dates, times = (pd.Series(index=part.dropna().unique(), dtype=float) for part in (date, time))
    plain = dates.index.to_series().str.replace(r"[-/., ]+", " ", regex=True)
    plain = plain.str.replace(r"([A-Za-z]{3})[A-Za-z]+", r"\1", regex=True)
    for pattern in formats:
        dates = dates.fillna(_days(plain[dates.isna()], pattern))
    times = _days("1970-01-01 " + times.index.to_series(), "mixed")
    return (0.0 if list(dates.index) == [""] else date.map(dates)) + time.map(times).astype(float)


def _days(cells: pd.Series, pattern: str) -> pd.Series:
    return days_since_1970(pd.to_datetime(cells, format=pattern, utc=True, errors="coerce"))
