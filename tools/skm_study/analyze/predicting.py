"""`skm predict`: from a run of `analyze` and a file of new rows to a file of predictions."""

import warnings
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, root_mean_squared_error

from skm_extras.tables import spreadsheets
from skm_extras.tables.conventions import Format
from skm_extras.tables.grid import Grid
from skm_extras.tables.kept_model import MODEL, READING, KeptModel
from skm_extras.tables.layout import column_as
from skm_extras.tables.wording import folded, listed
from skm_study.analyze import your_table
from skm_study.project import StudyError, advice, folders, parameters, records, sources
from skm_study.project.folders import Folder
from skm_study.sweep import digests

OPTIONS = ("encoding", "sep", "sheet", "decimal", "day_first", "skip_bad_rows", "missing")


def predict(request: Namespace) -> None:
    if not (request.run and request.csv):
        raise StudyError("Name a run and a file, as in RUN=runs/analyze-plants CSV=new.csv.")
    root, path = (Path(name).expanduser().resolve() for name in (request.run, request.csv))
    run, settings = Folder(root), parameters.parse(request.set or [])
    parameters.check_names(settings, OPTIONS)
    sources.find(sources.YOUR_TABLE).settings(settings)
    trained = _training_settings(run)
    out = (
        request.out or run.root / "predictions" / f"{Path(path.name.removesuffix('.gz')).stem}.csv"
    )
    source = digests.of(str(path))
    _check_out(out, run, None if request.out else source)
    with your_table.errors_for_users():
        kept = KeptModel.load(run.models)
        X, grid = kept.layout.read(path, your_table.options_in(settings))
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = kept.predict(X)
    with folders.drafting(out) as draft:
        spreadsheets.write(draft, _beside_the_input(found, grid, set(map(grid.find, X))))
        record = folders.read_json(run.predictions_record, {})
        folders.write_json(run.predictions_record, record | {_fingerprint(out, draft): source})

    for note in dict.fromkeys([*grid.notes, *(str(each.message) for each in caught)]):
        print(note)
    print(
        f"Rows predicted: {len(found):,}, of which {found.far_from_training.sum():,} are far from "
        f"the training data. The predictions are in {folders.shown(out)}"
    )
    if folded(trained["target"]) in map(folded, grid.cells):
        try:
            print(_score(found, grid, trained["target"], kept))
        except ValueError as error:
            print(f"There is no score. {error}")
    if trained.get("steps"):
        print(your_table.TOY.format(trained["steps"]))


def _beside_the_input(found: pd.DataFrame, grid: Grid, features: set[str]) -> pd.DataFrame:
    """A bad row keeps its place, with no prediction."""
    result = found.astype(object).reindex(sorted({*found.index, *grid.faults}))
    if grid.faults:
        result["problem"] = pd.Series({line: f"It {fault}." for line, fault in grid.faults.items()})
    result.insert(0, "line", result.index)
    others = {
        f"{name} (input)" if name in result else name: pd.array(cells, "str")
        for name, (cells, _) in grid.cells.items()
        if name not in features
    }
    return result.join(pd.DataFrame(others, grid.lines))


def _score(found: pd.DataFrame, grid: Grid, target: str, kept: KeptModel) -> str:
    has_labels = found.prediction.dtype.kind not in "if"
    way = kept.layout.target or (Format("text") if has_labels else Format("number", unit=None))
    column = column_as(grid, target, way)
    rows = found.assign(actual=pd.Series(column.settled(None), grid.lines)).dropna(subset="actual")
    if faults := sorted(x for x in column.faults.items() if x[0] in found.index):
        raise ValueError("Line {} {}.".format(*faults[0]))
    if rows.empty:
        raise ValueError("No row has a target.")
    opening = f"On the rows whose {target!r} is given ({len(rows):,})"
    if hasattr(kept.estimator, "classes_"):
        actual, classes = rows.actual, pd.Index(kept.estimator.classes_)
        if has_labels:  # a spreadsheet turns True into TRUE
            spelled = {folded(label): label for label in classes}
            actual = actual.astype(str).map(
                lambda x: x if x in classes else spelled.get(folded(x), x)
            )
        unseen = actual[~actual.isin(classes)].unique().tolist()
        remark = f" Training had no {listed(unseen)}." if unseen else ""
        return (
            f"{opening}, {(rows.prediction != actual).mean():.1%} of the labels are wrong.{remark}"
        )
    r2 = r2_score(rows.actual, rows.prediction) if rows.actual.nunique() > 1 else np.nan
    rmse = root_mean_squared_error(rows.actual, rows.prediction)
    score = your_table.rmse_in_words(rmse, r2)
    return f"{opening}, the model has {score}. {your_table.coverage_in_words(rows)}"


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


def _check_out(out: Path, run: Folder, source: str | None) -> None:
    """Only unedited predictions are replaced. Unless `out` was named, only those of that source."""
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".xls"):
        raise StudyError(f"The predictions need the name of a CSV file, but got {out}.")
    if not out.exists():
        return
    written: dict[str, str] = {}
    for record in run.root.parent.glob("*/.skm/predictions.json"):  # another model's may go too
        written |= folders.read_json(record, {})
    earlier = written.get(_fingerprint(out, out))
    if not earlier or source not in (None, earlier):
        what = "the predictions for another file" if earlier else "no untouched predictions"
        raise StudyError(f"{folders.shown(out)} holds {what}. Move it, or name another with OUT=.")


def _fingerprint(place: Path, content: Path) -> str:
    return digests.of([str(place), {place.name: records.digests([content])[content.name]}])
