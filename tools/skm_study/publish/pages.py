"""A rendered notebook as Markdown, with its code folded away."""

import base64
import html
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from PIL import Image

from skm_study.project import StudyError
from skm_study.publish import listings


def markdown(notebook: Path, files: Path) -> str:
    """`files` holds the run's figures/ and results/ for the site, and gains this page's figures."""
    cells, parts, folded = nbformat.read(notebook, as_version=4).cells, list[str](), list[str]()
    for place, cell in enumerate(cells):
        tags = cell.metadata.get("tags", [])
        if cell.cell_type != "code" or "shown" in tags:
            shown = fenced(cell.source, "python") if cell.cell_type == "code" else cell.source
            parts += [_fold(folded), shown]
            folded = []
        elif "hidden" not in tags:
            folded.append(cell.source)
        outputs = [
            _output(output, files, f"figures/{notebook.name[:2]}-{place}-{count}.png")
            for count, output in enumerate(cell.get("outputs", []))
        ]
        figures = [count for count, each in enumerate(outputs) if each.startswith("<figure")]
        if outputs or cell is cells[-1]:
            outputs.insert(figures[0] + 1 if figures else len(outputs), _fold(folded))
            folded = []
        if figures and any('> <a id="' in each for each in outputs):
            outputs = ['<div class="evidence">', *outputs, "</div>"]  # see site.css
        parts += outputs
    return "\n\n".join(filter(None, parts))


def fenced(code: str, language: str) -> str:
    fence = "`" * (3 + code.count("```") * 3)  # longer than any in the code
    return f"{fence}{language}\n{code}\n{fence}"


def _fold(cells: list[str]) -> str:
    code = fenced("\n\n".join([":class: folded", *cells]), "{code-block} python")
    return f"<details><summary>Code</summary>\n\n{code}\n\n</details>" if cells else ""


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
    kind, names = about.get("responds", ""), about.get("data", [])
    if isinstance(kind, list):  # as earlier releases stored it
        kind, names = kind
    paths = [path for name in names if (path := files / "results" / name).is_file()]
    links = [f'<a href="results/{x.name}">{x.name}</a>' for x in paths]
    if about.get("code"):  # or else it is in the fold below
        file, _, function = about["code"].partition("#")
        links.insert(0, f'<a href="{listings.name_of(file)}.html#{function}">Code</a>')
    caption = f"<figcaption>{' · '.join(links)}</figcaption>"
    if not kind or len(paths) < len(names):
        return f"<figure>{still}{caption}</figure>"
    tables = ",".join(pd.read_csv(path).to_json(orient="split", index=False) for path in paths)
    data = f'<script type="application/json">[{tables}]</script>'
    return f'<figure data-kind="{html.escape(kind)}">{still}{data}{caption}</figure>'
