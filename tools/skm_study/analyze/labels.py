"""A user's names as labels in a figure."""

from collections import Counter
from collections.abc import Collection

from matplotlib.font_manager import FontProperties, findfont, get_font

from skm_study.verdicts.prose import escaped

WIDTH = 28


def short(name: object) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= WIDTH else text[: WIDTH - 1] + "…"


def for_figure(names: Collection[object]) -> tuple[list[str], str]:
    """A label for each name, and a key in Markdown to those that had to become numbers.

    The figures' font lacks scripts such as Chinese, and two long names may be cut to the same.
    """
    drawable, key = get_font(findfont(FontProperties())).get_charmap(), list[str]()
    labels = [short(name) for name in names]
    counts = Counter(labels)
    for place, (name, label) in enumerate(zip(names, labels, strict=True)):
        if counts[label] > 1 or any(ord(letter) not in drawable for letter in label):
            labels[place] = f"[{len(key) + 1}]"
            key.append(f"{escaped(labels[place])} is {escaped(name)}")
    return labels, f" In the figure, {', '.join(key)}." if key else ""
