"""Phrases that errors and notes share."""

import unicodedata
from collections.abc import Iterable, Sequence


def folded(name: str) -> str:
    """Names match whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def quoted(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], most: int = 10) -> str:
    shown = list(items)
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def on_lines(lines: Sequence[int], most: int = 10) -> str:
    return f"line{'' if len(lines) == 1 else 's'} {listed(map(str, lines), most)}"
