"""Carry out a plan: run each section aside, and move its outputs in once it has finished."""

import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from joblib import cpu_count

from skm_study import StaleTable, StudyError, Unfinished, claims, folders, prose, sources
from skm_study.folders import Folder
from skm_study.parameters import Parameters
from skm_study.run import provenance
from skm_study.run.execution import Execution
from skm_study.run.kernel import Kernel, stop_processes
from skm_study.run.plan import Plan
from skm_study.run.progress import Progress
from skm_study.sources import SUMMARY, Source

Step = tuple[Source, Parameters]

# A second section fills the cores while the first starts up, compiles or draws.
SECTIONS_AT_ONCE = 2
LARGEST_KERNEL = 1_700_000_000  # bytes. XLA never frees what it has compiled, so we start afresh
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


def run(plan: Plan) -> list[str]:
    """The numbers of the sections that it ran. Call this while holding the lock of `plan.out`."""
    claims.read(plan.out)  # a damaged file should stop us now, not after the first section
    provenance.read(plan.out)
    steps = _not_up_to_date(plan) if plan.reuse == "resume" else plan.steps
    sections = [step for step in steps if step[0].number != SUMMARY]
    stages = [
        [step for step in sections if step[0].number in sources.OF_THE_POST],
        [step for step in sections if step[0].number not in sources.OF_THE_POST],
        [step for step in steps if step[0].number == SUMMARY],
    ]
    if plan.only_draws:  # no page takes long, so none need come first
        stages[:2] = [sections]
    runner = _Runner(plan, steps)
    _clear_scratch(plan.out)
    try:
        for stage in stages:
            runner.run_together(stage)
    except KeyboardInterrupt:
        with _uninterrupted():
            reports = [runner.give_up(each, "was interrupted") for each in runner.active]
        raise KeyboardInterrupt("\n".join(reports)) from None
    finally:
        with _uninterrupted():
            runner.stop()
    return [source.number for source, _ in steps]


def _not_up_to_date(plan: Plan) -> list[Step]:
    stale = [step for step in plan.steps if not provenance.up_to_date(plan.out, *step)]
    # The summary follows any new result.
    steps = [step for step in plan.steps if step in stale or (stale and step[0].number == SUMMARY)]
    if skipped := [step[0].number for step in plan.steps if step not in steps]:
        print(f"Skipping {prose.listed(skipped)}: made by the same code, settings and lock.")
    else:
        print("Nothing to skip: no section's outputs are from this code, settings and lock.")
    return steps


