import numpy as np
import pytest

from skm_study.measure import intervals
from skm_study.verdicts import claims
from skm_study.verdicts.comparison import compare, report

NOISE = np.random.default_rng(0).normal(scale=0.05, size=30)
NOISE -= NOISE.mean()
RULE = claims.rules()["skm-more-accurate"]["statistic"]
MOVED = f"This run:  contradicted. Rule: {RULE} is above 0. Measured: −0.1 (−0.115 to −0.0846)."


def claim(centre, name="skm-more-accurate", noise=NOISE):
    return claims.judge(name, intervals.mean(centre + noise))


def exact(error):
    return claims.judge("distance-matches-scipy", intervals.worst([error]))


def bare(estimate):
    return claim(estimate) | {"low": None, "high": None}


@pytest.mark.parametrize(
    ("published", "rerun", "status", "failure"),
    [
        (claim(0.1), claim(0.1), "identical", None),
        (claim(0.1), claim(0.11), "consistent", None),
        (claim(0.02), claim(0.01), "changed", None),
        (claim(0.1), claim(0.1, noise=NOISE[:3]), "too few seeds", None),
        (exact(1e-13), exact(3e-15), "consistent", None),
        (exact(1e-13), exact(5), "changed", "the verdict is reversed"),
        (exact(5) | {"verdict": "supported"}, exact(1e-13), "changed", "came out otherwise"),
        (exact(5), exact(0.06), "changed", "came out otherwise"),
        (bare(0.06), bare(0.9), "changed", "no interval says that seeds explain it"),
        (bare(0.9), claim(0.06), "changed", "by more than the seeds explain"),
        (claim(0.02), claim(-0.02), "changed", "the verdict is reversed"),
        (claim(0.1), claim(0.2), "changed", "the estimates differ by more than the seeds explain"),
        (claim(0.1) | {"estimate": 5}, claim(0.1), "changed", "lies outside its own interval"),
    ],
)
def test_status_and_failure(published, rerun, status, failure):
    (found,) = compare([published], [rerun])
    assert found.status == status
    assert failure in found.failure if failure else found.failure is None


def test_a_missing_claim_fails_and_the_report_counts_the_rest():
    published = [claim(0.1), claim(0.1, "nn-prefers-relu"), claim(0.1, "skm-prefers-elu")]
    found = compare(
        [*published, claim(0.5, "no-loo-fails")], [claim(0.1), claim(0.1, "skm-prefers-elu")]
    )
    assert [(each.name, bool(each.failure)) for each in found] == [
        ("skm-more-accurate", False),
        ("skm-prefers-elu", False),
        ("nn-prefers-relu", True),
    ]
    assert "2 identical and 1 changed" in report(found)
    assert [each.name in report(found) for each in found] == [False, False, True]


@pytest.mark.parametrize(
    ("rerun", "other_settings", "ending"),
    [
        (claim(0.11), [], "1 consistent."),
        (claim(0.3), ["07"], "1 held under the changes."),
        (claim(-0.1), [], MOVED),
        (claim(-0.1), ["07"], MOVED),
        (claim(0.5, noise=np.zeros(5)), [], "needs 10 seeds. The pages give both runs' estimates."),
    ],
)
def test_the_report_lists_only_a_verdict_that_moved(rerun, other_settings, ending):
    assert report(compare([claim(0.1)], [rerun], other_settings)).endswith(ending)


def test_a_claim_that_a_user_added_is_new_and_does_not_fail():
    _, new = compare([claim(0.1)], [claim(0.1), claim(0.1, "skm-prefers-elu")])
    assert (new.name, new.status, new.failure) == ("skm-prefers-elu", "new", None)


def test_honest_reruns_of_many_claims_seldom_fail():
    rng = np.random.default_rng(0)

    def run():
        return [claim(1, noise=rng.normal(size=30)) | {"id": str(i)} for i in range(40)]

    assert sum(any(each.failure for each in compare(run(), run())) for _ in range(30)) <= 1
