"""A reader's own table, read and checked for section 16."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from skm._checks import Array
from skm_extras.blend.columns import read_numbers, sources_in
from skm_extras.datasets.tables import FOLDER, N_FOLDS, Problem
from skm_extras.tables import Table, read_report
from skm_study import StudyError
from skm_study.parameters import Parameters

EXAMPLE = FOLDER / "credit_g.csv.gz"
FEWEST_ROWS = 30
FEWEST_GROUPS = 2 * N_FOLDS
NOT_FOR_THE_READER = ("seed", "csv", "target", "most_rows", "steps")


def path_of(settings: Parameters) -> Path:
    return Path(settings["csv"] or EXAMPLE)


def given(settings: Parameters) -> Parameters:
    """The reader's options. A notebook has an empty string for one that is not set."""
    return {name: x for name, x in settings.items() if name not in NOT_FOR_THE_READER and x != ""}


@contextmanager
def errors_for_users() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        hint = '\nGive such an option as SET="name=value" to make, or --set "name=value" to skm.'
        raise StudyError(f"{error}{hint if 'pass ' in str(error).lower() else ''}") from None


def load(settings: Parameters) -> tuple[Table, Problem, Problem]:
    """What the file holds, its rows without copies, and the sample on which models are compared."""
    with errors_for_users():
        table = read_report(path_of(settings), settings["target"], **given(settings))
    rows, n_copies = Problem(table.X, table.y, table.task, table.groups), table.X.duplicated().sum()
    rng = np.random.default_rng([settings["seed"], 0])
    if 2 * n_copies > len(table.y):
        table.notes.append(
            "Most rows repeat another row's features, so the repeats were taken for real "
            "observations, and kept. If they are mere copies, the scores are too good."
        )
        rows = rows.take(rng.permutation(len(table.y)))
    else:
        rows = rows.sample(len(table.y), rng)
        if n_copies:
            table.notes.append(f"Left out {n_copies:,} rows that repeat another row's features.")
    sample = rows.take(np.arange(min(len(rows.y), settings["most_rows"])))
    if len(sample.y) < len(rows.y):
        table.notes.append(f"The comparison uses a random sample of {len(sample.y):,} rows.")
    _check_comparable(sample, settings["seed"])
    return table, rows, sample


def folds(sample: Problem, seed: int) -> list[tuple[Array, Array]]:
    return sample.folds(np.random.default_rng([seed, 1]))


def with_dates(rows: Problem, table: Table) -> Problem:
    """Days since 1970 as dates again, so that the blend can take their hour, weekday and month."""
    X = rows.X.copy()
    for name in X.columns:
        if table.column_types[name] == "date":
            X[name] = pd.to_datetime((86_400_000 * X[name]).round().astype("Int64"), unit="ms")
    return replace(rows, X=X)


def with_calendar(rows: Problem, table: Table) -> Problem:
    """The same parts of each date as further columns, for the models that know no dates."""
    dated = with_dates(rows, table).X
    places = [place for place, dtype in enumerate(dated.dtypes) if dtype.kind == "M"]
    cycles = [source for place in places for source in sources_in(dated, place)[1:]]
    names = [f"{dated.columns[source.position]} [{source.part}]" for source in cycles]
    parts = pd.DataFrame(read_numbers(dated, cycles), dated.index, names)
    return replace(rows, X=rows.X.assign(**parts))


def _check_comparable(sample: Problem, seed: int) -> None:
    if len(sample.y) < FEWEST_ROWS:
        raise StudyError(f"A comparison needs {FEWEST_ROWS} rows, but there are {len(sample.y)}.")
    if sample.groups is not None and sample.groups.nunique() < FEWEST_GROUPS:
        raise StudyError(
            f"A comparison needs {FEWEST_GROUPS} groups, but {sample.groups.name!r} has "
            f"{sample.groups.nunique()}."
        )
    if any(sample.y.iloc[train].nunique() < 2 for train, _ in folds(sample, seed)):
        raise StudyError(
            f"With one fold held out, {sample.y.name!r} has only one value. Its other values are "
            "in too few rows or groups."
        )
