"""The blend on the development tables, beside the rivals of section 12."""

import pandas as pd
from development import SEEDS, folds_of
from storing import store

from skm_study.measure import intervals, standings
from skm_study.measure.standings import BLEND
from skm_study.rivals import contest
from skm_study.sweep import workers

RIVALS = ("Output layer", "Linear model", "SVM", "Nearest neighbours", "Random forest")
RIVALS += ("Boosted trees", "CatBoost")


def compete(seed: int) -> pd.DataFrame:
    table, whole, folds = folds_of(seed)
    scores = []
    for train, test in folds:
        entry = contest.Entry(train, seed)
        for name in (BLEND, *RIVALS):
            model = contest.MODELS[name](entry)
            scores.append({"table": table, "model": name} | contest.score(model, test, whole))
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


if __name__ == "__main__":
    scores = pd.concat(workers.repeat([compete], SEEDS, "tables")[0])
    store("development_tables", standing(scores))
