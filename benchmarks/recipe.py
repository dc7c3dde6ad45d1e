"""The default recipe with one part changed at a time, on the rings and the development tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from development import SEEDS, folds_of
from storing import store

import skm
from skm_extras.blend import columns, recipes, training
from skm_extras.blend.recipes import DEFAULT_BLEND, TABLE_RECIPES, Recipe
from skm_extras.blend.training import Training
from skm_extras.datasets.tables import Problem
from skm_study import intervals, standings, workers
from skm_study.rivals import contest

DEFAULT = "The default"
RINGS = {"Ring, 10": (10, False), "Ring, 100": (100, False), "Ring, 10, rotated": (10, True)}
N_SEEDS, N_SEEDS_OF_A_VARIANT = 30, 10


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
    encoders |= {f"`{name}` alone": name for name in TABLE_RECIPES}
    changes = {
        "Equal shares": patch.object(
            training, "best_shares", lambda e, _: np.ones(len(e)) / len(e)
        ),
        "γ not chosen": patch.object(training, "GAMMA_FACTORS", (1.0,)),
        "One member of each encoder": patch.object(training, "MOST_ROWS_TO_KEEP_ALL", 0),
        "No training on all the rows": patch.object(
            Recipe, "finish", lambda recipe: replace(recipe, steps=1, learning_rate=0.0)
        ),
        "No screening": each_recipe(screening=0.0),
        "Only the Gaussian kernel": each_recipe(kernel="gaussian"),
        "No weight penalty": each_recipe(penalty=0.0),
    }
    with training_once():
        for label, encoder in encoders.items():
            yield label, entry.skm(encoder=encoder)
        for label, change in changes.items():
            with change:
                yield label, entry.skm()
    with patch.multiple(columns, LINEAR_REACH=np.inf, _knee=lambda _: 0.0):
        yield "Columns only standardised", entry.skm()


def on_rings(seed: int) -> pd.DataFrame:
    rows = []
    for ring, (n_columns, rotate) in RINGS.items():
        X, y = skm.make_ring(3000, n_columns, rotate=rotate, random_state=[seed, 0])
        train = Problem(pd.DataFrame(X[:1000]), pd.Series(y[:1000]), "classification")
        entry = contest.Entry(train, seed)
        is_for_all = seed < N_SEEDS_OF_A_VARIANT
        for label, model in variants(entry) if is_for_all else [(DEFAULT, entry.skm())]:
            accuracy = model.score(X[1000:], y[1000:])
            rows.append({"variant": label, "ring": ring, "accuracy": accuracy})
    return pd.DataFrame(rows)


def on_table(seed: int) -> pd.DataFrame:
    name, whole, folds = folds_of(seed)
    return pd.DataFrame(
        {"model": label, "table": name} | contest.score(model, test, whole)
        for train, test in folds
        for label, model in variants(contest.Entry(train, seed))
    )


def main() -> None:
    errors = standings.errors(pd.concat(workers.repeat([on_table], SEEDS)[0]))
    rings = pd.concat(workers.repeat([on_rings], range(N_SEEDS))[0])
    rows = []
    for label in errors:
        ratio = intervals.ratio(errors[label], errors[DEFAULT])
        tables = f"{ratio.value:.3f} ({ratio.low:.3f} to {ratio.high:.3f})"
        by_ring = rings[rings.variant == label].groupby("ring", sort=False).accuracy
        accuracies = {ring: f"{each.median():.3f} ({each.min():.3f})" for ring, each in by_ring}
        rows.append({"Recipe": label, "Tables": "1" if label == DEFAULT else tables} | accuracies)
    store("ablation", rows)


if __name__ == "__main__":
    main()
