"""The rendered notebooks, the manual and the source, as a Sphinx site that opens from disk."""

import logging
import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from skm_study.project import folders, records
from skm_study.project.folders import Folder
from skm_study.project.sources import OF_THE_LECTURE, OF_THE_POST, SUMMARY, YOUR_TABLE
from skm_study.publish import listings, pages

# Both in the order of reading.
CORE = ("ring", "distance", "head", "post", "baselines", "layer", "model")
MANUAL = ("install", "running", "protocol", "your-table", "estimators", "recipe", "library", "svm")
EXAMPLE = "examples/skm_in_keras.py"
REFERENCE = "reference.md"
OTHER_FILES = (
    "tools/skm_study/verdicts/claims.toml",
    "tools/skm_study/publish/assets/GUST-FONT-LICENSE.txt",
    "data/tables/index.csv",
)


@dataclass
class _Draft:
    pages: dict[str, str] = field(default_factory=dict)  # Markdown, by name
    contents: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by caption
    targets: dict[str, str] = field(default_factory=dict)  # a file, by the end of its path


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
    """Gives the site's file for each path that a link may name."""
    for part in (text, draft / "figures" / "narrow", draft / "results"):
        part.mkdir(parents=True)
    # The reference needs TensorFlow, whose import a reader of one section should not wait for.
    with_reference = SUMMARY in records.sections(folder)
    site = _Draft()
    _add_sections(site, folder, draft)
    _add_manual(site, with_reference)
    _add_source(site)
    for caption, entries in site.contents.items():
        lines = ["\n\n```{toctree}", f":caption: {caption}", ":hidden:", *entries, "```"]
        site.pages["index"] += "\n".join(lines)
    for name, markdown in site.pages.items():
        (text / f"{name}.md").write_text(markdown, encoding="utf-8")
    return site.targets


def _add_sections(site: _Draft, folder: Folder, draft: Path) -> None:
    outputs = sorted(records.outputs(folder))
    for path in outputs:
        # The tables behind a user's own page hold rows that the page does not show.
        is_table = path.parent == folder.results and not path.name.startswith(YOUR_TABLE)
        if is_table or path.stem.endswith("_narrow"):
            name = path.relative_to(folder.root).as_posix()
            site.targets[name] = name
            shutil.copyfile(path, draft / name)
    for path in (path for path in outputs if path.parent == folder.rendered):
        name, number = path.stem if site.pages else "index", path.name[:2]
        page = pages.markdown(path, draft)
        site.pages[name] = page if number == SUMMARY else page.replace("# ", f"# {number} ", 1)
        site.targets[path.name] = f"{name}.html"
        if name != "index":
            site.contents[_part_of(number)].append(name)


def _add_manual(site: _Draft, with_reference: bool) -> None:
    docs = folders.published().root / "docs"
    paths = [x for x in folders.files(docs, "*.md") if with_reference or x.name != REFERENCE]
    for path in sorted(paths, key=lambda x: (*MANUAL, x.stem).index(x.stem)):
        name = f"manual-{path.stem}"
        site.pages[name] = path.read_text(encoding="utf-8")
        site.targets[path.name] = f"{name}.html"
        site.contents["Manual"].append(name)


def _add_source(site: _Draft) -> None:
    """The post's own files, and those that a page links to."""
    links = "".join(site.pages.values())
    core = [EXAMPLE, *(f"src/skm/{name}.py" for name in CORE)]
    wanted = {*core, *listings.behind(site.pages.get("manual-reference", ""))}
    others = filter(Path.is_file, map(folders.from_project, OTHER_FILES))
    for path in [*folders.source_files(), *others]:
        place = folders.in_project(path)
        name, end = listings.name_of(place), place.partition("/")[2]  # a wheel has no src/
        if place in wanted or f"/{end})" in links or f'"{name}.html' in links:
            site.pages[name] = listings.markdown(place, path.read_text(encoding="utf-8"))
            site.targets[end] = f"{name}.html"
    core = [place for place in core if listings.name_of(place) in site.pages]
    site.contents["Source"] = [f"{Path(x).name} <{listings.name_of(x)}>" for x in core]


def _part_of(number: str) -> str:
    if number in OF_THE_POST:
        return "The post"
    return "The lecture" if number in OF_THE_LECTURE else "Beyond"


def _run_sphinx(text: Path, draft: Path, targets: dict[str, str]) -> None:
    from sphinx.application import Sphinx
    from sphinx.util.docutils import docutils_namespace

    # Furo's code style turns on every library's log, unless the root logger has a handler.
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    with docutils_namespace():
        settings = Path(__file__).parent
        sphinx = Sphinx(
            text, settings, draft, text / ".cache", "html", status=None, warning=sys.stderr
        )
        sphinx.connect("doctree-read", partial(_relink, targets))
        sphinx.build()
    logging.root.removeHandler(placeholder)


def _relink(targets: dict[str, str], _: Any, page: Any) -> None:
    """A link to what the site lacks, such as a section that was not run, becomes plain text."""
    for link in list(page.findall(lambda node: node.tagname == "reference")):
        path, mark, anchor = link.get("refuri", "").partition("#")
        if not path or ":" in path:
            continue
        if files := [file for end, file in targets.items() if f"/{path}".endswith(f"/{end}")]:
            link["refuri"] = files[0] + mark + anchor
        else:
            link.parent.replace(link, link.children)
