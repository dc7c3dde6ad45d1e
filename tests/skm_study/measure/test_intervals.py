"""Estimates over seeds, and their 95% intervals."""

import numpy as np
import pytest
from scipy import stats

from skm_study import intervals

VALUES = np.random.default_rng(0).lognormal(size=30)


def ends(estimate):
    return estimate.low, estimate.high


def test_mean_and_ratio_match_scipy():
    assert ends(intervals.mean(VALUES)) == pytest.approx(
        stats.ttest_1samp(VALUES, 0).confidence_interval()
    )
    expected = np.exp(stats.ttest_1samp(np.log(VALUES), 0).confidence_interval())
    assert ends(intervals.ratio(3 * VALUES, np.full(30, 3))) == pytest.approx(expected)


def test_shares_by_hand():
    never, z = np.zeros(30), stats.norm.ppf(0.975)
    bound = z**2 / (30 + z**2)
    assert ends(intervals.share(never)) == pytest.approx((0, bound))
    assert ends(intervals.share_difference(never, never)) == pytest.approx((-bound, bound))


def test_the_interval_of_paired_shares_covers_the_truth():
    pairs = np.random.default_rng(0).uniform(size=(300, 30))
    found = [intervals.share_difference(u < 0.5, (u > 0.05) & (u < 0.35)) for u in pairs]
    assert 0.92 < np.mean([each.low < 0.2 < each.high for each in found]) < 0.995


def test_bootstrap_matches_scipy():
    expected = stats.bootstrap([VALUES], np.std, method="percentile", rng=0).confidence_interval
    assert ends(intervals.bootstrap(np.std, VALUES)) == pytest.approx(expected, rel=0.05)


def test_a_lead_counts_the_runs_that_learned_and_compares_those():
    found = intervals.lead([0.9, 0.95, 0.9, 0.6], [0.6, 0.9, 0.91, 0.6], 0.8)
    assert found.value == pytest.approx(0.34 / 4)
    assert found.learned == {"first": 3, "second": 2, "both": 2, "lead": 0.02}
