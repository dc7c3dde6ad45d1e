"""What each command does once its request has been checked."""

import shutil
import time
from collections.abc import Sequence

from skm.study import StudyError, claims, folders
from skm.study.folders import Folder
from skm.study.publish import documents, site
from skm.study.run import comparison, runner
from skm.study.run.comparison import Comparison
from skm.study.run.plan import Plan
from skm.study.seeds import Draw


def reproduce(plan: Plan) -> list[Comparison]:
    """Run the plan, build its pages, and print its verdicts beside the published ones."""
    started = time.monotonic()
    with runner.locked(plan.out):
        published = claims.read(folders.published())
        runner.run(plan)
        page = site.build(plan.out)
        if plan.out == folders.published():
            documents.refresh()
        numbers = {source.number for source, _ in plan.steps}
        rerun = [claim for claim in claims.read(plan.out) if claim["section"] in numbers]
    comparisons = comparison.compare(published, rerun)
    if published and comparisons:
        print(f"\n{comparison.report(comparisons)}")
    minutes, seconds = divmod(round(time.monotonic() - started), 60)
    print(f"\nFinished in {minutes} min {seconds} s. Open {folders.shown(page)}")
    return comparisons


def analyze(plan: Plan) -> None:
    """Read the file here first, so that a fault in it is reported at once, and plainly."""
    from skm.study import your_table  # slow to import

    ((source, settings),) = plan.steps
    table, *_ = your_table.load(settings, Draw(settings["seed"], 0))
    print(f"Read {len(table.y):,} rows and {table.X.shape[1]:,} features, for {table.task}.")
    print(*table.notes, sep="\n", end="\n" if table.notes else "")
    reproduce(plan)
    (model,) = plan.out.models.glob(f"{source.number}_*")
    print(f"The fitted model is {folders.shown(model)}")


def verify(plan: Plan) -> None:
    comparisons = reproduce(plan)
    mine = {path.name: path for s, _ in plan.steps for path in plan.out.outputs_of(s.number)}
    home = folders.published().root
    theirs = {name: home / path.relative_to(plan.out.root) for name, path in mine.items()}
    same = [
        n
        for n, path in theirs.items()
        if path.exists() and path.read_bytes() == mine[n].read_bytes()
    ]
    print(f"{len(same)} of {len(mine)} files are byte-identical to the published ones.")
    if failed := [each.name for each in comparisons if each.failure]:
        raise StudyError(f"Verification failed for {', '.join(failed)}.")
    print("Verified: no verdict is reversed, and no estimate moved more than the seeds explain.")


def other_seeds(plans: Sequence[Plan]) -> None:
    """Keep the claims of each run with the published results, and say in the docs what held."""
    home = folders.published()
    for plan in plans:
        reproduce(plan)
    with runner.locked(home):
        shutil.rmtree(home.results / "other_seeds", ignore_errors=True)
        for plan in plans:
            path = home.results / "other_seeds" / f"{plan.out.root.name}.json"
            folders.write_json(path, claims.read(plan.out))
        documents.refresh()


def build_site(folder: Folder) -> None:
    if not any(folder.rendered.glob("*.ipynb")):
        raise StudyError(f"There are no rendered notebooks in {folders.shown(folder.rendered)}.")
    with runner.locked(folder):
        print(f"Open {folders.shown(site.build(folder))}")
