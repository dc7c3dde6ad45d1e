"""The end of a section's page: how to run it again, the source that it uses, and its data."""

import textwrap
from pathlib import Path

from skm_study import advice, digests, folders, parameters
from skm_study.sources import SUMMARY, Source
from skm_study.sweeps import Sweeps


def text(source: Source, settings: parameters.Parameters, sweeps: Sweeps) -> str:
    shown = parameters.showable(settings).items()
    code = sorted(map(folders.in_project, digests.files_of(sweeps.modules)))
    parts = {
        "Settings": "; ".join(f"{source.meanings[name]} (`{name}`): {x}" for name, x in shown),
        "Source": ", ".join(f"[`{Path(path).name}`](../../{path})" for path in code),
        "Data": ", ".join(f"[`{name}`](../../results/{name})" for name in sweeps.files),
    }
    return "\n\n".join(
        [
            "## Run it yourself",
            "This makes the page again from another seed, in a folder of its own:",
            textwrap.indent(_next_seed(source, settings), "    "),
            "\n".join(f"- **{title}:** {part}." for title, part in parts.items() if part),
        ]
    )


def _next_seed(source: Source, settings: parameters.Parameters) -> str:
    changes = {"seed": settings["seed"] + 1}
    if source.number == SUMMARY:
        return advice.command("reproduce", **changes)
    return advice.to_run(source, settings | changes)
