"""The study. These modules are what a notebook calls, starting with `section`.

`rivals` holds the models that only the study needs, `run` the command, and `publish` the site.
"""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command starts without pandas.
_HOMES = {"compare": "seeds", "search": "seeds", "plot_search": "searches"}


class StudyError(Exception):
    """A problem for the user to put right. The command prints it without a traceback."""


class StaleTable(StudyError):
    """A page needs a table that today's experiment did not make."""


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skm_study' has no attribute {name!r}")
    return getattr(import_module(f"skm_study.{_HOMES[name]}"), name)
