"""A reader's own table, read and checked for section 16."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from skm_extras.blend.columns import read_numbers, sources_in
from skm_extras.datasets.tables import FOLDER, Problem
from skm_extras.tables.columns import FEW_VALUES
from skm_extras.tables.grid import Options
from skm_extras.tables.table import Table
from skm_extras.tables.wording import listed, on_lines
from skm_study.analyze import probing, questions
from skm_study.analyze.questions import Folds, Question
from skm_study.measure.standings import BLEND
from skm_study.project import StudyError, folders
from skm_study.project.parameters import Parameters

EXAMPLE = FOLDER / "credit_g.csv.gz"
FEWEST_ROWS, SMALLEST_CLASS = 30, 3
COMMON_SHARE = 0.1
CONSTANT = "Constant guess"
TOY = "This run is a toy: its models trained for only {} steps, so do not act on its results."


@dataclass(frozen=True)
class Analysis:
    table: Table
    everything: Problem
    sample: Problem  # on which the models are compared
    question: Question  # that the comparison answers
    folds: Folds


def options_in(settings: Parameters) -> Options:
    """A notebook has an empty string for one that is not set."""
    names = {field.name for field in fields(Options)}
    return Options(**{name: x for name, x in settings.items() if name in names and x != ""})


@contextmanager
def errors_for_users() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        hint = '\nGive such an option as SET="name=value" to make, or --set "name=value" to skm.'
        raise StudyError(f"{error}{hint if 'pass ' in str(error).lower() else ''}") from None


def load(settings: Parameters, folder: Path | None = None) -> Analysis:
    """The file's folder is no parameter, as the page and the record would give it away."""
    folder = folder or folders.this_run().table_folder
    group, seed = settings["group"], settings["seed"]
    dropped = [*settings["drop"], group] if group else settings["drop"]
    with errors_for_users():
        options = options_in(settings | {"drop": dropped})
        path = folder / (settings["csv"] or EXAMPLE)
        table = Table(path, settings["target"], options, keeps_individuals=True)
        task = _prepare_target(table, settings["task"])
        question = questions.asked(table, group, settings["folds"])
    everything = rows = Problem(table.X, table.y, task, question.groups)
    if question.times is not None and (undated := question.times.isna()).any():
        table.grid.notes.append(f"The comparison leaves out {undated.sum():,} rows without a date.")
        rows = rows.take(np.flatnonzero(~undated))
    sample = _sample(rows, settings["most_rows"], np.random.default_rng([seed, 0]), table)
    if len(sample.y) < FEWEST_ROWS:
        raise StudyError(f"A comparison needs {FEWEST_ROWS} rows, but there are {len(sample.y)}.")
    folds = question.split(sample, np.random.default_rng([seed, 1]))
    if fault := questions.fault_of(folds, sample):
        raise StudyError(f"{fault} They are for {question}, which GROUP= and FOLDS= change.")
    return Analysis(table, everything, sample, question, folds)


def other_questions(analysis: Analysis, settings: Parameters) -> list[Question]:
    """Those that would get another score. GROUP= and FOLDS= settle the question."""
    if settings["group"] or settings["folds"]:
        return []
    return probing.harder_questions(analysis.table, analysis.sample, settings["seed"])


def verdict(
    question: Question, scores: pd.DataFrame, others: pd.DataFrame | None, steps: int
) -> list[str]:
    """Paragraphs, from each model's scores in each fold, and the blend's on the other questions."""
    means = scores.groupby("model").mean()
    order = means["rmse" if "rmse" in means else "error"].sort_values(kind="stable").index
    rival = order.drop([BLEND, "The post's SKM", CONSTANT])[0]
    of_blend = f"For {question}, the {BLEND} has {_in_words(means.loc[BLEND])}."
    comparison = (
        f"The comparison of models is for {question}. The best other model, {rival}, has "
        f"{_in_words(means.loc[rival])}, and a constant guess has {_in_words(means.loc[CONSTANT])}."
    )
    for other, part in [] if others is None else others.groupby("question", sort=False):
        of_blend += f" For {other}, it has {_in_words(part.mean(numeric_only=True))}."
        if pd.notna(option := part.option.iloc[0]):
            comparison += f" To compare them for {other}, add {option}."
    return [TOY.format(steps), of_blend, comparison] if steps else [of_blend, comparison]


