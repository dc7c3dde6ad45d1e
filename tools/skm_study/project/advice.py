"""Commands to run next, as their user would type them."""

import shlex

from skm_study.project import folders, parameters
from skm_study.project.sources import Source

POSITIONAL = ("n", "run", "csv", "target")


def command(name: str, **options: object) -> str:
    """A Make target in a checkout, and `skm` elsewhere. Options that are empty are left out."""
    given = {key: str(value) for key, value in options.items() if value}
    if folders.in_checkout():
        return " ".join(["make", name, *(f"{k.upper()}={_quoted(x)}" for k, x in given.items())])
    words = [x if key in POSITIONAL else f"--{key}={x}" for key, x in given.items()]
    return shlex.join(["skm", name, *words]).replace("--resume=1", "--resume")


def to_run(source: Source, settings: parameters.Parameters, **options: object) -> str:
    """The command that runs a section with these settings."""
    changes = source.changes(settings)
    options = {"seed": changes.pop("seed", 0), **options}
    if csv := changes.pop("csv", ""):
        target = changes.pop("target", settings["target"])
        return command(
            "analyze", csv=csv, target=target, set=parameters.as_text(changes), **options
        )
    return command("section", n=source.number, set=parameters.as_text(changes), **options)


def _quoted(text: str) -> str:
    """Double quotes where they are safe, since shlex makes a riddle of drop=['id']."""
    return f'"{text}"' if "'" in text and set(text).isdisjoint('"$`\\!') else shlex.quote(text)
