"""Where the study and its reruns keep their files."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import skm
import skm_extras
from skm_study.project import StudyError

PACKAGE = Path(skm.__file__).resolve().parent
PACKAGES = {
    "skm": PACKAGE,
    "skm_extras": Path(skm_extras.__file__).resolve().parent,
    "skm_study": Path(__file__).resolve().parents[1],
}
HOMES = {"skm": "src", "skm_extras": "extras", "skm_study": "tools"}  # within a checkout
BUNDLE = PACKAGE / "_bundle"  # a wheel carries the notebooks and the published results here


@dataclass(frozen=True)
class _Part:
    name: str

    def __get__(self, folder: "Folder", _: type) -> Path:
        return folder.root / self.name


@dataclass(frozen=True)
class Folder:
    """The outputs of one run. The checkout itself is the folder of the published run."""

    root: Path

    rendered = _Part("notebooks/rendered")
    figures = _Part("figures")
    narrow_figures = _Part("figures/narrow")
    results = _Part("results")
    claims = _Part("results/claims.json")
    provenance = _Part("results/provenance.json")
    models = _Part("models")
    site = _Part("site")
    site_record = _Part("site/.files.json")
    work = _Part(".skm")
    scratch = _Part(".skm/scratch")  # holds sections while they run
    table_folder = _Part(".skm/table_folder.json")  # private, unlike the pages and the results
    predictions_record = _Part(".skm/predictions.json")  # the digests of what `predict` wrote
    log = _Part(".skm/log.txt")

    @property
    def unfinished(self) -> "Folder":
        """Holds each table from the end of its sweep until its section has finished."""
        return Folder(self.work / "unfinished")

    @property
    def failed(self) -> Path:
        return (runs() if self == published() else self.root) / "failed"

    def digests_of(self, section: str) -> Path:
        """The record of what each of its tables rests on."""
        return self.results / f"{section}_digests.json"

    def outputs_of(self, section: str) -> list[Path]:
        kinds = [
            (self.rendered, "ipynb"),
            (self.figures, "png"),
            (self.narrow_figures, "png"),
            (self.results, "csv"),
            (self.results, "json"),
            (self.models, "pickle"),
            (self.models, "json"),
        ]
        return [p for where, kind in kinds for p in sorted(where.glob(f"{section}_*.{kind}"))]


@dataclass(frozen=True)
class Run:
    """What the command tells a notebook, through the variable SKM_RUN."""

    out: Path  # where the notebook writes
    destination: Path  # where those files move once it has succeeded
    study: Path  # the run that the summary reports on
    reuse: str = ""  # "resume" and "lab" keep good tables; "figures" and "refactored" never train
    table_folder: Path = Path()  # of a user's table, which the parameters name without it
    is_alone: bool = False  # no command runs the notebook

    def as_variables(self) -> dict[str, str]:
        return {"SKM_RUN": json.dumps(vars(self), default=str)}


def published() -> Folder:
    """The study's own folder, with the source notebooks. SKM_PROJECT names another copy."""
    if project := os.environ.get("SKM_PROJECT"):
        return Folder(Path(project).resolve())
    return Folder(BUNDLE if BUNDLE.is_dir() else PACKAGE.parents[1])


def in_checkout() -> bool:
    return published().root != BUNDLE


def runs() -> Path:
    return (published().root if in_checkout() else Path.cwd()) / "runs"


def this_run(name: str = "") -> Run:
    """A notebook that runs alone writes to runs/notebook/<name>, never to the published folder."""
    if "SKM_RUN" not in os.environ:
        out, is_live = runs() / "notebook" / name, "JPY_SESSION_NAME" in os.environ  # JupyterLab's
        return Run(out, out, published().root, "lab" if is_live else "", is_alone=True)
    told = json.loads(os.environ["SKM_RUN"])
    return Run(**told | {x: Path(told[x]) for x in ("out", "destination", "study", "table_folder")})


def files(folder: Path, pattern: str) -> list[Path]:
    """In order, and without hidden ones, such as those that a Mac leaves beside every file."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def source_files() -> list[Path]:
    return [path for folder in _source_folders() for path in files(folder, "**/*.py")]


def is_ours(path: Path) -> bool:
    """Whether it is a source file of the three packages, or an example."""
    return path.suffix == ".py" and any(map(path.is_relative_to, _source_folders()))


def _source_folders() -> list[Path]:
    return [*PACKAGES.values(), published().root / "examples"]


def in_project(path: Path) -> str:
    """Where a checkout has this file. One that lies outside keeps its whole path."""
    deepest_first = sorted(_places().items(), key=lambda place: -len(place[1].parts))
    for place, folder in deepest_first:
        if path.is_relative_to(folder):
            return Path(place, path.relative_to(folder)).as_posix()
    return str(path)


def from_project(name: str) -> Path:
    """The inverse of `in_project`."""
    for place, folder in _places().items():
        if Path(name).is_relative_to(place):
            return folder / Path(name).relative_to(place)
    return Path(name)


def _places() -> dict[str, Path]:
    """Where each part of a checkout really is, which differs in a wheel."""
    places = {f"{HOMES[name]}/{name}": folder for name, folder in PACKAGES.items()}
    return places | {".": published().root}


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@contextmanager
def replacing(own: set[Path], moves: dict[Path, Path]) -> Iterator[None]:
    """The one rule for files: replace or delete only what an earlier run recorded as its `own`.

    `moves` gives each draft's place. The block records them before they move, so that even a run
    which is killed leaves no file of its own unrecorded.
    """
    for path in moves.values():
        if path.exists() and path not in own:
            raise StudyError(f"No run made {shown(path)}, but this one needs its name. Move it.")
    for path in own - set(moves.values()):
        path.unlink()
    yield
    for draft, path in moves.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)


def read_json(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return default
    except ValueError as error:
        raise StudyError(f"{shown(path)} is damaged ({error}). Restore or delete it.") from None


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    with drafting(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Gives a file to write, which then replaces `path` in one step, or on an error never does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
