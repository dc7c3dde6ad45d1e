"""How much of a run is done, going by what its sections cost before."""

import math
import time
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from skm_study import folders
from skm_study.parameters import Parameters
from skm_study.run import provenance
from skm_study.run.execution import Execution
from skm_study.run.plan import Plan

SECONDS_BETWEEN_REPORTS = 15
LEAST_SHARE_TO_JUDGE = 0.03  # before that, a run is all imports and compiling
FIXED_COST = 10
FIXED_COST_OF_A_SWEEP = 6.0


class Progress:
    """Costs are in core seconds, of any machine: the time left follows from this run's own pace."""

    def __init__(self, plan: Plan, numbers: Sequence[str]) -> None:
        published, own = provenance.read(folders.published()), provenance.read(plan.out)
        self.sweeps: dict[str, dict[str, float]] = {}
        known = {}
        for source, settings in [] if plan.only_draws else plan.steps:
            number, again = source.number, own.get(source.number, {}).get("parameters") == settings
            if record := own[number] if again else published.get(number):
                cost = _core_seconds(record)
                shares = {name: end / cost for name, end in record.get("sweeps", {}).items()}
                self.sweeps[number] = shares
                known[number] = cost if again else _scaled(cost, record, settings)
        usual = median(known.values() or [1.0])
        self.costs = {number: known.get(number, usual) for number in numbers}
        self.finished: set[str] = set()
        self.shares: dict[str, float] = {}
        self.started = self.reported = time.monotonic()

    def report(self, active: Sequence[Execution]) -> None:
        """Print a line, if one is due."""
        now = time.monotonic()
        if not active or now - self.reported < SECONDS_BETWEEN_REPORTS:
            return
        self.reported = now
        for each in active:
            number = each.source.number
            share = share_done(self.sweeps.get(number, {}), each.latest_sweep())
            self.shares[number] = max(share, self.shares.get(number, 0.0))
        shares = self.shares | dict.fromkeys(self.finished, 1.0)
        done = sum(self.costs[number] * share for number, share in shares.items())
        parts = [f"{each.source.number} {each.progress()}" for each in active]
        parts.append(f"{len(self.costs) - len(shares)} waiting")
        parts.append(time_left(now - self.started, done / sum(self.costs.values())))
        print(f"    {' | '.join(parts)}", flush=True)


def share_done(ends: dict[str, float], latest: tuple[str, float] | None) -> float:
    """`ends` holds the share of a section that was done by the end of each sweep, last time."""
    if latest is None:
        return 0.0
    name, share = latest
    spans = dict(zip(ends, pairwise([0.0, *ends.values()]), strict=True))
    if name not in spans:  # with no record, take this sweep for the first half
        return 0.0 if ends else share / 2
    start, end = spans[name]
    return start + share * (end - start)


def time_left(seconds: float, share: float) -> str:
    if share < LEAST_SHARE_TO_JUDGE:
        return "too early to tell the time left"
    left = seconds * (1 - share) / share
    amount = f"{left / 60:.0f} min" if left >= 90 else f"{max(10, round(left, -1)):.0f} s"
    return f"about {amount} left"


def _core_seconds(record: dict) -> float:
    workers = record["workers"] if isinstance(record["workers"], int) else 1
    return max(0.1, record.get("core_seconds", record["seconds"] * workers))


def _scaled(cost: float, record: dict, now: Parameters) -> float:
    """Most of a cost grows in step with a few settings. The rest is compiling and drawing."""
    before = record["parameters"]
    fixed = min(cost, max(FIXED_COST, FIXED_COST_OF_A_SWEEP * len(record.get("sweeps", {}))))
    names = ("n_seeds", "n_tables", "epochs", "steps", "n_train")
    factor = math.prod(now[n] / before[n] for n in names if before.get(n) and now.get(n))
    return fixed + (cost - fixed) * factor
