"""One section's run, from its start on a kernel to its tidied notebook."""

import re
import time

from skm_study import folders
from skm_study.folders import Folder
from skm_study.parameters import Parameters
from skm_study.run.kernel import Kernel
from skm_study.sources import SUMMARY, Source

SWEEP = re.compile(r"\n(?P<name>\w+): \w+ (?P<done>\d+) of (?P<total>\d+)")
PROGRESS = re.compile(r"\w+: \w+ \d+ of \d+|Downloading \S+: \d+%")
# On some processors TensorFlow says this whatever its log level.
CHATTER = re.compile(r"WARNING: All log messages before absl.*|I0000 .* oneDNN custom operations.*")


class Execution:
    """Writes only to `scratch`. Its summary, if it is one, reads the results in `study`.

    `variables` are added to its environment.
    """

    def __init__(
        self,
        source: Source,
        settings: Parameters,
        kernel: Kernel,
        scratch: Folder,
        study: Folder,
        jobs: int,
        variables: dict[str, str],
    ) -> None:
        self.source, self.settings, self.kernel, self.scratch = source, settings, kernel, scratch
        self.notebook = scratch.rendered / source.path.name
        self.stderr, self._jobs_file = scratch.root / "stderr.txt", scratch.root / "jobs.txt"
        scratch.rendered.mkdir(parents=True)
        self.stderr.touch()
        self.started = self._polled = time.monotonic()
        self.core_seconds = 0.0
        self.sweeps: dict[str, float] = {}  # the core seconds by the end of each
        self.allow(jobs)

        variables = variables | {
            "SKM_OUT": str(scratch.root),
            "SKM_STUDY": str(study.root),
            "SKM_JOBS": str(jobs),
            "SKM_JOBS_FILE": str(self._jobs_file),
        }
        # The workers start now, and import what they will need while the kernel does.
        has_sweeps = variables["SKM_REUSE"] in ("", "resume") and source.number != SUMMARY
        is_local = has_sweeps and not variables["SKM_SCHEDULER"]
        n_workers = min(jobs, settings.get("n_seeds", jobs)) if is_local else 0
        trains = bool({"epochs", "steps"} & set(settings))
        arguments = (variables, n_workers, ["pandas", *["skm.post"] * trains])
        first = f"import skm_study.run.kernel_process as _; _.begin_section(*{arguments!r})"
        changes = source.changes(settings)
        self._run = kernel.execute(source.path, self.notebook, changes, first, self.stderr)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def allow(self, jobs: int) -> None:
        """Set the number of processes that work for it. A running sweep takes up any more."""
        self.jobs = jobs
        folders.write_text(self._jobs_file, str(jobs))

    def poll(self) -> bool:
        """Whether it is still running. Call this often, since it also keeps the times."""
        now = time.monotonic()
        self.core_seconds += (now - self._polled) * self.jobs
        self._polled = now
        for name, done, total in SWEEP.findall(self._errors()[-1000:]):
            if done == total:
                self.sweeps.setdefault(name, round(self.core_seconds, 1))
        return not self._run.done()

    def progress(self) -> str:
        return ["starting", *PROGRESS.findall(self._errors())][-1]

    def latest_sweep(self) -> tuple[str, float] | None:
        """Its name, and the share of it that is done."""
        found = SWEEP.findall(self._errors()[-1000:])
        return (found[-1][0], int(found[-1][1]) / int(found[-1][2])) if found else None

    def warnings(self) -> str:
        return CHATTER.sub("", PROGRESS.sub("", self._errors())).strip()

    def failure(self) -> str | None:
        """Why the finished run cannot be published, if it cannot."""
        cells = folders.read_json(self.notebook, {}).get("cells", [])
        for output in (output for cell in cells for output in cell.get("outputs", [])):
            if output["output_type"] == "error":
                return f"{output['ename']}: {output['evalue']}"
        if error := self._run.exception():
            return f"{type(error).__name__}: {error}"
        if not self.scratch.claims.exists():
            return "the notebook ended without calling section.finish()"
        return None

    def tidy(self) -> None:
        """Take out of the notebook all that would differ between two runs."""
        import nbformat  # slow to import, and by now papermill has

        notebook = nbformat.read(self.notebook, as_version=4)
        source = nbformat.read(self.source.path, as_version=4)
        notebook.metadata = source.metadata
        for cell in notebook.cells:
            tags = cell.metadata.get("tags", [])
            cell.metadata = {"tags": tags} if tags else {}
            if "injected-parameters" in tags:
                cell.id = "injected-parameters"
            if cell.cell_type == "code":
                cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        nbformat.write(notebook, self.notebook)

    def _errors(self) -> str:
        return self.stderr.read_text(encoding="utf-8", errors="replace")
