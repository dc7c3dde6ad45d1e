"""Phrases that errors and notes share."""

import unicodedata
from collections.abc import Iterable, Sequence


def folded(name: str) -> str:
    """Names match whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def listed(items: Iterable[object], most: int = 10) -> str:
    shown = [repr(item[:60] if isinstance(item, str) else item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def on_lines(lines: Sequence[int], most: int = 10) -> str:
    return f"line{'' if len(lines) == 1 else 's'} {listed(lines, most)}"
