"""`skm predict`: from a run of `analyze` and a file of new rows to a file of predictions."""

import os
import warnings
from argparse import Namespace
from pathlib import Path

import pandas as pd

from skm_extras.tables import spreadsheets
from skm_extras.tables.files import Options
from skm_extras.tables.kept_model import MODEL, READING, KeptModel
from skm_extras.tables.rows import read_alike
from skm_extras.tables.wording import counted
from skm_study import StudyError, advice, folders, parameters, records, sources, your_table
from skm_study.folders import Folder

OPTIONS = ("encoding", "sep", "sheet", "decimal", "day_first", "skip_bad_rows")


def predict(request: Namespace) -> None:
    if not (request.run and request.csv):
        raise StudyError("Name a run and a file, as in RUN=runs/analyze-plants CSV=new.csv.")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # unused here, and it announces itself
    root, path = (Path(name).expanduser().resolve() for name in (request.run, request.csv))
    run, settings = Folder(root), parameters.parse(request.set or [])
    parameters.check_names(settings, OPTIONS)
    sources.find(sources.YOUR_TABLE).settings(settings)
    trained = _training_settings(run)
    out = request.out or run.root / "predictions" / f"{path.name.split('.')[0]}.csv"
    _check_out(out, [path, Path(trained["csv"]), *run.outputs_of(sources.YOUR_TABLE)])
    with your_table.errors_for_users():
        kept = KeptModel.load(run.models)
        X, others, grid = read_alike(path, kept.layout, Options(**your_table.given(settings)))
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = kept.predict(X)

    # A bad row keeps its place, with no prediction.
    result = found.astype(object).reindex(grid.lines)
    if grid.faults:
        result["problem"] = pd.Series({line: f"It {fault}." for line, fault in grid.faults.items()})
    result.insert(0, "line", result.index)
    taken = {name: f"{name} (input)" for name in result}
    spreadsheets.write(out, result.join(others.rename(columns=taken)))
    for note in dict.fromkeys([*grid.notes, *(str(each.message) for each in caught)]):
        print(note)
    print(
        f"Predicted {counted(len(found), 'row')}, with {found.far_from_training.sum():,} far from "
        f"the training data. The predictions are in {folders.shown(out)}"
    )


def _training_settings(run: Folder) -> parameters.Parameters:
    """Only of a run that can read new rows, and whose files are as it wrote them."""
    number, where = sources.YOUR_TABLE, folders.shown(run.root)
    settings = records.sections(run).get(number, {}).get("parameters", {})
    if not settings.get("csv"):
        raise StudyError(f"{where} is not a folder that `analyze` wrote. It names one as it ends.")
    recorded = records.sections(run)[number]["files"]
    found = records.digests(run.outputs_of(number))
    if all(name in found and found[name] == recorded.get(name) for name in (MODEL, READING)):
        return settings
    again = advice.to_run(sources.find(number), settings, out=f"{where}-again")
    raise StudyError(f"{where} lacks {MODEL} or {READING} as it wrote them. Run this:\n  {again}")


def _check_out(out: Path, needed: list[Path]) -> None:
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".xls"):
        raise StudyError(f"The predictions need the name of a CSV file, but got {out}.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in needed):
        raise StudyError(f"The predictions would replace {folders.shown(out)}. Name another file.")
