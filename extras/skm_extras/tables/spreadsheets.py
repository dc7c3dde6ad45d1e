"""CSV files that hold a user's text, and that a spreadsheet may open."""

import csv
import re
from pathlib import Path

import pandas as pd

from skm_extras.tables.conventions import is_number


def inert(cell: object) -> object:
    """Text that would run as a formula gets an apostrophe in front."""
    if isinstance(cell, str) and re.match(r"\s*[-=+@].", cell, re.DOTALL) and not is_number(cell):
        return f"'{cell}"
    return cell


def write(path: Path, frame: pd.DataFrame) -> None:
    """The byte order mark makes Excel read UTF-8."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(inert))
    text = safe.rename(columns=inert).to_csv(
        index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8-sig")
