"""A benchmark's table, kept in `results/` and written into the docs."""

from collections.abc import Sequence
from typing import Any

from skm_study.project import folders, records
from skm_study.publish import documents


def store_some(name: str, row: dict[str, Any], order: Sequence[str]) -> None:
    """Add or replace one row of a table. `order` lists the values of its first column.

    A table names one machine, so rows from another are dropped.
    """
    path = folders.published().results / "benchmarks" / f"{name}.json"
    stored = folders.read_json(path, {})
    earlier = stored["rows"] if stored.get("hardware") == records.hardware() else []
    by_title = {next(iter(each.values())): each for each in [*earlier, row]}
    store(name, [by_title[title] for title in order if title in by_title])


def store(name: str, rows: list[dict[str, Any]]) -> None:
    """Keep a table, and write it into the docs."""
    print(*rows, sep="\n")
    path = folders.published().results / "benchmarks" / f"{name}.json"
    folders.write_json(path, {"hardware": records.hardware(), "rows": rows})
    documents.refresh()
