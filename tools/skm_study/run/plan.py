"""A request to run the study, checked in full before anything starts."""

import os
import re
import shlex
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skm_study import StudyError, folders, parameters, sources
from skm_study.folders import Folder
from skm_study.parameters import Parameters
from skm_study.run import provenance
from skm_study.sources import Source

LONGEST_FOLDER_NAME = 80


@dataclass(frozen=True)
class Plan:
    steps: list[tuple[Source, Parameters]]
    out: Folder
    jobs: int | None = None
    scheduler: str | None = None
    data_dir: Path | None = None
    reuse: str = ""  # which stored tables serve in place of training: see sweeps.MUST_MATCH
    table: Path | None = None  # a user's file, as the command has read it

    @property
    def only_draws(self) -> bool:
        return self.reuse in ("figures", "refactored")

    def variables(self) -> dict[str, str]:
        """What its notebooks find in their environment. An empty value counts as none."""
        return {
            "SKM_SCHEDULER": self.scheduler or "",
            "SKM_DATA_DIR": str(self.data_dir or ""),
            "SKM_DESTINATION": str(self.out.root),
            "SKM_REUSE": self.reuse,
            "SKM_FITS": str(self.out.work / "scratch" / "fits"),
            "SKM_TABLE": str(self.table or ""),
        }

    def command_for(self, source: Source, settings: Parameters) -> str:
        """The command that runs one section of this plan again, into the same folder."""
        publishes = self.out == folders.published()
        options = {
            "OUT": None if publishes else folders.shown(self.out.root),
            "SET": parameters.as_text(source.changes(settings)),
            "SCHEDULER": self.scheduler,
            "DATA_DIR": folders.shown(self.data_dir) if self.data_dir else None,
        }
        given = {name: shlex.quote(value) for name, value in options.items() if value}
        if folders.in_checkout():
            words = ["make", "reproduce" if publishes else "section", f"N={source.number}"]
            return " ".join(words + [f"{name}={value}" for name, value in given.items()])
        flags = [f"--{name.lower().replace('_', '-')} {value}" for name, value in given.items()]
        return " ".join(["skm", "section", source.number, *flags])


def make_plan(
    chosen: Sequence[Source],
    *,
    seed: str | None = None,
    assignments: Sequence[str] = (),
    values: Parameters | None = None,
    quick: bool = False,
    out: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    data_dir: Path | None = None,
    resume: bool = False,
    may_publish: bool = False,
) -> Plan:
    """Only a request that changes nothing, and `may_publish`, gets the published folder."""
    wanted = parameters.parse([*assignments, *([] if seed is None else [f"seed={seed}"])])
    wanted |= values or {}
    if wanted.get("csv"):  # a notebook runs in a scratch folder
        wanted["csv"] = str(Path(str(wanted["csv"])).expanduser().resolve())
    parameters.check_names(wanted, {name: None for source in chosen for name in source.defaults})
    base = parameters.quick() if quick else {}
    steps = [(source, source.settings(base | wanted)) for source in chosen]

    if out is not None:
        folder = Folder(out.expanduser().resolve())
        _check_ours(folder)
    elif may_publish and folders.in_checkout() and not wanted and not quick:
        folder = folders.published()
    else:
        folder = Folder(folders.runs() / _folder_name(chosen, wanted, quick))
    return Plan(steps, folder, jobs, scheduler, _data_folder(data_dir), "resume" * resume)


def drawing_plan(
    only: Sequence[Source] | None, out: Path | None, jobs: int | None, *, refactored: bool
) -> Plan:
    """For the pages of a run that has been made. A rerun's folder keeps that run's settings."""
    folder = Folder(out.expanduser().resolve()) if out else folders.published()
    is_published, records = folder == folders.published(), provenance.read(folder)
    if not records:
        raise StudyError(f"{folders.shown(folder.root)} holds no run of the study.")
    made = [source for source in sources.all_sources() if source.number in records]
    if only is None:
        # Section 15 is the only one that `make reproduce` cannot bring up to date.
        only = [
            each for each in made if each.number != sources.LARGE or "page" in records[each.number]
        ]
    steps = []
    for source in sources.all_sources():
        if source in only or (source in made and source.number == sources.SUMMARY):
            past = {} if is_published else records.get(source.number, {}).get("parameters", {})
            steps.append((source, source.settings(past)))
    return Plan(steps, folder, jobs, reuse="refactored" if refactored else "figures")


def _data_folder(data_dir: Path | None) -> Path | None:
    """As an absolute path, because a notebook runs in a scratch folder."""
    named = data_dir or os.environ.get("SKM_DATA_DIR")
    if not named:
        return None
    folder = Path(named).expanduser().resolve()
    _check_folder(folder)
    return folder


def _folder_name(chosen: Sequence[Source], wanted: Parameters, quick: bool) -> str:
    numbers = [
        source.number for source in chosen if source.number != sources.SUMMARY or len(chosen) == 1
    ]
    is_whole = all(source in chosen for source in sources.usual_sources())
    words = ["quick"] * quick + ([] if is_whole else numbers)
    if wanted.get("csv"):
        # Other files may have the same name, and names may lose all their letters below.
        digest = zlib.crc32(repr(sorted(wanted.items())).encode())
        stem = re.sub(r"\W+", "-", Path(wanted["csv"]).name.split(".")[0])[:40]
        return "-".join(["analyze", *["quick"] * quick, stem, f"{digest:08x}"])
    if "seed" in wanted or not quick:
        words.append(f"seed-{wanted.get('seed', chosen[0].defaults.get('seed', 0))}")
    words += [f"{name}-{value}" for name, value in sorted(wanted.items()) if name != "seed"]
    name = re.sub(r"[^\w.]+", "-", "-".join(words)).strip("-")
    if len(name) <= LONGEST_FOLDER_NAME:
        return name
    return f"{name[:LONGEST_FOLDER_NAME]}-{zlib.crc32(name.encode()):08x}"


def _check_folder(folder: Path) -> None:
    """It need not exist yet."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise StudyError(f"{folders.shown(folder)} is not a folder.")


def _check_ours(folder: Folder) -> None:
    """A run replaces and removes files, so it must not be aimed at anyone else's."""
    where = folders.shown(folder.root)
    if folder == folders.published():
        raise StudyError(f"{where} holds the published outputs. Choose another folder.")
    _check_folder(folder.root)
    if folder.work.is_dir() or folder.provenance.is_file():
        return
    for part in (folder.rendered, folder.figures, folder.results, folder.models, folder.site):
        if part.is_file() or (part.is_dir() and any(part.iterdir())):
            raise StudyError(
                f"{folders.shown(part)} holds files that no run of the study made. "
                "Choose another folder."
            )
