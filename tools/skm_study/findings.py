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

from skm_study import claims, prose, records, searches
from skm_study.claims import Claim
from skm_study.folders import Folder
from skm_study.guesses import Guesses

NOT_BORNE_OUT = "**This run does not bear out our summary here.** Its verdicts are:"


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
    lines = [f"- {prose.badge(x)}: {prose.statement(x)}. {prose.measured(x)}" for x in basis]
    return "\n".join([NOT_BORNE_OUT, "", *lines])


def of_run(folder: Folder) -> dict[str, str]:
    """The findings of the article and the README, by name."""
    judged = records.claims(folder)
    values = _counts(judged) | _search(folder) | _starts(folder) | _margins(judged)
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


def _search(folder: Folder) -> dict[str, Any]:
    if not (tables := records.tables(folder, "07_search", "07_trees")):
        return {}
    (trials, trees), values = tables, {"n_trials": tables[0].trial.nunique()}
    for name, n_features in zip(("few", "many"), trials.n_features.unique(), strict=True):
        best = {key: x.iloc[-1].mean() for key, x in searches.curves(trials, n_features).items()}
        boosted = trees[trees.n_features == n_features].groupby("model").test.mean()
        values |= {
            f"network_{name}": best["Network, best last layer"],
            f"skm_{name}": best["SKM"],
            f"plain_{name}": best["Network, usual last layer"],
            f"trees_{name}": boosted["Boosted trees"],
            f"rotated_{name}": boosted["Boosted trees, rotated"],
        }
    of_skm = trials[trials.model == "SKM"]
    winners = of_skm.loc[of_skm.groupby(["seed", "n_features"]).validation.idxmax()]
    values |= winners.median(numeric_only=True).add_prefix("best_").to_dict()
    return values | {"best_elu": winners.activation.eq("elu").mean()}


def _starts(folder: Folder) -> dict[str, Any]:
    """The seeds that learn the ring from a start on two directions, which no claim counts."""
    if not (tables := records.tables(folder, "17_starts")):
        return {}
    final = tables[0].query("directions == 2").groupby(["model", "seed"]).accuracy.last()
    learned = (final >= guesses_of(folder).failed_below).groupby("model").sum()
    return {"skm_told_two": learned["SKM"], "network_told_two": learned["Network"]}


def _margins(judged: list[Claim]) -> dict[str, Any]:
    """On the real tables, a claim's estimate is a ratio of errors."""
    ratios = {x["id"].rpartition("-")[2]: x for x in judged if x["id"].startswith("tables-beats-")}
    return {f"less_than_{rival}": 1 - _numbers(claim).value for rival, claim in ratios.items()}
