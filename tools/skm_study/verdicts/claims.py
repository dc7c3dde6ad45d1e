"""The claims, their rules, and the verdicts that follow from them."""

import math
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from skm_study.measure.intervals import FEWEST_SEEDS, Estimate
from skm_study.project import StudyError, folders
from skm_study.project.folders import Folder
from skm_study.project.guesses import DEFAULTS, Guesses

Claim = dict[str, Any]  # one object of claims.json

ORIGINS = {
    "post": "The post's claims",
    "lecture": "The lecture's claims",
    "ours": "Our own claims",
    "erratum": "A misprinted formula in the post",
}
VERDICTS = ("supported", "contradicted", "inconclusive")
OUTCOMES = ("supported", "contradicted", "no difference", "inconclusive")
NEEDED = ("statement", "experiment", "statistic")
OPEN = "the interval includes the threshold"
NEGLIGIBLE = 0.005  # in accuracy
# What the claims of earlier releases lacked.
NEWER_FIELDS: dict[str, Any] = {"negligible": False, "revised": False}
NEWER_FIELDS |= dict.fromkeys(["median", "share_positive", "learned", "first_rule", "remark"])
FIELD = re.compile(r"\{(\w+)(?::([^}]*))?\}")


@cache
def rules() -> dict[str, dict[str, Any]]:
    """Every claim by id, in the order of the study."""
    sections = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    found = {
        name: {"origin": "ours", "section": section} | rule
        for section, entries in sections.items()
        for name, rule in entries.items()
    }
    for name, rule in found.items():
        if rule["origin"] not in ORIGINS:
            raise StudyError(f"claims.toml: the origin of {name} must be one of {list(ORIGINS)}.")
        if not (set(NEEDED) <= set(rule) and ("above" in rule) != ("below" in rule)):
            raise StudyError(f"claims.toml: {name} needs {', '.join(NEEDED)}, and above or below.")
    return found


def stored(folder: Folder) -> list[Claim]:
    core = {name for name, rule in rules().items() if rule.get("core")}
    judged = folders.read_json(folder.claims, [])
    return [NEWER_FIELDS | {"core": claim["id"] in core} | claim for claim in judged]


def store(path: Path, numbers: Iterable[str], judged: Iterable[Claim]) -> None:
    """Replace the claims of these sections, and keep the others."""
    others = [c for c in folders.read_json(path, []) if c["section"] not in list(numbers)]
    folders.write_json(path, sorted([*others, *judged], key=lambda c: c["section"]))


def judge(
    name: str,
    estimate: Estimate,
    reference_accuracy: float | None = None,
    guesses: Guesses = DEFAULTS,
    first: Estimate | None = None,
) -> Claim:
    """Apply a claim's rule, as it reads for these settings, or by default for the study's own.

    For a rule that has been revised, `first` is the statistic of its first version.
    """
    if name not in rules():
        raise StudyError(f"There is no claim {name}. Add it to verdicts/claims.toml first.")
    rule = rules()[name]
    if rule.get("needs_learning", False) != (reference_accuracy is not None):
        raise ValueError(f"{name}: a reference goes with needs_learning in claims.toml")
    reference = _rounded(reference_accuracy)
    claim = {
        "id": name,
        "section": rule["section"],
        "origin": rule["origin"],
        "statement": _worded(rule["statement"], guesses),
        **_applied(rule, estimate, reference, guesses),
        "reference_accuracy": reference,
        "median": _rounded(estimate.median) if rule.get("paired") else None,
        "share_positive": _rounded(estimate.share_positive) if rule.get("paired") else None,
        "learned": estimate.learned,
        "core": rule.get("core", False),
        "revised": "first" in rule,
        "first_rule": None,
        "data": f"{rule['section']}_{rule['experiment']}.csv",
    }
    if first is not None:
        first_rule = {"moot": rule.get("moot", {})} | rule["first"]
        claim["first_rule"] = _applied(first_rule, first, reference, guesses)
    return claim


def outcome(claim: Claim) -> str:
    """The verdict as it is shown: one of OUTCOMES."""
    return "no difference" if claim.get("negligible") else claim["verdict"]


def _applied(
    rule: dict[str, Any], estimate: Estimate, reference: float | None, guesses: Guesses
) -> dict[str, Any]:
    side = "above" if "above" in rule else "below"
    threshold = rule[side]
    if scale := rule.get("scales_with"):
        threshold = float(f"{threshold * getattr(guesses, scale) / getattr(DEFAULTS, scale):.3g}")
    value, low, high = (_rounded(x) for x in (estimate.value, estimate.low, estimate.high))
    is_comparison = "paired" in rule and threshold == 0
    compares_accuracy = is_comparison and rule["paired"] == "accuracy"
    margin = rule.get("negligible", NEGLIGIBLE if compares_accuracy else 0)

    verdict, reason, negligible = "inconclusive", None, False
    if moot := [n for n, values in rule.get("moot", {}).items() if getattr(guesses, n) in values]:
        reason = f"{moot[0]}={getattr(guesses, moot[0])} leaves nothing to test"
        value = low = high = None
    elif reference is not None and reference <= guesses.learned_above:
        reason = (
            f"the reference model has not learned (its median is {reference:.3f}, "
            f"not above {guesses.learned_above}), and so can show nothing"
        )
    elif estimate.method != "exact" and estimate.n < FEWEST_SEEDS:
        reason = f"an interval needs {FEWEST_SEEDS} seeds, and this run has {estimate.n}"
    elif math.isnan(threshold):
        reason = "the rule has no threshold for these settings"
    elif low is None or high is None:
        reason = "the statistic is not a finite number"
    elif estimate.learned and not (estimate.learned["first"] or estimate.learned["second"]):
        reason = "neither model learned the ring in any seed"
    elif margin and max(-low, high) <= margin:
        reason, negligible = f"the whole interval lies within ±{margin}", True
    elif low <= threshold <= high:
        reason = OPEN
    elif is_comparison and estimate.median is not None and estimate.median * estimate.value < 0:
        reason = "the mean and the median differ in sign, so a few seeds decide the mean"
    else:
        verdict = "supported" if (low > threshold) == (side == "above") else "contradicted"

    return {
        "rule": f"{_worded(rule['statistic'], guesses)} is {side} {number(threshold)}",
        "estimate": value,
        "low": low,
        "high": high,
        "n": estimate.n,
        "method": estimate.method,
        "verdict": verdict,
        "reason": reason,
        "negligible": negligible,
    }


def number(value: float | None) -> str:
    """Three significant digits, with a true minus sign."""
    if value is None or not math.isfinite(value):
        return "undefined"
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value + 0.0:.3g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")


def _worded(text: str, guesses: Guesses) -> str:
    def value(field: re.Match[str]) -> str:
        is_ours = hasattr(guesses, field[1])
        return format(getattr(guesses, field[1]), field[2] or "") if is_ours else field[0]

    return FIELD.sub(value, text)


def _rounded(value: float | None) -> float | None:
    return float(f"{value:.6g}") if value is not None and math.isfinite(value) else None
