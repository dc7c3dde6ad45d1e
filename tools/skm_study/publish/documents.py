"""The generated parts of the README and the docs.

A part stands between `<!-- name -->` and `<!-- /name -->`, and the function of that name
writes it from results/. Everything else on a page is written by hand, and states no result.
"""

import re
from collections.abc import Callable
from pathlib import Path

from skm_extras.datasets import tables
from skm_study import StudyError, claims, folders, prose, records, sources
from skm_study.folders import Folder
from skm_study.publish import findings, headline
from skm_study.run import comparison

PART = re.compile(r"<!-- (\w+) -->\n.*?<!-- /\1 -->", re.DOTALL)
BENCHMARKS = (
    "study_cost",
    "fit_speed",
    "kernel_speed",
    "kernel_scale",
    "second_copies",
    "small_estimator",
    "large_estimator",
    "reader_speed",
    "svm_solvers",
    "ablation",
    "development_tables",
    "interval_coverage",
)


def pages() -> list[Path]:
    root = folders.published().root
    return [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]


def refreshed(text: str, folder: Folder) -> str:
    def write(part: re.Match[str]) -> str:
        name = part[1]
        if name not in WRITERS:
            raise StudyError(f"No generated part is called {name}. Choose from {list(WRITERS)}.")
        return f"<!-- {name} -->\n{WRITERS[name](folder)}\n<!-- /{name} -->"

    return PART.sub(write, text)


def refresh() -> None:
    for page in pages():
        folders.write_text(page, refreshed(page.read_text(encoding="utf-8"), folders.published()))


def main_verdicts(folder: Folder) -> str:
    """A link names no anchor, since GitHub cannot scroll to one in a notebook."""
    files = {source.number: source.path.name for source in sources.all_sources()}
    rows = [
        (
            prose.statement(claim),
            f"{prose.MARKS[claims.outcome(claim)]}&nbsp;{claims.outcome(claim)}"
            + f": {claim['reason']}" * bool(claim["reason"]),
            f"[{claim['section']}](notebooks/rendered/{files[claim['section']]})",
        )
        for claim in headline.main_claims(records.claims(folder))
    ]
    return prose.table(["Claim", "Verdict", "Section"], rows)


def revised_rules(folder: Folder) -> str:
    def cell(claim: claims.Claim) -> str:
        return f"**{claims.outcome(claim)}**: {prose.measured(claim)}<br>{claim['rule']}"

    rows = []
    for claim in filter(lambda claim: claim["revised"], records.claims(folder)):
        first = claims.rules()[claim["id"]]["first"]
        before = cell(claim["first_rule"]) if claim["first_rule"] else first["statistic"]
        rows.append((f"`{claim['id']}`", before, first["fault"], cell(claim)))
    return prose.table(["Claim", "The first rule", "Its fault", "The rule now"], rows)


def sections(folder: Folder) -> str:
    rows = [
        (source.number, f"[{source.title}](notebooks/rendered/{source.path.name})", source.question)
        for source in sources.all_sources()
        if (folder.rendered / source.path.name).exists()
    ]
    return prose.table(["", "Section", "Question"], rows)


def commands(folder: Folder) -> str:
    stored = folders.read_json(folder.results / "benchmarks" / "study_cost.json", {"rows": []})
    took = {row["Command"].strip("`"): f" ({row['Time']})" for row in stored["rows"]}
    purposes = {
        "make reproduce": "every figure and verdict, but for the large images",
        "make figures": "the same from the stored tables, without training",
        "make test": "lint, types, tests, and every notebook at toy size",
    }
    lines = [f"{name:<16}# {purpose}{took.get(name, '')}" for name, purpose in purposes.items()]
    is_timed = any(name in took for name in purposes)
    machine = f"\n\nTimes are after set-up, on {stored['hardware']}." if is_timed else ""
    return "\n".join(["```sh", *lines, "```"]) + machine


def timings(name: str) -> Callable[[Folder], str]:
    """A benchmark that stored its own table."""

    def write(folder: Folder) -> str:
        stored = folders.read_json(folder.results / "benchmarks" / f"{name}.json", None)
        if stored is None:
            return "Not measured yet: run `make bench`."
        table = prose.table(list(stored["rows"][0]), [list(r.values()) for r in stored["rows"]])
        return f"{table}\n\nOn {stored['hardware']}."

    return write


def credits(folder: Folder) -> str:
    rows = [
        (
            f"[{name}]({entry.source})",
            entry.role,
            f"{entry.rows:,} × {entry.features}",
            entry.credit,
        )
        for name, entry in tables.index().iterrows()
    ]
    return prose.table(["Table", "Role", "Rows × features", "Credit"], rows)


def other_seeds(folder: Folder) -> str:
    published = records.claims(folder)
    runs = {
        path.stem.removeprefix("seed-"): comparison.compare(published, folders.read_json(path, []))
        for path in sorted((folder.results / "other_seeds").glob("*.json"))
    }
    if not runs:
        return "Not measured yet: run `make other-seeds`."
    by_id = [{each.name: each for each in run} for run in runs.values()]
    shared = [claim for claim in published if all(claim["id"] in run for run in by_id)]
    moved = [claim for claim in shared if any(run[claim["id"]].verdict_moved for run in by_id)]
    failures = [
        f"`{each.name}` at seed {seed} ({each.failure})"
        for seed, run in runs.items()
        for each in run
        if each.failure and each.rerun
    ]
    summary = (
        f"From base seed{'s' * (len(runs) > 1)} {prose.listed(list(runs))}, "
        f"{len(shared) - len(moved)} of the {len(shared)} verdicts came out as published. "
        f"Differences that would fail `make verify`: {prose.listed(failures)}."
    )
    if len(shared) < len(published):
        tried = sorted({claim["section"] for claim in shared})
        summary += f" The sections that were run: {prose.listed(tried)}."
    rows = [
        (
            f"{prose.statement(claim)} (`{claim['id']}`)",
            *(
                f"{claims.outcome(each)}<br>{prose.measured(each)}" if each else "absent"
                for each in [claim, *(run[claim["id"]].rerun for run in by_id)]
            ),
        )
        for claim in shared
        if claim in moved or claim in headline.main_claims(published)
    ]
    header = ["Headline claims, and any that moved", "Published", *(f"Seed {x}" for x in runs)]
    return f"{summary}\n\n{prose.table(header, rows)}" if rows else summary


WRITERS: dict[str, Callable[[Folder], str]] = {
    "finding": headline.opening,
    "headline": main_verdicts,
    "revised_rules": revised_rules,
    "sections": sections,
    "commands": commands,
    "other_seeds": other_seeds,
    "beyond": findings.beyond,
    "credits": credits,
} | {name: timings(name) for name in BENCHMARKS}
