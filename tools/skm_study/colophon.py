"""The end of a section's page: how to run it again, the source that it uses, and its data."""

import textwrap

from skm_study import digests, folders, parameters
from skm_study.run import advice
from skm_study.sources import Source
from skm_study.sweeps import Sweeps


def text(source: Source, settings: parameters.Parameters, sweeps: Sweeps) -> str:
    shown = parameters.showable(settings).items()
    code = sorted(map(folders.in_project, digests.files_of(sweeps.modules)))
    parts = {
        "Settings": "; ".join(f"{source.meanings[name]} (`{name}`): {x}" for name, x in shown),
        "Source": ", ".join(f"[`{path.name}`](../../{path})" for path in code),
        "Data": ", ".join(f"[`{name}`](../../results/{name})" for name in sweeps.files),
    }
    return "\n\n".join(
        [
            "## Run it yourself",
            "This makes the page again from another seed, in a folder of its own:",
            textwrap.indent(advice.to_rerun(source, settings), "    "),
            "\n".join(f"- **{title}:** {part}." for title, part in parts.items() if part),
        ]
    )
