"""The figures of several heads on one encoder: where each run goes, and where it ends."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skm_study.draw import plots
from skm_study.measure import curves
from skm_study.project.guesses import Guesses

ALT = (
    "Test accuracy, and the share of weight on the ring's two columns, against training accuracy. "
    "Three heads on one encoder, with a penalty and without."
)
STEPS_ALT = "The share of the first layer's weight on the ring's columns, under each head."
HEADS = ("Linear head", "Free centres", "Kernel head")
TITLES = {"": "No penalty", ", with penalty": "With the penalty"}
LABELS = {"test_accuracy": "Test accuracy", "overlap": "Overlap with the ring's columns"}


def three_heads(paths: pd.DataFrame, guesses: Guesses) -> Figure:
    """`paths` is 17_heads.csv."""
    levels = np.linspace(guesses.chance, 1, 21)[1:-1]
    by_level = {level: at_level(paths, level) for level in levels}
    along = pd.concat(by_level, names=["level"]).reset_index()
    figure, axes = plots.panels(2, 2, height=6.0, sharey="row")
    for column, (suffix, title) in zip(axes.T, TITLES.items(), strict=True):
        for ax, (value, label) in zip(column, LABELS.items(), strict=True):
            for head in HEADS:
                table = curves.by_seed(along[along.model == head + suffix], value, "level")
                plots.seed_paths(ax, table, plots.colour(head), head)
            ax.set(title=title, xlabel="Training accuracy", ylabel=label, xlim=(guesses.chance, 1))
        plots.reference(column[0], y=guesses.chance, label=guesses.chance_label)
        plots.reference(column[1], y=2 / guesses.more_features)
    plots.legend(figure, axes[0, 0])
    return figure


def final_overlaps(steps: pd.DataFrame, guesses: Guesses) -> Figure:
    """`steps` is 17_steps.csv."""
    overlaps = steps.pivot(index="seed", columns="model", values="overlap")[steps.model.unique()]
    figure, ax = plots.panels(height=1.0 + 0.33 * overlaps.shape[1])
    plots.seed_dots(ax, overlaps, bars=overlaps.mean())
    plots.reference(ax, x=2 / guesses.more_features, label="random weights")
    ax.set(xlabel="Final overlap with the ring's columns", xlim=(0, 1))
    return figure


def at_level(paths: pd.DataFrame, level: float) -> pd.DataFrame:
    """Each run's values on first reaching this training accuracy."""
    runs = paths.groupby(["model", "seed"], sort=False)
    values = runs[["train_accuracy", "test_accuracy", "overlap"]]
    return values.apply(curves.on_reaching, "train_accuracy", level)
