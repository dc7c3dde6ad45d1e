"""How a training file was read, so that a file of new rows is read alike."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skm_extras.tables.columns import Column
from skm_extras.tables.conventions import CENTURY_STARTS, OTHER_MARK, Format
from skm_extras.tables.grid import Grid, Options
from skm_extras.tables.table import CUSTOMARY_MARK, Table, good_rows
from skm_extras.tables.text import SEPARATORS


@dataclass(frozen=True)
class Layout:
    features: dict[str, Format]
    target: Format | None
    encoding: str | None
    sep: str | None
    missing: list[str]

    @classmethod
    def of(cls, table: Table) -> Self:
        formats, options = {x.name: x.format for x in table.columns.values()}, table.grid.options
        features = {name: formats[name] for name in table.X}
        return cls(
            features, formats[table.y.name], options.encoding, options.sep, options.missing_cells
        )

    @classmethod
    def from_stored(cls, stored: dict[str, Any], version: int) -> Self:
        if version == 1:  # it had one decimal mark for the file, and Python's century
            for way in stored["features"].values():
                way["order"] = {True: "d/m/y", False: "m/d/y", None: None}[way.pop("day_first")]
                way["decimal"] = stored["decimal"] if way["kind"] == "number" else None
                way["century"] = CENTURY_STARTS[1] if way["kind"] == "date" else None
        features = {name: Format(**way) for name, way in stored["features"].items()}
        target = Format(**stored["target"]) if stored.get("target") else None
        return cls(features, target, stored["encoding"], stored["sep"], stored.get("missing", []))

    def read(self, path: Path, options: Options) -> tuple[pd.DataFrame, Grid]:
        """The features of the good rows, by line. `options` overrule what was stored."""
        options = replace(options, missing=[*self.missing, *options.missing])
        if not options.sep and self.sep not in (None, *SEPARATORS):
            options = replace(options, sep=self.sep)
        try:
            grid = Grid(path, self.features, options)
        except UnicodeError:
            options = replace(options, encoding=options.encoding or self.encoding)
            grid = Grid(path, self.features, options)
        columns = {name: column_as(grid, name, way) for name, way in self.features.items()}
        X = good_rows(grid, columns, "decimal= or day_first=")
        if X.empty:
            raise ValueError(" ".join(["No rows are left.", *grid.notes]))
        return X, grid


def column_as(grid: Grid, name: str, way: Format) -> Column:
    """Training settles a decimal mark. That 1,125 has none, the new file must agree."""
    name, asked = grid.find(name), grid.options.decimal
    column = Column(grid, name, replace(way, decimal=asked or way.decimal))
    if way.decimal and not asked and way.decimal != CUSTOMARY_MARK.get(grid.separator):
        in_thousands = column.values[column.rows_with(f".*[{OTHER_MARK[way.decimal]}].*")]
        if len(in_thousands) and not np.isnan(in_thousands).any():
            return Column(grid, name, replace(way, decimal=None))
    return column
