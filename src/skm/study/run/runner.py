"""Carry out a plan: run each section aside, and move its outputs in once it has finished."""

import math
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout
from joblib import cpu_count

from skm.study import StudyError, claims, folders
from skm.study.folders import Folder
from skm.study.parameters import Parameters
from skm.study.run import provenance
from skm.study.run.execution import Execution, stop_processes
from skm.study.run.plan import Plan
from skm.study.sources import SUMMARY, Source

# A second section fills the cores while the first starts up, compiles or draws.
SECTIONS_AT_ONCE = 2
SECONDS_BETWEEN_REPORTS = 15
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def locked(folder: Folder) -> Iterator[None]:
    """Hold a folder, so that a second run into it waits its turn."""
    folder.work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.work / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(
            f"Waiting for another run that is writing to {folders.shown(folder.root)}", flush=True
        )
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def run(plan: Plan) -> None:
    """Call this while holding the lock of `plan.out`."""
    claims.read(plan.out)  # a damaged file should stop us now, not after the first section
    provenance.read(plan.out)
    past = provenance.read(folders.published())
    seconds = {number: record["seconds"] for number, record in past.items()}
    # Longest first, and a section that has never run may be the longest.
    steps = sorted(plan.steps, key=lambda step: -seconds.get(step[0].number, math.inf))
    _clear_scratch(plan.out)
    try:
        _run_together(plan, [step for step in steps if step[0].number != SUMMARY])
        _run_together(plan, [step for step in steps if step[0].number == SUMMARY])
    finally:
        with _uninterrupted():
            _clear_scratch(plan.out)


def _run_together(plan: Plan, waiting: list[tuple[Source, Parameters]]) -> None:
    jobs = plan.jobs or cpu_count()
    lanes = min(SECTIONS_AT_ONCE, jobs, len(waiting))
    study = plan.out if claims.read(plan.out) else folders.published()
    active: list[Execution] = []
    reported = time.monotonic()
    try:
        while waiting or active:
            while waiting and len(active) < lanes:
                source, settings = waiting.pop(0)
                scratch = Folder(plan.out.work / "scratch" / source.number)
                share = jobs // lanes if waiting or active else jobs
                with _uninterrupted():
                    active.append(
                        Execution(source, settings, scratch, study, share, plan.variables())
                    )
                print(f"{source.name}: started", flush=True)
            time.sleep(0.1)
            for execution in [execution for execution in active if not execution.running()]:
                with _uninterrupted():
                    active.remove(execution)
                    _conclude(plan, execution)
            if active and time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                lines = [f"{each.source.number} {each.progress()}" for each in active]
                print(f"    {' | '.join(lines)} | {len(waiting)} waiting", flush=True)
    except KeyboardInterrupt:
        with _uninterrupted():
            reports = [_give_up(plan, execution, "was interrupted") for execution in active]
        raise KeyboardInterrupt("\n".join(reports)) from None
    except StudyError as error:
        unfinished = [each.source.number for each in active] + [s.number for s, _ in waiting]
        also = (
            f"\nNot run to the end either: {', '.join(sorted(unfinished))}." if unfinished else ""
        )
        raise StudyError(f"{error}{also}") from None
    finally:
        with _uninterrupted():
            for execution in active:
                execution.stop()


def _conclude(plan: Plan, execution: Execution) -> None:
    execution.stop()
    if failure := execution.failure():
        raise StudyError(_give_up(plan, execution, f"failed: {failure}"))
    source, scratch, out = execution.source, execution.scratch, plan.out
    execution.tidy()
    made = {
        out.root / path.relative_to(scratch.root): path
        for path in scratch.outputs_of(source.number)
    }
    for target, path in made.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    for stale in set(out.outputs_of(source.number)) - set(made):
        stale.unlink()
    claims.store(out, source.number, claims.read(scratch))
    workers = "cluster" if plan.scheduler else execution.jobs
    provenance.record(out, source.number, execution.settings, execution.seconds, workers)
    (out.failed / source.path.name).unlink(missing_ok=True)
    if warnings := execution.warnings():
        print(f"{source.name} warned:\n{warnings}")
    print(f"{source.name}: done in {execution.seconds:.0f} s", flush=True)


def _give_up(plan: Plan, execution: Execution, what_happened: str) -> str:
    """Keep the partly run notebook, and say how to go on."""
    execution.stop()
    lines = [
        f"Section {execution.source.name} {what_happened}",
        "  Its earlier outputs are unchanged.",
    ]
    if execution.notebook.exists():
        plan.out.failed.mkdir(parents=True, exist_ok=True)
        kept = plan.out.failed / execution.notebook.name
        shutil.move(execution.notebook, kept)
        lines.append(f"  The partly run notebook: {folders.shown(kept)}")
    lines.append(f"  To run it again: {plan.command_for(execution.source, execution.settings)}")
    return "\n".join(lines)


def _clear_scratch(folder: Folder) -> None:
    """Also after a run that was killed outright, and so could not clear up for itself."""
    stop_processes(folder.work / "scratch")
    shutil.rmtree(folder.work / "scratch", ignore_errors=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C until the block is over."""
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in STOP_SIGNALS
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
