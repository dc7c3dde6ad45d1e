"""Run a notebook under papermill, in a Jupyter kernel of its own."""

import contextlib
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import papermill
import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from skm_study.project.parameters import Parameters

KERNEL_OPTIONS = [
    "--HistoryManager.hist_file=:memory:",
    "--IPKernelApp.capture_fd_output=False",  # TensorFlow's notices go to the log
    "--IPKernelApp.exec_lines=__import__('gc').set_threshold(100_000)",  # it speeds up imports
]

logging.getLogger("papermill").addHandler(logging.NullHandler())  # we report failures ourselves


@dataclass
class Notebooks:
    """Several threads may call `execute`, and `stop` ends what they run."""

    variables: dict[str, str]
    log: Path
    kernels: list[psutil.Process] = field(default_factory=list)
    is_stopped: bool = False

    def execute(
        self,
        source: Path,
        page: Path,
        changes: Parameters,
        variables: dict[str, str],
        relink: Callable[[str], str],
    ) -> str:
        """Gives the reason if it fails. Its progress bars and warnings show as they come."""
        page.parent.mkdir(parents=True)
        try:
            notebook = papermill.execute_notebook(
                *map(_without_template, (source, page)),
                changes,
                kernel_name="python3",
                kernel_manager_class=self._manager(page.parent, variables),
                shutdown_kernel="immediate",
                progress_bar=False,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            return f"{error.ename}: {error.evalue}"
        except RuntimeError as error:  # the kernel died
            return f"{error}. See {self.log}"
        notebook.metadata = nbformat.read(source, as_version=4).metadata
        nbformat.write(_tidied(notebook, relink), page)
        return ""

    def stop(self) -> None:
        self.is_stopped = True
        for kernel in self.kernels:
            with contextlib.suppress(psutil.NoSuchProcess):
                kernel.kill()

    def _manager(self, folder: Path, variables: dict[str, str]) -> type:
        environment = os.environ | self.variables | variables
        environment |= {
            "PYTHONPATH": os.pathsep.join(str(Path(each).resolve()) for each in sys.path),
            "IPYTHONDIR": str(folder),  # none of the user's start-up files
            "MPLBACKEND": "agg",
        }

        class Manager(AsyncKernelManager):
            async def start_kernel(manager, **_: Any) -> None:  # type: ignore[override]
                # With no folders to search, "python3" is this interpreter and not a stale spec's.
                manager.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
                manager.transport_encryption = "required"  # or other users could read its outputs
                with self.log.open("a") as log:
                    streams = {"stdout": log, "stderr": log}
                    await super().start_kernel(
                        extra_arguments=KERNEL_OPTIONS, env=environment, cwd=folder, **streams
                    )
                self.kernels.append(psutil.Process(manager.provisioner.pid))  # type: ignore[union-attr]
                if self.is_stopped:
                    self.stop()

        return Manager


def _tidied(notebook: Any, relink: Callable[[str], str]) -> Any:
    """Without what would differ between two runs, and with links that work from its new place."""
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        if "injected-parameters" in tags:
            cell.id = "injected-parameters"
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for data in (x.data for x in cell.outputs if "text/markdown" in x.get("data", {})):
                data["text/markdown"] = relink(data["text/markdown"])
        else:
            cell.source = relink(cell.source)
    return notebook


def _without_template(path: Path) -> str:
    """papermill takes braces in a path for a template."""
    return str(path).replace("{", "{{").replace("}", "}}")
