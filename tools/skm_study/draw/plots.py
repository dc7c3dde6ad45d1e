"""The study's figure style, and the few kinds of panel that several notebooks draw."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from skm._checks import Array
from skm.svm.kernels import Kernel
from skm_study.project.guesses import DEFAULTS, Guesses

# Okabe and Ito's palette and Paul Tol's, both safe for colour-blind readers.
COLOURS = {
    "SKM": "#0072B2",
    "SKM without leave-one-out": "#CC3311",
    "Network": "#D55E00",
    "Refitted network": "#EE7766",
    "Linear map": "#AA3377",
    "NN+SVC": "#E69F00",
    "SVC": "#009E73",
    "RBF network": "#CC79A7",
    "Least squares": "#999933",
    "Kernel average": "#332288",
    "NCA": "#555555",
    "Nearest neighbours": "#44AA99",
    "Perceptron": "#661100",
    "Quadric": "#AA4499",
    "SKM blend": "#6A3D9A",
    "Linear model": "#999933",
    "Random forest": "#8C6D31",
    "Boosted trees": "#117733",
    "CatBoost": "#EE3377",
}
COLOURS |= {"SVM": COLOURS["SVC"], "Free centres": "#333333", "Hidden layer": "#EE7766"}
COLOURS |= dict.fromkeys(["The post's SKM", "Kernel head"], COLOURS["SKM"])
COLOURS |= dict.fromkeys(["Fixed rows", "Rows drawn anew"], "#56B4E9")
COLOURS |= dict.fromkeys(["Output layer", "Softmax", "Linear head"], COLOURS["Network"])
REGIONS = {"hole": "#222222", "ring": "#AA3377", "outside": "#88BBCC"}
CLASSES = ("#88BBCC", "#AA3377")
PREDICTION = LinearSegmentedColormap.from_list("prediction", [CLASSES[0], "white", CLASSES[1]])
AGAINST_BLEND = LinearSegmentedColormap.from_list("blend", ["#E66101", "#F6F6F6", "#8E6BBF"])
SAMPLING = {"random": "#CC6677", "stratified": COLOURS["SKM"]}
GREY = "#777777"
NAMES = ("Not in the ring (0)", "In the ring (1)")
LOSSES = {"train_loss": "Training points", "test_loss": "Test points"}
REACH = 3.0
WIDTH = 9.0
LINEAR = Kernel("linear")


def use_style() -> None:
    plt.rcdefaults()
    sns.set_theme(
        context="notebook",
        style="ticks",
        font="DejaVu Sans",  # ships with matplotlib, so every machine has it
        font_scale=0.88,
        rc={
            "figure.constrained_layout.use": True,
            "savefig.dpi": 120,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.linewidth": 0.8,
            "xtick.major.width": 0.8,
            "ytick.major.width": 0.8,
            "xtick.major.size": 3.5,
            "ytick.major.size": 3.5,
            "legend.frameon": False,
            "lines.linewidth": 1.5,
        },
    )


def colour(label: str) -> str:
    """A model's colour. A variant, such as "SVC, 2 columns", has that of its model."""
    return COLOURS.get(label.split(",")[0], GREY)


def panels(
    columns: int = 1, rows: int = 1, height: float = 3.3, **options: Any
) -> tuple[Figure, Any]:
    """Every figure has the same width, so that text has the same size on the page."""
    return plt.subplots(rows, columns, figsize=(WIDTH, height), **options)


def legend(figure: Figure, ax: Axes, n_columns: int | None = None, **options: Any) -> None:
    """The panel's legend, above the figure, where it can cover no data."""
    handles, labels = ax.get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside upper center", ncols=n_columns or len(labels), **options
    )


def seed_lines(ax: Axes, curves: pd.DataFrame, color: str, label: str | None = None) -> None:
    """A faint line for each seed's column, and their median in bold."""
    alpha = min(0.25, 10 / max(1, curves.shape[1]))  # or a hundred lines would hide their median
    ax.plot(curves.index, curves.to_numpy(), color=color, linewidth=0.5, alpha=alpha)
    ax.plot(curves.index, curves.median(axis=1), color=color, linewidth=2.2, label=label, zorder=3)


def seed_paths(ax: Axes, curves: pd.DataFrame, color: str, label: str) -> None:
    """For seeds that end at different places: their mean is drawn as far as half of them get."""
    ax.plot(curves.index, curves.to_numpy(), color=color, linewidth=0.5, alpha=0.25)
    means = curves.mean(axis=1).where(curves.notna().mean(axis=1) >= 0.5)
    ax.plot(curves.index, means, color=color, linewidth=2.4, label=label, zorder=3)


