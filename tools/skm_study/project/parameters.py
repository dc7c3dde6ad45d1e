"""What a notebook parameter may be set to."""

import ast
import difflib
import re
import tomllib
import zlib
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from skm_study.project import StudyError

Parameters = dict[str, Any]

LONGEST_NAME = 80
# A quoted value is matched whole, so that nothing inside it is taken for the next name.
QUOTED_OR_NAME = re.compile(
    r"""(?<=[=\[(,])\s*(?P<quote>['"])(?:\\.|[^\\])*?(?P=quote)|(?:^|[\s,]+)(?P<name>\w+)\s*="""
)


@cache
def limits(section: str) -> dict[str, dict[str, Any]]:
    """The entries of parameters.toml for this section: the shared ones, and its own."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return tables["shared"] | tables.get(section, {})


def quick(section: str) -> Parameters:
    return {name: entry["quick"] for name, entry in limits(section).items() if "quick" in entry}


def injected(namespace: Mapping[str, Any]) -> list[str]:
    """The names that papermill set. It only warns of one that the notebook lacks."""
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters\n")]
    return [name for cell in cells for name in re.findall(r"^(\w+) = ", cell, re.MULTILINE)]


def parse(assignments: Iterable[str]) -> Parameters:
    """Read text such as "n_train=300 widths=[5, 50]"."""
    values: Parameters = {}
    for text in assignments:
        starts = [found for found in QUOTED_OR_NAME.finditer(text) if found["name"]]
        stray_end, *ends = [found.start() for found in starts] + [len(text)]
        if stray := text[:stray_end].strip():
            raise StudyError(f"Expected name=value, as in n_train=300, but got {stray!r}.")
        for found, end in zip(starts, ends, strict=True):
            if found["name"] in values:
                raise StudyError(f"{found['name']} is set twice.")
            values[found["name"]] = literal(text[found.end() : end])
    return values


def literal(text: str) -> object:
    """The value that the text spells, or the text itself, which `check` then refuses."""
    try:
        return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, RecursionError):
        return text.strip()


def plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if isinstance(value, list):
        return list(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def check_names(names: Iterable[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            nearest = "".join(
                f" Did you mean {n}?" for n in difflib.get_close_matches(name, valid, 1)
            )
            raise StudyError(
                f"There is no parameter {name}.{nearest} Choose from: {', '.join(valid)}."
            )


def check(section: str, name: str, value: object, default: object) -> None:
    """A parameter that parameters.toml does not list need only have the type of its default."""
    entry, items = limits(section).get(name, {}), value if isinstance(value, list) else [value]
    kinds: tuple[type, ...]
    if "least" in entry:
        kinds = (int,) if isinstance(entry["least"], int) else (int, float)
        fits = bool(items) and all(
            type(item) in kinds and entry["least"] <= item <= entry["most"] for item in items
        )
    elif "choices" in entry:  # in a live notebook, a kernel may be a function
        fits = all(item in entry["choices"] or callable(item) for item in items)
    elif default == []:
        kinds = (str, int, float) if entry.get("or_numbers") else (str,)
        fits = all(type(item) in kinds for item in items)
    else:
        fits = default is None or type(value) is type(default)
        fits |= (type(value), type(default)) == (int, float)
    if not fits or (default is not None and isinstance(value, list) != isinstance(default, list)):
        raise StudyError(f"{name} must be {_allowed(entry, default)}, but got {value!r}.")


def _allowed(entry: dict[str, Any], default: object) -> str:
    if "choices" in entry:
        return f"one of {', '.join(map(repr, entry['choices']))}"
    if "least" in entry:
        kind = "whole number" if isinstance(entry["least"], int) else "number"
        bounds = f"from {entry['least']:,} to {entry['most']:,}"
        if isinstance(default, list):
            return f"a list of {kind}s {bounds}, such as {default}"
        return f"a {kind} {bounds}"
    if default == []:
        return entry.get("example", "a list of names, such as ['a','b']")
    return "text" if isinstance(default, str) else f"a value like {default!r}"


def showable(values: Parameters) -> Parameters:
    """Those that a page can show as they are. The others may hold a user's own text."""
    return {name: x for name, x in values.items() if name == "kernel" or _is_numeric(x)}


def as_text(values: Mapping[str, object]) -> str:
    """The inverse of `parse`."""
    return " ".join(f"{name}={_spelled(value)}" for name, value in values.items())


def as_name(words: list[str], values: Parameters) -> str:
    """For a folder, as in "04-seed-3-n_train-300"."""
    words = [*words, *(f"{name}-{value}" for name, value in sorted(values.items()))]
    name = re.sub(r"[^\w.]+", "-", "-".join(words)).strip("-")
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[:LONGEST_NAME]}-{zlib.crc32(name.encode()):08x}"


def _spelled(value: object) -> str:
    return f"[{','.join(map(repr, value))}]" if isinstance(value, list) else repr(value)


def _is_numeric(value: object) -> bool:
    items = value if isinstance(value, list) and value else [value]
    return all(type(item) in (int, float) for item in items)
