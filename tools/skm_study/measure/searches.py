"""What a random search yields, against the number of settings that it tries.

The curve is that of Dodge and others (2019). Their estimator draws with replacement, which biases
it (Tang and others, 2020), so we average over the subsets of a seed's own settings.
"""

import numpy as np
import pandas as pd

AS_TRAINED = ["SKM", "SKM, with penalty", "Network", "Network, with penalty", "Linear map"]
FEW = 4  # settings, in the claim that the SKM needs less tuning


def chosen(rows: pd.DataFrame) -> float:
    """The test accuracy of the row that is best on validation. Ties share the choice."""
    return rows.test[rows.validation == rows.validation.max()].mean()


def winners(trials: pd.DataFrame) -> pd.DataFrame:
    """The row that is best on validation, for each seed and model."""
    return trials.loc[trials.groupby(["seed", "model"], sort=False).validation.idxmax()]


def expected(rows: pd.DataFrame) -> pd.Series:
    """For k = 1, 2, …: the mean of `chosen` over all subsets of k of one seed's trials."""
    ranked = rows.groupby("validation").test.transform("mean")
    ranked = ranked.to_numpy()[np.argsort(rows.validation.to_numpy())]
    n = len(ranked)
    k = np.arange(1, n + 1)
    # A trial wins if it is in the subset, and the other k − 1 trials all rank below it.
    drawn = np.arange(n - 1)[:, None]
    next_is_below = (np.arange(n) - drawn).clip(0) / (n - 1 - drawn)
    all_are_below = np.vstack([np.ones(n), next_is_below]).cumprod(axis=0)
    return pd.Series(k / n * (all_are_below @ ranked), k)


def curves(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each model, a table with a row for each k and a column for each seed."""
    return {
        name: pd.DataFrame({seed: expected(rows) for seed, rows in part.groupby("seed")})
        for name, part in trials.groupby("model", sort=False)
    }


def best(trials: pd.DataFrame) -> pd.DataFrame:
    """The test score after the whole search, with a row for each seed and a column per model."""
    return trials.groupby(["seed", "model"]).apply(chosen).unstack()


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean after one setting, after a few, and after all of them."""
    columns = {}
    for n_features, part in trials.groupby("n_features"):
        means = pd.DataFrame({name: table.mean(axis=1) for name, table in curves(part).items()})
        for k in (1, FEW, len(means)):
            columns[f"{n_features} columns, best of {k}"] = means.loc[k]
    return pd.DataFrame(columns)
