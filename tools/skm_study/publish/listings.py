"""A source file as a page, on which each function and class has an anchor."""

import ast
import re
from collections.abc import Iterator
from pkgutil import resolve_name

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_for_filename

from skm_study.project import colophon


def name_of(place: str) -> str:
    """The page for a file of the project, such as src/skm/head.py."""
    return f"source-{place.replace('/', '-')}"


def markdown(place: str, code: str) -> str:
    lexer = find_lexer_class_for_filename(place) or TextLexer
    listing = highlight(code, lexer(), HtmlFormatter(linespans="line"))
    for name, line in _definitions(ast.parse(code if place.endswith(".py") else "")):
        listing = listing.replace(f'id="line-{line}"', f'id="{name}"')
    header = f"---\norphan: true\nnosearch: true\n---\n# `{place}`"
    return (
        f'{header}\n\n~~~{{raw}} html\n<div class="highlight-python listing">{listing}</div>\n~~~'
    )


def behind(reference: str) -> Iterator[str]:
    """The files that define what the reference names, and what its classes inherit."""
    for named in map(resolve_name, re.findall(r"\.\. auto\w+:: (\S+)", reference)):
        for each in [getattr(named, name) for name in getattr(named, "__all__", [])] or [named]:
            ours = [x for x in getattr(each, "__mro__", [each]) if x.__module__.startswith("skm")]
            yield from (colophon.place_of(x).partition("#")[0] for x in ours)


def _definitions(parent: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, int]]:
    for node in parent.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield prefix + node.name, node.lineno
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node, f"{prefix}{node.name}.")
