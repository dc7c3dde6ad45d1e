"""From an estimate to a verdict, and to its words."""

import numpy as np
import pandas as pd
import pytest

from skm_study.measure import intervals
from skm_study.measure.intervals import Estimate
from skm_study.project import StudyError
from skm_study.verdicts import claims, prose


def having_learned(name):
    """A reference accuracy, for a claim that takes one."""
    return 0.9 if claims.rules()[name].get("needs_learning") else None


@pytest.mark.parametrize(
    ("name", "low", "high", "verdict"),
    [
        ("svm-lost-in-noise", 0.16, 0.2, "supported"),
        ("svm-lost-in-noise", 0.15, 0.2, "inconclusive"),
        ("svm-lost-in-noise", 0.1, 0.14, "contradicted"),
        ("projections-look-alike", 0.01, 0.09, "supported"),
        ("projections-look-alike", 0.09, 0.11, "inconclusive"),
        ("projections-look-alike", 0.11, 0.2, "contradicted"),
    ],
)
def test_the_verdict_follows_the_interval(name, low, high, verdict):
    assert claims.judge(name, Estimate(low, low, high, 30, "t"))["verdict"] == verdict


def test_few_seeds_get_a_verdict_only_on_exact_checks():
    claim = claims.judge("svm-lost-in-noise", intervals.mean(np.linspace(0.3, 0.31, 9)))
    assert (claim["verdict"], claim["low"]) == ("inconclusive", None)
    assert "needs 10 seeds, and this run has 9" in claim["reason"]
    assert claims.judge("loo-closed-form", intervals.worst([0]))["verdict"] == "supported"
    assert claims.judge("loo-closed-form", intervals.worst([0, 1e-8]))["verdict"] == "contradicted"


def test_a_failed_run_is_not_dropped():
    claim = claims.judge("svm-lost-in-noise", intervals.mean(pd.Series([0.3] * 29 + [np.nan])))
    assert (claim["verdict"], claim["estimate"]) == ("inconclusive", None)


@pytest.mark.parametrize(
    ("name", "low", "high", "outcome"),
    [
        ("skm-more-accurate", -0.005, 0.004, "no difference"),
        ("skm-more-accurate", -0.001, 0.0051, "inconclusive"),
        ("skm-more-accurate", 0.001, 0.004, "no difference"),
        ("skm-more-accurate", 0.001, 0.006, "supported"),
        ("skm-learns-sooner", -0.001, 0.001, "inconclusive"),  # epochs, not accuracy
    ],
)
def test_a_tiny_open_difference_in_accuracy_is_no_difference(name, low, high, outcome):
    claim = claims.judge(name, Estimate(high, low, high, 30, "t"), having_learned(name))
    assert claims.outcome(claim) == outcome
    assert claim["verdict"] in claims.VERDICTS
    assert claim["negligible"] == (outcome == "no difference")


def test_a_paired_verdict_shows_when_one_seed_rules_the_mean():
    claim = claims.judge("skm-more-accurate", intervals.mean([-0.01] * 9 + [0.39]))
    assert (claim["estimate"], claim["median"], claim["share_positive"]) == (0.03, -0.01, 0.1)


def test_a_revised_claim_keeps_the_verdict_of_its_first_rule():
    gain = intervals.mean(np.linspace(0.04, 0.06, 10))  # above 0, but not above 0.1
    claim = claims.judge("nn-needs-two-features", gain, 0.9, first=gain)
    assert claim["revised"]
    assert (claim["verdict"], claim["first_rule"]["verdict"]) == ("contradicted", "supported")


def test_checks_of_arithmetic_are_tallied_apart():
    judged = [
        claims.judge("distance-matches-scipy", intervals.worst([0])),
        claims.judge("skm-more-accurate", Estimate(0, -0.001, 0.001, 30, "t")),
    ]
    assert prose.tally(judged).splitlines()[2:] == [
        "| The post's claims | 0 | 0 | 1 | 0 |",
        "| Identities and checks of arithmetic | 1 | 0 | 0 | 0 |",
    ]


def test_a_small_change_counts_only_for_a_model_that_has_learned():
    nothing = intervals.mean(np.zeros(30))
    assert claims.judge("skm-does-not-overfit", nothing, 0.9)["verdict"] == "supported"
    assert "has not learned" in claims.judge("skm-does-not-overfit", nothing, 0.6)["reason"]
    with pytest.raises(ValueError, match="a reference goes with"):
        claims.judge("skm-does-not-overfit", nothing)


@pytest.mark.parametrize("name", [name for name in claims.rules() if having_learned(name)])
@pytest.mark.parametrize("n_seeds", [0, 30])
def test_a_model_that_failed_is_named_in_place_of_a_verdict(name, n_seeds):
    claim = claims.judge(name, intervals.mean(np.full(n_seeds, -5.0)), 0.6)
    assert claim["verdict"] == "inconclusive"
    assert "has not learned" in prose.verdict_table([claim], lambda _: "")


