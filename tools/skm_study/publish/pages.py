"""A rendered notebook as Markdown, with its code folded away."""

import base64
import html
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from PIL import Image

from skm_study import StudyError, prose

# What a fold of code is for, by what it calls.
PURPOSES = {
    "Section(": "the set-up",
    ".sweep(": "the experiment",
    ".figure(": "the figure",
    ".table(": "the table",
    ".judge(": "the verdict",
    ".finish(": "the conclusion",
    "explainers.": "the figure",
}


def markdown(notebook: Path, files: Path) -> str:
    """`files` holds the run's figures/ and results/ for the site, and gains this page's figures."""
    cells, parts, folded = nbformat.read(notebook, as_version=4).cells, list[str](), list[str]()
    for place, cell in enumerate(cells):
        shown = [cell.source] if cell.cell_type != "code" else []
        if "shown" in cell.metadata.get("tags", []):
            shown.append(fenced(cell.source, "python"))
        elif cell.cell_type == "code":
            folded.append(cell.source)
        for count, output in enumerate(cell.get("outputs", [])):
            shown.append(_output(output, files, f"figures/{notebook.name[:2]}-{place}-{count}.png"))
        if shown or cell is cells[-1]:
            parts += [_fold("\n\n".join(folded)), *shown] if folded else shown
            folded = []
    return "\n\n".join(parts)


def fenced(code: str, language: str) -> str:
    fence = "`" * (3 + code.count("```") * 3)  # longer than any in the code
    return f"{fence}{language}\n{code}\n{fence}"


def _fold(code: str) -> str:
    purposes = list({purpose: 0 for call, purpose in PURPOSES.items() if call in code})
    label = f"Code for {prose.listed(purposes or ['what follows'])}"
    return f"<details><summary>{label}</summary>\n\n{fenced(code, 'python')}\n\n</details>"


def _output(output: Any, files: Path, image: str) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        (files / image).write_bytes(base64.b64decode(data["image/png"]))
        return _figure(output.metadata.get("image/png", {}), files, image)
    if "text/markdown" in data:
        return data["text/markdown"]
    return fenced(data.get("text/plain") or output.get("text", ""), "text")


def _figure(about: dict[str, Any], files: Path, image: str) -> str:
    """`about` is what `Section.figure` stored beside it."""
    if not about.get("alt"):
        raise StudyError(f"The site's {image} has no alt text: use section.figure.")

    def sized(file: str) -> str:  # a known size keeps a link's target in place while images load
        with Image.open(files / file) as picture:
            return f'"{file}" width="{picture.width}" height="{picture.height}"'

    still = f'<img src={sized(image)} alt="{html.escape(about["alt"])}">'
    if (files / (narrow := f"figures/{about.get('narrow')}")).is_file():
        source = f'<source media="(max-width: 36rem)" srcset={sized(narrow)}>'
        still = f"<picture>{source}{still}</picture>"
    else:
        still = f'<a href="{image}">{still}</a>'
    kind, names = about.get("responds", ("", []))
    paths = [files / "results" / name for name in names]
    if not paths or not all(path.is_file() for path in paths):
        return f"<figure>{still}</figure>"
    tables = ",".join(pd.read_csv(path).to_json(orient="split", index=False) for path in paths)
    data = f'<script type="application/json">[{tables}]</script>'
    return f'<figure data-kind="{html.escape(kind)}">{still}{data}</figure>'
