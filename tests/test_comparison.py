import numpy as np
import pytest

from skm_study import claims, intervals
from skm_study.run.comparison import compare, report

NOISE = np.random.default_rng(0).normal(scale=0.05, size=30)
NOISE -= NOISE.mean()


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


@pytest.mark.parametrize(
    ("rerun", "other_settings", "heading", "detail"),
    [
        (claim(0.11), [], "Held:", "supported, as published"),
        (claim(0.3), ["07"], "Held, with these settings too:", "supported, as published"),
        (claim(-0.1), [], "Changed:", "was supported, and is now contradicted"),
        (claim(-0.1), ["07"], "Another verdict with these settings", "is now contradicted"),
        (claim(0.1, noise=np.zeros(5)), [], "Too few seeds to say.", "inside the published"),
        (claim(0.5, noise=np.zeros(5)), [], "Too few seeds to say.", "outside the published"),
    ],
)
def test_the_report_ends_in_plain_words(rerun, other_settings, heading, detail):
    *_, last_heading, line = report(compare([claim(0.1)], [rerun], other_settings)).splitlines()
    assert last_heading.startswith(heading)
    assert line.startswith("  - The SKM beats the network: ")
    assert detail in line


def test_a_claim_that_a_user_added_is_new_and_does_not_fail():
    new, _ = compare([claim(0.1)], [claim(0.1), claim(0.1, "skm-prefers-elu")])
    assert (new.name, new.status, new.failure) == ("skm-prefers-elu", "new", None)


def test_honest_reruns_of_many_claims_seldom_fail():
    rng = np.random.default_rng(0)

    def run():
        return [claim(1, noise=rng.normal(size=30)) | {"id": str(i)} for i in range(40)]

    assert sum(any(each.failure for each in compare(run(), run())) for _ in range(30)) <= 1
