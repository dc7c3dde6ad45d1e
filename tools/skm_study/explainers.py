"""The figures that show what an SKM is. Sections 01 and 02 store their data, and the summary
draws them again. Two of them respond in the site, where `figures.js` draws the same data.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from scipy.special import softmax

from skm._checks import Array
from skm_study.draw import plots
from skm_study.section import Section

NEAR = np.array([-1.4, 1.4])  # what a still version shows of the plane around its query
GAMMA_FACTOR = 15  # between the panels of the query's still version


def query(section: Section, points: pd.DataFrame) -> None:
    """`points` is 01_query.csv: the query, and then the training points."""
    position, support = points[["x1", "x2"]].iloc[0].to_numpy(), points.iloc[1:]
    X, y = support[["x1", "x2"]].to_numpy(), support.label.to_numpy()
    figure, axes = plots.panels(3, height=3.9, sharey=True)
    for ax, width, power in zip(axes, ("Wide", "Tuned", "Narrow"), (-1, 0, 1), strict=True):
        gamma = float(f"{points.gamma.iloc[0] * GAMMA_FACTOR**power:.2g}")
        weights = softmax(-gamma * ((X - position) ** 2).sum(axis=1))
        _weighted_dots(ax, X, y, 1500 * weights)
        _mark(ax, position[0], position[1], size=70)  # or it would hide the narrowest kernel
        plots.plane(ax, f"{width}, γ = {gamma:g}\nprediction {weights @ y:.2f}", ring=False)
        ax.add_patch(Circle(position, gamma**-0.5, fill=False, color="black", ls="--", lw=0.8))
        ax.set(
            xlim=position[0] + NEAR, ylim=position[1] + NEAR, xticks=[0, 1, 2], yticks=[-1, 0, 1]
        )
        ax.label_outer()
    plots.legend(figure, axes[0])
    alt = "One query in the plane, and its neighbours' weights under three widths of the kernel."
    section.figure(figure, "query", alt, "01_query", code=query, responds="query")


def training(section: Section, points: pd.DataFrame, stages: pd.DataFrame) -> None:
    """From 02_points.csv and 02_stages.csv, which has a column for each of those points."""
    epochs = stages.epoch.unique()
    halfway = (stages[stages.leave_one_out].correlation.fillna(0) - 0.5).abs().argmin()
    shown = epochs[[0, halfway, -1]]
    figure, axes = plots.panels(3, 2, height=5.6, sharex=True)
    for row, leave_one_out in zip(axes, (True, False), strict=True):
        for ax, epoch in zip(row, shown, strict=True):
            stage = stages[(stages.leave_one_out == leave_one_out) & (stages.epoch == epoch)]
            component = stage.filter(like="point_").to_numpy()[0]
            plots.class_dots(ax, np.column_stack([points.radius, component]), points.label.array)
            name = "Leave-one-out" if leave_one_out else "Without it"
            ax.set(title=f"{name}, epoch {epoch}\naccuracy {stage.accuracy.item():.2f}")
        row[0].set(ylabel="The embedding")
    for ax in axes[-1]:
        ax.set(xlabel="Distance from the ring's centre")
    plots.legend(figure, axes[0, 0], markerscale=2)
    alt = "The embedding against the radius, early and late, with leave-one-out and without."
    data = "02_points", "02_stages"
    section.figure(figure, "training", alt, *data, code=training, responds="training")


def idea(section: Section, example: pd.DataFrame, n_features: int) -> None:
    """`example` is 02_example.csv: the query, and then the training points with their weights."""
    first, support = example.iloc[0], example.iloc[1:]
    X, y = support[["x1", "x2"]].to_numpy(), support.label.to_numpy()
    position, weights = first[["x1", "x2"]].to_numpy(float), support.weight.to_numpy()
    figure, (data, embedded, vote) = plots.panels(3, height=3.7, width_ratios=[1, 1.15, 1])

    plots.class_dots(data, X, y)
    _mark(data, *position)
    plots.plane(
        data, f"1. The points have {n_features} columns,\nand two of them matter", ring=False
    )

    plots.class_dots(embedded, np.column_stack([support.embedding, weights / weights.max()]), y)
    _mark(embedded, first.embedding, 1.09)
    embedded.set_ylim(top=1.18)
    embedded.set(title="2. A network embeds them. A kernel\nweighs those near the query")
    embedded.set(xlabel="The embedding's first component", ylabel="Weight", yticks=[])

    _weighted_dots(vote, X, y, 3500 * weights)
    _mark(vote, *position)
    title = f"3. It predicts their weighted\naverage label: {first.prediction:.2f}"
    plots.plane(vote, title, ring=False)
    plots.legend(figure, vote)
    alt = "An SKM in three steps: the points, their weights in the embedding, and the average."
    section.figure(figure, "idea", alt, "02_example", code=idea)


def _weighted_dots(ax: Axes, X: Array, y: Array, areas: Array) -> None:
    (x1, x2), colours = X.T, np.take(plots.CLASSES, y.astype(int))
    ax.scatter(x1, x2, 4, colours, alpha=0.45, linewidths=0)
    ax.scatter(x1, x2, np.where(areas < 0.5, 0, areas), colours, alpha=0.8, linewidths=0)
    for name, colour in zip(plots.NAMES, plots.CLASSES, strict=True):
        ax.scatter([], [], s=30, color=colour, label=name)


def _mark(ax: Axes, x: float, y: float, size: float = 330) -> None:
    ax.scatter(x, y, size, "#FFD500", marker="*", edgecolors="black", lw=0.9, label="The query")
