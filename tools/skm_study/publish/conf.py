"""Sphinx's settings for the site."""

import inspect
import re
from collections.abc import Iterator
from functools import partial
from pkgutil import resolve_name
from typing import Any

from docutils import nodes
from math_core import LatexToMathML
from sphinx.util.inspect import stringify_signature

from skm_study.project import colophon
from skm_study.publish import passages

project = html_title = "Smooth Kernel Machines, replicated"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.linkcode", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_all_links_external = True  # site.py points them at the pages
myst_disable_syntax = ["myst_role", "myst_target", "myst_line_comment", "myst_block_break"]
smartquotes = False
highlight_language = "text"

autodoc_typehints = "none"  # the docstrings give the shapes, which say more
default_role = "py:obj"
napoleon_custom_sections = [("Args", "params_style"), ("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_theme_options = {
    "light_css_variables": {"yes": "#00694d", "no": "#a83c00", "class-1": "#aa3377"},
    "dark_css_variables": {"yes": "#62d0a8", "no": "#ffa574", "class-1": "#e0609f"},
}
html_static_path = ["assets"]
html_css_files = ["site.css"]
html_js_files = [(name, {"defer": "defer"}) for name in ("figures.js", "page.js")]
html_favicon = "assets/ring.svg"
html_math_renderer = "mathml"  # which needs no script and no network
templates_path = ["templates"]
html_copy_source = html_show_copyright = html_use_index = False


def setup(app: Any) -> None:
    app.add_html_math_renderer("mathml", (_inline, None), (_displayed, None))
    app.connect("autodoc-skip-member", _is_not_ours)
    app.connect("autodoc-process-signature", _own_signature)
    app.connect("doctree-read", _bind_units)
    app.connect("build-finished", passages.write)
    app.connect("autodoc-process-docstring", _with_dashes, priority=900)  # after Napoleon


def linkcode_resolve(_: str, about: dict[str, str]) -> str:
    named = resolve_name("{module}.{fullname}".format_map(about))
    return colophon.place_of(getattr(named, "fget", named))


def _is_not_ours(_app: Any, _kind: str, _name: str, member: Any, skip: bool, _options: Any) -> bool:
    """Keras and scikit-learn describe their own methods."""
    module = getattr(getattr(member, "fget", member), "__module__", None)
    return skip or not str(module).startswith("skm")


def _own_signature(_app: Any, _kind: str, _name: str, member: Any, *found: Any) -> Any:
    """The `__new__` of a Keras layer takes any arguments, and would stand for the constructor."""
    if found[1] != "(*args, **kwargs)":
        return None
    own = inspect.signature(partial(member.__init__, None))
    return stringify_signature(own, show_annotation=False), None


def _bind_units(_app: Any, page: nodes.document) -> None:
    """So that no line ends between a number and its unit."""
    for text in list(page.findall(nodes.Text)):
        if not isinstance(text.parent, nodes.FixedTextElement | nodes.literal):
            bound = re.sub(r"(?<=\d) (?=(m?s|min|[MG]i?B|points)\b)", "\N{NO-BREAK SPACE}", text)
            text.parent.replace(text, nodes.Text(bound))


def _with_dashes(*arguments: Any) -> None:
    """`smartquotes` would do this, but to the text of a user's table as well."""
    lines = arguments[-1]
    lines[:] = [line.replace("** -- ", "** – ") for line in lines]


def _inline(page: Any, node: nodes.math) -> None:
    page.body.append(LatexToMathML().convert_with_local_state(node.astext(), displaystyle=False))
    raise nodes.SkipNode


def _displayed(page: Any, node: nodes.math_block) -> None:
    """A browser never wraps a formula, so it comes in pieces."""
    convert = LatexToMathML().convert_with_local_state
    formulas = (
        f"<span>{''.join(convert(term, displaystyle=True) for term in _terms(formula))}</span>"
        for formula in node.astext().split(r"\qquad")
    )
    page.body.append(f'<div class="formulas">{"".join(formulas)}</div>')
    raise nodes.SkipNode


def _terms(latex: str) -> Iterator[str]:
    """Cut before each sign that is not in brackets. `{}` keeps the space around the sign."""
    depth, start, opening = 0, 0, ""
    for mark in re.finditer(r"[({\[]|[)}\]]| [=+-] ", latex):
        depth += (mark[0] in "({[") - (mark[0] in ")}]")
        if depth == 0 and mark[0].startswith(" "):
            yield opening + latex[start : mark.start()]
            start, opening = mark.start(), "{}"
    yield opening + latex[start:]
