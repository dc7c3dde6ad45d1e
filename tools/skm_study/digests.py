"""What a table rests on: an experiment's code, the values that it reads, and the library under it.

Comments, docstrings, annotations and layout do not count. Nor does which file a definition is in.
The library is read as text, so that a page can check its tables without importing TensorFlow.
"""

import ast
import dis
import hashlib
import inspect
import linecache
import marshal
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

import skm
from skm_study.folders import PACKAGES

NOT_CODE = ("annotation", "returns", "type_comment", "kind")


class Reading:
    """Reads values down to plain lists, and notes the library's modules that they name."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._seen: list[FunctionType | type] = []

    def plain(self, value: Any) -> Any:
        if inspect.ismodule(value):
            self.modules.add(value.__name__)
            return value.__name__.rpartition(".")[2]
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if isinstance(value, pd.DataFrame | pd.Series):
            return value.to_csv(lineterminator="\n")
        if isinstance(value, np.ndarray | np.generic | pd.Index):
            return self.plain(value.tolist())
        if isinstance(value, Mapping):
            return self.plain(list(value.items()))
        if isinstance(value, list | tuple | range):
            return [self.plain(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(repr(self.plain(item)) for item in value)
        if value is None or isinstance(value, str | bytes | int | float):
            return repr(value)
        return self.plain(value.__reduce_ex__(4))  # any other object is what pickle would store

    def _definition(self, value: FunctionType | type) -> Any:
        self.modules |= {value.__module__, f"{value.__module__}.{value.__name__}"}
        if value.__module__ != "__main__" or value in self._seen:
            return value.__qualname__
        self._seen.append(value)
        if isinstance(value, type):
            parts = {n: x for n, x in vars(value).items() if callable(x) or not n.startswith("__")}
            parts.pop("_abc_impl", None)
            return self.plain([value.__bases__, parts])
        trees = _trees_of(value.__code__)
        self.modules.update(name for tree in trees for name in _modules_named(tree))
        names = sorted(_globals_read(value.__code__) & set(value.__globals__))
        values = {name: value.__globals__[name] for name in names}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        code = _shape(trees) or marshal.dumps(value.__code__)
        return [code, self.plain([values, enclosed, value.__defaults__, value.__kwdefaults__])]


def of(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()


def of_library(modules: Iterable[str]) -> str:
    """Of these modules, and of all of ours that they import."""
    waiting, code = files_of(modules), {}
    while waiting:
        path = waiting.pop()
        code[path], named = _parsed(path.read_text(encoding="utf-8"))
        waiting |= files_of(named) - set(code)
    return of(sorted(chain(*code.values())))


def files_of(modules: Iterable[str]) -> set[Path]:
    """Of those that are ours. A package's own `__init__` only lists names, so it is left out."""
    found = set()
    for module in modules:
        package, *parts = skm._HOMES.get(module.removeprefix("skm."), module).split(".")
        if package in PACKAGES and parts:
            stem = PACKAGES[package].joinpath(*parts)
            found |= {stem.with_suffix(".py"), stem / "__init__.py"}
    return {path for path in found if path.is_file()}


@cache
def _parsed(text: str) -> tuple[list[str], list[str]]:
    """A module's statements, but for its imports, and the modules that it names."""
    tree = ast.parse(text)
    code = [each for each in tree.body if not isinstance(each, ast.Import | ast.ImportFrom)]
    return list(map(repr, _shape(code))), list(_modules_named(tree))


def _modules_named(tree: ast.AST) -> Iterator[str]:
    """Any dotted name that may be a module's."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(str(module), names):
                yield from [module, *(f"{module}.{alias.name}" for alias in names)]
            case ast.Attribute(ast.Name("skm"), name):
                yield f"skm.{name}"


def _trees_of(code: CodeType) -> list[ast.AST]:
    """The function's syntax, from its cell. Several lambdas may share a line."""
    cell = ast.parse("".join(linecache.getlines(code.co_filename)))
    functions = [node for node in ast.walk(cell) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    return [
        node
        for node in functions
        if [*getattr(node, "decorator_list", []), node][0].lineno == code.co_firstlineno
    ]


def _globals_read(code: CodeType) -> set[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return names.union(*(_globals_read(x) for x in code.co_consts if isinstance(x, CodeType)))


def _shape(node: Any) -> Any:
    """Unlike `ast.dump`, this is the same in every version of Python."""
    if isinstance(node, list):
        return [_shape(each) for each in node if not _is_docstring(each)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [(name, x) for name, x in ast.iter_fields(node) if name not in NOT_CODE]
    return [type(node).__name__, *((name, _shape(x)) for name, x in fields if x not in (None, []))]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
