"""A rendered notebook, a page of the manual or a file of source, as a page of the site."""

import base64
import html
import io
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import nbformat
import pandas as pd
from PIL import Image

from skm_study import StudyError, prose
from skm_study.folders import Folder
from skm_study.publish import markup
from skm_study.sources import OF_THE_LECTURE, OF_THE_POST, SUMMARY

POST, LECTURE, BEYOND, MANUAL, SOURCE = "The post", "The lecture", "Beyond", "Manual", "Source"
IMAGE = re.compile(r'<p>(?P<image><img src="(?P<file>[^"]*)"[^>]*>)</p>')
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


@dataclass(frozen=True)
class Page:
    path: PurePosixPath  # within the project, where its links start from
    file: str  # within the site
    title: str
    part: str | None  # of the navigation
    body: str
    number: str = ""
    images: dict[str, bytes] = field(default_factory=dict)


def notebook(folder: Folder, path: Path, *, is_front: bool) -> Page:
    cells, number = nbformat.read(path, as_version=4).cells, path.name[:2]
    parts: list[str] = []
    folded: list[str] = []
    images: dict[str, bytes] = {}
    for cell in cells:
        if cell.cell_type != "code":
            shown = [markup.markdown(cell.source)]
        else:
            shown = [_output(output, folder, number, images) for output in cell.outputs]
            if "shown" in cell.metadata.get("tags", []):
                shown.insert(0, markup.code(cell.source, "python"))
            else:
                folded.append(cell.source)
        if shown or cell is cells[-1]:
            parts += [_fold("\n\n".join(folded))] if folded else []
            parts += shown
            folded = []
    part = POST if number in OF_THE_POST else LECTURE if number in OF_THE_LECTURE else BEYOND
    return Page(
        PurePosixPath("notebooks/rendered", path.name),
        "index.html" if is_front else f"{path.stem}.html",
        "Summary" if number == SUMMARY else _title(cells[0].source),
        None if number == SUMMARY else part,
        "\n".join(parts),
        number,
        images,
    )


def doc(root: Path, path: PurePosixPath) -> Page:
    text = (root / path).read_text(encoding="utf-8")
    body = markup.markdown(text)
    images = {file: (root / path.parent / file).read_bytes() for _, file in IMAGE.findall(body)}
    # As with any figure that has no narrow version, its link is what scrolls on a phone.
    body = IMAGE.sub(r'<figure><a href="\g<file>">\g<image></a></figure>', body)
    return Page(path, f"manual-{path.stem}.html", _title(text), MANUAL, body, images=images)


def source(file: Path, path: PurePosixPath, *, is_listed: bool) -> Page:
    """`path` is the file's place in the project."""
    code = markup.code(file.read_text(encoding="utf-8"), path.suffix[1:])
    body = f"<h1><code>{path}</code></h1>\n{code}"
    page = f"source-{'-'.join(path.parts[2:])}.html"
    return Page(path, page, path.name, SOURCE if is_listed else None, body)


def _title(markdown: str) -> str:
    return markdown.splitlines()[0].lstrip("# ")


def _fold(code: str) -> str:
    purposes = list({purpose: 0 for call, purpose in PURPOSES.items() if call in code})
    label = f"Code for {prose.listed(purposes or ['what follows'])}"
    return f"<details><summary>{label}</summary>{markup.code(code, 'python')}</details>"


def _output(output: Any, folder: Folder, number: str, images: dict[str, bytes]) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        about = output.metadata.get("image/png", {})
        if not about.get("alt"):
            raise StudyError(f"A figure in section {number} has no alt text: use section.figure.")
        return _figure(base64.b64decode(data["image/png"]), about, folder, number, images)
    if "text/markdown" in data:
        return markup.markdown(data["text/markdown"])
    return f"<pre>{html.escape(data.get('text/plain') or output.get('text', ''))}</pre>"


def _figure(
    png: bytes, about: dict[str, Any], folder: Folder, number: str, images: dict[str, bytes]
) -> str:
    """Its files are added to `images`. `about` is what `Section.figure` stored beside it."""

    def kept(image: bytes) -> tuple[str, str]:
        file = f"figures/{number}-{len(images) + 1}.png"
        images[file] = image
        # A known size keeps a link's target in place while the images load.
        return file, 'width="{}" height="{}"'.format(*Image.open(io.BytesIO(image)).size)

    file, size = kept(png)
    still = f'<img src="{file}" {size} alt="{html.escape(about["alt"])}">'
    if (path := folder.figures / about.get("narrow", "")).is_file():
        source = '<source media="(max-width: 36rem)" srcset="{}" {}>'
        still = f"<picture>{source.format(*kept(path.read_bytes()))}{still}</picture>"
    else:
        still = f'<a href="{file}">{still}</a>'
    kind, names = about.get("responds", ("", []))
    paths = [folder.results / name for name in names]
    if not paths or not all(path.is_file() for path in paths):
        return f"<figure>{still}</figure>"
    tables = ",".join(pd.read_csv(path).to_json(orient="split", index=False) for path in paths)
    data = f'<script type="application/json">[{tables}]</script>'
    return f'<figure data-kind="{html.escape(kind)}">{still}{data}</figure>'
