"""The files that an experiment rests on: its source, and whatever its worker saw it open."""

import ast
import hashlib
import os
import pickle
import sys
import traceback
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from skm_study.project import folders
from skm_study.sweep import digests, imports

Files = dict[str, str]  # the digest of each, by its name in the project

UNSURE = "changed while it was in use"
NOT_INPUTS = ("/proc/", "/sys/", "/dev/")
CHECKS_ITS_FILES = "skm_extras.datasets.images"  # against checksums in its source

_opened: set[Path] = set()  # by the experiment that is running
_opened_by: dict[Path, set[Path]] = defaultdict(set)  # a reader's module may keep what it has read
_unnamed: set[Path] = set()  # modules imported by a computed name, which open only once
_first_seen: dict[Path, int] = {}  # the time of each file's last change, when it was first opened


def watched(experiment: bytes, seed: int, code: list[str], texts: list[str]) -> tuple[Any, Files]:
    """Run a pickled experiment, and give its result with the files that it rests on.

    A library may open a file without Python's knowledge, so any of `texts` that names one counts.
    """
    _start_watching()
    _opened.clear()
    result = pickle.loads(experiment)(seed)
    paths = set(map(folders.from_project, code))
    _unnamed.update(path for path in _opened - paths if path.suffix == ".py")
    paths |= _opened | _unnamed
    paths |= {Path(text).resolve() for text in texts if os.path.isfile(text)}  # noqa: PTH113
    paths |= {path for module in paths for path in _opened_by.get(module, ())}
    edited = [x for x in paths if x.exists() and _first_time_of(x) != x.stat().st_mtime_ns]
    return result, of(paths) | dict.fromkeys(map(folders.in_project, edited), UNSURE)


def of(paths: Iterable[Path]) -> Files:
    """Of those that exist, as they are now."""
    found = {path: path.stat() for path in paths if path.is_file() or path.is_dir()}
    return {folders.in_project(x): _digest(x, s.st_ctime_ns, s.st_size) for x, s in found.items()}


def merged(of_runs: Iterable[Files]) -> Files:
    found: Files = {}
    for files in of_runs:
        found |= {name: x if found.get(name, x) == x else UNSURE for name, x in files.items()}
    return dict(sorted(found.items()))


@cache
def _digest(path: Path, *_version: int) -> str:
    if path.is_dir():
        return digests.of([each.name for each in folders.files(path, "[!_]*")])
    if path.suffix == ".py":
        return digests.of(digests.shape(ast.parse(path.read_bytes())))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _first_time_of(path: Path) -> int:
    return _first_seen.setdefault(path, path.stat().st_mtime_ns)


@cache
def _start_watching() -> None:
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    """Python calls this for each file that is opened, and each folder that is listed."""
    if event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
        return
    name = os.fsdecode(arguments[0] or ".")
    if name.startswith(NOT_INPUTS) or (event == "open" and arguments[2] & os.O_WRONLY):
        return
    path = Path(os.path.realpath(name))
    if path.parent.name == "__pycache__":  # it stands for its source
        path = path.parent.parent / f"{path.name.split('.')[0]}.py"
    if imports.is_installed(path) or not os.path.exists(path):  # noqa: PTH110  # it never raises
        return
    _first_time_of(path)
    stack = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    callers = list(takewhile(lambda frame: frame.f_globals is not globals(), stack))
    if _is_input(path, callers):
        _opened.add(path)
        for module in {Path(frame.f_code.co_filename).resolve() for frame in callers}:
            if not folders.is_ours(module):
                _opened_by[module].add(path)


def _is_input(path: Path, callers: list[Any]) -> bool:
    """Not if it is our own code, a shared fit, or part of how a library starts or is found."""
    modules = [frame.f_globals.get("__name__", "") for frame in callers]
    starting = [Path(x.f_code.co_filename) for x in callers if x.f_code.co_name == "<module>"]
    return not (
        folders.is_ours(path)
        or str(path.parent) == os.environ.get("SKM_FITS")
        or CHECKS_ITS_FILES in modules
        or any(map(imports.is_installed, starting))
        or (path.is_dir() and "importlib" in "".join(modules[:1]))
    )
