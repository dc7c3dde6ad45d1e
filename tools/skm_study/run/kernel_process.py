"""What runs inside the study's Jupyter kernel, besides the notebooks."""

import contextlib
import os
import time
from collections.abc import Sequence
from threading import Thread

import psutil


def main() -> None:
    Thread(target=_end_with_parent, args=[int(os.environ["SKM_PARENT"])], daemon=True).start()
    from ipykernel.kernelapp import launch_new_instance

    launch_new_instance()


def begin_section(variables: dict[str, str], n_workers: int, modules: Sequence[str]) -> None:
    """Forget the last notebook, but keep what it imported and compiled."""
    from IPython import get_ipython

    from skm_study.run import workers

    workers.collect_less_often()
    os.environ.update(variables)
    os.chdir(variables["SKM_OUT"])
    if shell := get_ipython():
        shell.reset(new_session=True)
    workers.keep(n_workers, modules)


def _end_with_parent(parent: int) -> None:
    """A command that is killed outright cannot stop us, nor our workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(1)


if __name__ == "__main__":
    main()
