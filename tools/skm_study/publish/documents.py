"""The generated parts of the README and the docs.

A part stands between `<!-- name -->` and `<!-- /name -->`, and is written from results/: by its
entry in WRITERS, or else as the benchmark of that name. The rest of a page states no result.
"""

import re
from collections.abc import Callable
from pathlib import Path

from skm_study.project import folders
from skm_study.project.folders import Folder
from skm_study.verdicts import claims, comparison, findings, prose

PART = re.compile(r"<!-- (\w+) -->\n.*?<!-- /\1 -->", re.DOTALL)


def pages() -> list[Path]:
    root = folders.published().root
    return [*root.glob("README.md"), *folders.files(root, "docs/*.md")]


def refreshed(text: str, folder: Folder) -> str:
    def write(part: re.Match[str]) -> str:
        name = part[1]
        content = WRITERS[name](folder) if name in WRITERS else benchmark(folder, name)
        return f"<!-- {name} -->\n{content}\n<!-- /{name} -->"

    return PART.sub(write, text)


def refresh() -> None:
    for page in pages():
        folders.write_text(page, refreshed(page.read_text(encoding="utf-8"), folders.published()))


def found(*names: str) -> Callable[[Folder], str]:
    """Paragraphs of findings.toml."""

    def write(folder: Folder) -> str:
        texts = findings.of_run(folder)
        return "\n\n".join(texts[name] for name in names)

    return write


def revised_rules(folder: Folder) -> str:
    rows = []
    for claim in filter(lambda claim: claim["revised"], claims.stored(folder)):
        before = claims.outcome(claim["first_rule"]) if claim["first_rule"] else "not rerun"
        fault = claims.rules()[claim["id"]]["first"]["fault"]
        rows.append((f"`{claim['id']}`", fault, f"{before} → {claims.outcome(claim)}"))
    return prose.table(["Claim", "The first rule's fault", "Verdict"], rows)


def commands(folder: Folder) -> str:
    stored = folders.read_json(folder.results / "benchmarks" / "study_cost.json", {"rows": []})
    took = {row["Command"].strip("`"): f" ({row['Time']})" for row in stored["rows"]}
    purposes = {
        "make reproduce": "all results but the large images",
        "make test": "every check and test",
    }
    lines = [f"{name:<16}# {purpose}{took.get(name, '')}" for name, purpose in purposes.items()]
    return "\n".join(["```sh", *lines, "```"])


def benchmark(folder: Folder, name: str) -> str:
    stored = folders.read_json(folder.results / "benchmarks" / f"{name}.json", None)
    if stored is None:
        return "Not measured yet: run `make bench`."
    return prose.table(list(stored["rows"][0]), [list(r.values()) for r in stored["rows"]])


def hardware(folder: Folder) -> str:
    paths = folders.files(folder.results, "benchmarks/*.json")
    machines = sorted({folders.read_json(path, {})["hardware"] for path in paths})
    return f"Measured on {'; or on '.join(machines)}."


def other_seeds(folder: Folder) -> str:
    published = claims.stored(folder)
    runs = {
        path.stem.removeprefix("seed-"): comparison.compare(published, folders.read_json(path, []))
        for path in folders.files(folder.results, "other_seeds/*.json")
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
    noun = "seeds" if len(runs) > 1 else "seed"
    summary = (
        f"From base {noun} {prose.listed(list(runs))}, "
        f"{len(shared) - len(moved)} of the {len(shared)} verdicts always came out as published. "
        f"Differences that would fail `make verify`: {prose.listed(failures)}."
    )
    if len(shared) < len(published):
        tried = sorted({claim["section"] for claim in shared})
        summary += f" The sections that were run: {prose.listed(tried)}."
    rows = []
    for claim in moved:
        reruns = [run[claim["id"]].rerun for run in by_id]
        verdicts = [claims.outcome(each) if each else "absent" for each in reruns]
        rows.append((prose.statement(claim), claims.outcome(claim), ", ".join(verdicts)))
    header = ["Claims that moved", "Published", "By seed"]
    return f"{summary}\n\n{prose.table(header, rows)}" if rows else summary


WRITERS: dict[str, Callable[[Folder], str]] = {
    "headline": found("headline"),
    "replication": found("replication", "rivals"),
    "reasons": found("why", "not_only_kernels", "noise"),
    "real_tables": found("tables"),
    "revised_rules": revised_rules,
    "commands": commands,
    "other_seeds": other_seeds,
    "hardware": hardware,
}
