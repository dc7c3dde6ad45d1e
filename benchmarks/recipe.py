"""The default recipe with one part changed at a time, on the ring and the development tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from development import SEEDS, folds_of
from storing import store

import skm
from skm_extras.blend import recipes, training
from skm_extras.blend.recipes import DEFAULT_BLEND, TABLE_RECIPES, Recipe
from skm_extras.blend.training import Training
from skm_extras.datasets.tables import Problem
from skm_study.measure import intervals, standings
from skm_study.rivals import contest
from skm_study.sweep import workers

DEFAULT = "The default"
N_SEEDS = 10


def each_recipe(**changes: Any) -> Any:
    changed = {name: replace(recipe, **changes) for name, recipe in TABLE_RECIPES.items()}
    return patch.dict(recipes.TABLE_RECIPES, changed)


def training_once() -> Any:
    """Variants share every encoder that they can, so that they differ in one part only."""
    train, trained = Training._trained, {}

    def remembered(self: Training, name: str, recipe: Recipe, rows: Any, start: Any) -> Any:
        is_trial = len(rows) < len(self.groups)
        key = name, recipe, rows.tobytes(), is_trial or start.trainable.tobytes()
        if key not in trained:
            trained[key] = train(self, name, recipe, rows, start)
        return trained[key]

    return patch.object(Training, "_trained", remembered)


def variants(entry: contest.Entry) -> Iterator[tuple[str, Any]]:
    """Each name and model. The change is still in force while the caller predicts."""
    encoders: dict[str, Any] = {DEFAULT: "auto"}
    for name in DEFAULT_BLEND:
        encoders[f"Without `{name}`"] = [other for other in DEFAULT_BLEND if other != name]
    encoders["`mlp` alone"] = "mlp"
    changes = {
        "Equal shares": patch.object(
            training, "best_shares", lambda e, _: np.ones(len(e)) / len(e)
        ),
        "γ not chosen": patch.object(training, "GAMMA_FACTORS", (1.0,)),
        "No screening": each_recipe(screening=0.0),
        "No weight penalty": each_recipe(penalty=0.0),
    }
    with training_once():
        for label, encoder in encoders.items():
            yield label, entry.skm(encoder=encoder)
        for label, change in changes.items():
            with change:
                yield label, entry.skm()


def on_ring(seed: int) -> pd.DataFrame:
    X, y = skm.make_ring(3000, 100, random_state=[seed, 0])
    train = Problem(pd.DataFrame(X[:1000]), pd.Series(y[:1000]), "classification")
    return pd.DataFrame(
        {"variant": label, "accuracy": model.score(X[1000:], y[1000:])}
        for label, model in variants(contest.Entry(train, seed))
    )


def on_table(seed: int) -> pd.DataFrame:
    name, whole, folds = folds_of(seed)
    return pd.DataFrame(
        {"model": label, "table": name} | contest.score(model, test, whole)
        for train, test in folds
        for label, model in variants(contest.Entry(train, seed))
    )


def main() -> None:
    errors = standings.errors(pd.concat(workers.repeat([on_table], SEEDS)[0]))
    rings = pd.concat(workers.repeat([on_ring], range(N_SEEDS))[0])
    rows = []
    for label in errors:
        ratio = intervals.ratio(errors[label], errors[DEFAULT])
        tables = f"{ratio.value:.3f} ({ratio.low:.3f} to {ratio.high:.3f})"
        accuracy = rings.accuracy[rings.variant == label]
        ring = f"{accuracy.median():.3f} ({accuracy.min():.3f})"
        rows.append({"Recipe": label, "Tables": "1" if label == DEFAULT else tables, "Ring": ring})
    store("ablation", rows)


if __name__ == "__main__":
    main()
