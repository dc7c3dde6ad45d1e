"""What else the study found, worded from its results. The summary and the README share it."""

from collections.abc import Callable, Sequence

import pandas as pd

from skm_study import claims, folders, intervals, prose, records, standings
from skm_study.claims import Claim
from skm_study.folders import Folder
from skm_study.guesses import Guesses

TABLE_CLAIMS = {
    "tables-beats-catboost": "CatBoost",
    "tables-beats-svm": "SVM",
    "tables-beats-network": "Output layer",
}


def guesses(folder: Folder) -> Guesses:
    """The settings of the run's main experiment, or if it has none, of its other sections."""
    made = records.sections(folder)
    settings: dict[str, object] = {}
    for number in sorted(made, key=lambda number: number == "07"):
        settings |= made[number]["parameters"]
    return Guesses.of(settings)


def beyond(folder: Folder) -> str:
    """What the run found on real data and many classes, as a list."""
    judged = {claim["id"]: claim for claim in records.claims(folder)}
    lines = [_real_tables(folder, judged)] if "tables-beats-svm" in judged else []
    if digits := judged.get("digits-small-data"):
        rows = pd.read_csv(folder.results / digits["data"])
        leads = [
            f"{prose.points(intervals.mean(part.SKM - part.Softmax), 'points')} with {size:,}"
            for size, part in rows.groupby("images")
        ]
        lines.append(
            "**Digits.** Against softmax on the same encoder, the kernel head changes the accuracy "
            f"by {prose.listed(leads)} training images."
        )
    if batches := judged.get("many-classes-break-batches"):
        rows = pd.read_csv(folder.results / batches["data"]).query("size == 128")
        accuracy = rows.groupby("sampling").accuracy.mean()
        lines.append(
            "**Many classes.** With more classes than a batch has rows, a row may meet none of its "
            f"own class. Random batches of 128 score {accuracy['random']:.3f}, and batches that "
            f"are drawn in pairs of one class {accuracy['stratified']:.3f}."
        )
    return "\n".join(f"- {line}" for line in [*lines, *_large_images()])


def _real_tables(folder: Folder, judged: dict[str, Claim]) -> str:
    (scores,) = records.tables(folder, "12_tables")
    errors = standings.errors(scores[scores.table.isin(standings.confirmation_tables())])
    text = (
        f"**Real tables.** We compared errors on {len(errors)} small tables that played no part in "
        "the blend's design. A ratio is the geometric mean of the SKM's error ÷ the rival's."
    )
    for name, rival in TABLE_CLAIMS.items():
        if name in judged:
            ratios = (errors[standings.BLEND] / errors[rival]).sort_values()
            rest = standings.geometric_mean(ratios.iloc[2:])
            text += (
                f" The blend {prose.standing(judged[name])} {standings.RIVALS[rival]} "
                f"({judged[name]['estimate']:.2f}, or {rest:.2f} without its two best tables)."
            )
    post = judged["tables-as-published"]
    return f"{text} The post's own recipe {prose.standing(post)} the SVM ({post['estimate']:.2f})."


def _large_images() -> list[str]:
    """Always from the published results, since an ordinary run leaves this section out."""
    results = folders.published().results
    if not (results / "15_omniglot.csv").exists():
        return []
    error = pd.read_csv(results / "15_mnist.csv").groupby("model").error.mean()
    one_shot = pd.read_csv(results / "15_omniglot.csv").query("ways == 20")
    accuracy = one_shot.groupby("model").accuracy.mean()
    return [
        f"**Large image sets** (the published run). On full MNIST the SKM misreads "
        f"{error['SKM']:.2f}%, and the same network with softmax {error['Softmax']:.2f}%. Given "
        f"one drawing each of 20 characters that it never saw, it gets {accuracy['SKM']:.1f}% "
        f"right, and that network {accuracy.drop('SKM').max():.1f}%. For that task, "
        "Snell, Swersky and Zemel (2017) "
        "report 96.0% for Prototypical Networks and 93.8% for Matching Networks."
    ]


def linked_list(chosen: Sequence[Claim], page: Callable[[Claim], str]) -> str:
    lines = []
    for claim in chosen:
        caution = claims.rules()[claim["id"]].get("caution", "")
        lines.append(
            f"- [{prose.statement(claim)}]({page(claim)}#{claim['id']}). {caution}".strip()
        )
    return "\n".join(lines) or "None."
