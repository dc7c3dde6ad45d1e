"""A function for each command. Only those that need scikit-learn or seaborn import them."""

import time
from argparse import Namespace

from skm_study.project import StudyError, advice, folders, records, sources
from skm_study.project.folders import Folder
from skm_study.publish.site import build as build_site
from skm_study.run import plan, runner
from skm_study.run.plan import Plan
from skm_study.sweep import departures
from skm_study.verdicts import claims, comparison, prose
from skm_study.verdicts.comparison import Comparison


def reproduce(request: Namespace) -> None:
    _run_and_compare(plan.for_training(request))


section = reproduce  # the plan tells them apart


def reproduce_large(request: Namespace) -> None:
    request.only = sources.LARGE
    reproduce(request)


def figures(request: Namespace) -> None:
    drawing = plan.for_drawing(request)
    with runner.locked(drawing.out):
        runner.run(drawing)
        _publish(drawing.out)


def analyze(request: Namespace) -> None:
    """Read the file here first, so that a fault in it is reported at once, and plainly."""
    from skm_study.analyze import your_table

    if not (request.csv and request.target):
        raise StudyError("Name a file and a column, as in CSV=plants.csv TARGET=species.")
    request.only, given = sources.YOUR_TABLE, vars(request)
    names = ("csv", "target", "task", "drop", "group", "folds")
    run = plan.for_training(request, {name: given[name] for name in names if given[name]})
    (settings,) = run.steps.values()
    analysis = your_table.load(settings, run.table_folder)
    size = "Read {:,} rows and {:,} features".format(*analysis.table.X.shape)
    print(f"{size}, for {analysis.sample.task}.", *analysis.table.grid.notes, sep="\n")
    _run_and_compare(run)
    (scores,) = records.tables(run.out, f"{sources.YOUR_TABLE}_scores")
    (others,) = records.tables(run.out, f"{sources.YOUR_TABLE}_harder") or [None]
    print("", *your_table.verdict(analysis.question, scores, others, settings["steps"]), sep="\n")
    command = advice.command("predict", run=folders.shown(run.out.root), csv="new_rows.csv")
    print(f"The fitted model is in {folders.shown(run.out.models)}. To use it: {command}")


def predict(request: Namespace) -> None:
    from skm_study.analyze import predicting

    predicting.predict(request)


def verify(request: Namespace) -> None:
    """Check that the published files are those that their sections wrote, and then rerun."""
    request.out = request.out or folders.runs() / "verify"
    run, home = plan.for_training(request), folders.published()
    if edits := _edits(home, run.numbers):
        raise StudyError("\n  ".join(["Verification failed.", *edits]))
    comparisons = _run_and_compare(run)
    ours, theirs = (records.digests(records.outputs(x, *run.numbers)) for x in (run.out, home))
    same = [ours[x] == theirs.get(x) for x in ours if not x.endswith(".ipynb")]  # it is a rerun's
    print(f"{sum(same)} of {len(same)} tables and figures are byte-identical to those published.")
    unchecked = ("held", "moved", "too few seeds")
    if failed := [each.name for each in comparisons if each.failure or each.status in unchecked]:
        raise StudyError(f"Verification failed for {', '.join(failed)}.")
    print("Verified: no verdict is reversed, and no estimate moved more than the seeds explain.")


def other_seeds(request: Namespace) -> None:
    """Keep the claims of each run with the published results, and say in the docs what held."""
    home = folders.published()
    for run in [plan.for_training(Namespace(**vars(request) | {"seed": x})) for x in request.seeds]:
        judged = [each.rerun for each in _run_and_compare(run) if each.rerun]
        seed = next(iter(run.steps.values()))["seed"]
        with runner.locked(home):
            path = home.results / "other_seeds" / f"seed-{seed}.json"
            claims.store(path, run.numbers, judged)
            docs()


def site(request: Namespace) -> None:
    folder = Folder(request.out) if request.out else folders.published()
    if not records.outputs(folder):
        raise StudyError(f"{folders.shown(folder.root)} holds no run of the study.")
    if stale := _stale_pages(folder):
        raise StudyError(stale)
    with runner.locked(folder):
        print(f"Open {folders.shown(build_site(folder))}")


def docs(_: Namespace | None = None) -> None:
    from skm_study.publish import documents

    documents.refresh()


def _run_and_compare(run: Plan) -> list[Comparison]:
    started, home = time.monotonic(), folders.published()
    if list(run.steps) == sources.usual_sources() != sources.all_sources():
        print(
            f"Section {sources.LARGE} is left out. `{advice.command('reproduce-large')}` runs it."
        )
    with runner.locked(run.out):
        published, changes = claims.stored(home), _other_settings(run)
        edited = [source.number for source in run.steps if departures.has_other_code(source)]
        runner.run(run)
        if edited:
            print(
                f"\nThe code differs from the published run's, in section {prose.listed(edited)}."
            )
        rerun = [claim for claim in claims.stored(run.out) if claim["section"] in run.numbers]
        comparisons = comparison.compare(published, rerun, changes)
        if published and comparisons:
            print(f"\n{comparison.report(comparisons)}\n")
        _publish(run.out)
    print("Finished in {} min {} s.".format(*divmod(round(time.monotonic() - started), 60)))
    return comparisons


def _publish(folder: Folder) -> None:
    """Bring the site up to date, and with it the README and docs of the published run."""
    if folder == folders.published():
        docs()
    if stale := _stale_pages(folder):
        print(stale)
    print(f"Open {folders.shown(build_site(folder))}")


def _stale_pages(folder: Folder) -> str:
    """A rerun's folder is a record, and its pages open whatever has been edited since."""
    if folder != folders.published() or not (stale := records.stale_pages(folder)):
        return ""
    return (
        f"The notebook of section {prose.listed(stale)} has changed since its page was made. "
        f"To publish the change: make figures N={','.join(stale)}"
    )


def _other_settings(run: Plan) -> list[str]:
    """The sections that differ from the published run in more than their seeds."""
    changes = {x.number: departures.of_settings(x, settings) for x, settings in run.steps.items()}
    return [number for number, names in changes.items() if names.keys() - {"seed", "n_seeds"}]


def _edits(home: Folder, rerun: list[str]) -> list[str]:
    """In any published section, and in the generated parts of the README and the docs."""
    from skm_study.publish import documents

    made = records.sections(home)
    edits = [edit for number in made for edit in records.edits(home, number)]
    if unrecorded := sorted({*rerun, *(c["section"] for c in claims.stored(home))} - set(made)):
        edits.append(f"provenance.json has no record of section {prose.listed(unrecorded)}")
    if edits:  # the text is written from the results, so it cannot be judged by edited ones
        return edits
    texts = {page: page.read_text(encoding="utf-8") for page in documents.pages()}
    stale = [page for page, text in texts.items() if documents.refreshed(text, home) != text]
    return [f"{page.name} does not say what results/ holds" for page in stale]
