"""Results as Markdown, for the notebooks, the README and the docs."""

import html
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from skm_study.measure.intervals import Estimate
from skm_study.verdicts.claims import (
    NEGLIGIBLE,
    OPEN,
    ORIGINS,
    OUTCOMES,
    Claim,
    number,
    outcome,
    rules,
)

MARKS = {"supported": "✓", "contradicted": "✗", "no difference": "=", "inconclusive": "?"}
UNITS = {  # the factor, the word, and the fewest steps of the last digit across an interval
    "{points}": (100, " points", 3),
    "{percent}": (100, "%", 3),
    "{epochs}": (1, " epochs", 3),
    "{times}": (1, " times", 10),
    "{value}": (1, "", 10),
}
HOW_TO_READ = (
    "A verdict sums up all the runs, mostly by their mean, with a 95% interval in brackets. "
    "Its *points* are percentage points."
)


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
    text = re.sub(r"(?m)</?(?:a|span|sub|details|summary)\b[^>]*>|\*\*|^> ?", "", markdown)
    text = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", re.sub(r"<br>\n?", " ", text))
    return html.unescape(text).replace("\N{NO-BREAK SPACE}", " ")


def listed(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) or "none"


def signed(value: float, digits: int) -> str:
    """With a true minus sign, and none before a zero."""
    return f"{value:z,.{digits}f}".replace("-", "−")


def amount(estimate: Estimate, unit: str = "{value}") -> str:
    return _in_unit(unit, estimate.value, estimate.low, estimate.high)


def points(estimate: Estimate) -> str:
    """A difference in accuracy, as in "2.1 points (1.3 to 2.9)"."""
    return amount(estimate, "{points}")


def _in_unit(unit: str, value: float, low: float, high: float) -> str:
    """With as many digits as it takes to tell the ends of the interval apart."""
    factor, word, steps = UNITS[unit]
    if not high > low:
        return number(factor * value) + word
    digits = max(
        int(abs(factor * value) < 10), math.ceil(math.log10(steps / factor / (high - low)))
    )
    shown, start, end = (signed(factor * x, digits) for x in (value, low, high))
    return f"{shown}{word} ({start} to {end})"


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


def verdict(claim: Claim, published: Claim | None = None) -> str:
    """One line, under an anchor named after the claim, and a fold with the rest."""
    sentence = _sentence(claim)
    line = [f'<a id="{claim["id"]}"></a>**{badge(claim)}: {statement(claim)}.**']
    fold = [f"Rule: {claim['rule']}. Measured: {measured(claim)}, n = {claim['n']}."]
    if claim["estimate"] is not None:
        line.append(sentence.replace(_unit(sentence), _amount(claim)) + ".")
    if claim["median"] is not None and claim["estimate"] is not None:
        n_positive = round(claim["share_positive"] * claim["n"])
        fold.append(f"The median is {number(claim['median'])}, and {n_positive} are above 0.")
        line.append(_typical(claim))
    if counts := _learned(claim):
        learned = claim["learned"]
        failures_matter = abs(learned["first"] - learned["second"]) >= claim["n"] / 10
        (line if failures_matter else fold).append(counts)
        fold.append(_where_both_learned(claim))
    (fold if claim["negligible"] or claim["reason"] == OPEN else line).append(reason(claim))
    line.append(claim.get("remark") or "")
    if published:
        line.append(f"<br>Published: {_amount(published)}, {outcome(published)}.")
    fold += [_revision(claim), f"[The values](../results/{claim['data']})."]
    shown, hidden = (" ".join(filter(None, parts)) for parts in (line, fold))
    opening = "<details><summary>Rule and details</summary>"
    return f"> {shown}\n>\n> {opening}\n>\n> {hidden}\n>\n> </details>"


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


def _sentence(claim: Claim) -> str:
    return rules().get(claim["id"], {}).get("reads", "Measured: {value}")


def _unit(sentence: str) -> str:
    return next((unit for unit in UNITS if unit in sentence), "{value}")


def _amount(claim: Claim) -> str:
    numbers = [math.nan if claim[x] is None else claim[x] for x in ("estimate", "low", "high")]
    return _in_unit(_unit(_sentence(claim)), *numbers)


def _typical(claim: Claim) -> str:
    """Only if a few failed runs have pulled the mean far from it, since figures show the median."""
    gap = abs(claim["estimate"] - claim["median"])
    if not claim["learned"] or gap < max(NEGLIGIBLE, abs(claim["estimate"]) / 5):
        return ""
    return f"In the median seed it is {signed(100 * claim['median'], 1)}."


def _revision(claim: Claim) -> str:
    revised = "We [revised this rule](../docs/protocol.md#revised-rules)."
    if first := claim["first_rule"]:
        return f"{revised} By its first version the claim is {outcome(first)}."
    return revised if claim["revised"] else ""


def _learned(claim: Claim) -> str:
    """Only if some run failed, since a mean then mostly counts the failures."""
    learned = claim["learned"]
    if not learned or claim["estimate"] is None or learned["both"] == claim["n"]:
        return ""
    first, second = rules().get(claim["id"], {}).get("compares", ["The first model", "the second"])
    return (
        f"{first} learned the ring in {learned['first']} seeds of {claim['n']}, "
        f"and {second} in {learned['second']}."
    )


def _where_both_learned(claim: Claim) -> str:
    both, lead = claim["learned"]["both"], number(claim["learned"]["lead"])
    return f"In the {both} where both learned it, the mean is {lead}." if both else ""
