"""Of a section's page: how to run it again, the source that it uses, and its data."""

import inspect
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from skm_study.project import advice, folders, parameters
from skm_study.project.sources import LARGE, YOUR_TABLE, Source

REFACTORED = "The library has changed since these were trained, and `REFACTORED=1` kept them."


def to_rerun(source: Source, settings: parameters.Parameters) -> str:
    next_seed = settings | {"seed": settings["seed"] + 1}
    is_usual = source.changes(settings).keys() <= {"seed"}
    command = advice.to_run(source, next_seed)
    if source.number == LARGE and is_usual:
        command = advice.command("reproduce-large", seed=next_seed["seed"])
    time = time_alone(source.number) if is_usual else ""
    opening = f"To [run this page](../docs/running.md) from another seed{time}"
    return f"{opening}:\n\n{textwrap.indent(command, '    ')}"


def time_alone(number: str) -> str:
    """As in " (39 s on AMD EPYC, 2 cores)", if `make bench` has timed the section."""
    path = folders.published().results / "benchmarks" / "section_times.json"
    stored = folders.read_json(path, {"rows": [], "hardware": ""})
    machine = ",".join(stored["hardware"].split(",")[:2])
    rows = [row for row in stored["rows"] if row["Section"] == number]
    return "".join(f" ({row['Time']} on {machine})" for row in rows)


def text(
    source: Source,
    settings: parameters.Parameters,
    used: Iterable[object],
    tables: Mapping[str, Mapping[str, Any]],
) -> str:
    """`used` is what the notebook has imported or made, and `tables` has the record of each."""
    shown = parameters.showable(settings).items()
    names = {x.__name__ if inspect.ismodule(x) else getattr(x, "__module__", "") for x in used}
    paths = [Path(getattr(sys.modules.get(name), "__file__", None) or "") for name in names]
    ours = [x for x in map(Path.resolve, paths) if folders.is_ours(x) and x.stem != "__init__"]
    places = sorted(map(folders.in_project, ours))
    parts = {
        "Settings": "; ".join(f"{source.meanings[name]} (`{name}`): {x}" for name, x in shown),
        "Source": ", ".join(f"[`{Path(place).name}`](../{place})" for place in places),
        "Data": ", ".join(f"[`{name}`](../results/{name})" for name in tables),
    }
    blocks = [
        "<details><summary>Settings, source and data</summary>",
        "\n".join(f"- **{title}:** {part}." for title, part in parts.items() if part),
        REFACTORED if any(record.get("refactored") for record in tables.values()) else "",
        "</details>",
        to_rerun(source, settings) if source.number == YOUR_TABLE else "",
    ]
    return "\n\n".join(filter(None, blocks))


def place_of(code: Callable[..., Any]) -> str:
    """Where a function or a class is written, as in "src/skm/post.py#post_skm"."""
    # For pickle's sake a class may name another module as its own, but its methods do not.
    methods = filter(inspect.isfunction, vars(code).values() if inspect.isclass(code) else [])
    path = Path(inspect.getfile(sys.modules[next(methods, code).__module__])).resolve()
    return f"{folders.in_project(path)}#{code.__qualname__}"
