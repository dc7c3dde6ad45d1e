"""The sentences of findings.toml, with a run's numbers, if that run's verdicts bear them out."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from string import Formatter
from types import SimpleNamespace
from typing import Any

import pandas as pd

from skm_study.measure import intervals, searches, standings
from skm_study.project import records
from skm_study.project.folders import Folder
from skm_study.project.guesses import Guesses
from skm_study.verdicts import claims, prose
from skm_study.verdicts.claims import Claim

NOT_BORNE_OUT = "**This run does not bear out our summary here.** Its verdicts are:"
SEARCH_TABLES = ("18_search", "18_trees", "18_rotated", "18_advice")


@cache
def written() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def text(name: str, judged: Iterable[Claim], guesses: Guesses, values: Mapping[str, Any]) -> str:
    """Nothing, if the run lacks a section that the finding needs."""
    entry, by_id = written()[name], {claim["id"]: claim for claim in judged}
    fields = vars(guesses) | {"more_features": guesses.more_features, **values}
    fields |= {key: _numbers(claim) for key, claim in by_id.items()}
    needs = entry.get("rests_on", {})
    named = {field.split(".")[0] for _, field, *_ in Formatter().parse(entry["text"]) if field}
    if not named.union(needs) <= set(fields):
        return ""
    basis = [by_id[key] for key in needs]
    if all(
        claims.outcome(x) in needs[x["id"]].split(" or ") and x["low"] is not None for x in basis
    ):
        return re.sub(r" -(?=\d)", " −", entry["text"].format_map(fields))
    lines = [
        f"- {prose.badge(x)}: {prose.statement(x)}. {prose.measured(x)}. {prose.reason(x)}".strip()
        for x in basis
    ]
    return "\n".join([NOT_BORNE_OUT, "", *lines])


def of_run(folder: Folder) -> dict[str, str]:
    """The findings of the article and the README, by name."""
    judged = claims.stored(folder)
    values = _counts(judged) | _search(folder) | _among_noise(folder) | _tables(folder)
    values |= _medians(folder) | _steps(folder)
    names = [name for name in written() if not name.isdigit()]
    return {name: text(name, judged, guesses_of(folder), values) for name in names}


def guesses_of(folder: Folder) -> Guesses:
    """The settings of the run's main experiment, or if it has none, of its other sections."""
    made = records.sections(folder)
    settings: dict[str, object] = {}
    for number in sorted(made, key=lambda number: number == "07"):
        settings |= made[number]["parameters"]
    return Guesses.of(settings)


def _numbers(claim: Claim) -> SimpleNamespace:
    value = math.nan if claim["estimate"] is None else claim["estimate"]
    plain = {key: claim[key] for key in ("low", "high", "n")} | (claim["learned"] or {})
    return SimpleNamespace(value=value, points=100 * value, **plain)


def _counts(judged: list[Claim]) -> dict[str, Any]:
    counts = Counter(claims.outcome(claim) for claim in judged if prose.group(claim) == "post")
    return {f"n_{name}": counts[name] for name in claims.VERDICTS} | {"n_claims": counts.total()}


def _field(model: str) -> str:
    """As in "skm_with_penalty"."""
    return re.sub(r"\W+", "_", model.lower())


def _search(folder: Folder) -> dict[str, Any]:
    """Each model's accuracy with many columns, trained again, and rotated."""
    if not (tables := records.tables(folder, *SEARCH_TABLES)):
        return {}
    trials, trees, rotated, advice = tables
    values = {"n_trials": trials.trial.nunique()}
    best = searches.best(trials[trials.n_features == trials.n_features.max()]).mean()
    if "rotate" in trees:  # release 0.3.0 kept these rows with the other rotated ones
        rotated = pd.concat([rotated, trees[trees.n_features == trees.n_features.max()]])
    best["Boosted trees"] = rotated.query("model == 'Boosted trees' and not rotate").test.mean()
    values |= best.rename(_field).add_suffix("_many").to_dict()
    for name, (_, part) in zip(("again", "rotated"), rotated.groupby("rotate"), strict=True):
        values |= part.groupby("model").test.mean().rename(_field).add_suffix(f"_{name}").to_dict()
    cells = rotated.groupby(["model", "rotate"]).test.apply(intervals.mean)
    if math.isfinite(margin := max(cell.high - cell.value for cell in cells)):
        values["widest_margin"] = 100 * margin
    return values | _advice(advice, guesses_of(folder))


def _advice(rows: pd.DataFrame, guesses: Guesses) -> dict[str, Any]:
    """The settings that we advise, and how often each learned the ring with many columns."""
    values = {f"advice_{name}": rows[name].iloc[0] for name in ("batch_size", "epochs")}
    for model, runs in rows[rows.n_features == guesses.more_features].groupby("model"):
        settings = runs[["penalty", "learning_rate"]].iloc[0]
        values |= settings.add_prefix(f"{_field(model)}_").to_dict()
        values[f"{_field(model)}_learns"] = (runs.accuracy >= guesses.failed_below).sum()
    return values | {"n_fresh": rows.seed.nunique()}


def _among_noise(folder: Folder) -> dict[str, Any]:
    """On how many real tables the simpler models beat the SKM."""
    if not (tables := records.tables(folder, "17_real_tables")):
        return {}
    (rows,) = tables
    errors = standings.errors(rows.query("noise") if "noise" in rows else rows)  # as in 0.3.0
    return {
        "tables_won_by_trees": (errors["Boosted trees"] < errors.SKM).sum(),
        "tables_won_by_linear": (errors["Linear model"] < errors.SKM).sum(),
    }


def _medians(folder: Folder) -> dict[str, Any]:
    """Of the post's comparison, as in "nn_svc_median"."""
    tables = records.tables(folder, "07_accuracies")
    medians = tables[0].median(numeric_only=True) if tables else pd.Series()
    return medians.rename(_field).add_suffix("_median").to_dict()


def _steps(folder: Folder) -> dict[str, Any]:
    """How often each head learned the ring at the slow rate, as in "fixed_rows_slow"."""
    if not (tables := records.tables(folder, "17_steps")):
        return {}
    learned = (tables[0].accuracy >= guesses_of(folder).failed_below).groupby(tables[0].model)
    return {f"{_field(name)}_slow": f"{runs.sum()} of {len(runs)}" for name, runs in learned}


def _tables(folder: Folder) -> dict[str, Any]:
    """How the blend and the post's SKM compare with the SVM."""
    if not (tables := records.tables(folder, "12_tables")):
        return {}
    errors = standings.errors(tables[0])
    ratios = standings.geometric_mean(errors.div(errors.SVM, axis=0))
    return {
        "less_than_svm": 1 - ratios[standings.BLEND],
        "more_than_svm": ratios["The post's SKM"] - 1,
    }
