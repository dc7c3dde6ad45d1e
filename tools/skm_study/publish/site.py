"""The rendered notebooks, the manual and the source, as a Sphinx site that opens from disk."""

import math
import re
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from skm_study.project import folders, records
from skm_study.project.colophon import DURATION
from skm_study.project.folders import Folder
from skm_study.project.sources import OF_THE_LECTURE, OF_THE_POST, YOUR_TABLE
from skm_study.publish import pages

# Both in the order of reading.
CORE = ("ring", "distance", "head", "post", "baselines", "model")
MANUAL = ("running", "protocol", "your-table", "estimators", "recipe", "library", "svm")


def build(folder: Folder) -> Path:
    """Replace the folder's site, and return its front page: the summary, or the first section."""
    own = records.site_files(folder)
    folder.work.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.work) as scratch:
        text, draft = Path(scratch, "text"), Path(scratch, "site")
        _run_sphinx(text, draft, targets=_write_pages(folder, text, draft))
        names = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
        with folders.replacing(own, {draft / name: folder.site / name for name in names}):
            folders.write_json(folder.site_record, [name.as_posix() for name in names])
    return folder.site / "index.html"


def _write_pages(folder: Folder, text: Path, draft: Path) -> dict[str, str]:
    """Gives the site's file for each path in the project that a link may name."""
    outputs, targets = sorted(records.outputs(folder)), {}
    for part in (text, draft / "figures", draft / "results"):
        part.mkdir(parents=True)
    for path in outputs:
        # The tables behind a user's own page hold rows that the page does not show.
        is_table = path.parent == folder.results and not path.name.startswith(YOUR_TABLE)
        if is_table or path.stem.endswith("_narrow"):
            name = path.relative_to(folder.root).as_posix()
            targets[name] = name
            shutil.copyfile(path, draft / name)

    written: dict[str, str] = {}
    contents: dict[str, list[str]] = {}
    for path in (path for path in outputs if path.parent == folder.rendered):
        name, number = path.stem if written else "index", path.name[:2]
        written[name] = pages.markdown(path, draft).replace(DURATION, _duration(folder, number))
        targets[path.name] = targets[f"notebooks/rendered/{path.name}"] = f"{name}.html"
        if name != "index":
            title = written[name].partition("\n")[0].lstrip("# ")
            contents.setdefault(_part_of(number), []).append(f"{number} {title} <{name}>")

    docs = folders.published().root / "docs"
    for path in folders.files(docs, "*.png"):
        shutil.copy(path, text)
    for path in sorted(folders.files(docs, "*.md"), key=lambda x: (*MANUAL, x.stem).index(x.stem)):
        name = f"manual-{path.stem}"
        written[name] = path.read_text(encoding="utf-8")
        targets[path.name] = targets[f"docs/{path.name}"] = f"{name}.html"
        contents.setdefault("Manual", []).append(name)

    everything, core = "".join(written.values()), [f"src/skm/{name}.py" for name in CORE]
    for path in (x for home in folders.PACKAGES.values() for x in folders.files(home, "**/*.py")):
        place, name = folders.in_project(path), pages.source_page(folders.in_project(path))
        if place in core or f"/{place})" in everything or f'"{name}.html"' in everything:
            code = path.read_text(encoding="utf-8")
            header = f"---\norphan: true\nnosearch: true\n---\n# `{place}`"
            written[name] = f"{header}\n\n{pages.fenced(code, 'python')}"
            targets[place] = f"{name}.html"
    contents["Source"] = [f"{name}.py <source-src-skm-{name}.py>" for name in CORE]

    for caption, entries in contents.items():
        lines = ["\n\n```{toctree}", f":caption: {caption}", ":hidden:", *entries, "```"]
        written["index"] += "\n".join(lines)
    for name, markdown in written.items():
        (text / f"{name}.md").write_text(markdown, encoding="utf-8")
    return targets


def _duration(folder: Folder, number: str) -> str:
    record = records.sections(folder)[number]
    return f" (about {math.ceil(record['seconds'] / 60)} min)" if "seconds" in record else ""


def _part_of(number: str) -> str:
    if number in OF_THE_POST:
        return "The post"
    return "The lecture" if number in OF_THE_LECTURE else "Beyond"


def _run_sphinx(text: Path, draft: Path, targets: dict[str, str]) -> None:
    from sphinx.application import Sphinx
    from sphinx.util.docutils import docutils_namespace

    with docutils_namespace():
        settings = Path(__file__).parent
        sphinx = Sphinx(
            text, settings, draft, text / ".cache", "html", status=None, warning=sys.stderr
        )
        sphinx.connect("doctree-read", partial(_relink, targets))
        sphinx.build()


def _relink(targets: dict[str, str], _: Any, page: Any) -> None:
    """A link to what the site lacks, such as a section that was not run, becomes plain text."""
    for link in list(page.findall(lambda node: node.tagname == "reference")):
        path, mark, anchor = link.get("refuri", "").partition("#")
        if file := targets.get(re.sub(r"^(\.\./)+", "", path)):
            link["refuri"] = file + mark + anchor
        elif path and ":" not in path:
            link.parent.replace(link, link.children)
