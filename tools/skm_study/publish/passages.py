"""The text under each heading, from which the site's search takes its excerpts.

Sphinx would fetch them from the pages, which a browser forbids in a site that is opened from disk.
"""

import json
from pathlib import Path
from typing import Any

from docutils import nodes

UNSEARCHED = ("every-claim",)  # it repeats what pages say


def setup(app: Any) -> None:
    by_page: dict[str, list[dict[str, str]]] = {}

    def collect(_: Any, page: nodes.document) -> None:
        _hide_from_search(page)
        sections = [x for x in page.findall(nodes.section) if "no-search" not in x["classes"]]
        by_page[app.env.docname] = list(map(_passage, sections))

    def write(_: Any, name: str, *__: Any) -> None:
        if name == "search":
            script = f"const PASSAGES = {json.dumps(by_page)};"
            Path(app.outdir, "_static", "passages.js").write_text(script, encoding="utf-8")
            app.add_js_file("passages.js")
            app.add_js_file("search.js", loading_method="defer")

    app.connect("doctree-read", collect)
    app.connect("html-page-context", write)


def _hide_from_search(page: nodes.document) -> None:
    repeats = [x for x in page.findall(nodes.section) if x["ids"][0] in UNSEARCHED]
    sections = [each for section in repeats for each in section.findall(nodes.section)]
    for node in [*sections, *page.findall(nodes.literal_block)]:
        node["classes"].append("no-search")


def _passage(section: nodes.section) -> dict[str, str]:
    heading, *parts = (part for part in section.children if not isinstance(part, nodes.section))
    paragraphs = [each for part in parts for each in part.findall(nodes.paragraph)]
    text = " ".join(map(_words, paragraphs))
    return {"anchor": section["ids"][0], "heading": _words(heading), "text": text}


def _words(node: nodes.Node) -> str:
    pieces = node.findall(nodes.Text)
    return "".join(" " if isinstance(x.parent, nodes.raw | nodes.math) else x for x in pieces)
