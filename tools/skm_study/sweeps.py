"""A sweep's table: trained over seeds, or read from disk if the same experiment made it."""

import io
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from skm_study import StaleTable, digests, folders, records, seeds, workers
from skm_study.folders import Folder

Experiment = Callable[..., list[dict[str, Any]] | pd.DataFrame]
Grid = Mapping[str, Sequence[Any]]

# What must be as it was for a stored table to serve, by the value of SKM_REUSE.
MUST_MATCH = {
    "resume": ("table", "experiment", "library", "versions"),
    "figures": ("table", "experiment", "library"),
    "refactored": ("table", "experiment"),
}
CAUSES = {
    "table": "was edited",
    "experiment": "was made by an experiment whose code or parameters have since changed",
    "library": "was made by library code that has since changed",
    "versions": "was made by other versions of the libraries",
}


class Sweeps:
    """One section's. It writes to `out`, whose files will replace those in `destination`."""

    def __init__(self, number: str, out: Folder, destination: Folder) -> None:
        self.number, self.out, self.destination = number, out, destination
        self.reuse = os.environ.get("SKM_REUSE", "")
        self.trains = self.reuse in ("", "resume")
        self.files: list[str] = []
        self.modules: set[str] = set()  # of the library, that the experiments name

    def table(
        self, experiment: Experiment, base_seed: int, runs: Sequence[int], grid: Grid
    ) -> pd.DataFrame:
        file, reading = f"{self.number}_{experiment.__name__}.csv", digests.Reading()
        record = {
            "experiment": digests.of(reading.plain([experiment, base_seed, runs, grid])),
            "library": digests.of_library(reading.modules),
            "versions": digests.of(records.versions()),
        }
        if stored := self._stored(file, record):
            text, record["versions"] = stored
        else:
            rows = _trained(self.number, experiment, base_seed, runs, grid)
            text = rows.to_csv(index=False, float_format="%.6g", lineterminator="\n")
            self._write(self.destination.unfinished, file, text, record)
        self._write(self.out, file, text, record)
        self.files.append(file)
        self.modules |= reading.modules
        # Reading it back means that every figure and verdict follows from the stored digits.
        return pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])

    def _stored(self, file: str, record: dict[str, str]) -> tuple[str, str] | None:
        """The table, and the digest of the versions that made it."""
        places = [self.destination, self.destination.unfinished][: 1 + self.trains]
        cause = "is missing, or has no record of the experiment that made it"
        for folder in places if self.reuse else []:
            path, past = folder.results / file, folders.read_json(self._digests(folder), {})
            if file in past and path.exists():
                text = path.read_bytes().decode()
                now = record | {"table": digests.of(text)}
                changed = [key for key in MUST_MATCH[self.reuse] if now[key] != past[file][key]]
                if not changed:
                    return text, past[file]["versions"]
                cause = CAUSES[changed[0]]
        if not self.trains:
            raise StaleTable(f"results/{file} {cause}.")
        return None

    def _write(self, folder: Folder, file: str, text: str, record: dict[str, str]) -> None:
        folders.write_text(folder.results / file, text)
        past = folders.read_json(self._digests(folder), {})
        folders.write_json(
            self._digests(folder), past | {file: record | {"table": digests.of(text)}}
        )

    def _digests(self, folder: Folder) -> Path:
        return folder.results / f"{self.number}_digests.json"


def _trained(
    number: str, experiment: Experiment, base_seed: int, runs: Sequence[int], grid: Grid
) -> pd.DataFrame:
    cells = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    name, experiments = experiment.__name__, [partial(experiment, **cell) for cell in cells]
    results = workers.repeat(experiments, seeds.derived(base_seed, runs), f"{number} {name}")
    rows = []
    for run, of_run in zip(runs, zip(*results, strict=True), strict=True):
        for cell, found in zip(cells, of_run, strict=True):
            if not isinstance(found, list | pd.DataFrame):
                raise TypeError(f"{name} must return rows, as a list of dicts or a DataFrame")
            records = found if isinstance(found, list) else found.to_dict("records")
            rows += [{"seed": run} | cell | record for record in records]
    return pd.DataFrame(rows)
