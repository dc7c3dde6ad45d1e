"""Repeats on this machine, in worker processes.

Importing TensorFlow and compiling cost more than many sweeps. So the workers stay from one sweep
to the next, and each takes all the seeds of one experiment before it begins another.
"""

import gc
import os
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle
from joblib import effective_n_jobs
from joblib.externals.loky import ProcessPoolExecutor, process_executor

from skm_study.run.threads import ONE_THREAD

MOST_GROWTH = 750_000_000  # bytes. XLA never frees what it has compiled, so a worker is replaced

_workers: list[ProcessPoolExecutor] = []


def repeat(
    experiments: Sequence[Callable[[int], Any]],
    seeds: Sequence[int],
    report: Callable[[int], object],
) -> list[list[Any]]:
    """Each experiment's result for each seed. `report` hears how many are done so far."""
    pickled = [cloudpickle.dumps(experiment) for experiment in experiments]
    waiting = [deque(seeds) for _ in experiments]
    results: dict[tuple[int, int], Any] = {}
    running: dict[Future[Any], tuple[int, int, int]] = {}
    latest: dict[int, int] = {}  # the experiment of each worker
    warnings.filterwarnings("ignore", "A worker stopped while")  # for its size: no work is lost
    try:
        while running or any(waiting):
            # Asked each time, because a section gets more workers when the other one ends.
            for worker in sorted(set(range(n_jobs())) - {each[0] for each in running.values()}):
                if worker not in latest or not waiting[latest[worker]]:
                    latest[worker] = max(range(len(waiting)), key=lambda i: len(waiting[i]))
                if queue := waiting[latest[worker]]:
                    seed = queue.popleft()
                    future = _worker(worker).submit(_run, pickled[latest[worker]], seed)
                    running[future] = worker, latest[worker], seed
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                results[running.pop(future)[1:]] = future.result()
            report(len(results))
    except BaseException:
        while not all(future.running() or future.done() for future in running):
            time.sleep(0.01)  # loky cannot shut down while it is handing over a task
        keep(0)  # they may be busy with seeds that nobody wants now, or dead
        raise
    return [[results[index, seed] for seed in seeds] for index in range(len(experiments))]


def n_jobs() -> int:
    """How many workers there may be."""
    if path := os.environ.get("SKM_JOBS_FILE"):
        return int(Path(path).read_text())
    return effective_n_jobs(int(os.environ.get("SKM_JOBS", -1)))


def keep(n_workers: int, modules: Sequence[str] = ()) -> None:
    """Have just so many workers, and let them import the modules while the caller goes on."""
    while len(_workers) > n_workers:
        _workers.pop().shutdown(wait=False, kill_workers=True)
    for index in range(n_workers):
        _worker(index).submit(_import, modules)


def collect_less_often() -> None:
    """Python's search for garbage takes a quarter of the time of importing and tracing."""
    gc.set_threshold(100_000)


def _worker(index: int) -> ProcessPoolExecutor:
    if index == len(_workers):
        threads = dict.fromkeys(ONE_THREAD, "1")
        _workers.append(ProcessPoolExecutor(1, initializer=_prepare_worker, env=threads))
    return _workers[index]


def _prepare_worker() -> None:
    # loky replaces a worker that has grown by 300 MB, which TensorFlow's import alone does.
    process_executor._MAX_MEMORY_LEAK_SIZE = MOST_GROWTH
    collect_less_often()


def _import(modules: Sequence[str]) -> None:
    for module in modules:
        import_module(module)


def _run(experiment: bytes, seed: int) -> Any:
    return pickle.loads(experiment)(seed)
