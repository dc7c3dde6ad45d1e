"""Columns that a model could only memorize: identifiers and free text."""

import re

import pandas as pd

_ENOUGH_TO_TELL = 20  # distinct values
_ID_WORDS = {"id", "uuid", "guid", "identifier"}
_COUNTER_WORDS = {"index", "number", "no", "nr", "num", "row", "#"}
_SAVED_INDEX = r"Unnamed: 0(\.\d+)*|index|level_0|__index_level_0__|\.\.\.1"  # by pandas or R


def why_unusable(values: pd.Series, is_text: bool) -> str | None:
    present = values.dropna()
    if not is_text and (present.to_numpy() % 1).any():
        return None
    counts = present.value_counts()
    distinct = f"{len(counts):,} distinct values in {len(present):,} rows"
    words = re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(values.name)).lower())
    is_varied = len(counts) >= _ENOUGH_TO_TELL and 3 * len(counts) > len(present)
    named_as_id = bool(_ID_WORDS.intersection(words[:1] + words[-1:]))

    if is_text:
        is_wordy = counts.index.str.count(r"\S+").to_numpy().mean() >= 4
        if is_wordy and len(counts) >= 5 and 3 * (counts == 1).sum() > len(counts):
            return "it is free text"
        if is_varied and (named_as_id or 2 * len(counts) > len(present)):
            return f"it looks like an identifier, with {distinct}"
    else:
        if named_as_id and (is_varied or len(counts) == len(present)):
            return f"it looks like an identifier, with {distinct}"
        if len(counts) == len(present) and re.fullmatch(_SAVED_INDEX, str(values.name)):
            return "it looks like a saved index"
        counts_up = is_varied and (present.diff() == 1).mean() >= 0.9
        from_the_top = len(counts) == len(present) and present.iloc[0] in (0, 1)
        if counts_up and (from_the_top or _COUNTER_WORDS.intersection(words)):
            return "it numbers the rows"
    return None
