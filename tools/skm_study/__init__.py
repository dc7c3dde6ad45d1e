"""The study. A notebook starts from `Section`, and each folder says what its job is.

A folder imports only from those before it: project, sweep, measure, verdicts, draw, rivals,
analyze, publish, run.
"""

from pkgutil import resolve_name
from typing import Any

# Names load on first use, so that the command starts without matplotlib.
_HOMES = {
    "Section": "skm_study.section",
    "per_seed": "skm_study.section",
    "fit_once": "skm_study.sweep.fits",
    "curves": "skm_study.measure",
    "plots": "skm_study.draw",
    "compare": "skm_study.sweep.seeds",
    "search": "skm_study.sweep.seeds",
    "intervals": "skm_study.measure",
    "plot_search": "skm_study.draw.search_curves",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skm_study' has no attribute {name!r}")
    return resolve_name(f"{_HOMES[name]}.{name}")
