"""What a random search yields, against the number of settings that it tries.

The curve is that of Dodge and others (2019). Their estimator draws with replacement, which biases
it (Tang and others, 2020), so we average over the subsets of a seed's own settings.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import comb

from skm_study import plots
from skm_study.intervals import mean

# Each curve chooses among some of the outputs.
OUTPUTS = {
    "SKM, best last layer": ["SKM", "SKM+SVC"],
    "SKM": ["SKM"],
    "Network, best last layer": ["Network", "Refitted network", "NN+SVC"],
    "Refitted network": ["Refitted network"],
    "Network, usual last layer": ["Network"],
}
NETWORK_LINES = {"Network, best last layer": "-", "Network, usual last layer": "--"}
ALT = "Test accuracy against the number of settings tried, for the SKM and for the network."
FEW = 4  # settings, in the claim that the SKM needs less tuning


def chosen(rows: pd.DataFrame) -> float:
    """The test accuracy of the row that is best on validation. Ties share the choice."""
    return rows.test[rows.validation == rows.validation.max()].mean()


def expected(rows: pd.DataFrame) -> pd.Series:
    """For k = 1, 2, …: the mean of `chosen` over all subsets of k of one seed's trials."""
    best = rows[rows.validation == rows.groupby("trial").validation.transform("max")]
    trials = best.groupby("trial")[["validation", "test"]].mean()
    ranked = trials.groupby(trials.validation.round(9)).test.transform("mean")
    ranked = ranked.to_numpy()[np.argsort(trials.validation.to_numpy())]
    n = len(ranked)
    k = np.arange(1, n + 1)
    # A trial wins in the subsets whose other k − 1 trials all rank below it.
    return pd.Series(comb(np.arange(n), k[:, None] - 1) @ ranked / comb(n, k), k)


def curves(search: pd.DataFrame, n_features: int) -> dict[str, pd.DataFrame]:
    """For each output and each side, a table with a row for each k and a column for each seed."""
    rows = search[search.n_features == n_features]
    return {
        name: rows[rows.model.isin(models)].groupby("seed").apply(expected).T
        for name, models in OUTPUTS.items()
    }


def summary(search: pd.DataFrame) -> pd.DataFrame:
    """Each curve's mean after one setting, after a few, and after all of them."""
    columns = {}
    for n_features in search.n_features.unique():
        means = pd.DataFrame(
            {name: x.mean(axis=1) for name, x in curves(search, n_features).items()}
        )
        for k in (1, FEW, len(means)):
            columns[f"{n_features} columns, best of {k}"] = means.loc[k]
    return pd.DataFrame(columns)


def draw(search: pd.DataFrame, trees: pd.DataFrame, of_skm: str) -> Figure:
    """`of_skm` names the SKM's curve."""
    figure, axes = plots.panels(2, height=4.0, sharey=True)
    for ax, n_features in zip(axes, search.n_features.unique(), strict=True):
        found = curves(search, n_features)
        for name, style in ({of_skm: "-"} | NETWORK_LINES).items():
            table, colour = found[name], plots.colour(name)
            bands = pd.DataFrame([vars(mean(row)) for row in table.to_numpy()], table.index)
            ax.fill_between(table.index, bands.low, bands.high, color=colour, alpha=0.18, lw=0)
            ax.plot(table.index, bands.value, style, color=colour, label=name, linewidth=2)
        of_trees = trees[trees.n_features == n_features].groupby("model").test.mean()
        for (name, accuracy), style in zip(of_trees.items(), ["-.", ":"], strict=False):
            ax.axhline(accuracy, color=plots.colour(name), linestyle=style, label=name)
        plots.log_ticks(ax, 2 ** np.arange(len(table).bit_length()))
        ax.set(title=f"{n_features} columns", xlabel="Number of random settings tried")
    axes[0].set(ylabel="Test accuracy of the best setting")
    plots.legend(figure, axes[0], n_columns=3)
    return figure
