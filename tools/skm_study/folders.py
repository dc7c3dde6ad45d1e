"""Where the study and its reruns keep their files."""

import json
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import skm
from skm_study import StudyError

PACKAGE = Path(skm.__file__).resolve().parent
PACKAGES = {"skm": PACKAGE, "skm_study": Path(__file__).resolve().parent}
HOMES = {"skm": PurePosixPath("src/skm"), "skm_study": PurePosixPath("tools/skm_study")}
BUNDLE = PACKAGE / "_bundle"  # a wheel carries the notebooks and the published results here


@dataclass(frozen=True)
class Folder:
    """The outputs of one run. The checkout itself is the folder of the published run."""

    root: Path

    @property
    def rendered(self) -> Path:
        return self.root / "notebooks" / "rendered"

    @property
    def figures(self) -> Path:
        return self.root / "figures"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def claims(self) -> Path:
        return self.results / "claims.json"

    @property
    def provenance(self) -> Path:
        return self.results / "provenance.json"

    @property
    def site(self) -> Path:
        return self.root / "site"

    @property
    def work(self) -> Path:
        """Holds the lock, and sections while they run. It also marks a folder as ours."""
        return self.root / ".skm"

    @property
    def unfinished(self) -> "Folder":
        """Holds each table from the end of its sweep until its section has finished."""
        return Folder(self.work / "unfinished")

    @property
    def failed(self) -> Path:
        return (runs() if self == published() else self.root) / "failed"

    def outputs_of(self, section: str) -> list[Path]:
        kinds = [
            (self.rendered, "ipynb"),
            (self.figures, "png"),
            (self.results, "csv"),
            (self.results, "json"),
            (self.models, "pickle"),
            (self.models, "json"),
        ]
        return [p for where, kind in kinds for p in sorted(where.glob(f"{section}_*.{kind}"))]


def published() -> Folder:
    """The study's own folder, with the source notebooks. SKM_PROJECT names another copy."""
    if project := os.environ.get("SKM_PROJECT"):
        return Folder(Path(project).resolve())
    return Folder(BUNDLE if BUNDLE.is_dir() else PACKAGE.parents[1])


def in_checkout() -> bool:
    return published().root != BUNDLE


def runs() -> Path:
    return (published().root if in_checkout() else Path.cwd()) / "runs"


def in_project(path: Path) -> PurePosixPath:
    """Where a checkout has this file of the packages."""
    name = next(name for name, folder in PACKAGES.items() if path.is_relative_to(folder))
    return HOMES[name] / path.relative_to(PACKAGES[name])


def installed(path: PurePosixPath) -> Path | None:
    """The inverse of `in_project`, for a file that exists."""
    for name, home in HOMES.items():
        if (
            path.is_relative_to(home)
            and (file := PACKAGES[name] / path.relative_to(home)).is_file()
        ):
            return file
    return None


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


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
    """Replace a file in one step, so that no reader sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
