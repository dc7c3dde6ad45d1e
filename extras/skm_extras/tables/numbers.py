"""Numbers as people write them: with either decimal mark, thousands marks and units."""

import re

import numpy as np
import pandas as pd

OTHER_MARK = {".": ",", ",": "."}
CURRENCIES = "$€£¥₹"
# With one of these, 5 is not 5, so a cell that lacks it is on another scale.
MULTIPLIERS = {"%", "‰", "k", "K", "M", "B", "mn", "bn", "Mio", "thousand", "million", "billion"}
CODE = r"0\d+|\d{16,}"  # as a number it would lose digits

_SPACE = "[ \xa0\u2009\u202f]"
_WITH_UNIT = (
    rf"^[-−+]?([{CURRENCIES}]){_SPACE}?[-−]?[\d.,]+$"
    rf"|^[-−+]?\d[\d.,]*{_SPACE}?([^\d\s.,+-]\D{{0,7}})$"
)


def pattern(decimal: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:[{OTHER_MARK[decimal]}'’]|{_SPACE})\d{{3}})+"
    return rf"[-−+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


def is_number(cell: str) -> bool:
    return any(re.fullmatch(pattern(mark), cell) for mark in OTHER_MARK)


def parse(cells: pd.Series, decimal: str) -> tuple[pd.Series, bool]:
    """Of cells that fit the mark's pattern, and whether all were plain. An overflow gives NaN."""
    is_plain = not cells.str.contains(f"[^-+0-9eE{decimal}]").any()
    if not is_plain:
        cells = cells.str.replace("−", "-").str.replace(rf"[^-+\deE{decimal}]", "", regex=True)
    with_points = cells if decimal == "." else cells.str.replace(",", ".")
    # Arrow is faster, but only Python knows the digits of other scripts.
    values = with_points.astype("float64[pyarrow]" if is_plain else object).to_numpy(float)
    return pd.Series(np.where(np.isfinite(values), values, np.nan), cells.index), is_plain


def shared_unit(cells: pd.Series) -> str:
    """The unit or currency beside most of the cells, or an empty string."""
    units = cells[cells.str.fullmatch(_WITH_UNIT)].str.replace(_WITH_UNIT, r"\1\2", regex=True)
    counts = units.value_counts()
    return "".join(counts.index[2 * counts > len(cells)])


def without(unit: str, cells: pd.Series) -> pd.Series:
    return cells.str.replace(unit, "", n=1).str.strip() if unit else cells


def lacks(unit: str, cells: pd.Series, values: pd.Series) -> pd.Series:
    """Which bare numbers cannot be taken to be in the unit: as 900 beside 5k, or beside 5 kg."""
    has_unit, sizes = cells.str.contains(unit, regex=False), values.abs()
    bare = ~has_unit & (sizes > 0) & (unit not in CURRENCIES)
    if unit in MULTIPLIERS:
        return bare
    return bare & ((sizes > 10 * sizes[has_unit].max()) | (sizes < sizes[has_unit].min() / 10))
