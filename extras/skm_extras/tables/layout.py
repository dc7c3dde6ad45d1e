"""How a training file was read, so that a file of new rows is read alike."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from skm_extras.tables.columns import Column
from skm_extras.tables.conventions import CENTURY_STARTS, Format
from skm_extras.tables.grid import Grid, Options
from skm_extras.tables.table import Table, good_rows
from skm_extras.tables.text import SEPARATORS


@dataclass(frozen=True)
class Layout:
    features: dict[str, Format]
    target: Format | None
    encoding: str | None
    sep: str | None

    @classmethod
    def of(cls, table: Table) -> Self:
        formats, options = {x.name: x.format for x in table.columns.values()}, table.grid.options
        features = {name: formats[name] for name in table.X}
        return cls(features, formats[table.y.name], options.encoding, options.sep)

    @classmethod
    def from_stored(cls, stored: dict[str, Any], version: int) -> Self:
        if version == 1:  # it had one decimal mark for the file, and Python's century
            for way in stored["features"].values():
                way["order"] = {True: "d/m/y", False: "m/d/y", None: None}[way.pop("day_first")]
                way["decimal"] = stored["decimal"] if way["kind"] == "number" else None
                way["century"] = CENTURY_STARTS[1] if way["kind"] == "date" else None
        features = {name: Format(**way) for name, way in stored["features"].items()}
        target = Format(**stored["target"]) if stored.get("target") else None
        return cls(features, target, stored["encoding"], stored["sep"])

    def read(self, path: Path, options: Options) -> tuple[pd.DataFrame, Grid]:
        """The features of the good rows, by line. `options` overrule what was stored."""
        if not options.sep and self.sep not in (None, *SEPARATORS):
            options = replace(options, sep=self.sep)
        try:
            grid = Grid(path, self.features, options, keep_empty=True)
        except UnicodeError:
            options = replace(options, encoding=options.encoding or self.encoding)
            grid = Grid(path, self.features, options, keep_empty=True)
        columns = {
            name: Column(
                grid, grid.find(name), replace(way, decimal=options.decimal or way.decimal)
            )
            for name, way in self.features.items()
        }
        X = good_rows(grid, columns, "decimal= or day_first=")
        if X.empty:
            raise ValueError(" ".join(["No rows are left.", *grid.notes]))
        return X, grid
