"""Results as Markdown, for the notebooks, the README and the docs."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from skm_study.measure.intervals import Estimate
from skm_study.verdicts.claims import ORIGINS, OUTCOMES, Claim, number, outcome, rules

MARKS = {"supported": "✓", "contradicted": "✗", "no difference": "=", "inconclusive": "?"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def escaped(text: object) -> str:
    """Any text, so that it shows as written and is never taken for Markdown, HTML or maths."""
    one_line = " ".join(str(text).split())
    safe = re.sub(
        r"[^\w .,%/-]|(?<![^\W_])_|_(?![^\W_])", lambda mark: f"&#{ord(mark[0])};", one_line
    )
    return safe.replace("&#36;", "<span>&#36;</span>")  # Jupyter looks for maths after Markdown


def plain(markdown: str) -> str:
    """For a viewer that cannot show Markdown: without the tags, links and bold that we write."""
    if markdown.startswith("```"):
        return markdown.split("\n", 1)[1].removesuffix("```")
    text = re.sub(r"</?(?:a|span|sub)\b[^>]*>|\*\*|^> ", "", markdown, flags=re.MULTILINE)
    text = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", re.sub(r"<br>\n?", " ", text))
    return html.unescape(text).replace("\N{NO-BREAK SPACE}", " ")


def listed(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) or "none"


def points(estimate: Estimate, unit: str = "percentage points") -> str:
    """A difference in accuracy, in percentage points."""
    value, low, high = (
        f"{100 * x:+.1f}".replace("-", "−") for x in (estimate.value, estimate.low, estimate.high)
    )
    interval = "" if np.isnan(estimate.low) else f" (95% interval {low} to {high})"
    return f"{value} {unit}{interval}"


def measured(claim: Claim) -> str:
    if claim["method"] == "exact":
        return f"{number(claim['estimate'])} (worst case)"
    if claim["low"] is None:
        return number(claim["estimate"])
    return f"{number(claim['estimate'])} ({number(claim['low'])} to {number(claim['high'])})"


def badge(claim: Claim) -> str:
    shown = outcome(claim)
    return f'<span class="verdict {claim["verdict"]}">{MARKS[shown]}&nbsp;{shown}</span>'


def statement(claim: Claim) -> str:
    marks = {"ours": " (our claim)", "erratum": " (erratum)"}
    return claim["statement"] + marks.get(claim["origin"], "")


def reason(claim: Claim) -> str:
    """Why a claim has no verdict, which its numbers alone may not show."""
    return f"{outcome(claim).capitalize()} because {claim['reason']}." if claim["reason"] else ""


def verdict(claim: Claim) -> str:
    """One verdict in full, under an anchor named after the claim."""
    remarks = []
    if claim["median"] is not None and claim["estimate"] is not None:
        n_positive = round(claim["share_positive"] * claim["n"])
        remarks.append(f"The median is {number(claim['median'])}, and {n_positive} are above 0.")
    remarks += filter(None, [_learned(claim), reason(claim), claim.get("remark")])
    if first := claim["first_rule"]:
        remarks.append(f"We revised this rule. By its first version the claim is {outcome(first)}.")
    elif claim["revised"]:
        remarks.append("We [revised this rule](../../docs/protocol.md#revised-rules).")
    rest = "".join(f" {remark}" for remark in remarks)
    return (
        f'> <a id="{claim["id"]}"></a>**{badge(claim)}: {statement(claim)}.**<br>\n'
        f"> Rule: {claim['rule']}. Measured: {measured(claim)}, n = {claim['n']}.{rest} "
        f"[The values](../../results/{claim['data']})."
    )


def verdict_table(
    claims: Iterable[Claim], page: Callable[[Claim], str], in_full: bool = True
) -> str:
    """Each verdict links to its evidence, on the page that `page` names."""

    def small_print(claim: Claim) -> str:
        rule = claim["rule"] + (" (revised)." if claim["revised"] else ".")
        return " ".join(filter(None, [rule, _learned(claim), reason(claim), claim.get("remark")]))

    rows = [
        (
            f"{statement(claim)}<br><sub>{small_print(claim)}</sub>",
            measured(claim),
            f"[{badge(claim)}]({page(claim)}#{claim['id']})",
        )
        for claim in claims
    ]
    if not in_full:
        brief = [(row[0].partition("<br>")[0], row[2]) for row in rows]
        return table(["The post's main claims, and any that we contradict", "Verdict"], brief)
    return table(["Claim and rule", "Estimate (95% interval)", "Verdict"], rows)


def tally(claims: Sequence[Claim]) -> str:
    """Identities and checks of arithmetic get a row of their own, since they are easy to pass."""
    labels = ORIGINS | {"exact": "Identities and checks of arithmetic"}
    counts = Counter((group(claim), outcome(claim)) for claim in claims)
    rows = [(label, *(counts[name, each] for each in OUTCOMES)) for name, label in labels.items()]
    return table(["", *map(str.capitalize, OUTCOMES)], [row for row in rows if any(row[1:])])


def group(claim: Claim) -> str:
    is_check = claim["method"] == "exact" and claim["origin"] != "erratum"
    return "exact" if is_check else claim["origin"]


def _learned(claim: Claim) -> str:
    """Only if some run failed, since a mean then mostly counts the failures."""
    learned = claim["learned"]
    if not learned or claim["estimate"] is None or learned["both"] == claim["n"]:
        return ""
    first, second = rules().get(claim["id"], {}).get("compares", ["The first model", "the second"])
    counts = (
        f"{first} learned the ring in {learned['first']} seeds, "
        f"and {second} in {learned['second']}."
    )
    if not learned["both"]:
        return counts
    return (
        f"{counts} In the {learned['both']} where both did, the mean is {number(learned['lead'])}."
    )
