"""Markdown, code and maths as HTML that fits a narrow screen, with no script."""

import re
from collections.abc import Iterator
from itertools import cycle, takewhile
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from math_core import LatexToMathML
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

MOST_COLUMNS_ON_A_PHONE = 3
LANGUAGES = {"python": "python", "py": "python", "sh": "bash", "toml": "toml"}


def markdown(text: str) -> str:
    parser = MarkdownIt(options_update={"highlight": code}).enable("table")
    parser.use(anchors_plugin, max_level=3).use(dollarmath_plugin, renderer=_maths)
    parser.core.ruler.push("label_cells", _label_cells)
    return parser.render(text)


def code(text: str, language: str, *_: str) -> str:
    """Each line knows its indent, so that it can wrap under itself."""
    lexer = get_lexer_by_name(LANGUAGES.get(language, "text"))
    lines = highlight(text, lexer, HtmlFormatter(nowrap=True)).splitlines(keepends=True)
    indents = (len(line) - len(line.lstrip(" ")) for line in (_untagged(x) for x in lines))
    spans = (
        f'<span style="--indent:{indent}">{line}</span>'
        for indent, line in zip(indents, lines, strict=True)
    )
    return f'<pre class="highlight">{"".join(spans)}</pre>'


def _untagged(line: str) -> str:
    return re.sub(r"<[^>]*>", "", line)


def _maths(latex: str, options: dict[str, Any]) -> str:
    """A browser never wraps a formula, so a displayed one comes in pieces."""
    convert = LatexToMathML().convert_with_local_state
    if not options["display_mode"]:
        return convert(latex, displaystyle=False)
    return "".join(
        f"<span>{''.join(convert(term, displaystyle=True) for term in _terms(formula))}</span>"
        for formula in latex.split(r"\qquad")
    )


def _terms(latex: str) -> Iterator[str]:
    """Cut before each sign that is not in brackets. `{}` keeps the space around the sign."""
    depth, start = 0, 0
    for mark in re.finditer(r"[({\[]|[)}\]]| [=+-] ", latex):
        depth += (mark[0] in "({[") - (mark[0] in ")}]")
        if depth == 0 and mark[0].startswith(" "):
            yield "{}" * bool(start) + latex[start : mark.start()]
            start = mark.start()
    yield "{}" * bool(start) + latex[start:]


def _label_cells(state: StateCore) -> None:
    """On a phone a wide table's row becomes a card, where each cell repeats its heading."""
    for place, token in enumerate(state.tokens):
        if token.type != "table_open":
            continue
        table = list(takewhile(lambda x: x.type != "table_close", state.tokens[place:]))
        headings = [table[i + 1] for i, each in enumerate(table) if each.type == "th_open"]
        if len(headings) > MOST_COLUMNS_ON_A_PHONE:
            token.attrSet("class", "wide")
            labels = [
                "".join(part.content for part in each.children or [] if part.type != "html_inline")
                for each in headings
            ]
            for cell, label in zip((x for x in table if x.type == "td_open"), cycle(labels)):
                cell.attrSet("data-label", label)
