"""The study. These modules are what a notebook calls, starting with `section`.

`rivals` holds the models that only the study needs, `run` the command, and `publish` the site.
"""

from typing import Any


class StudyError(Exception):
    """A problem for the user to put right. The command prints it without a traceback."""


class StaleTable(StudyError):
    """A page needs a table that today's experiment did not make."""


def __getattr__(name: str) -> Any:
    if name != "compare":
        raise AttributeError(f"module 'skm_study' has no attribute {name!r}")
    from skm_study.seeds import compare  # on first use, so that the command starts without pandas

    return compare
