"""The blend on the development tables, beside its first release and the rivals of section 12."""

from functools import partial
from pathlib import Path

import estimator_work
import pandas as pd
import release
from development import SEEDS, folds_of
from storing import store

from skm_study import intervals, seeds, standings
from skm_study.rivals import contest
from skm_study.standings import BLEND

RELEASED = "The first release's blend"


def compete(old: Path, seed: int) -> pd.DataFrame:
    table, whole, folds = folds_of(seed)
    jobs = [(rows.has_classes, rows.X, rows.y, rows.groups, seed) for rows, _ in folds]
    released = release.call(old, partial(estimator_work.fitted, jobs))
    scores = []
    for (train, test), earlier in zip(folds, released, strict=True):
        entry = contest.Entry(train, seed)
        models = {name: contest.MODELS[name](entry) for name in (BLEND, *standings.RIVALS)}
        for name, model in (models | {RELEASED: earlier}).items():
            row = {"table": table, "model": name} | contest.score(model, test, whole)
            if name == BLEND and not whole.has_classes:
                row |= contest.coverage(model, train, test)
            scores.append(row)
    return pd.DataFrame(scores)


def standing(scores: pd.DataFrame) -> list[dict[str, str]]:
    errors = standings.errors(scores)
    log_loss = scores.pivot_table("log_loss", "table", "model").mean()
    rows = []
    for name in standings.geometric_mean(errors).sort_values().index:
        ratio = intervals.ratio(errors[BLEND], errors[name])
        compared = {
            "The blend's error ÷ its own": f"{ratio.value:.3f}",
            "95% interval": f"{ratio.low:.3f} to {ratio.high:.3f}",
            "Tables where it beats the blend": str((errors[name] < errors[BLEND]).sum()),
        }
        row = {"Model": name} | (dict.fromkeys(compared, "") if name == BLEND else compared)
        rows.append(row | {"Log loss": f"{log_loss[name]:.3f}" if name in log_loss else ""})
    return rows


def coverage(scores: pd.DataFrame) -> list[dict[str, str]]:
    by_table = scores.filter(regex="table|held_").dropna().groupby("table").mean()
    return [
        {
            "Interval": f"{name.removeprefix('held_')}%",
            f"Holds, on average over {len(held)} tables": f"{held.mean():.1%}",
            "Least": f"{held.min():.1%}",
            "Most": f"{held.max():.1%}",
        }
        for name, held in by_table.items()
    ]


if __name__ == "__main__":
    with release.checked_out() as old:
        scores = pd.concat(seeds.repeat([partial(compete, old)], SEEDS)[0])
    store("development_tables", standing(scores))
    store("development_coverage", coverage(scores))
