"""Of a section's page: how to run it again, the source that it uses, and its data."""

import inspect
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skm_study.project import advice, folders, parameters
from skm_study.project.sources import LARGE, SUMMARY, YOUR_TABLE, Source

DURATION = "<!-- duration -->"  # the site fills it in, so that a rerun gives the same notebook


def to_rerun(source: Source, settings: parameters.Parameters) -> str:
    return (
        f"To [run this page](../../docs/running.md) from another seed{DURATION}:\n\n"
        + textwrap.indent(_next_seed(source, settings), "    ")
    )


def text(
    source: Source, settings: parameters.Parameters, code: set[Path], tables: list[str]
) -> str:
    shown = parameters.showable(settings).items()
    modules = [path for path in code if folders.is_ours(path) and path.stem != "__init__"]
    ours = sorted(map(folders.in_project, modules))
    parts = {
        "Settings": "; ".join(f"{source.meanings[name]} (`{name}`): {x}" for name, x in shown),
        "Source": ", ".join(f"[`{Path(path).name}`](../../{path})" for path in ours),
        "Data": ", ".join(f"[`{name}`](../../results/{name})" for name in tables),
    }
    listing = "\n".join(f"- **{title}:** {part}." for title, part in parts.items() if part)
    rerun = to_rerun(source, settings) if source.number == YOUR_TABLE else ""
    return f"## Behind this page\n\n{listing}\n\n{rerun}".strip()


def place_of(code: Callable[..., Any]) -> str:
    """Where a function or a class is written, as in "src/skm/post.py#post_skm"."""
    # For pickle's sake a class may name another module as its own, but its methods do not.
    methods = filter(inspect.isfunction, vars(code).values() if inspect.isclass(code) else [])
    path = Path(inspect.getfile(sys.modules[next(methods, code).__module__])).resolve()
    return f"{folders.in_project(path)}#{code.__qualname__}"


def _next_seed(source: Source, settings: parameters.Parameters) -> str:
    changes = {"seed": settings["seed"] + 1}
    if source.number == SUMMARY:
        return advice.command("reproduce", **changes)
    if source.number == LARGE and not source.changes(settings).keys() - {"seed"}:
        return advice.command("reproduce-large", **changes)
    return advice.to_run(source, settings | changes)