class _Runner:
    """Deals the sections out to a few kernels, which keep their imports and compiled code."""

    def __init__(self, plan: Plan, steps: list[Step]) -> None:
        self.plan, self.jobs = plan, plan.jobs or cpu_count()
        self.scratch = plan.out.work / "scratch"
        self.progress = Progress(plan, [source.number for source, _ in steps])
        # Taken now, so that an edit made during the run does not pass for the code that ran.
        self.code = {source.number: provenance.code_digest(source, x) for source, x in steps}
        self.idle: list[Kernel] = []
        self.active: list[Execution] = []

    def run_together(self, steps: list[Step]) -> None:
        """Longest first, so that the last to finish are short."""
        waiting = sorted(steps, key=lambda step: -self.progress.costs[step[0].number])
        while waiting or self.active:
            n_sections = min(SECTIONS_AT_ONCE, self.jobs, len(waiting) + len(self.active))
            while waiting and len(self.active) < n_sections:
                unused = self.jobs - sum(each.jobs for each in self.active)
                self._start(*waiting.pop(0), jobs=unused // (n_sections - len(self.active)))
            if n_sections == 1 and self.active[0].jobs < self.jobs:
                self.active[0].allow(self.jobs)
            time.sleep(0.1)
            for execution in [each for each in self.active if not each.poll()]:
                with _uninterrupted():
                    self._conclude(execution)
            self.progress.report(self.active)

    def give_up(self, execution: Execution, what_happened: str) -> str:
        """Keep the partly run notebook, and say where."""
        execution.kernel.stop()
        lines = [
            f"Section {execution.source.name} {what_happened}",
            "  Its earlier outputs are unchanged.",
        ]
        if execution.notebook.exists():
            self.plan.out.failed.mkdir(parents=True, exist_ok=True)
            kept = self.plan.out.failed / execution.notebook.name
            shutil.move(execution.notebook, kept)
            lines.append(f"  The partly run notebook: {folders.shown(kept)}")
        return "\n".join(lines)

    def stop(self) -> None:
        for kernel in [*self.idle, *(each.kernel for each in self.active)]:
            kernel.stop()
        _clear_scratch(self.plan.out)

    def _start(self, source: Source, settings: Parameters, jobs: int) -> None:
        out, scratch = self.plan.out, Folder(self.scratch / source.number)
        study = out if claims.read(out) else folders.published()
        with _uninterrupted():
            kernel = self.idle.pop(0) if self.idle else Kernel(self.scratch / f"k{source.number}")
            self.active.append(
                Execution(source, settings, kernel, scratch, study, jobs, self.plan.variables())
            )
        print(f"{source.name}: started", flush=True)

    def _conclude(self, execution: Execution) -> None:
        source, plan = execution.source, self.plan
        if failure := execution.failure():
            report = self.give_up(execution, f"failed: {failure}")
            command = plan.command_for(source, execution.settings)
            if failure.startswith(StaleTable.__name__):
                resume = "RESUME=1" if folders.in_checkout() else "--resume"
                raise StudyError(f"{report}\n  To train what has changed: {command} {resume}")
            if plan.only_draws:
                raise StudyError(report)
            report += f"\n  To run it again: {command}"
            if others := sorted(set(self.code) - self.progress.finished - {source.number}):
                raise Unfinished(f"{report}\nNot run to the end either: {', '.join(others)}.")
            raise StudyError(report)
        execution.tidy()
        made = _move_outputs(source, execution.scratch, plan)
        costs = {
            "seconds": round(execution.seconds, 1),
            "workers": "cluster" if plan.scheduler else execution.jobs,
            "core_seconds": round(execution.core_seconds, 1),
            "sweeps": execution.sweeps,
        }
        training = provenance.of_training(execution.settings, self.code[source.number], costs)
        is_redrawn = plan.only_draws and source.number in provenance.read(plan.out)
        kept = {"parameters": execution.settings}
        provenance.record(plan.out, source, made, kept if is_redrawn else training)

        self.active.remove(execution)
        self.progress.finished.add(source.number)
        if execution.kernel.memory() > LARGEST_KERNEL:
            execution.kernel.stop()
        else:
            self.idle.append(execution.kernel)
        if warnings := execution.warnings():
            print(f"{source.name} warned:\n{warnings}")
        lines = [f"{source.name}: done in {execution.seconds:.0f} s"]
        for claim in claims.read(execution.scratch):
            if claim["core"] and not plan.only_draws:
                found = f"{claims.outcome(claim)}: {claim['statement']}"
                lines.append(f"  {found}. {prose.measured(claim)}")
        print(*lines, sep="\n", flush=True)


def _move_outputs(source: Source, scratch: Folder, plan: Plan) -> list[Path]:
    """Replace the section's outputs, and give the paths of all that it now has."""
    out, recorded = plan.out, provenance.read(plan.out).get(source.number, {}).get("files", {})
    made = []
    for path in scratch.outputs_of(source.number):
        made.append(out.root / path.relative_to(scratch.root))
        made[-1].parent.mkdir(parents=True, exist_ok=True)
        path.replace(made[-1])
    for old in set(out.outputs_of(source.number)) - set(made):
        if old.name in recorded and plan.only_draws and old.parent == out.models:
            made.append(old)  # only training makes a model
        elif old.name in recorded:
            old.unlink()
    for table in [] if plan.only_draws else out.unfinished.outputs_of(source.number):
        table.unlink()
    claims.store(out, source.number, claims.read(scratch))
    (out.failed / source.path.name).unlink(missing_ok=True)
    return made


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
