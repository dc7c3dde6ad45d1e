"""Carry out a plan: run each section aside, and move its outputs in once it has finished."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Lock

from filelock import FileLock, Timeout

from skm_study.project import StudyError, advice, folders, links, records
from skm_study.project.folders import Folder, Run
from skm_study.project.sources import SUMMARY, Source
from skm_study.run import cluster
from skm_study.run.notebook import Notebooks
from skm_study.run.plan import Plan
from skm_study.sweep import digests
from skm_study.sweep.sweeps import StaleTable
from skm_study.verdicts import claims, prose

SECTIONS_AT_ONCE = 4  # so that the workers have seeds to run while a notebook starts or draws
TO_FINISH = "Finished sweeps are kept. To go on, repeat the command with RESUME=1 (--resume)."

_ONE_WRITER = Lock()


@contextmanager
def locked(folder: Folder) -> Iterator[None]:
    """Hold a folder, so that a second run into it waits its turn."""
    records.site_files(folder)  # it refuses a user's own site, which is best known at once
    lock = FileLock(folder.work / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another run into {folders.shown(folder.root)}", flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def run(plan: Plan) -> None:
    """Call this while holding the lock of `plan.out`. The summary comes last."""
    claims.stored(plan.out)  # a damaged file should stop us now, not after the first section
    shutil.rmtree(plan.out.scratch, ignore_errors=True)  # of a run that was killed
    plan.out.scratch.mkdir()
    if plan.table_folder and not plan.only_draws:
        folders.write_json(plan.out.table_folder, str(plan.table_folder))
    sections = [source for source in plan.steps if source.number != SUMMARY]
    trouble: Future[None] = Future()
    try:
        with cluster.workers_for(plan, trouble) as variables:
            _run_together(plan, sections, Notebooks(variables, plan.out.log), trouble)
            summary = [source for source in plan.steps if source not in sections]
            _run_together(plan, summary, Notebooks(variables, plan.out.log), trouble)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("" if plan.only_draws else TO_FINISH) from None
    finally:
        shutil.rmtree(plan.out.scratch, ignore_errors=True)


def _run_together(
    plan: Plan, sections: list[Source], notebooks: Notebooks, trouble: Future[None]
) -> None:
    """Ctrl-C reaches only this thread, so it cannot break off another's move of its outputs."""
    with ThreadPoolExecutor(min(plan.jobs, SECTIONS_AT_ONCE)) as threads:
        try:
            running = [threads.submit(_run_section, plan, each, notebooks) for each in sections]
            for finished in islice(as_completed([*running, trouble]), len(running)):
                finished.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            notebooks.stop()


def _run_section(plan: Plan, source: Source, notebooks: Notebooks) -> None:
    started, scratch = time.monotonic(), Folder(plan.out.scratch / source.number)
    _say(f"{source.name}: started")
    study = plan.out if plan.out.claims.exists() else folders.published()
    told = Run(scratch.root, plan.out.root, study.root, plan.reuse, plan.table_folder or Path())
    page = scratch.rendered / source.path.name
    changes = source.changes(plan.steps[source])
    failure = notebooks.execute(source.path, page, changes, told.as_variables(), _relinker(plan))
    if failure or not scratch.claims.exists():
        report = f"Section {source.name} failed: {failure or 'it never called section.finish()'}"
        if page.exists():
            kept = plan.out.failed / f"{page.stem}_{datetime.now():%Y%m%d_%H%M%S_%f}.ipynb"
            kept.parent.mkdir(parents=True, exist_ok=True)
            _say(f"The partly run notebook: {folders.shown(page.replace(kept))}")
        raise StudyError(f"{report}\n{_remedy(plan, source, failure)}".strip())

    seconds = round(time.monotonic() - started, 1)
    with _ONE_WRITER:
        _move_outputs(plan, source, scratch, seconds)
    lines = [f"{source.name}: done in {seconds:.0f} s"]
    for claim in claims.stored(scratch):
        if claim["core"] and not plan.only_draws:
            lines += [f"  {claims.outcome(claim)}: {claim['statement']}. {prose.measured(claim)}"]
    _say("\n".join(lines))


def _relinker(plan: Plan) -> Callable[[str], str]:
    """The page of a user's table may be passed on, so it names no folder outside its own."""
    is_private = plan.table_folder and not plan.out.root.is_relative_to(folders.published().root)
    place = folders.published() if is_private else plan.out
    numbers = {*plan.numbers, *records.sections(plan.out)}
    return partial(links.rebased, here=place.rendered, run=place, numbers=numbers)


def _move_outputs(plan: Plan, source: Source, scratch: Folder, seconds: float) -> None:
    out, number, settings = plan.out, source.number, plan.steps[source]
    drafts, own = scratch.outputs_of(number), records.outputs(out, number)
    # Only training makes a model, so drawing keeps the one that is there.
    kept = {path for path in own if plan.only_draws and path.parent == out.models}
    record, files = records.sections(out).get(number, {}), records.digests([*drafts, *kept])
    tables = out.digests_of(number).name
    same_tables = record.get("files", {}).get(tables) == files.get(tables)
    if not (record and (plan.only_draws or (plan.reuse and same_tables))):
        record = {
            "seed": settings["seed"],
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": seconds,
            "workers": "cluster" if plan.scheduler else plan.jobs,
            "hardware": records.hardware(),
            "versions": records.versions(),
        }
    record |= {"parameters": settings, "page": records.page_digest(source), "files": files}
    record["cells"] = digests.of_cells(source.code)

    moves = {path: out.root / path.relative_to(scratch.root) for path in drafts}
    with folders.replacing(own - kept, moves):
        claims.store(out.claims, [number], folders.read_json(scratch.claims, []))
        records.store_section(out, number, record | {"claims": records.claims_digest(out, number)})
    if not plan.only_draws:
        for table in out.unfinished.outputs_of(number):
            table.unlink()


def _remedy(plan: Plan, source: Source, failure: str) -> str:
    if not failure.startswith(StaleTable.__name__):
        return "" if plan.only_draws else TO_FINISH
    if plan.out == folders.published():
        command = advice.command("reproduce", n=source.number, resume=1)
    else:
        out = folders.shown(plan.out.root)
        command = advice.to_run(source, plan.steps[source], out=out, resume=1)
    return f"To train what has changed: {command}"


def _say(text: str) -> None:
    over_the_bar = "\r\x1b[K" if sys.stdout.isatty() else ""
    print(over_the_bar + text, flush=True)
