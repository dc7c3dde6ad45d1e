"""A rerun's claims beside the published ones."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import scipy  # loads scipy.special on first use, which keeps the command quick to start

from skm_study.measure.intervals import FEWEST_SEEDS
from skm_study.verdicts import claims, prose
from skm_study.verdicts.claims import Claim

FALSE_ALARM_RATE = 0.01  # for a whole comparison, shared among its claims
EXACT_FACTOR = 3  # how far the worst case of a check that fails may move with the seeds
MEASURED = ("estimate", "low", "high", "n", "verdict")
STATUSES = {
    "identical": "identical",
    "consistent": "consistent",
    "changed": "changed",
    "held": "held under the changes",
    "moved": "moved under the changes",
    "too few seeds": "with too few seeds",
    "new": "new",
}


@dataclass(frozen=True)
class Comparison:
    name: str
    published: Claim | None
    rerun: Claim | None
    failure: str | None
    other_settings: bool = False

    @property
    def verdict_moved(self) -> bool:
        before, after = (claim and claims.outcome(claim) for claim in (self.published, self.rerun))
        return before != after

    @property
    def status(self) -> str:
        if self.failure or not self.rerun:
            return "changed"
        if not self.published:
            return "new"
        if all(self.published[field] == self.rerun[field] for field in MEASURED):
            return "identical"
        if _too_few_seeds(self.rerun):
            return "too few seeds"
        if self.other_settings:
            return "moved" if self.verdict_moved else "held"
        return "changed" if self.verdict_moved else "consistent"


def compare(
    published: Sequence[Claim], rerun: Sequence[Claim], other_settings: Collection[str] = ()
) -> list[Comparison]:
    """Every claim of the sections that were rerun.

    `other_settings` holds the numbers of the sections that differ in more than their seeds.
    """
    after = {claim["id"]: claim for claim in rerun}
    sections = {claim["section"] for claim in rerun}
    before = {claim["id"]: claim for claim in published if claim["section"] in sections}
    found = []
    for name in after | before:
        a, b = before.get(name), after.get(name)
        differs = b is not None and b["section"] in other_settings
        failure = None if differs else _failure(a, b, len(after | before))
        found.append(Comparison(name, a, b, failure, differs))
    return found


def report(comparisons: Sequence[Comparison]) -> str:
    """What changed, and a count of the rest."""
    counts = Counter(each.status for each in comparisons)
    totals = [f"{counts[status]} {words}" for status, words in STATUSES.items() if counts[status]]
    lines = [f"Did the findings hold? {prose.listed(totals)}."]
    if counts["too few seeds"]:
        lines.append(f"A verdict needs {FEWEST_SEEDS} seeds. The pages give both runs' estimates.")
    for each in comparisons:
        if each.status in ("changed", "moved", "new"):
            statement = (each.rerun or each.published or {})["statement"]
            lines += ["", f"{statement} ({each.name}): {each.failure or STATUSES[each.status]}."]
            lines += [f"  Published: {_told(each.published)}", f"  This run:  {_told(each.rerun)}"]
    return "\n".join(lines)


def _told(claim: Claim | None) -> str:
    if not claim:
        return "absent"
    told = f"{claims.outcome(claim)}. Rule: {claim['rule']}. Measured: {prose.measured(claim)}."
    return f"{told} {prose.reason(claim)}".strip()


def _too_few_seeds(claim: Claim) -> bool:
    return claim["method"] != "exact" and claim["n"] < FEWEST_SEEDS


def _failure(a: Claim | None, b: Claim | None, n_claims: int) -> str | None:
    if b is None:
        return "this run does not have the claim"
    if a is None or (_too_few_seeds(b) and b["n"] != a["n"]):
        return None
    if {a["verdict"], b["verdict"]} == {"supported", "contradicted"}:
        return "the verdict is reversed"
    if a["estimate"] is None or b["estimate"] is None:
        return None if a["estimate"] == b["estimate"] else "only one run has an estimate"
    with_interval = [claim for claim in (a, b) if None not in (claim["low"], claim["high"])]
    if not all(claim["low"] <= claim["estimate"] <= claim["high"] for claim in with_interval):
        return "an estimate lies outside its own interval"
    if b["method"] == "exact":
        return None if _same_check(a, b) else "the exact check came out otherwise"
    if not with_interval:
        same = a["estimate"] == b["estimate"]
        return None if same else "the estimates differ, and no interval says that seeds explain it"
    if _too_far_apart(_bounded(a, like=b), _bounded(b, like=a), n_claims):
        return "the estimates differ by more than the seeds explain"
    return None


def _same_check(a: Claim, b: Claim) -> bool:
    """Errors within the rule's tolerance are all rounding. Larger ones must be of one size."""
    smaller, larger = sorted(abs(claim["estimate"]) for claim in (a, b))
    tolerance = claims.rules().get(b["id"], {}).get("below", 0)
    return larger <= max(tolerance, EXACT_FACTOR * smaller)


def _bounded(claim: Claim, like: Claim) -> Claim:
    """A claim that has no interval borrows the other run's, moved to its own estimate."""
    if None not in (claim["low"], claim["high"]):
        return claim
    shift = claim["estimate"] - like["estimate"]
    return claim | {"low": like["low"] + shift, "high": like["high"] + shift, "n": like["n"]}


def _too_far_apart(a: Claim, b: Claim, n_claims: int) -> bool:
    """Test the gap against the arms of the two intervals that face each other.

    Each arm is widened from 95% to the Bonferroni level, and the two add as independent errors.
    """
    scale = math.log if a["method"] == "log t" and min(a["low"], b["low"]) > 0 else float

    def arm(claim: Claim, end: str) -> float:
        tails = [FALSE_ALARM_RATE / n_claims / 2, 0.025]
        wide, usual = scipy.special.stdtrit(claim["n"] - 1, tails)  # quantiles of Student's t
        return abs(scale(claim[end]) - scale(claim["estimate"])) * wide / usual

    lower, upper = sorted((a, b), key=lambda claim: claim["estimate"])
    gap = scale(upper["estimate"]) - scale(lower["estimate"])
    return gap > math.hypot(arm(lower, "high"), arm(upper, "low"))
