"""The default recipe with one part changed at a time, on the rings and the development tables."""

from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from unittest.mock import patch

import numpy as np
import pandas as pd
from measuring import store
from section_12 import folds_of, published_errors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skm
from skm.datasets import tables
from skm.datasets.tables import Problem
from skm.study import seeds
from skm.study.rivals import contest
from skm.study.seeds import Draw

RINGS = {"Ring, 10": (10, False), "Ring, 100": (100, False), "Ring, 10, rotated": (10, True)}
N_SEEDS, N_SEEDS_OF_A_VARIANT = 30, 10


def variants(entry):
    """Each variant's name and model. They share trained encoders, so they differ in one part."""
    from skm.estimators import blending
    from skm.estimators.recipes import DEFAULT_BLEND
    from skm.estimators.training import Training

    train, trained = Training._trained, {}

    def train_once(self, name, recipe, rows, leader=None):
        key = name, rows.tobytes(), leader is None
        if key not in trained:
            trained[key] = train(self, name, recipe, rows, leader)
        return trained[key]

    changes = {"The default": ("auto", {})}
    for name in DEFAULT_BLEND:
        changes[f"Without `{name}`"] = [other for other in DEFAULT_BLEND if other != name], {}
    changes["With `linear` too"] = [*DEFAULT_BLEND, "linear"], {}
    changes["Equal shares"] = "auto", {"shares": lambda e, _: np.full(len(e), 1 / len(e))}
    changes["γ not chosen"] = "auto", {"GAMMAS": (1.0,)}
    for label, (encoder, patches) in changes.items():
        with ExitStack() as stack:
            stack.enter_context(patch.object(Training, "_trained", train_once))
            for name, value in patches.items():
                stack.enter_context(patch.object(blending, name, value))
            model = entry.skm(encoder=encoder)
        yield label, model


def retrained(entry):
    """Changes that need every encoder trained again. They are tried on the tables only."""
    from skm.estimators import preprocessing, recipes

    def each_recipe(**changes):
        changed = {name: replace(r, **changes) for name, r in recipes.TABLE_RECIPES.items()}
        return patch.dict(recipes.TABLE_RECIPES, changed)

    changes = {
        "No weight penalty": each_recipe(penalty=0.0),
        "A constant rate": patch.object(recipes.Recipe, "schedule", lambda r: np.ones(r.steps)),
        "Columns only standardised": patch.multiple(
            preprocessing, LINEAR_REACH=np.inf, _knee=lambda _: 0.0
        ),
    }
    for label, change in changes.items():
        with change:
            yield label, entry.skm()  # it must also predict under the change
    prepare = FunctionTransformer(preprocessing.Preprocessor.learn(entry.rows.X))
    rows = replace(entry.rows, X=pd.DataFrame(prepare.transform(entry.rows.X)))
    framed = FunctionTransformer(pd.DataFrame)
    yield (
        "(The SVM, on the SKM's columns)",
        make_pipeline(prepare, framed, replace(entry, rows=rows).svm()),
    )


def on_rings(draw):
    rows = []
    for ring, (n_columns, rotate) in RINGS.items():
        X, y = skm.make_ring(3000, n_columns, rotate=rotate, random_state=draw.rng(ring))
        train = Problem(pd.DataFrame(X[:1000]), pd.Series(y[:1000]), "classification")
        n_models = None if draw.index < N_SEEDS_OF_A_VARIANT else 1
        for label, model in islice(variants(contest.Entry(train, draw.weights)), n_models):
            accuracy = model.score(X[1000:], y[1000:])
            rows.append({"variant": label, "ring": ring, "accuracy": accuracy})
    return pd.DataFrame(rows)


def on_table(draw):
    name, whole, folds = folds_of(draw)
    return pd.DataFrame(
        {"variant": label, "table": name} | contest.score(model, test, whole)[0]
        for train, test in folds
        for models in (variants, retrained)
        for label, model in models(contest.Entry(train, draw.weights))
    )


def main():
    seeds.make_repeatable()
    development = np.flatnonzero(tables.index().role == "development")
    scores = pd.concat(seeds.repeat(on_table, [Draw(0, int(index)) for index in development]))
    errors = scores.pivot_table("error", "table", "variant") + contest.OFFSET
    ratios = np.exp(np.log(errors.div(published_errors().SVM[errors.index], axis=0)).mean())
    rings = pd.concat(seeds.repeat(on_rings, [Draw(0, index) for index in range(N_SEEDS)]))
    rows = [
        {"Recipe": label, "Tables": f"{ratios[label]:.3f}"}
        | dict.fromkeys(RINGS, "")
        | {
            ring: f"{accuracy.median():.3f} ({accuracy.min():.3f})"
            for ring, accuracy in rings[rings.variant == label].groupby("ring", sort=False).accuracy
        }
        for label in scores.variant.unique()
    ]
    store("ablation", rows)


if __name__ == "__main__":
    main()
