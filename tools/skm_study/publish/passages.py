"""The text under each heading and each name of the reference, for `search.js`.

Sphinx's own search needs every word on one page, and has no excerpts in a site opened from disk.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes

REPEATS = "every-claim"  # the heading under which the article repeats what the pages say


def write(app: Any, _error: Exception | None) -> None:
    searched = sorted(name for name in app.env.found_docs if not name.startswith("source-"))
    found = [x for name in searched for x in _passages(name, app.env.get_doctree(name))]
    script = f"const PASSAGES = {json.dumps(found)};"
    Path(app.outdir, "_static", "passages.js").write_text(script, encoding="utf-8")


def _passages(name: str, parent: nodes.Element, above: str = "") -> Iterator[dict[str, str]]:
    """A title names the page too, as in "The estimators › Saving"."""
    for part in parent.children:
        if isinstance(part, addnodes.desc):
            signature, body = part.children
            title = anchor = signature["ids"][0]
        elif isinstance(part, nodes.section) and part["ids"][0] != REPEATS:
            body, title, anchor = part, part[0].astext(), part["ids"][0]
        else:
            continue
        text = " ".join("".join(_words(body)).split())
        yield {"link": f"{name}.html#{anchor}", "page": above, "title": title, "text": text}
        yield from _passages(name, body, above or title)


def _words(parent: nodes.Node) -> Iterator[str]:
    apart = nodes.section | nodes.title | addnodes.desc | nodes.raw | nodes.math | nodes.math_block
    for part in parent.children:
        if isinstance(part, nodes.Text):
            yield part
        elif not (isinstance(part, apart) or "folded" in part["classes"]):
            yield from _words(part)
        if not isinstance(part, nodes.Text | nodes.Inline):
            yield " "
