"""The source files that a dotted name reaches: ours, and a reader's own.

They are read as text, so that a page can check its tables without importing TensorFlow.
"""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from skm_study.project import folders

STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
RELATIVE = "."  # stands for the package of a file with a relative import


def files_under(names: Iterable[str]) -> set[Path]:
    """Those that these names lead to, and all that those import."""
    waiting, found = list(names), set[Path]()
    while waiting:
        name = waiting.pop()
        for path in set(files_of(name)) - found:
            found.add(path)
            if path != folders.PACKAGES["skm"] / "__init__.py":  # it loads a name only when asked
                used = _names_in_source(path.read_bytes())
                waiting += [name.split(".")[0] if each == RELATIVE else each for each in used]
    return found


def files_of(name: str) -> list[Path]:
    """The files on the way to a name. A package that is used as a whole has all of its files."""
    package, *parts = name.split(".")
    if not (place := _place_of(package)):
        return []
    found = []
    for part in parts:
        found += [place / "__init__.py", place.parent / f"{place.name}.py"]
        place /= part
    found += [place.parent / f"{place.name}.py", *folders.files(place, "**/*.py")]
    for lazy_name, home in getattr(sys.modules.get(package), "_HOMES", {}).items():
        if parts[:1] in ([lazy_name], []):
            found += files_of(f"{home}.{lazy_name}")
    return [path for path in found if path.is_file()]


def names_in(tree: ast.AST, modules: Mapping[str, str]) -> Iterator[str]:
    """What the code imports or uses, in full. `modules` has the names that were bound elsewhere."""
    bound, nodes = dict(modules), list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.level:
            yield RELATIVE
        elif isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                target = alias.name if alias.asname else alias.name.split(".")[0]
                bound[alias.asname or target] = origin + target
                yield f"{origin}{alias.name}.__name__"  # an import runs it, used or not
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and node not in inner:
            first, *rest = ast.unparse(node).split(".")
            if first in bound:
                yield ".".join([bound[first], *rest])


def is_installed(path: Path) -> bool:
    """The versions of such libraries are recorded, in place of their code."""
    is_package = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return is_package or path.is_relative_to(STANDARD_LIBRARY)


@cache
def _names_in_source(source: bytes) -> set[str]:
    return set(names_in(ast.parse(source), {}))


def _place_of(package: str) -> Path | None:
    """Its folder, or its file without the suffix."""
    if package in folders.PACKAGES:
        return folders.PACKAGES[package]
    if package == "__main__" or not (spec := find_spec(package)):
        return None
    if spec.submodule_search_locations:
        place = Path(next(iter(spec.submodule_search_locations))).resolve()
    elif spec.has_location:
        place = Path(str(spec.origin)).resolve().with_suffix("")
    else:
        return None  # built into Python
    return None if is_installed(place) else place
