"""`skm predict`: from a run of `analyze` and a file of new rows to a file of predictions."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from skm.reading.files import Options
from skm.reading.rows import read_alike
from skm.reading.wording import counted
from skm_study import StudyError, folders, parameters, sources, spreadsheets, your_model, your_table
from skm_study.folders import Folder
from skm_study.run import advice, provenance

OPTIONS = ("encoding", "sep", "sheet", "decimal", "day_first", "skip_bad_rows")


def predict(run: Folder, path: Path, out: Path | None, assignments: Sequence[str]) -> None:
    settings = parameters.parse(assignments)
    parameters.check_names(settings, OPTIONS)
    sources.find(sources.YOUR_TABLE).settings(settings)
    trained = _training_settings(run)
    out = out or run.root / "predictions" / f"{path.name.split('.')[0]}.csv"
    _check_out(out, [path, Path(trained["csv"]), *run.outputs_of(sources.YOUR_TABLE)])
    kept = your_model.KeptModel.load(run)
    with your_table.errors_for_users():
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
    settings = provenance.read(run).get(number, {}).get("parameters", {})
    if not settings.get("csv"):
        raise StudyError(f"{where} is not a folder that `analyze` wrote. It names one as it ends.")
    if not all(path.exists() for path in your_model.paths(run)):
        cause = "does not hold a model with a record of how its file was read"
    elif any(
        path.name in edit
        for path in your_model.paths(run)
        for edit in provenance.edits(run, number)
    ):
        cause = "holds a model that was changed after the run"
    else:
        return settings
    raise StudyError(f"{where} {cause}. Run this again:\n  {advice.to_analyze(settings, run)}")


def _check_out(out: Path, needed: list[Path]) -> None:
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".xls"):
        raise StudyError(f"The predictions need the name of a CSV file, but got {out}.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in needed):
        raise StudyError(f"The predictions would replace {folders.shown(out)}. Name another file.")