def seed_band(
    ax: Axes, curves: pd.DataFrame, color: str, label: str | None = None, **line: Any
) -> None:
    """The median over the seeds' columns, in a band from the 10th to the 90th percentile."""
    low, median, high = curves.quantile([0.1, 0.5, 0.9], axis=1).to_numpy()
    ax.fill_between(curves.index, low, high, color=color, alpha=0.18, linewidth=0)
    ax.plot(curves.index, median, color=color, label=label, **line)


def seed_dots(
    ax: Axes, table: pd.DataFrame, color: str | None = None, bars: pd.Series | None = None
) -> None:
    """A row of dots for each column: one dot per seed, and a bar, by default at the median."""
    offsets = np.random.default_rng(0).uniform(-0.2, 0.2, len(table))
    for row, (label, values) in enumerate(table.items()):
        ax.scatter(
            values, row + offsets, s=16, color=color or colour(label), alpha=0.65, linewidths=0
        )
        bar = values.median() if bars is None else bars[label]
        ax.vlines(bar, row - 0.33, row + 0.33, color="black", linewidth=1.5)
    ax.set_yticks(range(table.shape[1]), table.columns)
    ax.set_ylim(table.shape[1] - 0.5, -0.5)


def accuracy_dots(accuracy: pd.DataFrame, guesses: Guesses) -> Figure:
    """`seed_dots` of test accuracies on the ring, as a whole figure."""
    figure, ax = panels(height=1.2 + 0.35 * accuracy.shape[1])
    seed_dots(ax, accuracy)
    reference(ax, x=guesses.chance, label=guesses.chance_label)
    ax.set(xlabel="Test accuracy")
    return figure


def loss_curves(history: pd.DataFrame, color: str) -> Figure:
    """`seed_lines` of the training and the test loss, from a sweep of a model's `history`."""
    figure, axes = panels(2, height=3.0, sharey=True)
    for ax, (value, title) in zip(axes, LOSSES.items(), strict=True):
        seed_lines(ax, history.pivot(index="epoch", columns="seed", values=value), color)
        ax.set(xlabel="Epoch", title=title)
    axes[0].set(ylabel="Cross-entropy", ylim=(0, 1))
    return figure


def lead_dots(ax: Axes, differences: pd.DataFrame, reach: float = 10) -> None:
    """`seed_dots` of differences in accuracy, in points. Those beyond `reach` stand at its edge."""
    in_points = 100 * differences
    seed_dots(ax, in_points.clip(-reach, reach))
    reference(ax, x=0, label="no difference")
    ticks = np.linspace(-reach, reach, 5)
    labels = [f"{tick:+g}".replace("-", "−") if tick else "0" for tick in ticks]
    ax.set_xticks(ticks, [f"≤ {labels[0]}", *labels[1:-1], f"≥ {labels[-1]}"])


def reference(ax: Axes, *, x: float | None = None, y: float | None = None, label: str = "") -> None:
    """A dotted line at a threshold or at chance level."""
    style: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1.1, "zorder": 0}
    text: dict[str, Any] = {"color": "#555555", "fontsize": 8.5, "textcoords": "offset points"}
    if x is not None:
        ax.axvline(x, **style)
        ax.annotate(label, (x, 1), (0, 2), ax.get_xaxis_transform(), ha="center", **text)
    if y is not None:
        ax.axhline(y, **style)
        ax.annotate(label, (1, y), (0, 3), ax.get_yaxis_transform(), ha="right", **text)


def log_ticks(ax: Axes, ticks: Any) -> None:
    """A logarithmic x axis, labelled at the values that were tried."""
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    ax.minorticks_off()


def ratio_dots(ax: Axes, ratios: pd.DataFrame, low: float, high: float) -> None:
    """`seed_dots` on a log scale, with bars at the geometric means. Outliers stand at the edge."""
    logs = np.log2(ratios)
    seed_dots(ax, logs.clip(np.log2(low), np.log2(high)), bars=logs.mean())
    reference(ax, x=0)
    ticks = [low, *(tick for tick in (0.5, 0.7, 1, 1.5, 2, 3) if low < tick < high), high]
    ax.set_xticks(np.log2(ticks), [f"≤ {low:g}", *map("{:g}".format, ticks[1:-1]), f"≥ {high:g}"])


