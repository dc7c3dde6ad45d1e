"""How each section's outputs were made. The only output that differs between equal runs."""

import hashlib
import os
import platform
import re
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from skm.study import StudyError, folders
from skm.study.folders import Folder
from skm.study.parameters import Parameters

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


def record(
    folder: Folder, section: str, settings: Parameters, seconds: float, workers: int | str
) -> None:
    entry = {
        "seed": settings["seed"],
        "parameters": settings,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(seconds, 1),
        "workers": workers,
        "hardware": hardware(),
        "versions": versions(),
        "files": digests(folder, section),
    }
    sections = dict(sorted((read(folder) | {section: entry}).items()))
    folders.write_json(folder.provenance, {"format": FORMAT, "sections": sections})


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
