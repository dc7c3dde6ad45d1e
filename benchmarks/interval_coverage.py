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

KINDS = ("Rough", "Smooth", "Noisy", "Skewed", "Wide", "Mostly 0")
WEIGHTED = "Weighted"
OWN = "All six, with a Keras encoder"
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
        "Mostly 0": np.maximum(X[:, 0] + noise - 1, 0),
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


def on_weighted_tables(seed: int) -> pd.DataFrame:
    """A noisy stratum is 15% of the training rows, and is weighted up to its 75% of new ones."""
    rows = []
    for size in SIZES:
        rng = np.random.default_rng([seed, size, 2])
        X, noise = rng.normal(size=(size + N_TEST, 5)), rng.normal(size=size + N_TEST)
        is_noisy = rng.random(len(X)) < np.where(np.arange(len(X)) < size, 0.15, 0.75)
        y = pd.Series(np.sin(X[:, 0]) + X[:, 1] + noise * np.where(is_noisy, 2, 0.3))
        whole = Problem(pd.DataFrame(X), y, "regression")
        train, test = whole.take(np.arange(size)), whole.take(np.arange(size, len(X)))
        weights = np.where(is_noisy, 0.75 / 0.15, 0.25 / 0.85)[:size]
        model = skm.SKMRegressor(random_state=seed).fit(train.X, train.y, weights)
        # A constant interval would have to suit the new rows, too.
        found = contest.coverage(model, test, test)
        rows.append({"kind": WEIGHTED, "table": f"{size} {seed}"} | found)
    return pd.DataFrame(rows)


def on_table(seed: int) -> pd.DataFrame:
    name, _, folds = folds_of(seed)
    return pd.DataFrame(
        {"kind": "Development", "table": name}
        | contest.coverage(contest.Entry(train, seed).skm(), train, test)
        for train, test in folds
    )


def _width(shares: pd.Series) -> str:
    """Where most targets are equal, a constant interval has no width to compare with."""
    return f"{shares.mean():.2f}" if np.isfinite(shares.mean()) else "–"


def summary(kind: str, found: pd.DataFrame) -> dict[str, str]:
    return {
        "Tables": f"{kind} ({len(found)})",
        "50% holds": f"{found.held_50.mean():.1%}",
        "90% holds": f"{found.held_90.mean():.1%}",
        "On its worst table": f"{found.held_90.min():.1%}",
        "50% width": _width(found.width_50),
        "90% width": _width(found.width_90),
        "Finite": f"{found.finite.mean():.2%}",
    }


def main() -> None:
    seeds = [seed for seed in SEEDS if tables.index().task[NAMES[seed]] == "regression"]
    (real,) = workers.repeat([on_table], seeds)
    others, weighted = workers.repeat([on_made_up_tables, on_weighted_tables], range(N_SEEDS))
    by_table = pd.concat([*real, *others, *weighted]).groupby(["kind", "table"]).mean()
    kinds = ("Development", *KINDS, OWN, WEIGHTED)
    store("interval_coverage", [summary(kind, by_table.loc[kind]) for kind in kinds])


if __name__ == "__main__":
    main()
