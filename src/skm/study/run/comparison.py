"""A rerun's claims beside the published ones."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats

from skm.study import prose
from skm.study.claims import Claim

FALSE_ALARM_RATE = 0.01  # for a whole comparison, shared among its claims
MEASURED = ("estimate", "low", "high", "n", "verdict")


@dataclass(frozen=True)
class Comparison:
    name: str
    published: Claim | None
    rerun: Claim | None
    failure: str | None

    @property
    def verdict_moved(self) -> bool:
        return (self.published or {}).get("verdict") != (self.rerun or {}).get("verdict")

    @property
    def status(self) -> str:
        if self.failure or self.verdict_moved or not (self.published and self.rerun):
            return "changed"
        same = all(self.published[field] == self.rerun[field] for field in MEASURED)
        return "identical" if same else "consistent"


def compare(published: Sequence[Claim], rerun: Sequence[Claim]) -> list[Comparison]:
    """Every claim of the sections that were rerun, with changed verdicts first."""
    after = {claim["id"]: claim for claim in rerun}
    sections = {claim["section"] for claim in rerun}
    before = {claim["id"]: claim for claim in published if claim["section"] in sections}
    names = list(after | before)
    pairs = [(name, before.get(name), after.get(name)) for name in names]
    found = [Comparison(name, a, b, _failure(a, b, len(names))) for name, a, b in pairs]
    return sorted(found, key=lambda each: (not each.verdict_moved, each.status != "changed"))


def report(comparisons: Sequence[Comparison]) -> str:
    def cell(claim: Claim | None) -> str:
        return f"{claim['verdict']} {prose.measured(claim)}" if claim else "absent"

    rows = [("", "Claim", "Published", "This run")]
    rows += [(c.status, c.name, cell(c.published), cell(c.rerun)) for c in comparisons]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    counts = Counter(each.status for each in comparisons)
    totals = ", ".join(f"{counts[s]} {s}" for s in ("identical", "consistent", "changed"))
    reasons = Counter(c.rerun["reason"] for c in comparisons if c.rerun and c.verdict_moved)
    notes = [f"{n} became inconclusive: {reason}." for reason, n in reasons.items() if reason]
    notes += [f"{each.name}: {each.failure}." for each in comparisons if each.failure]
    return "\n".join([*lines, "", f"{totals}.", *notes])


def _failure(a: Claim | None, b: Claim | None, n_claims: int) -> str | None:
    if a is None or b is None:
        return "only one of the two runs has this claim"
    if {a["verdict"], b["verdict"]} == {"supported", "contradicted"}:
        return "the verdict is reversed"
    if any(claim[end] is None for claim in (a, b) for end in ("estimate", "low", "high")):
        return None
    if not all(claim["low"] <= claim["estimate"] <= claim["high"] for claim in (a, b)):
        return "an estimate lies outside its own interval"
    if a["method"] != "exact" and _too_far_apart(a, b, n_claims):
        return "the estimates differ by more than the seeds explain"
    return None


def _too_far_apart(a: Claim, b: Claim, n_claims: int) -> bool:
    """Test the gap against the arms of the two intervals that face each other.

    Each arm is widened from 95% to the Bonferroni level, and the two add as independent errors.
    """
    scale = math.log if a["method"] == "log t" and min(a["low"], b["low"]) > 0 else float

    def arm(claim: Claim, end: str) -> float:
        wide, usual = stats.t.isf([FALSE_ALARM_RATE / n_claims / 2, 0.025], claim["n"] - 1)
        return abs(scale(claim[end]) - scale(claim["estimate"])) * wide / usual

    lower, upper = sorted((a, b), key=lambda claim: claim["estimate"])
    gap = scale(upper["estimate"]) - scale(lower["estimate"])
    return gap > math.hypot(arm(lower, "high"), arm(upper, "low"))