def ratio_heatmap(ax: Axes, ratios: pd.DataFrame) -> None:
    """Colours are at their strongest from a ratio of ½ down, and from 2 up."""
    ratios = ratios.rename(columns=lambda name: textwrap.fill(name, 10))
    style = {"annot": ratios, "fmt": ".2f", "cbar": False, "linewidths": 1}
    text = {"size": 9.5, "color": "black"}
    sns.heatmap(
        np.log2(ratios), cmap=AGAINST_BLEND, vmin=-1, vmax=1, annot_kws=text, ax=ax, **style
    )
    ax.set(xlabel="", ylabel="")
    ax.tick_params(length=0, rotation=0, labelsize=8.5, labeltop=True, labelbottom=False)


def image(ax: Axes, pixels: Array, title: str, *, marked: bool, query: bool = False) -> None:
    """A query is light on dark, and its neighbours dark on light. A marked title is red."""
    ax.imshow(pixels, cmap="gray" if query else "gray_r", interpolation="nearest")
    ax.set_title(title, fontsize=9, color="#BB2222" if marked else "black", pad=3)
    ax.axis("off")


def regions(radius: ArrayLike, radii: tuple[float, float]) -> Array:
    """Whether each point lies in the "hole", in the "ring" or "outside"."""
    return np.array(list(REGIONS))[np.digitize(np.asarray(radius), radii)]


def circle(ax: Axes, radius: float) -> None:
    ax.add_patch(Circle((0, 0), radius, fill=False, color="black", linewidth=0.8, zorder=3))


def plane(
    ax: Axes, title: str = "", *, ring: bool = True, radii: tuple[float, float] = DEFAULTS.radii
) -> None:
    """The plane of the two relevant columns, with the ring's true edges."""
    for radius in radii if ring else ():
        circle(ax, radius)
    ax.set(xlim=(-REACH, REACH), ylim=(-REACH, REACH), xticks=[-2, 0, 2], yticks=[-2, 0, 2])
    ax.set(aspect="equal", title=title, xlabel="$x_1$", ylabel="$x_2$")


def class_dots(
    ax: Axes, X: Array, y: Array, names: tuple[str, str] = NAMES, size: float = 7
) -> None:
    for is_positive, name in zip((False, True), names, strict=True):
        x1, x2 = X[(y > 0) == is_positive, :2].T
        ax.scatter(x1, x2, s=size, color=CLASSES[is_positive], linewidths=0, label=name)


def region_dots(
    ax: Axes, horizontal: Array, vertical: Array, names: Array, size: float = 3
) -> None:
    """Points coloured by the name of their region. No region is drawn over another."""
    colours = [REGIONS[region] for region in names]
    ax.scatter(horizontal, vertical, s=size, c=colours, linewidths=0)
    for region, color in REGIONS.items():
        ax.scatter([], [], s=5, color=color, label=region.capitalize())


def predicted_planes(points: pd.DataFrame, names: pd.Series, guesses: Guesses) -> Figure:
    """A panel for each of two names: points by their `predicted` class, and those not `right`."""
    figure, axes = panels(2, height=4.2)
    for ax, (name, rows) in zip(axes, points.groupby(names, sort=False), strict=False):
        X, wrong = rows[["x1", "x2"]].to_numpy(), rows[~rows.right]
        class_dots(ax, X, rows.predicted, ("Predicted 0", "Predicted 1"), size=5)
        ax.scatter(wrong.x1, wrong.x2, 12, "black", marker="x", linewidths=0.7, label="A mistake")
        plane(ax, f"{name}: accuracy {rows.right.mean():.3f}", radii=guesses.radii)
    legend(figure, axes[0], markerscale=2.5)
    return figure


def machine_on_grid(rows: pd.DataFrame, kernel: Kernel = LINEAR) -> tuple[Array, Array, Array]:
    """Σ αᵢyᵢK(xᵢ, x) + b over the plane, as the arguments of `contour`. A row is a point xᵢ."""
    x1, x2 = np.meshgrid(*[np.linspace(-REACH, REACH, 120)] * 2)
    similarities = kernel(np.column_stack([x1.ravel(), x2.ravel()]), rows[["x1", "x2"]])
    outputs = similarities @ (rows.alpha * (2 * rows.label - 1)) + rows.bias.iloc[0]
    return x1, x2, outputs.reshape(x1.shape)


def class_regions(ax: Axes, rows: pd.DataFrame, kernel: Kernel) -> None:
    """That machine's training points, on a plane that is tinted by the sign of its output."""
    ax.contourf(*machine_on_grid(rows, kernel), [-np.inf, 0, np.inf], colors=CLASSES, alpha=0.22)
    class_dots(ax, rows[["x1", "x2"]].to_numpy(), rows.label, size=9)
