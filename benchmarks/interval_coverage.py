"""How many new targets the regressor's intervals hold, on real tables and on made-up ones."""

import numpy as np
import pandas as pd
from development import NAMES, SEEDS, folds_of
from storing import store

import skm
from skm._backend import keras
from skm_extras.datasets import tables
from skm_extras.datasets.tables import Problem
from skm_study.rivals import contest
from skm_study.sweep import workers

KINDS = ("Rough", "Smooth", "Noisy", "Skewed", "Wide")
OWN = "All five, with a Keras encoder"
SIZES, N_TEST, N_SEEDS = (200, 600, 2000), 2000, 5


def made_up(kind: str, n_rows: int, rng: np.random.Generator) -> Problem:
    X, noise = rng.normal(size=(n_rows, 50 if kind == "Wide" else 5)), rng.normal(size=n_rows)
    smooth = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2
    if kind == "Rough":
        X = rng.uniform(size=(n_rows, 1))
    y = {
        "Rough": np.interp(X[:, 0], np.linspace(0, 1, 300), rng.normal(size=300).cumsum()),
        "Smooth": smooth,
        "Noisy": smooth + noise * (1 + (X[:, 0] > 0)),
        "Skewed": np.exp(X[:, 0] + noise),
        "Wide": X[:, :5].sum(axis=1) + noise,
    }
    return Problem(pd.DataFrame(X), pd.Series(y[kind]), "regression")


def on_made_up_tables(seed: int) -> pd.DataFrame:
    rows = []
    for kind, size in pd.MultiIndex.from_product([KINDS, SIZES]):
        whole = made_up(kind, size + N_TEST, np.random.default_rng([seed, size, 1]))
        train, test = whole.take(np.arange(size)), whole.take(np.arange(size, size + N_TEST))
        keras.utils.set_random_seed(seed)
        own = keras.Sequential([keras.layers.Dense(64, "relu"), keras.layers.Dense(4)])
        for name, encoder in [(kind, "auto"), (OWN, own)]:
            model = skm.SKMRegressor(encoder, random_state=seed).fit(train.X, train.y)
            table = f"{kind} {size} {seed}"
            rows.append({"kind": name, "table": table} | contest.coverage(model, train, test))
    return pd.DataFrame(rows)


def on_table(seed: int) -> pd.DataFrame:
    name, _, folds = folds_of(seed)
    return pd.DataFrame(
        {"kind": "Development", "table": name}
        | contest.coverage(contest.Entry(train, seed).skm(), train, test)
        for train, test in folds
    )


def summary(kind: str, found: pd.DataFrame) -> dict[str, str]:
    return {
        "Tables": f"{kind} ({len(found)})",
        "50% holds": f"{found.held_50.mean():.1%}",
        "90% holds": f"{found.held_90.mean():.1%}",
        "On its worst table": f"{found.held_90.min():.1%}",
        "50% width": f"{found.width_50.mean():.2f}",
        "90% width": f"{found.width_90.mean():.2f}",
        "Infinite": f"{found.infinite.mean():.2%}",
    }


def main() -> None:
    seeds = [seed for seed in SEEDS if tables.index().task[NAMES[seed]] == "regression"]
    (real,) = workers.repeat([on_table], seeds)
    (others,) = workers.repeat([on_made_up_tables], range(N_SEEDS))
    by_table = pd.concat([*real, *others]).groupby(["kind", "table"]).mean()
    kinds = ("Development", *KINDS, OWN)
    store("interval_coverage", [summary(kind, by_table.loc[kind]) for kind in kinds])


if __name__ == "__main__":
    main()
