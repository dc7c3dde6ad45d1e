"""Commands to run next, as their user would type them."""

import shlex
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from skm_study import folders, parameters, sources
from skm_study.folders import Folder

OPTIONS = ("seed", "set", "seeds", "jobs", "scheduler", "out", "data_dir")


def to_finish(arguments: Namespace, argv: Sequence[str]) -> str:
    """In a checkout a Make target, if there is one for the request."""
    given = vars(arguments)
    target = arguments.command
    if given.get("quick"):
        target = "quick" if target == "reproduce" else None
    if not folders.in_checkout() or target in (None, "analyze"):
        command, *rest = (word for word in argv if word != "--resume")
        return shlex.join(["skm", command, "--resume", *rest])
    values = {"N": None if target == "reproduce-large" else given["only"]}
    for name in OPTIONS:
        value = given.get(name)
        values[name.upper()] = " ".join(value) if isinstance(value, list) else value
    words = [f"{name}={shlex.quote(str(value))}" for name, value in values.items() if value]
    return " ".join(["make", target, *words, "RESUME=1"])


def to_analyze(settings: parameters.Parameters, run: Folder) -> str:
    """The run with these settings again. It goes beside the old one, which stays as it is."""
    changes = sources.find(sources.YOUR_TABLE).changes(settings)
    csv, target = settings["csv"], settings["target"]
    rest = parameters.as_text({n: x for n, x in changes.items() if n not in ("csv", "target")})
    options = {"set": rest, "out": f"{folders.shown(run.root)}-again"}
    return _command("analyze", {"csv": csv, "target": target}, options)


def to_rerun(source: sources.Source, settings: parameters.Parameters) -> str:
    """The same section and settings, from the next base seed."""
    changes = source.changes(settings)
    options = {"seed": str(settings["seed"] + 1)}
    if source.number == sources.SUMMARY:
        return _command("reproduce", {}, options)
    rest = {n: x for n, x in changes.items() if n not in ("seed", "csv", "target")}
    options["set"] = parameters.as_text(rest)
    if settings.get("csv"):  # without its folder, which a shared page should not give away
        table = {"csv": Path(settings["csv"]).name, "target": settings["target"]}
        return _command("analyze", table, options)
    return _command("section", {"n": source.number}, options)


def to_predict(run: Folder) -> str:
    return _command("predict", {"run": folders.shown(run.root), "csv": "new_rows.csv"}, {})


def _command(name: str, arguments: dict[str, str], options: dict[str, str]) -> str:
    options = {key: value for key, value in options.items() if value}
    if folders.in_checkout():
        words = [f"{key.upper()}={_quoted(x)}" for key, x in (arguments | options).items()]
        return " ".join(["make", name, *words])
    flags = [word for key, value in options.items() for word in (f"--{key}", value)]
    return shlex.join(["skm", name, *arguments.values(), *flags])


def _quoted(text: str) -> str:
    """Double quotes where they are safe, since shlex makes a riddle of drop=['id']."""
    return f'"{text}"' if "'" in text and set(text).isdisjoint('"$`\\!') else shlex.quote(text)
