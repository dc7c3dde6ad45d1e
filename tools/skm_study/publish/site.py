"""The rendered notebooks, the manual and the source as pages that open from disk."""

import posixpath
import re
import shutil
from dataclasses import replace
from pathlib import Path, PurePosixPath

from jinja2 import Template

from skm_study import folders
from skm_study.folders import Folder
from skm_study.publish import pages
from skm_study.publish.pages import Page

ASSETS = Path(__file__).with_name("assets")
TEMPLATE = Path(__file__).with_name("page.html")
LINK = re.compile(r'<a href="(?P<path>[^"#:]+)(?P<anchor>#[^"]*)?">(?P<text>.*?)</a>', re.DOTALL)
# Both in the order of reading.
CORE = ("ring.py", "distance.py", "head.py", "post.py", "baselines.py", "model.py")
MANUAL = ("running", "protocol", "your-table", "estimators", "recipe", "library", "svm")


def build(folder: Folder) -> Path:
    """Replace the folder's site, and return its front page: the summary, or the first section."""
    paths = sorted(folder.rendered.glob("*.ipynb"))
    everything = [pages.notebook(folder, path, is_front=path == paths[0]) for path in paths]
    everything += _manual()
    everything += _sources(everything)

    draft = folder.work / "site"
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(ASSETS, draft / "assets")
    (draft / "figures").mkdir()
    (draft / "results").mkdir()
    targets = {str(page.path): page.file for page in everything}
    for path in folder.results.glob("*.*"):
        targets[f"results/{path.name}"] = f"results/{path.name}"
        shutil.copyfile(path, draft / "results" / path.name)

    template = Template(TEMPLATE.read_text(encoding="utf-8"), autoescape=True)
    sections = [page for page in everything if page.number]
    for page in everything:
        for file, image in page.images.items():
            (draft / file).write_bytes(image)
        text = template.render(page=_relinked(page, targets), pages=everything, sections=sections)
        folders.write_text(draft / page.file, text)
    shutil.rmtree(folder.site, ignore_errors=True)
    draft.replace(folder.site)
    return folder.site / "index.html"


def _manual() -> list[Page]:
    root = folders.published().root
    names = sorted(path.stem for path in (root / "docs").glob("*.md"))
    in_order = dict.fromkeys([*(name for name in MANUAL if name in names), *names])
    return [pages.doc(root, PurePosixPath(f"docs/{name}.md")) for name in in_order]


def _sources(linking: list[Page]) -> list[Page]:
    """The core, and every other file of the packages that a page links to."""
    linked = {_target(page, link) for page in linking for link in LINK.finditer(page.body)}
    core = [f"src/skm/{name}" for name in CORE]
    paths = map(PurePosixPath, dict.fromkeys([*core, *sorted(linked)]))
    files = {path: folders.installed(path) for path in paths}
    return [
        pages.source(file, path, is_listed=str(path) in core)
        for path, file in files.items()
        if file
    ]


def _target(page: Page, link: re.Match[str]) -> str:
    return posixpath.normpath(page.path.parent / link["path"])


def _relinked(page: Page, targets: dict[str, str]) -> Page:
    def relink(link: re.Match[str]) -> str:
        if link["path"] in page.images:
            return link[0]
        if (file := targets.get(_target(page, link))) is None:  # as a section that was not run
            return link["text"]
        return f'<a href="{file}{link["anchor"] or ""}">{link["text"]}</a>'

    return replace(page, body=LINK.sub(relink, page.body))
