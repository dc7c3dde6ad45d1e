"""One notebook running under papermill, in processes of its own."""

import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
import yaml

from skm.study import folders
from skm.study.folders import Folder
from skm.study.parameters import Parameters
from skm.study.sources import Source

KERNEL = "skm-study"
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
        scratch: Folder,
        study: Folder,
        jobs: int,
        variables: dict[str, str],
    ) -> None:
        self.source, self.settings, self.scratch, self.jobs = source, settings, scratch, jobs
        self.notebook = scratch.rendered / source.path.name
        self.stderr, self.log = scratch.root / "stderr.txt", scratch.root / "papermill.txt"
        scratch.rendered.mkdir(parents=True)
        self.stderr.touch()
        # A kernel of our own, because a stale `python3` kernelspec could name any interpreter.
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": KERNEL, "language": "python"}
        folders.write_json(scratch.root / "kernels" / KERNEL / "kernel.json", spec)
        environment = os.environ | {
            **variables,
            "SKM_OUT": str(scratch.root),
            "SKM_STUDY": str(study.root),
            "SKM_JOBS": str(jobs),
            "JUPYTER_PATH": str(scratch.root),
            "IPYTHONDIR": str(scratch.root / "ipython"),  # none of the user's start-up files
            "MPLBACKEND": "agg",
            "PYTHONHASHSEED": "0",
        }
        # Relative names, because papermill takes braces in a path for a template.
        (scratch.root / "source.ipynb").write_bytes(source.path.read_bytes())
        output = self.notebook.relative_to(scratch.root)
        command = [
            sys.executable,
            "-m",
            "papermill",
            "source.ipynb",
            str(output),
            "--kernel",
            KERNEL,
        ]
        command += ["--no-progress-bar", "--stderr-file", self.stderr.name]
        if changes := source.changes(settings):
            command += ["--parameters_yaml", yaml.safe_dump(changes)]
        self.started = time.monotonic()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                cwd=scratch.root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C comes to us alone, and `stop` does the rest
            )

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def running(self) -> bool:
        return self.process.poll() is None

    def progress(self) -> str:
        return ["starting", *PROGRESS.findall(self.stderr.read_text(errors="replace"))][-1]

    def warnings(self) -> str:
        return CHATTER.sub("", PROGRESS.sub("", self.stderr.read_text(errors="replace"))).strip()

    def failure(self) -> str | None:
        """Why the finished run cannot be published, if it cannot."""
        cells = folders.read_json(self.notebook, {}).get("cells", [])
        for output in (output for cell in cells for output in cell.get("outputs", [])):
            if output["output_type"] == "error":
                return f"{output['ename']}: {output['evalue']}"
        if self.process.returncode:
            last_lines = self.log.read_text(errors="replace").strip().splitlines()[-1:]
            return f"papermill stopped with status {self.process.returncode}. {''.join(last_lines)}"
        if not self.scratch.claims.exists():
            return "the notebook ended without calling section.finish()"
        return None

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        stop_processes(self.scratch.root)

    def tidy(self) -> None:
        """Take out of the notebook all that would differ between two runs."""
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


def stop_processes(scratch: Path) -> None:
    """Kill what was started to write under `scratch`.

    Workers outlive a killed kernel and lose their parent, but keep their environment.
    """
    while ours := [
        process
        for process in psutil.process_iter(["environ"])
        if Path((process.info["environ"] or {}).get("SKM_OUT", "")).is_relative_to(scratch)
    ]:
        for process in ours:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)
