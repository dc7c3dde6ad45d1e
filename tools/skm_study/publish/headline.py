"""The study's main result, worded from its results. The summary and the README open with it."""

from collections import Counter

import pandas as pd

from skm_study import claims, prose, records, searches
from skm_study.claims import Claim
from skm_study.folders import Folder

# After the post's core claims come these.
MAIN_CLAIMS = (
    "skm-needs-less-tuning",
    "skm-beats-equal-budget",
    "skm-needs-fewer-rows",
    "refit-closes-gap",
    "hessian-start-helps-skm",
    "tables-beats-catboost",
    "tables-beats-svm",
)


def main_claims(judged: list[Claim]) -> list[Claim]:
    by_id = {claim["id"]: claim for claim in judged}
    core = [claim for claim in judged if claim["core"]]
    return core + [by_id[name] for name in MAIN_CLAIMS if name in by_id]


def opening(folder: Folder) -> str:
    """What the search found, and the count of verdicts."""
    return f"{_search(folder)}\n\n{_counts(records.claims(folder))}".strip()


def _search(folder: Folder) -> str:
    if not (tables := records.tables(folder, "07_search", "07_trees")):
        return ""
    (trials, trees), judged = tables, {claim["id"]: claim for claim in records.claims(folder)}
    few, many = trials.n_features.unique()
    usual, harder = (
        pd.DataFrame({name: x.mean(axis=1) for name, x in searches.curves(trials, n).items()})
        for n in (few, many)
    )
    sides, early = ["SKM, best output", "Network, best output"], usual.loc[searches.FEW]
    boosted = trees[trees.n_features == many].groupby("model").test.mean()
    tuning, budget, noise = (prose.standing(judged[name]) for name in MAIN_CLAIMS[:3])
    return (
        f"**Given the same random search, the SKM {budget} the network on the post's ring problem. "
        f"With {many} columns in place of {few}, it {noise} the network.** The best of "
        f"{len(usual)} settings scores {_against(usual.iloc[-1][sides])} with {few} columns, and "
        f"{_against(harder.iloc[-1][sides])} with {many}. After only {searches.FEW} settings, the "
        f"SKM {tuning} the post's network, with "
        f"{_against(early[['SKM, as trained', 'Network, as trained']])}, or against "
        f"{early['Refitted network']:.3f} if that network's output layer is refitted. Untuned "
        f"boosted trees score {boosted['Boosted trees']:.3f} with {many} columns, and "
        f"{boosted['Boosted trees, rotated']:.3f} once a rotation has mixed them."
    )


def _against(pair: pd.Series) -> str:
    return " against ".join(f"{accuracy:.3f}" for accuracy in pair)


def _counts(judged: list[Claim]) -> str:
    of_post = [claim for claim in judged if prose.group(claim) == "post"]
    if not of_post:
        return "This run holds none of the post's claims."
    counts = Counter(map(claims.outcome, of_post))
    words = {"no difference": "with no difference", "inconclusive": "left open"}
    tally = [f"{counts[each]} {words.get(each, each)}" for each in claims.OUTCOMES if counts[each]]
    core = [claim["verdict"] == "supported" for claim in of_post if claim["core"]]
    text = f"Of the post's {len(of_post)} claims, we find {prose.listed(tally)}."
    if len(core) < 2:
        return text
    supported = "all" if all(core) else f"{sum(core)} of the"
    return f"{text} The supported ones include {supported} {len(core)} that carry its thesis."
