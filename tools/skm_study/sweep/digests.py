"""An experiment's own code and the values that it reads, in a form that can be hashed.

Comments, docstrings, annotations and layout do not count.
"""

import ast
import dis
import hashlib
import inspect
import linecache
import marshal
from collections.abc import Mapping
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

NOT_CODE = ("annotation", "returns", "type_comment", "kind")


class Reading:
    """Reads values down to plain lists, and notes where they lead."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.texts: set[str] = set()  # any of which may name a file
        self._seen: list[FunctionType | type] = []

    def plain(self, value: Any) -> Any:
        if isinstance(value, str | PurePath):
            self.texts.add(str(value))
            return repr(str(value))
        if inspect.ismodule(value):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if isinstance(value, pd.DataFrame):
            return self.plain(list(value.items()))
        if isinstance(value, pd.Series):
            return [self.plain([value.name, value.index]), self._array(value)]
        if isinstance(value, np.ndarray | np.generic | pd.Index):
            return self._array(value)
        if isinstance(value, Mapping):
            return self.plain(list(value.items()))
        if isinstance(value, list | tuple | range):
            return [self.plain(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(repr(self.plain(item)) for item in value)
        if value is None or isinstance(value, bytes | int | float):
            return repr(value)
        return self._object(value)

    def _array(self, value: Any) -> Any:
        order = [getattr(value.dtype, name, None) for name in ("categories", "ordered")]
        about = [order, getattr(value, "names", None)]
        cells = self.plain(value.tolist()) if value.dtype == object else of(value.tolist())
        return [str(value.dtype), self.plain(about), cells]

    def _object(self, value: Any) -> Any:
        """What a worker would be sent. Of an object that goes by its name, also what it wraps."""
        reduce = cloudpickle.Pickler.dispatch_table.get(type(value))
        parts = reduce(value) if reduce else value.__reduce_ex__(4)
        if not isinstance(parts, str):
            return self.plain(parts)
        name = self._named(getattr(value, "__module__", None) or type(value).__module__, parts)
        return [name, self.plain(getattr(value, "__wrapped__", None))]

    def _named(self, module: str, name: str) -> str:
        self.modules.add(module)
        return f"{module}.{name}"

    def _definition(self, value: FunctionType | type) -> Any:
        name = self._named(value.__module__, value.__qualname__)
        is_made_here = value.__module__ == "__main__" or "<" in name  # a lambda or a closure
        if not is_made_here or value in self._seen:
            return name
        self._seen.append(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        parts = {n: x for n, x in vars(value).items() if callable(x) or not n.startswith("__")}
        parts.pop("_abc_impl", None)
        return self.plain([value.__bases__, parts])

    def _function(self, function: FunctionType) -> Any:
        read = sorted(_globals_read(function.__code__) & set(function.__globals__))
        values = {name: function.__globals__[name] for name in read}
        trees = _trees_of(function.__code__)
        for node in (node for tree in trees for node in ast.walk(tree)):
            match node:
                case ast.Constant(str(text)):
                    self.texts.add(text)
                case ast.ImportFrom(str(module)) | ast.alias(module):
                    self.modules.add(module)
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        state = [values, enclosed, function.__defaults__, function.__kwdefaults__, vars(function)]
        return [shape(trees) or marshal.dumps(function.__code__), self.plain(state)]


def of(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()


def of_cells(cells: list[str]) -> str:
    """Of a notebook's code. A cell that is not plain Python counts as it is written."""
    try:
        return of([shape(ast.parse(cell)) for cell in cells])
    except SyntaxError:
        return of(cells)


def shape(node: Any) -> Any:
    """Of a syntax tree. Unlike `ast.dump`, this is the same in every version of Python."""
    if isinstance(node, list):
        return [shape(each) for each in node if not _is_docstring(each)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [(name, x) for name, x in ast.iter_fields(node) if name not in NOT_CODE]
    return [type(node).__name__, *((name, shape(x)) for name, x in fields if x not in (None, []))]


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
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return names.union(*(_globals_read(x) for x in code.co_consts if isinstance(x, CodeType)))


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
