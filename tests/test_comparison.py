import numpy as np
import pytest

from skm.study import claims, intervals
from skm.study.run.comparison import compare, report

NOISE = np.random.default_rng(0).normal(scale=0.05, size=30)
NOISE -= NOISE.mean()


def claim(centre, name="skm-more-accurate", noise=NOISE):
    return claims.judge(name, intervals.mean(centre + noise))


@pytest.mark.parametrize(
    ("published", "rerun", "status", "failure"),
    [
        (claim(0.1), claim(0.1), "identical", None),
        (claim(0.1), claim(0.11), "consistent", None),
        (claim(0.02), claim(0.01), "changed", None),
        (claim(0.1), claim(0.1, noise=NOISE[:3]), "changed", None),
        (claim(0.02), claim(-0.02), "changed", "the verdict is reversed"),
        (claim(0.1), claim(0.2), "changed", "the estimates differ by more than the seeds explain"),
        (claim(0.1) | {"estimate": 5}, claim(0.1), "changed", "lies outside its own interval"),
    ],
)
def test_status_and_failure(published, rerun, status, failure):
    (found,) = compare([published], [rerun])
    assert found.status == status
    assert failure in found.failure if failure else found.failure is None


def test_a_missing_claim_fails_and_changed_verdicts_come_first():
    published = [claim(0.1), claim(0.1, "nn-prefers-relu"), claim(0.1, "skm-prefers-elu")]
    found = compare(
        [*published, claim(0.5, "no-loo-fails")], [claim(0.1), claim(0.1, "skm-prefers-elu")]
    )
    assert [(each.name, bool(each.failure)) for each in found] == [
        ("nn-prefers-relu", True),
        ("skm-more-accurate", False),
        ("skm-prefers-elu", False),
    ]
    assert "2 identical, 0 consistent, 1 changed" in report(found)


def test_honest_reruns_of_many_claims_seldom_fail():
    rng = np.random.default_rng(0)

    def run():
        return [claim(1, noise=rng.normal(size=30)) | {"id": str(i)} for i in range(40)]

    assert sum(any(each.failure for each in compare(run(), run())) for _ in range(30)) <= 1
