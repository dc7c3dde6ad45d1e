"""A sweep's table: trained over seeds, or read from disk if the same experiment made it."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from skm_study.project import StudyError, folders, records
from skm_study.project.folders import Folder, Run
from skm_study.sweep import digests, inputs, seeds, workers

Experiment = Callable[..., list[dict[str, Any]] | pd.DataFrame]
Grid = Mapping[str, Sequence[Any]]
Record = dict[str, Any]  # the digests of a table, its experiment, its files and the versions


class StaleTable(StudyError):
    """A page needs a table that today's experiment did not make."""


class Sweeps:
    """One section's. It writes to `out`, whose files will replace those in `destination`."""

    def __init__(self, number: str, run: Run) -> None:
        self.number, self.reuse = number, run.reuse
        self.out, self.destination = Folder(run.out), Folder(run.destination)
        self.trains = self.reuse not in ("figures", "refactored")
        self.records: dict[str, Record] = {}  # by the table's file

    def file_of(self, experiment: Experiment) -> str:
        return f"{self.number}_{experiment.__name__}.csv"

    def table(
        self, experiment: Experiment, base_seed: int, runs: Sequence[int], grid: Grid
    ) -> tuple[pd.DataFrame, bool]:
        """And whether it was read, in place of training."""
        file, reading = self.file_of(experiment), digests.Reading()
        self.records.pop(file, None)
        record: Record = {
            "experiment": digests.of(reading.plain([experiment, base_seed, runs, grid])),
            "files": inputs.library(),
            "versions": digests.of(records.versions()),
        }
        if stored := self.reuse and self._stored(file, record):
            text, record = stored
        else:
            named = list(map(folders.in_project, inputs.named_by(reading)))
            watch = partial(inputs.watched, named=named)
            rows, record["files"] = self._trained(experiment, watch, base_seed, runs, grid)
            text = rows.to_csv(index=False, float_format="%.6g", lineterminator="\n")
            self._write(self.destination.unfinished, file, text, record)
        self._write(self.out, file, text, record)
        self.records[file] = record
        # Reading it back means that every figure and verdict follows from the stored digits.
        return pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""]), bool(stored)

    def _stored(self, file: str, wanted: Record) -> tuple[str, Record] | None:
        """The table, if it is still good, and its record as of now."""
        others = {"resume": [self.destination.unfinished], "lab": [folders.published()]}
        fault = "is missing, or has no record of what it rests on"
        for folder in [self.destination, *others.get(self.reuse, [])]:
            path = folder.results / file
            past = folders.read_json(folder.digests_of(self.number), {}).get(file, {})
            if "files" in past and path.exists():
                text = path.read_bytes().decode()
                files = inputs.of(map(folders.from_project, past["files"])) | wanted["files"]
                now = wanted | {"table": digests.of(text), "files": dict(sorted(files.items()))}
                if not (fault := self._fault(past, now)):
                    mark = {"refactored": True} if files != past["files"] else {}
                    return text, past | {"files": now["files"]} | mark
        if not self.trains:
            raise StaleTable(f"results/{file} {fault}.")
        return None

    def _fault(self, past: Record, now: Record) -> str:
        if past["table"] != now["table"]:
            return "was edited"
        if past["experiment"] != now["experiment"]:
            return "was made by an experiment whose code or parameters have since changed"
        if self.reuse == "resume" and past["versions"] != now["versions"]:
            return "was made by other versions of the libraries"
        changed = {name for name, _ in past["files"].items() ^ now["files"].items()}
        if self.reuse == "refactored":
            changed = {name for name in changed if not name.endswith(".py")}
        return f"rests on what has since changed: {', '.join(sorted(changed))}" if changed else ""

    def _trained(
        self, experiment: Experiment, watch: Any, base_seed: int, runs: Sequence[int], grid: Grid
    ) -> tuple[pd.DataFrame, inputs.Files]:
        cells = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        calls = [partial(watch, workers.pickled(partial(experiment, **cell))) for cell in cells]
        name = experiment.__name__
        results = workers.repeat(calls, seeds.derived(base_seed, runs), f"{self.number} {name}")
        rows = []
        for place, run in enumerate(runs):
            for cell, of_cell in zip(cells, results, strict=True):
                found, _ = of_cell[place]
                if isinstance(found, pd.DataFrame):
                    found = found.to_dict("records")
                if not isinstance(found, list):
                    raise TypeError(f"{name} must return rows, as a list of dicts or a DataFrame")
                rows += [{"seed": run} | cell | row for row in found]
        return pd.DataFrame(rows), inputs.merged(files for each in results for _, files in each)

    def _write(self, folder: Folder, file: str, text: str, record: Record) -> None:
        folders.write_text(folder.results / file, text)
        path, record = folder.digests_of(self.number), record | {"table": digests.of(text)}
        folders.write_json(path, folders.read_json(path, {}) | {file: record})
