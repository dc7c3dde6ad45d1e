"""The files that a table rests on: all of our library, and any other that a worker has read."""

from __future__ import annotations

import ast
import hashlib
import os
import pickle
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from pathlib import Path
from threading import Lock
from typing import Any

from skm_study.project import folders
from skm_study.sweep import digests

Files = dict[str, str]  # the digest of each, by its name in the project

LIBRARY = "{src,extras,tools,examples}/**/*.py"  # they have one digest, under this name
FOR_THE_PAGE = ("draw", "verdicts", "publish", "run", "section", "explainers")  # of skm_study
UNSURE = "changed while it was in use"
INSTALLED = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
NOT_INPUTS = ("/proc/", "/sys/", "/dev/")
CHECKS_ITS_FILES = "skm_extras.datasets.images"  # against checksums in its source

# A module may keep what it has read, so a file counts for all that this process runs afterwards.
_read: dict[Path, int] = {}  # with the time of its last change, as it was then
_temporary: set[Path] = set()
_running = Lock()  # held while an experiment runs


def library() -> Files:
    """Without the code that draws, judges and publishes."""
    files = of(set(folders.source_files()) - _page_code())
    return {LIBRARY: digests.of(sorted(files.items()))}


def named_by(reading: digests.Reading) -> set[Path]:
    """What a worker might use unseen: compiled code opens files, and modules are loaded early."""
    modules = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    loaded = {Path(x["__file__"]) for x in modules if x.get("__file__") and x.get("__spec__")}
    paths = {x.resolve() for x in loaded if not (_is_installed(x) or folders.is_ours(x))}
    paths |= {Path(text).resolve() for text in reading.texts if os.path.isfile(text)}  # noqa: PTH113
    page = tuple(f"skm_study.{part}" for part in FOR_THE_PAGE)
    uses_page = any(name == "skm_study" or name.startswith(page) for name in reading.modules)
    return paths | _page_code() if uses_page else paths


def watched(experiment: bytes, seed: int, named: list[str]) -> tuple[Any, Files]:
    """Run a pickled experiment, and give its result with the files that it rests on."""
    as_loaded = _start_watching()
    for path in map(folders.from_project, named):
        _remember(path)
    with _running:
        result = pickle.loads(experiment)(seed)
    edited = [x for x, time in _read.items() if x.exists() and x.stat().st_mtime_ns != time]
    return result, as_loaded | of(_read) | dict.fromkeys(map(folders.in_project, edited), UNSURE)


def of(paths: Iterable[Path]) -> Files:
    """Of those that exist, as they are now."""
    found = {path: path.stat() for path in list(paths) if path.is_file() or path.is_dir()}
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


def _page_code() -> set[Path]:
    home = folders.PACKAGES["skm_study"]
    paths = folders.files(home, "**/*.py")
    return {x for x in paths if x.relative_to(home).with_suffix("").parts[0] in FOR_THE_PAGE}


def _is_installed(path: Path) -> bool:
    """The versions of such libraries are recorded, in place of their code."""
    is_package = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return is_package or str(path).startswith(INSTALLED)


def _remember(path: Path) -> None:
    if os.path.exists(path):  # noqa: PTH110  # it never raises
        _read.setdefault(path, path.stat().st_mtime_ns)


@cache
def _start_watching() -> Files:
    sys.addaudithook(_note)
    return library()


def _note(event: str, arguments: tuple[Any, ...], running: Lock = _running) -> None:
    """Python calls this for each file that is opened, and each folder that is listed."""
    if not running.locked():  # a default, since Python clears the module's names as it ends
        return
    if event in ("tempfile.mkstemp", "tempfile.mkdtemp"):
        _temporary.add(Path(os.fsdecode(arguments[0])).resolve())
    if event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
        return
    name = os.path.abspath(os.fsdecode(arguments[0] or "."))  # noqa: PTH100
    if name.startswith(NOT_INPUTS) or _is_installed(Path(name)):
        return
    if event == "open" and (arguments[2] & os.O_WRONLY or os.path.isdir(name)):  # noqa: PTH112
        return
    path = Path(os.path.realpath(name))
    if path.parent.name == "__pycache__":  # it stands for its source
        path = path.parent.parent / f"{path.name.split('.')[0]}.py"
    if _is_input(path):
        _remember(path)


def _is_input(path: Path) -> bool:
    """Not if it is our own code, a passing file, or part of how a library starts or is found."""
    stack = (frame for frame, _ in traceback.walk_stack(sys._getframe(2)))
    callers = list(takewhile(lambda frame: frame.f_code is not watched.__code__, stack))
    modules = [frame.f_globals.get("__name__", "") for frame in callers]
    starting = [Path(x.f_code.co_filename) for x in callers if x.f_code.co_name == "<module>"]
    return not (
        folders.is_ours(path)
        or not _temporary.isdisjoint([path, *path.parents])
        or str(path.parent) == os.environ.get("SKM_FITS")
        or CHECKS_ITS_FILES in modules
        or any(map(_is_installed, starting))
        or (os.path.isdir(path) and "importlib" in "".join(modules[:1]))  # noqa: PTH112
    )
