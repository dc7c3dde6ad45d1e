"""The figure of a random search: the test score against the number of settings tried."""

from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skm_study.draw import plots
from skm_study.measure.intervals import mean
from skm_study.measure.searches import AS_TRAINED, curves
from skm_study.project.guesses import Guesses
from skm_study.sweep.tuning import COLUMNS

ALT = (
    "Test accuracy against the number of settings tried, for the SKM and the network with a "
    "penalty and without, and for a linear map under the SKM's head."
)


def plot_search(trials: pd.DataFrame) -> Figure:
    """Draw the test score that each model can expect from the best of so many settings.

    Lines are means over the seeds. With 10 seeds or more, bands give their 95% intervals.

    Args:
        trials: The result of `search`, or some of its rows.

    Returns:
        A matplotlib figure.
    """
    _check(trials)
    with plt.rc_context():
        plots.use_style()
        plt.rcParams["text.parse_math"] = False  # a model's name may hold a dollar sign
        figure, ax = plots.panels(height=4.0)
        _draw_curves(ax, trials)
        ax.set(ylabel="Test score of the best setting")
        plots.legend(figure, ax, n_columns=min(3, trials.model.nunique()))
    return figure


def headline(trials: pd.DataFrame, trees: pd.DataFrame, guesses: Guesses) -> Figure:
    """Section 18's search, with a panel and a scale for each number of columns."""
    figure, axes = plots.panels(2, height=4.4)
    trees = trees[~trees.rotate] if "rotate" in trees else trees
    for ax, (n_features, part) in zip(axes, trials.groupby("n_features"), strict=True):
        _draw_curves(ax, pd.concat(part[part.model == name] for name in AS_TRAINED))
        name, accuracy = "Boosted trees", trees[trees.n_features == n_features].test.mean()
        ax.axhline(accuracy, color=plots.colour(name), linestyle="-.", label=f"{name}, untuned")
        if ax.get_ylim()[0] < guesses.chance:
            plots.reference(ax, y=guesses.chance, label=guesses.chance_label)
        ax.set(title=f"{n_features} columns", ylabel="Test accuracy of the best setting")
    plots.legend(figure, axes[-1], n_columns=3)
    for label in figure.legends[0].get_texts():
        label.set_text(label.get_text().replace("Linear map", "Linear map (an SKM)"))
    return figure


def _draw_curves(ax: Axes, trials: pd.DataFrame) -> None:
    found = curves(trials)
    for (name, table), style in zip(found.items(), _styles(list(found)), strict=True):
        bands = pd.DataFrame([vars(mean(row.dropna())) for _, row in table.iterrows()], table.index)
        ax.fill_between(bands.index, bands.low, bands.high, color=style["color"], alpha=0.13, lw=0)
        marker = "o" if len(table) == 1 else ""
        ax.plot(bands.value, label=name, linewidth=2, marker=marker, **style)
    plots.log_ticks(ax, 2 ** np.arange(max(map(len, found.values())).bit_length()))
    ax.set(xlabel="Number of random settings tried")


def _styles(names: list[str]) -> list[dict[str, Any]]:
    """Names that agree up to a comma share a colour, and differ in their dashes."""
    families = [str(name).split(",")[0] for name in names]
    colours = {family: plots.COLOURS.get(family) for family in families}
    if not all(colours.values()) or len(set(colours.values())) < len(colours):
        palette = sns.color_palette("colorblind" if len(colours) <= 10 else "husl", len(colours))
        colours = dict(zip(colours, palette.as_hex(), strict=True))
    dashes = {family: cycle(["-", "--", ":", "-."]) for family in families}
    return [{"color": colours[each], "linestyle": next(dashes[each])} for each in families]


def _check(trials: pd.DataFrame) -> None:
    if missing := [name for name in COLUMNS if name not in getattr(trials, "columns", [])]:
        raise ValueError(f"trials must be a table from search, but it has no column {missing[0]}")
    if trials.empty:
        raise ValueError("trials has no rows")
    if trials.duplicated(["seed", "trial", "model"]).any():
        raise ValueError("trials repeats a seed, trial and model. Draw one search at a time.")
    if len(unscored := trials[trials.validation.isna() | trials.test.isna()]):
        first = unscored.iloc[0]
        raise ValueError(f"{first.model} has no score in trial {first.trial} of seed {first.seed}")
