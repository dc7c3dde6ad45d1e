"""What is in a table but is no data: identifiers, free text, and rows that sum up the others."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from skm._checks import Array
from skm_extras.tables.columns import Column
from skm_extras.tables.conventions import MONTH

MANY_VALUES, MANY_PEOPLE = 20, 6
IDENTIFIER = "an identifier"

_ID = r"(id|uuid|guid|identifier) .*|(.* )?(id|uuid|guid|identifier|email|mrn|ssn)|name"
_PERSON = (
    "(pt?)?id|(patient|u?subj(ect)?|participant|respondent|person|individual|cust(omer)?|client"
    "|user|account|member|student|employee|household|speaker) ?(id|no|nr|num|number|name|code|#)?"
)
_COUNTER = r"\b(index|number|no|nr|num|row)\b|#"
_SAVED_INDEX = r"Unnamed: 0(\.\d+)*|index|level_0|__index_level_0__|\.\.\.1|rownames"
_CODE = r"[^\W\d]\D*(\d+\D*|[\d_/-]+)|#\d+"  # a name and a number, as in INV-2023-17
_WITH_MONTH = rf"(?i)(?=.*\d)(?=.*(?<![a-z]){MONTH}(?![a-z])).{{5,40}}"
_MONTH_AS_NUMBER = r"(?:0?[1-9]|1[0-2])[.,](?:19|20)\d\d"
_UNREAD = (
    "in a pattern that cannot be read. Write dates as in 2024-01-31, and one number to a cell. "
    "Or pass {}, or {} if they are labels"
)
_TOTAL = "(?i)(totals?|sum|summe|gesamt):?"
_SUBTOTAL = "(?i)(sub|grand)[- ]?totals?:?"


def words_in(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def why_unusable(column: Column, is_wanted: bool) -> str | None:
    if not column.is_present.any():
        return "it has no values"
    if not is_wanted and (role := role_of(column)):
        keyword = "numbers" if column.readings else "text"
        return f"it looks like {role}. To keep it, pass {column.added_to(keyword)}"
    return None


def names_individuals(column: Column) -> bool:
    """Whether it is an identifier whose values each have several rows."""
    is_repeated = 0 < 2 * column.n_values <= column.is_present.sum()
    return is_repeated and role_of(column) == IDENTIFIER


def check_readable(column: Column) -> None:
    """Refuse a column that would otherwise be silently dropped, or taken for what it is not."""
    as_numbers, as_text = column.added_to("numbers"), column.added_to("text")
    if column.format.kind == "number":
        if (code := _code_for_missing(column.values, column.options.missing_numbers)) is not None:
            raise column.refusal(
                column.values == code,
                f"which lies far from all its other values. If it stands for a missing one, pass "
                f"{column.options.adding('missing', int(code))}, or else {as_numbers}",
            )
        if all(re.fullmatch(_MONTH_AS_NUMBER, x) for x in column.sample) and column.n_values > 2:
            raise column.refusal(column.is_present, _UNREAD.format(as_numbers, as_text))
    elif not column.readings and _has_unread_pattern(column):
        raise column.refusal(column.is_present, _UNREAD.format(column.added_to("drop"), as_text))


def _code_for_missing(values: Array, declared: list[float]) -> float | None:
    """A repeated value at one end, such as −200 or 999, that lies far from all the others."""
    if declared:
        values = np.where(np.isin(values, declared), np.nan, values)
    for end in np.fmin.reduce(values), np.fmax.reduce(values):
        is_end = values == end
        if end and end.is_integer() and np.count_nonzero(is_end) > 1:
            others = values[~is_end & ~np.isnan(values)]
            if len(others) and np.abs(others - end).min() > 2 * np.ptp(others) > 0:
                is_usual_code = end < 0 or set(f"{end:.0f}") == {"9"}
                if is_usual_code or len(np.unique(others)) >= MANY_VALUES:
                    return end
    return None


def _has_unread_pattern(column: Column) -> bool:
    """Digits in a pattern that the cells share, as in Jan-23 or 120/80, and that is no code."""
    sample = column.sample
    shapes = Counter(re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "1", cell)) for cell in sample)
    if not shapes or max(shapes.values()) < 0.9 * len(sample):
        return False
    if all(re.fullmatch(_WITH_MONTH, cell) for cell in sample):
        return True
    is_named = re.fullmatch(f"{_ID}|{_PERSON}", words_in(column.name))
    is_code = is_named or all(re.fullmatch(_CODE, cell) for cell in sample)
    has_digits = "1" in shapes.most_common(1)[0][0]
    return has_digits and not is_code and column.n_values >= MANY_VALUES


def role_of(column: Column) -> str | None:
    if column.readings and not column.is_whole:
        return None
    words, n_rows, n_values = words_in(column.name), column.is_present.sum(), column.n_values
    is_unique, is_many = n_values == n_rows, n_values >= MANY_VALUES
    if re.fullmatch(_ID, words) and (is_many or is_unique):
        return IDENTIFIER
    if re.fullmatch(_PERSON, words) and n_values >= MANY_PEOPLE:
        return IDENTIFIER if is_many or column.rows_with(r".*\d.*").any() else None
    if not column.readings:
        n_words = pc.mean(pc.count_substring_regex(column.present.drop_null()[:1000], r"\S+"))
        if n_values >= 5 and n_words.as_py() >= 4:
            counts = pd.Series(column.settled(None)).value_counts()
            if counts.eq(1).sum() > max(4, n_values / 3):
                return "free text"
        return IDENTIFIER if is_many and 2 * n_values > n_rows else None
    counts_up = is_many and 3 * n_values > n_rows and np.mean(np.diff(column.values) == 1) >= 0.9
    if counts_up and ((is_unique and column.values[0] in (0, 1)) or re.search(_COUNTER, words)):
        return "row numbers"
    return "a saved index" if is_unique and re.fullmatch(_SAVED_INDEX, column.name) else None


def totals(columns: list[Column], trusted: set[str]) -> dict[int, str]:
    """By line. The first column may name such a row, and in any case its numbers give it away."""
    first, lines = columns[0], columns[0].lines
    is_named = np.zeros(len(lines), bool)
    if not first.readings:
        is_named = first.rows_with(_SUBTOTAL)
        if (is_total := first.rows_with(_TOTAL))[-3:].any() and not is_total[:-3].any():
            is_named[-3:] |= first.rows_with(f"{_TOTAL}|average|mean")[-3:]
    n_sums, n_numbers, evidence = np.zeros((3, len(lines)))
    for column in (x for x in columns if x.format.kind == "number" and x.name not in trusted):
        is_code = np.isin(column.values, column.options.missing_numbers)
        is_number = ~(np.isnan(column.values) | is_code | is_named)
        values, n_numbers = np.where(is_number, column.values, 0), n_numbers + is_number
        sizes, half = np.abs(values), values.sum() / 2
        if (n_others := np.count_nonzero(sizes) - 1) > 1 and half:
            rows = np.flatnonzero(np.abs(values - half) <= 5e-4 * abs(half))  # sums are rounded
            n_sums[rows] += 1
            evidence[rows] += sizes[rows] / (sizes.sum() - sizes[rows]) * n_others
    # A cell may equal the others' sum by chance, but hardly one that is several times their size.
    is_sum = (evidence >= np.maximum(4, 1.5 * n_sums)) & (5 * n_sums >= n_numbers)
    return dict.fromkeys(lines[is_named | is_sum].tolist(), "sums up other rows")
