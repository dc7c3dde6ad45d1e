"""A finished figure, laid out again for a phone. Shrunk to fit, its text would be 5 pixels high."""

import math
import textwrap
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

WIDTH, DPI = 4.2, 170  # at 358 pixels on the screen, text of 8.5 points is 10 pixels high
LONGEST_ROW_NAME = 19
PICTURES_IN_A_ROW = 4


def save(figure: Figure, path: Path) -> None:
    """This changes the figure."""
    _restack(figure)
    _rewrap_legends(figure)
    for _ in range(2):  # wrapping moves the panels
        figure.draw_without_rendering()
        for ax in figure.axes:
            _fit_text(ax)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=DPI, pil_kwargs={"compress_level": 0})  # it is compressed below
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def _restack(figure: Figure) -> None:
    """Views of one plane go two to a row, pictures four, and other panels have a row each."""
    bars = [each.colorbar for ax in figure.axes for each in (*ax.collections, *ax.images)]
    keys = [(bar.mappable, bar.ax.get_ylabel(), bar.extend) for bar in bars if bar]
    for bar in filter(None, bars):
        bar.remove()
    panels, wide_height = figure.axes, figure.get_figheight()
    n_rows = panels[0].get_gridspec().nrows  # type: ignore[union-attr]
    if all(ax.images and not ax.axison for ax in panels if ax.has_data()):
        across, height = PICTURES_IN_A_ROW, 0.95
    elif len(panels) > 3 and _show_one_plane(panels):
        across, height = 2, 2.2
        n_columns = len(panels) // n_rows  # each becomes a row
        panels = [ax for column in range(n_columns) for ax in panels[column::n_columns]]
        _label_the_edges(panels)
    else:
        across, height = 1, max(2.2, 0.9 * wide_height / n_rows)
        for ax in panels:
            _show_shared_labels(ax, panels)
    heights = [
        max(height, _wrap_row_names(ax), 3.2 * (across == 1 and ax.get_aspect() == 1))
        for ax in panels[::across]
    ]
    grid = figure.add_gridspec(math.ceil(len(panels) / across), across, height_ratios=heights)
    for place, ax in enumerate(panels):
        ax.set_subplotspec(grid[place])
    for mappable, label, extend in keys:
        style: dict[str, Any] = {"location": "bottom", "aspect": 30, "extend": extend}
        figure.colorbar(mappable, ax=panels[-across:], label=label, **style)
    figure.set_size_inches(WIDTH, sum(heights) + 0.6 * len(keys))
    figure.set_layout_engine("constrained", h_pad=0.09 if across == 1 else 0.04, hspace=0)


def _show_one_plane(panels: list[Axes]) -> bool:
    """Only then can one panel's ticks stand for another's."""
    limits = {(ax.get_xlim(), ax.get_ylim()) for ax in panels}
    return len(limits) == 1 and all(ax.get_aspect() == 1 for ax in panels)


def _label_the_edges(panels: list[Axes]) -> None:
    xlabel, ylabel = panels[-1].get_xlabel(), panels[0].get_ylabel()
    for place, ax in enumerate(panels):
        is_left, is_last = place % 2 == 0, place >= len(panels) - 2
        ax.tick_params(labelleft=is_left, labelbottom=is_last)
        ax.set(xlabel=xlabel if is_last else "", ylabel=ylabel if is_left else "")


def _show_shared_labels(ax: Axes, panels: list[Axes]) -> None:
    if not ax.axison or ax.xaxis.get_tick_params().get("labeltop"):
        return
    ax.tick_params(labelleft=True, labelbottom=True)
    for siblings, name in ((ax.get_shared_x_axes(), "x"), (ax.get_shared_y_axes(), "y")):
        axes = [getattr(each, f"{name}axis") for each in panels if siblings.joined(ax, each)]
        own = getattr(ax, f"{name}axis")
        own.set_label_text(own.get_label_text() or max(["", *(a.get_label_text() for a in axes)]))
        own.label.set_visible(True)


def _wrap_row_names(ax: Axes) -> float:
    """And give the height in inches that the rows then need."""
    names = [label.get_text() for label in ax.get_yticklabels()]
    if not any(len(name) > 8 and "$" not in name for name in names):
        return 0
    wrapped = [textwrap.fill(name, LONGEST_ROW_NAME, break_long_words=False) for name in names]
    ax.set_yticks(ax.get_yticks(), wrapped)
    return 0.9 + len(names) * (0.1 + 0.14 * max(name.count("\n") + 1 for name in wrapped))


def _rewrap_legends(figure: Figure) -> None:
    for old in list(figure.legends):
        labels = [text.get_text() for text in old.get_texts()]
        handles = [handle for handle in old.legend_handles if handle is not None]
        for n_columns in range(len(labels), 0, -1):
            figure.legends[-1].remove()
            new = figure.legend(
                handles, labels, loc="outside upper center", ncols=n_columns, columnspacing=1
            )
            if new.get_window_extent().width < 0.95 * figure.bbox.width:
                break
        figure.set_figheight(figure.get_figheight() + new.get_window_extent().height / figure.dpi)


def _fit_text(ax: Axes) -> None:
    box, page = ax.get_window_extent(), ax.figure.bbox
    centre = box.intervalx.mean()
    has_company = box.width < page.width / 2.2 and ax.get_gridspec().ncols > 1  # type: ignore[union-attr]
    room = 1.1 * box.width if has_company else 1.9 * min(centre, page.width - centre)
    for text in (ax.title, ax.xaxis.label):
        _wrap(text, room / max(1, text.get_window_extent().width))
    _wrap(ax.yaxis.label, 1.1 * box.height / max(1, ax.yaxis.label.get_window_extent().height))
    labels = [label for label in ax.get_xticklabels() if label.get_text()]
    if any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels)):
        ax.set_xticks(ax.get_xticks(), [x.get_text().replace("\n", " ") for x in labels])
        ax.tick_params(axis="x", rotation=90)
        tallest = np.max([label.get_window_extent().height for label in ax.get_xticklabels()])
        figure = ax.get_figure(root=True)
        figure.set_figheight(figure.get_figheight() + tallest / figure.dpi)  # type: ignore[union-attr]


def _wrap(text: Text, share_that_fits: float) -> None:
    if share_that_fits < 1:
        longest = max(map(len, text.get_text().splitlines()))
        words = text.get_text().replace("\n", " ")
        width = max(1, int(longest * share_that_fits))
        text.set_text(textwrap.fill(words, width, break_long_words=False))
