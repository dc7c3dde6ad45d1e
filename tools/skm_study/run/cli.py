"""The `skm` command: its arguments, and its exit status."""

import argparse
import atexit
import csv
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skm_study.project import StudyError, colophon, folders, parameters, sources
from skm_study.project.sources import Source


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more, but got {text!r}")
    return int(text)


def _names(text: str) -> list[str]:
    """Separated by commas. A name that holds a comma goes in double quotes."""
    return next(csv.reader([text], skipinitialspace=True))


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()


ARGUMENTS: dict[str, dict[str, Any]] = {
    "only": {"metavar": "N", "help": "its number, such as 07"},
    "run": {"help": "the folder that analyze wrote"},
    "csv": {"help": "the file"},
    "target": {"help": "the column to predict"},
    "seeds": {"nargs": "+", "metavar": "SEED"},
    "--only": {"metavar": "N", "help": "just these sections, as in 07,17"},
    "--seed": {"help": "the base seed"},
    "--set": {"action": "append", "help": 'parameters, as in "n_train=300 widths=[5,50]"'},
    "--quick": {"action": "store_true", "help": "toy size, too small for verdicts"},
    "--out": {"type": _path, "help": "where to write"},
    "--jobs": {"type": _jobs, "help": "worker processes (default: one a core, if memory allows)"},
    "--scheduler": {"metavar": "tcp://HOST:PORT", "help": "run the seeds on this Dask cluster"},
    "--resume": {"action": "store_true", "help": "keep each table that is up to date"},
    "--refactored": {"action": "store_true", "help": "keep the tables though the library changed"},
    "--data-dir": {"type": _path, "help": "holds the downloads (default: a cache)"},
    "--task": {"help": "classification or regression (default: inferred)"},
    "--drop": {"type": _names, "metavar": "A,B", "help": "columns to leave out"},
    "--group": {"metavar": "COLUMN", "help": "its equal rows stay in one fold"},
    "--folds": {"help": "random, or a column to predict forward along (default: inferred)"},
}
WORKERS = "--jobs --scheduler --resume"
RUN = f"--seed --set --quick --out {WORKERS}"
COMMANDS = {
    "reproduce": ("run the study; with any change, into runs/", f"--only {RUN} --data-dir"),
    "reproduce-large": ("run the section on large images", f"{RUN} --data-dir"),
    "figures": ("make the pages again, without training", "--only --out --jobs --refactored"),
    "section": ("run one section, into runs/", f"only {RUN} --data-dir"),
    "analyze": ("compare models on your table", f"csv target --task --drop --group --folds {RUN}"),
    "predict": ("predict new rows with the model that analyze kept", "run csv --out --set"),
    "verify": ("rerun, and fail if a claim changes", f"--only --seed --out {WORKERS} --data-dir"),
    "other-seeds": ("record which verdicts hold under other seeds", f"seeds --only {WORKERS}"),
    "sections": ("list the sections and their parameters", ""),
    "site": ("build the site from the rendered notebooks", "--out"),
    "docs": ("rewrite the numbers in the README and the docs from results/", ""),
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack γ and −
        sys.stdout.reconfigure(errors="namereplace")
    # nbformat would spend two seconds on this optional grammar, which JupyterLab brings along.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    gc.set_threshold(100_000)  # searching for garbage would slow the imports
    atexit.register(gc.freeze)  # and the exit
    try:
        _dispatch(_parsed(argv))
    except (StudyError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print(f"\nInterrupted. {interrupt}", file=sys.stderr)
        return 130
    return 0


def _parsed(argv: Sequence[str] | None) -> argparse.Namespace:
    """An argument that the command does not take is None."""
    parser = argparse.ArgumentParser("skm", description='Replicate "Smooth Kernel Machines".')
    parser.set_defaults(**{name.lstrip("-").replace("-", "_"): None for name in ARGUMENTS})
    commands = parser.add_subparsers(dest="command", required=True, metavar="command")
    for name, (purpose, arguments) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for argument in arguments.split():
            command.add_argument(argument, **ARGUMENTS[argument])
    return parser.parse_args(argv)


def _dispatch(request: argparse.Namespace) -> None:
    name = request.command
    if name == "sections":
        print("\n\n".join(map(_describe, sources.all_sources())))
        return
    edits = name in ("docs", "other-seeds") or (name == "figures" and not request.out)
    if edits and not folders.in_checkout():
        raise StudyError(f"`skm {name}` edits the project, so it needs a checkout.")
    sources.check_numbers_differ()
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it announces itself; workers turn it on
    from skm_study.run import commands  # slow to import, and --help needs none of it

    getattr(commands, name.replace("-", "_"))(request)


def _describe(source: Source) -> str:
    lines = [f"{source.number}  {source.title}{colophon.time_alone(source.number)}"]
    for name, default in source.defaults.items():
        entry = parameters.limits(source.number).get(name, {})
        bounds = f" ({entry['least']:,} to {entry['most']:,})" if "least" in entry else ""
        bounds += f" ({', '.join(entry['choices'])})" if name == "kernel" else ""
        assignment = parameters.as_text({name: default})
        lines.append(f"    {assignment:<34} {source.meanings[name]}{bounds}")
    return "\n".join(lines)
