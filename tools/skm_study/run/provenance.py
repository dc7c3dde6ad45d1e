"""How each section's outputs were made. The only output that differs between equal runs."""

import hashlib
import json
import os
import platform
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from skm_study import StudyError, folders
from skm_study.folders import Folder
from skm_study.parameters import Parameters
from skm_study.sources import SUMMARY, Source, all_sources

FORMAT = 1  # of a run's whole folder
LIBRARIES = (
    "skm",
    "tensorflow",
    "keras",
    "numpy",
    "scipy",
    "scikit-learn",
    "pandas",
    "matplotlib",
    "seaborn",
    "papermill",
    "piqp",
    "catboost",
)


def read(folder: Folder) -> dict[str, dict[str, Any]]:
    """The record of each section, by number."""
    stored = folders.read_json(folder.provenance, {"format": FORMAT, "sections": {}})
    if stored.get("format") != FORMAT:
        raise StudyError(
            f"{folders.shown(folder.provenance)} has format {stored.get('format')}, "
            f"but this version of skm reads format {FORMAT}."
        )
    return stored["sections"]


def record(folder: Folder, source: Source, made: Iterable[Path], training: dict[str, Any]) -> None:
    """A page that was drawn from stored tables keeps the rest of its earlier record."""
    entry = read(folder).get(source.number, {}) | training
    entry |= {
        "page": page_digest(source),
        "files": {
            path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(made)
        },
        "claims": claims_digest(folder, source.number),
    }
    sections = dict(sorted((read(folder) | {source.number: entry}).items()))
    folders.write_json(folder.provenance, {"format": FORMAT, "sections": sections})


def of_training(settings: Parameters, code: str, costs: dict[str, Any]) -> dict[str, Any]:
    return {
        "seed": settings["seed"],
        "parameters": settings,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **costs,
        "hardware": hardware(),
        "versions": versions(),
        "code": code,
    }


def page_digest(source: Source) -> str:
    return _digest(["".join(cell["source"]) for cell in source.cells])


def stale_pages(folder: Folder) -> list[str]:
    """The sections whose notebooks have been edited since they were rendered."""
    pages = {number: past.get("page") for number, past in read(folder).items()}
    rendered = [source for source in all_sources() if pages.get(source.number)]
    return [source.number for source in rendered if pages[source.number] != page_digest(source)]


def up_to_date(folder: Folder, source: Source, settings: Parameters) -> bool:
    """Whether a section's outputs are whole, and came from today's code, settings and lock."""
    past = read(folder).get(source.number, {})
    now = {
        "parameters": settings,
        "versions": versions(),
        "code": code_digest(source, settings),
        "claims": claims_digest(folder, source.number),
    }
    return now.items() <= past.items() and not edits(folder, source.number)


def edits(folder: Folder, section: str) -> list[str]:
    """What has happened to a section's outputs since it ran, with the name of each file."""
    past, found = read(folder)[section], digests(folder, section)
    problems = [f"{name} is missing" for name in past["files"] if name not in found]
    for name, digest in found.items():
        if name not in past["files"]:
            problems.append(f"{name} was not made by section {section}")
        elif digest != past["files"][name]:
            problems.append(f"{name} was edited")
    if section != SUMMARY and past.get("claims") not in (None, claims_digest(folder, section)):
        problems.append(f"claims.json was edited, in section {section}")
    return problems


def code_digest(source: Source, settings: Parameters) -> str:
    """Of all that a section could read: its notebook, the packages, the data and the lock."""
    root = folders.published().root
    notebooks = (root / "notebooks").glob("*.ipynb") if source.number == SUMMARY else [source.path]
    paths = [
        *sorted(notebooks),
        *sorted(p for home in folders.PACKAGES.values() for p in home.rglob("*.py")),
        *sorted(folders.PACKAGES["skm_study"].glob("*.toml")),
        *sorted((root / "data").rglob("[!.]*")),
        root / "requirements.txt",
        Path(settings.get("csv") or root),
    ]
    return _digest([hashlib.sha256(p.read_bytes()).hexdigest() for p in paths if p.is_file()])


def claims_digest(folder: Folder, section: str) -> str:
    """Of a section's part of claims.json. The summary rests on all claims and all results."""
    judged = folders.read_json(folder.claims, [])
    if section == SUMMARY:
        others = {n: past["files"] for n, past in read(folder).items() if n != SUMMARY}
        return _digest([judged, others])
    return _digest([claim for claim in judged if claim["section"] == section])


def digests(folder: Folder, section: str) -> dict[str, str]:
    """The SHA-256 of each output. They tie a notebook's sentences to the results behind them."""
    return {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in folder.outputs_of(section)}


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return (
        f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} {platform.machine()}"
    )


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
