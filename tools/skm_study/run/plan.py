"""A request to run the study, checked in full before anything starts."""

import os
import re
import zlib
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count

from skm_study.project import StudyError, folders, parameters, records, sources
from skm_study.project.folders import Folder
from skm_study.project.parameters import Parameters
from skm_study.project.sources import SUMMARY, Source
from skm_study.sweep import workers


@dataclass(frozen=True)
class Plan:
    steps: dict[Source, Parameters]
    out: Folder
    jobs: int
    reuse: str  # which stored tables serve in place of training: see folders.Run
    scheduler: str | None = None
    data_dir: Path | None = None
    table_folder: Path | None = None  # of a user's table, which the parameters name without it

    @property
    def only_draws(self) -> bool:
        return self.reuse in ("figures", "refactored")

    @property
    def numbers(self) -> list[str]:
        return [source.number for source in self.steps]


def for_training(request: Namespace, values: Parameters | None = None) -> Plan:
    """Only a request to reproduce that changes nothing gets the published folder."""
    reproduces = request.command.startswith("reproduce")
    chosen = _chosen(request.only, with_summary=reproduces)
    seed = [] if request.seed is None else [f"seed={request.seed}"]
    wanted = parameters.parse([*(request.set or []), *seed, parameters.as_text(values or {})])
    if wanted.get("csv"):  # a notebook runs in a scratch folder
        wanted["csv"] = str(Path(str(wanted["csv"])).expanduser().resolve())
    parameters.check_names(wanted, {name: None for source in chosen for name in source.defaults})
    table_folder, shareable = _without_folder(wanted)
    sizes = {x: parameters.quick(x.number) if request.quick else {} for x in chosen}
    steps = {source: source.settings(sizes[source] | shareable) for source in chosen}

    if reproduces and folders.in_checkout() and not (request.out or wanted or request.quick):
        out = folders.published()
    else:
        out = Folder(request.out or folders.runs() / _folder_name(chosen, wanted, request.quick))
        _check_ours(out)
    named = request.data_dir or os.environ.get("SKM_DATA_DIR")
    data_dir = _checked_folder(Path(named).expanduser().resolve()) if named else None
    reuse = "resume" if request.resume else ""
    jobs = request.jobs or workers.default_jobs()
    scheduler = request.scheduler or os.environ.get("SKM_SCHEDULER")
    return Plan(steps, out, jobs, reuse, scheduler, data_dir, table_folder)


def for_drawing(request: Namespace) -> Plan:
    """For the pages of a run that has been made. A rerun's folder keeps that run's settings."""
    out = Folder(request.out) if request.out else folders.published()
    if not (made := records.sections(out)):
        raise StudyError(f"{folders.shown(out.root)} holds no run of the study.")
    if request.only:
        chosen = _chosen(request.only, with_summary=SUMMARY in made)
    else:
        chosen = [source for source in sources.all_sources() if source.number in made]
    past = {} if out == folders.published() else made
    steps = {x: x.settings(past.get(x.number, {}).get("parameters", {})) for x in chosen}
    reuse = "refactored" if request.refactored else "figures"
    stored = folders.read_json(out.table_folder, "")
    table_folder = Path(stored) if stored else None
    return Plan(steps, out, request.jobs or cpu_count(), reuse, table_folder=table_folder)


def _without_folder(wanted: Parameters) -> tuple[Path | None, Parameters]:
    if not wanted.get("csv"):
        return None, wanted
    path = Path(wanted["csv"])
    return path.parent, wanted | {"csv": path.name}


def _chosen(only: str | None, *, with_summary: bool) -> list[Source]:
    if only is None:
        return sources.usual_sources()
    numbers = [sources.find(name.strip()).number for name in only.split(",")]
    if with_summary:
        numbers.append(SUMMARY)
    return [source for source in sources.all_sources() if source.number in numbers]


def _folder_name(chosen: list[Source], wanted: Parameters, quick: bool) -> str:
    words = ["quick"] if quick else []
    if wanted.get("csv"):
        # Other files may have the same name, and names may lose all their letters below.
        digest = zlib.crc32(repr(sorted(wanted.items())).encode())
        stem = re.sub(r"\W+", "-", Path(wanted["csv"]).stem)[:40]
        return "-".join(["analyze", *words, stem, f"{digest:08x}"])
    if not set(chosen) >= set(sources.usual_sources()):
        words += [source.number for source in chosen if source.number != SUMMARY] or [SUMMARY]
    if "seed" in wanted or not quick:
        words.append(f"seed-{wanted.get('seed', chosen[0].defaults.get('seed', 0))}")
    return parameters.as_name(words, {name: x for name, x in wanted.items() if name != "seed"})


def _checked_folder(folder: Path) -> Path:
    """It need not exist yet."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise StudyError(f"{folders.shown(folder)} is not a folder.")
    return folder


def _check_ours(out: Folder) -> None:
    """A first run does not move in among someone else's figures and results."""
    if out == folders.published():
        raise StudyError(f"{folders.shown(out.root)} holds the published outputs. Choose another.")
    for part in map(_checked_folder, (out.rendered, out.figures, out.results, out.models)):
        if folders.files(part, "*") and not records.sections(out):
            raise StudyError(f"{folders.shown(part)} holds files that no run of the study made.")
