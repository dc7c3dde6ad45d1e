"""A Jupyter kernel that runs one notebook after another, under papermill."""

import contextlib
import logging
import os
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from skm_study import folders
from skm_study.parameters import Parameters
from skm_study.run.threads import ONE_THREAD

NAME = "skm-study"

logging.getLogger("papermill").addHandler(logging.NullHandler())  # we report failures ourselves


class Kernel:
    """Starts at once, with its files in `home`. `stop_processes` on that folder ends it."""

    def __init__(self, home: Path) -> None:
        self.home, self.log = home, home / "log.txt"
        # A spec of our own, because a stale `python3` kernelspec could name any interpreter.
        argv = [sys.executable, "-m", "skm_study.run.kernel_process", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": NAME, "language": "python"}
        folders.write_json(home / "kernels" / NAME / "kernel.json", spec)
        self.manager = _Manager(
            kernel_name=NAME,
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[str(home / "kernels")]),
            connection_file=str(home / "connection.json"),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        environment = os.environ | {
            **dict.fromkeys(ONE_THREAD, "1"),
            "SKM_OUT": str(home),
            "SKM_PARENT": str(os.getpid()),
            "JPY_PARENT_PID": "0",  # ipykernel's own watch would end it and leave its workers
            "IPYTHONDIR": str(home / "ipython"),  # none of the user's start-up files
            "MPLBACKEND": "agg",
            "PYTHONHASHSEED": "0",
        }
        with self.log.open("w") as log:
            # It gets a session of its own, so Ctrl-C comes to us alone.
            self.manager.start_kernel(
                extra_arguments=["--HistoryManager.hist_file=:memory:"],
                cwd=str(home),
                env=environment,
                stdout=log,
                stderr=log,
                independent=True,
            )
        self._thread = ThreadPoolExecutor(1)

    def execute(
        self, source: Path, output: Path, changes: Parameters, first: str, stderr: Path
    ) -> Future[None]:
        """Start on a notebook. The code in `first` runs before it, and leaves no trace in it."""

        def run() -> None:
            import papermill  # here, so that the kernel starts while this is imported

            with stderr.open("w", encoding="utf-8") as errors:
                try:
                    papermill.execute_notebook(
                        _without_template(source),
                        _without_template(output),
                        changes,
                        kernel_name=NAME,
                        km=self.manager,
                        on_notebook_start=lambda notebook: self.manager.latest.execute(
                            first, silent=True
                        ),
                        progress_bar=False,
                        stderr_file=errors,
                    )
                finally:
                    self.manager.close_client()

        return self._thread.submit(run)

    def memory(self) -> int:
        """The bytes that it holds, without its workers."""
        return psutil.Process(self.manager.provisioner.pid).memory_info().rss  # type: ignore[union-attr]

    def stop(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.manager.provisioner.pid)  # type: ignore[union-attr]
            for member in [process, *process.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        self._thread.shutdown()  # papermill notices, and saves what it has
        self.manager.cleanup_resources()


class _Manager(KernelManager):
    """Keeps hold of papermill's client, which papermill neither shows nor closes."""

    latest: Any = None

    def client(self, **options: Any) -> Any:
        self.latest = super().client(**options)
        return self.latest

    def close_client(self) -> None:
        if self.latest:
            self.latest.stop_channels()
            self.latest = None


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


def _without_template(path: Path) -> str:
    """papermill takes braces in a path for a template."""
    return str(path).replace("{", "{{").replace("}", "}}")
