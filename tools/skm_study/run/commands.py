"""What each command does once its request has been checked.

Slow imports wait until they are needed, so that the first section starts at once.
"""

import pickle
import tempfile
import textwrap
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skm_study import StudyError, claims, folders, parameters, prose
from skm_study.folders import Folder
from skm_study.intervals import FEWEST_SEEDS
from skm_study.parameters import Parameters
from skm_study.run import advice, comparison, provenance, runner
from skm_study.run.comparison import Comparison
from skm_study.run.plan import Plan


def reproduce(plan: Plan) -> list[Comparison]:
    """Run the plan, build its pages, and say whether each published finding held."""
    started, home = time.monotonic(), folders.published()
    _warn_of_few_seeds(plan)
    with runner.locked(plan.out):
        published, differences = claims.read(home), _other_settings(plan)
        ran = runner.run(plan)
        page = _publish(plan.out)
        # A published section that was skipped would only be compared with itself.
        numbers = ran if plan.out == home else [source.number for source, _ in plan.steps]
        rerun = [claim for claim in claims.read(plan.out) if claim["section"] in numbers]
    comparisons = comparison.compare(published, rerun, differences)
    if published and comparisons:
        if changes := {name: x for each in differences.values() for name, x in each.items()}:
            line = f"Settings that differ from the published ones: {parameters.as_text(changes)}"
            print(f"\n{textwrap.fill(line, 100, subsequent_indent='  ')}")
        print(f"\n{comparison.report(comparisons)}")
    minutes, seconds = divmod(round(time.monotonic() - started), 60)
    print(f"\nFinished in {minutes} min {seconds} s. Open {folders.shown(page)}")
    return comparisons


def figures(plan: Plan) -> None:
    """Make the pages again from the stored tables."""
    with runner.locked(plan.out):
        runner.run(plan)
        print(f"Open {folders.shown(_publish(plan.out))}")


def analyze(plan: Plan) -> None:
    """Read the file here first, so that a fault in it is reported at once, and plainly."""
    from skm_study import your_model, your_table

    ((_, settings),) = plan.steps
    table, *_ = loaded = your_table.load(settings)
    print(f"Read {len(table.y):,} rows and {table.X.shape[1]:,} features, for {table.task}.")
    print(*table.notes, sep="\n", end="\n" if table.notes else "")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.pickle")
        path.write_bytes(pickle.dumps(loaded))
        reproduce(replace(plan, table=path))
    print(f"The fitted model is {folders.shown(your_model.paths(plan.out)[0])}")
    print(f"To predict new rows: {advice.to_predict(plan.out)}")


def verify(plan: Plan) -> None:
    """Check that the published files are those that their sections wrote, and then rerun."""
    home = folders.published()
    edits = _edits(home, [source.number for source, _ in plan.steps])
    if edits:
        print("This will fail, since published files differ from their record:", *edits, sep="\n  ")
    comparisons = reproduce(plan)
    made = [path for source, _ in plan.steps for path in plan.out.outputs_of(source.number)]
    theirs = {path: home.root / path.relative_to(plan.out.root) for path in made}
    same = [a for a, b in theirs.items() if b.exists() and a.read_bytes() == b.read_bytes()]
    print(f"{len(same)} of {len(made)} files are byte-identical to the published ones.")
    unchecked = ("other settings", "too few seeds")
    failed = [each.name for each in comparisons if each.failure or each.status in unchecked]
    if failed or edits:
        for_claims = f" for {', '.join(failed)}" if failed else ""
        raise StudyError("\n  ".join([f"Verification failed{for_claims}.", *edits]))
    print(
        "Verified: no published file was edited, no verdict is reversed, and no estimate moved "
        "more than the seeds explain."
    )


def other_seeds(plans: Sequence[Plan]) -> None:
    """Keep the claims of each run with the published results, and say in the docs what held."""
    home = folders.published()
    for plan in plans:
        reproduce(plan)
    with runner.locked(home):
        for plan in plans:
            path = home.results / "other_seeds" / f"seed-{plan.steps[0][1]['seed']}.json"
            folders.write_json(path, claims.read(plan.out))
        refresh_documents()


def build_site(folder: Folder) -> None:
    if not any(folder.rendered.glob("*.ipynb")):
        raise StudyError(f"There are no rendered notebooks in {folders.shown(folder.rendered)}.")
    if stale := _stale_pages(folder):
        raise StudyError(stale)
    with runner.locked(folder):
        print(f"Open {folders.shown(_site(folder))}")


def refresh_documents() -> None:
    from skm_study.publish import documents

    documents.refresh()


def _publish(folder: Folder) -> Path:
    """Bring the site up to date, and with it the README and docs of the published run."""
    if folder == folders.published():
        refresh_documents()
    if stale := _stale_pages(folder):
        print(stale)
    return _site(folder)


def _stale_pages(folder: Folder) -> str:
    """A rerun's folder is a record, and its pages open whatever has been edited since."""
    if folder != folders.published() or not (stale := provenance.stale_pages(folder)):
        return ""
    return (
        f"The notebook of section {prose.listed(stale)} has changed since its page was made. "
        f"To publish the change: make figures N={','.join(stale)}"
    )


def _site(folder: Folder) -> Path:
    from skm_study.publish import site

    return site.build(folder)


def _warn_of_few_seeds(plan: Plan) -> None:
    judged = {rule["section"] for rule in claims.rules().values()}
    counts = [x.get("n_seeds", FEWEST_SEEDS) for source, x in plan.steps if source.number in judged]
    if (fewest := min(counts, default=FEWEST_SEEDS)) < FEWEST_SEEDS:
        print(
            f"Too few seeds: a verdict needs {FEWEST_SEEDS}, and this run has {fewest}. It will "
            "judge the exact checks, and say which other estimates lie in the published intervals."
        )


def _other_settings(plan: Plan) -> dict[str, Parameters]:
    """By section, the parameters that differ from the published run's, other than the seeds."""
    records, found = provenance.read(folders.published()), {}
    for source, settings in plan.steps:
        before = source.defaults | records.get(source.number, {}).get("parameters", {})
        names = [name for name in settings if name not in ("seed", "n_seeds")]
        if changes := {
            name: settings[name] for name in names if settings[name] != before.get(name)
        }:
            found[source.number] = changes
    return found


def _edits(home: Folder, rerun: Sequence[str]) -> list[str]:
    """In any published section, and in the generated parts of the README and the docs."""
    from skm_study.publish import documents

    records = provenance.read(home)
    edits = [edit for number in records for edit in provenance.edits(home, number)]
    if unrecorded := sorted({*rerun, *(c["section"] for c in claims.read(home))} - set(records)):
        edits.append(f"provenance.json has no record of section {prose.listed(unrecorded)}")
    if edits:  # the text is written from the results, so it cannot be judged by edited ones
        return edits
    texts = {page: page.read_text(encoding="utf-8") for page in documents.pages()}
    stale = [page for page, text in texts.items() if documents.refreshed(text, home) != text]
    return [f"{page.name} does not say what results/ holds" for page in stale]
