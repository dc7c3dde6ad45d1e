"""Estimates over seeds, with 95% intervals. Pass paired values in the same order."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import scipy  # loads scipy.stats on first use, which keeps the command quick to start
from numpy.typing import ArrayLike

from skm._checks import Array

FEWEST_SEEDS = 10
N_RESAMPLES = 10_000

Method = Literal["t", "log t", "score", "bootstrap", "exact"]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float  # NaN, like high, when there are too few seeds
    high: float
    n: int
    method: Method
    median: float | None = None  # these two come with a mean, since one failed run can dominate it
    share_positive: float | None = None
    learned: dict[str, Any] | None = None  # this comes with a lead on the ring


def mean(values: ArrayLike) -> Estimate:
    """The mean, with Student's 95% interval.

    Args:
        values: One for each seed. For a paired interval, the differences of two models' scores.

    Returns:
        An estimate with a `value`, and the ends `low` and `high`, which are NaN below 10 seeds.
    """
    x = np.asarray(values, float)
    if not len(x):
        return Estimate(np.nan, np.nan, np.nan, 0, "t")

    def interval() -> ArrayLike:
        return x.mean() + scipy.stats.sem(x) * np.array(scipy.stats.t.interval(0.95, len(x) - 1))

    estimate = _estimate("t", len(x), x.mean(), interval)
    return replace(estimate, median=float(np.median(x)), share_positive=float(np.mean(x > 0)))


def lead(first: ArrayLike, second: ArrayLike, level: float) -> Estimate:
    """The mean of first − second, and what is left of it where both reached the level.

    A run either finds the ring or does not, so a mean over both kinds mostly counts failures.
    """
    a, b = np.asarray(first, float), np.asarray(second, float)
    both = (a >= level) & (b >= level)
    learned = {"first": int(np.sum(a >= level)), "second": int(np.sum(b >= level))}
    difference = float(f"{np.mean((a - b)[both]):.6g}") if both.any() else None
    return replace(mean(a - b), learned=learned | {"both": int(both.sum()), "lead": difference})


def ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """The geometric mean of the ratios, with Student's interval on the log scale."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = mean(np.log(np.asarray(numerators, float) / np.asarray(denominators, float)))
    value, low, high = np.exp([logs.value, logs.low, logs.high]).tolist()
    return Estimate(value, low, high, logs.n, "log t")


def share(happened: ArrayLike) -> Estimate:
    """The share of seeds in which something happened, with Wilson's score interval."""
    x = np.asarray(happened, bool)
    return _estimate("score", len(x), x.mean(), lambda: _wilson(x))


def share_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The difference of two paired shares, with Newcombe's (1998) score interval."""
    a, b = np.asarray(first, bool), np.asarray(second, bool)
    difference = a.mean() - b.mean()

    def interval() -> ArrayLike:
        correlation = np.corrcoef(a, b)[0, 1] if a.std() and b.std() else 0.0
        # Shrunk, or models that always fail together would get an interval of no width.
        if correlation > 0:
            correlation = max(0.0, correlation - 1 / (2 * len(a) * a.std() * b.std()))
        arm_a, arm_b = np.abs(_wilson(a) - a.mean()), np.abs(_wilson(b) - b.mean())[::-1]
        arms = np.sqrt(arm_a**2 + arm_b**2 - 2 * correlation * arm_a * arm_b)
        return difference + arms * [-1, 1]

    return _estimate("score", len(a), difference, interval)


def bootstrap(statistic: Callable[[Array], float], table: ArrayLike) -> Estimate:
    """Any statistic of a table with one row per seed, with a percentile interval."""
    rows = np.asarray(table, float)

    def interval() -> ArrayLike:
        return scipy.stats.bootstrap(
            [np.arange(len(rows))],
            lambda drawn: statistic(rows[drawn]),
            n_resamples=N_RESAMPLES,
            method="percentile",
            rng=0,
        ).confidence_interval

    # A statistic that is undefined on some resamples gives NaN, which the verdict reports.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return _estimate("bootstrap", len(rows), statistic(rows), interval)


def worst(errors: ArrayLike) -> Estimate:
    """An exact check: the largest error in any seed."""
    x = np.asarray(errors, float)
    return Estimate(float(x.max()), float(x.max()), float(x.max()), len(x), "exact")


def _estimate(method: Method, n: int, value: float, interval: Callable[[], ArrayLike]) -> Estimate:
    if n < FEWEST_SEEDS or not np.isfinite(value):
        return Estimate(float(value), np.nan, np.nan, n, method)
    low, high = np.asarray(interval())
    # A percentile interval can miss a biased estimate. Widening it is the cautious way out.
    return Estimate(float(value), float(min(low, value)), float(max(high, value)), n, method)


def _wilson(x: Array) -> Array:
    return np.array(scipy.stats.binomtest(int(x.sum()), len(x)).proportion_ci(method="wilson"))