def _in_words(score: pd.Series) -> str:
    if "rmse" in score:
        return rmse_in_words(score.rmse, score.r2)
    return f"{score.error:.1%} wrong labels"


def rmse_in_words(rmse: float, r2: float) -> str:
    size = f"{rmse:,.0f}" if 1000 <= rmse < 1e12 else f"{rmse:.4g}"
    return f"an RMSE of {size}" + ("" if np.isnan(r2) else f" (R² = {r2:.2f})".replace("-", "−"))


def coverage_in_words(found: pd.DataFrame) -> str:
    """An interval without ends holds any target, so only the others count."""
    finite = found[np.isfinite(found.high_90 - found.low_90)]
    count = f"Of the {len(found):,} rows, {len(finite):,} have a finite 90% interval"
    held = finite.actual.between(finite.low_90, finite.high_90).mean()
    return f"{count}, and {held:.1%} of those hold the target." if len(finite) else f"{count}."


def stretch(found: pd.DataFrame) -> float:
    """By how much the 90% intervals of held-out rows must widen to hold 90% of their targets."""
    reach = (found.high_90 - found.low_90) / 2
    scores = ((found.actual - (found.low_90 + reach)).abs() / reach).dropna()
    return float(np.fmax(scores[np.isfinite(scores)].quantile(0.9, interpolation="higher"), 1))


def with_dates(rows: Problem, table: Table) -> Problem:
    """Days since 1970 as dates again, so that the blend can take their hour, weekday and month."""
    X = rows.X.copy()
    for name in X.columns:
        if table.columns[name].format.kind == "date":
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


def _prepare_target(table: Table, task: str) -> str:
    """Gives the task, and leaves out the classes that are too small to split."""
    y, notes, is_text = table.y, table.grid.notes, table.y.dtype.kind not in "if"
    if task == "regression" and is_text:
        raise ValueError(f"Regression needs numbers, but {y.name!r} is text. {' '.join(notes)}")
    if y.nunique() < 2:
        raise ValueError(f"The target {y.name!r} has only one value.")
    is_few = y.nunique() <= (FEW_VALUES if y.dtype.kind == "i" else 2)
    if task == "regression" or not (task or is_text or is_few):
        return "regression"
    if not (task or is_text) and y.nunique() > 2:
        notes.append(
            f"The numbers in {y.name!r} were taken as classes. TASK=regression undoes that."
        )
    is_small = y.map(y.value_counts()) < SMALLEST_CLASS
    if y[~is_small].nunique() < 2:
        raise ValueError(
            f"The target {y.name!r} needs two classes of {SMALLEST_CLASS} rows or more."
        )
    if is_small.any():
        notes.append(
            f"Left out {on_lines(y.index[is_small].tolist())}, as their classes have under "
            f"{SMALLEST_CLASS} rows: {listed(y[is_small].unique().tolist())}."
        )
    labels = y.astype(str) if y.dtype.kind == "f" else y  # scikit-learn takes no fractions
    table.X, table.y = table.X[~is_small], labels[~is_small]
    return "classification"


def _sample(rows: Problem, most_rows: int, rng: np.random.Generator, table: Table) -> Problem:
    """Without copies, which would flatter a model that looks up neighbours."""
    notes, rows = table.grid.notes, rows.take(rng.permutation(len(rows.y)))
    alike = rows.y.groupby(pd.util.hash_pandas_object(rows.X, index=False))
    # Equal rows are real observations if their targets differ, or if they are a large part of all.
    is_real = (alike.transform("nunique") > 1) | (
        alike.transform("size") > COMMON_SHARE * len(rows.y)
    )
    is_repeat = alike.cumcount() > 0
    if is_repeat.mean() > 0.5:
        notes.append(
            "Most rows repeat another row's features, so the repeats were taken for real "
            "observations, and kept."
        )
    elif (is_copy := is_repeat & ~is_real).any():
        notes.append(
            f"Left out {is_copy.sum():,} rows that repeat another row's features and target."
        )
        rows = rows.take(np.flatnonzero(~is_copy))
    if most_rows < len(rows.y):
        notes.append(f"The comparison uses a random sample of {most_rows:,} rows.")
    return rows.take(np.arange(min(len(rows.y), most_rows)))