def test_the_better_of_two_models_that_never_learn_wins_nothing():
    guessing = np.linspace(0.55, 0.6, 30)
    claim = claims.judge("nn-prefers-relu", intervals.lead(guessing + 0.02, guessing, 0.8))
    assert claim["verdict"] == "inconclusive"
    assert "neither model learned" in claim["reason"]
    claim = claims.judge("nn-prefers-relu", intervals.lead(guessing + 0.3, guessing, 0.8))
    assert claim["verdict"] == "supported"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('statement = "s"\nstatistic = "t"\nabove = 0\norigin = "mine"', "origin of new must be"),
        ('statement = "s"\nstatistic = "t"', "new needs statement, experiment, statistic, and"),
        ('statement = "s"\nstatistic = "t"\nabove = 0\nbelow = 1', "above or below"),
    ],
)
def test_a_faulty_rule_is_named(rule, message, tmp_path, monkeypatch):
    (tmp_path / "claims.toml").write_text(f"[04.new]\n{rule}")
    monkeypatch.setattr(claims, "__file__", tmp_path / "claims.py")
    with pytest.raises(StudyError, match=message):
        claims.rules.__wrapped__()


def test_numbers_and_tables_read_well():
    found = [claims.number(x) for x in (0.012345, -1234.5, 1e-9, 2.5e7, -0.0, None)]
    assert found == ["0.0123", "−1,234", "1e−9", "2.5e7", "0", "undefined"]
    assert prose.table(["a"], [["x|y"]]) == "| a |\n| --- |\n| x\\|y |"


@pytest.mark.parametrize(
    ("name", "differences", "outcome", "reason"),
    [
        ("skm-more-accurate", [-0.002] * 60 + [0.3] * 40, "inconclusive", "differ in sign"),
        ("skm-more-accurate", [0.002] * 60 + [-0.3] * 40, "inconclusive", "differ in sign"),
        ("skm-more-accurate", [0.001, 0.002] * 10, "no difference", "±0.005"),
        ("skm-leads-without-penalty", [0.007, 0.008] * 10, "no difference", "±0.01"),
        ("dropout-flattens", [-0.0002, -0.0004] * 10, "no difference", "±0.005"),
    ],
)
def test_neither_a_few_seeds_nor_a_tiny_gap_make_a_model_better(name, differences, outcome, reason):
    claim = claims.judge(name, intervals.mean(differences), having_learned(name))
    assert claims.outcome(claim) == outcome
    assert reason in prose.verdict_table([claim], lambda _: "")


@pytest.mark.parametrize(
    ("network", "remark"),
    [
        ([0.9] * 10, ""),
        ([0.6] + [0.9] * 9, "The SKM learned the ring in 10 seeds of 10, and the network in 9."),
    ],
)
def test_a_verdict_counts_and_names_the_models_that_learned_only_if_some_failed(network, remark):
    lead = intervals.lead(np.full(10, 0.95), np.array(network), 0.8)
    text = prose.verdict(claims.judge("skm-more-accurate", lead))
    assert "The SKM's lead in accuracy over the network is above 0." in text
    assert remark in text
    assert ("learned the ring" in text) == bool(remark)


def test_a_verdict_is_one_line_with_its_rule_in_a_fold():
    claim = claims.judge("svm-lost-in-noise", Estimate(0.102, 0.0751, 0.1244, 100, "t"))
    published = claim | {"estimate": 0.374, "low": 0.369, "high": 0.379, "verdict": "supported"}
    line, fold = prose.verdict(claim | {"remark": "But."}, published).split("<details>")
    assert prose.plain(line).strip() == (
        "✗ contradicted: Irrelevant columns ruin the SVM. They cost it 10 points (8 to 12) of "
        "accuracy. But.  Published: 37.4 points (36.9 to 37.9), supported."
    )
    assert all(part in fold for part in ("is above 0.15", "n = 100", "04_accuracy.csv"))


@pytest.mark.parametrize("name", claims.rules())
def test_each_claim_reads_in_one_unit(name):
    assert sum(unit in claims.rules()[name]["reads"] for unit in prose.UNITS) == 1


@pytest.mark.parametrize(("worst", "is_told"), [(0.6, True), (0.89, False)])
def test_the_median_stays_in_sight_if_a_few_failures_make_the_mean(worst, is_told):
    lead = intervals.lead(np.full(30, 0.91), [worst] * 2 + [0.9] * 28, 0.8)
    line, _ = prose.verdict(claims.judge("skm-more-accurate", lead)).split("<details>")
    assert ("In the median seed it is 1.0." in line) == is_told
