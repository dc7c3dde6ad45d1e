"""Where seeds run: on the Dask cluster that SKM_SCHEDULER names, or else in SKM_JOBS processes."""

import gc
import io
import math
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from threading import Lock
from typing import Any

import cloudpickle
import joblib
import psutil
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from skm_study.project import StudyError, records

Task = tuple[int, bytes, Sequence[int]]  # an experiment's place, its pickle, and some seeds
Done = tuple[int, dict[int, Any]]

# Sums repeat to the last bit only if they are never split among threads.
ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
REPEATABLE = dict.fromkeys(ONE_THREAD, "1") | {
    "KERAS_BACKEND": "tensorflow",
    "TF_ENABLE_ONEDNN_OPTS": "1",  # the default only on some processors; it speeds up convolutions
}
TASKS_PER_WORKER = 4  # more would even out the load, but each worker would compile every model
LARGEST_WORKER = 2_000_000_000  # bytes. XLA never frees what it has compiled, so we start afresh
BESIDES_WORKERS = 1_500_000_000  # bytes, for the command and its notebooks
WERE_KILLED = (
    "The workers were killed, most likely for lack of memory: each needs up to 2 GB. "
    "Free some, or use fewer, as with JOBS=1 (--jobs 1, or from Python the variable SKM_JOBS)."
)

_ONE_AT_A_TIME = Lock()  # Keras keeps state for the whole process, so a worker's threads take turns


def repeat(
    experiments: Sequence[Callable[[int], Any]], seeds: Sequence[int], label: str = ""
) -> list[list[Any]]:
    """Each experiment's result for each seed. With a `label`, it shows a progress bar."""
    spread = _with_dask if os.environ.get("SKM_SCHEDULER") else _with_joblib
    results: list[dict[int, Any]] = [{} for _ in experiments]
    total = len(experiments) * len(seeds)
    has_bar = bool(label) and not os.environ.get("SKM_NO_BARS")
    if label and not has_bar:
        print(f"{label}: training", file=sys.stderr, flush=True)
    with tqdm(
        desc=label, total=total, unit="run", ncols=79, leave=False, disable=not has_bar
    ) as bar:
        for place, by_seed in spread(experiments, seeds):
            results[place] |= by_seed
            bar.update(len(by_seed))
    return [[by_seed[seed] for seed in seeds] for by_seed in results]


def default_jobs() -> int:
    """A worker for each core, as far as the memory of the machine or its container holds them."""
    from distributed.system import memory_limit

    return max(1, min(joblib.cpu_count(), (memory_limit() - BESIDES_WORKERS) // LARGEST_WORKER))


def pickled(experiment: Callable[[int], Any]) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(experiment)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle would send only the name of a notebook's function under `functools.cache`."""
        if isinstance(value, type(cache(len))) and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)


def make_repeatable() -> None:
    """Set up this process and its future workers. Call it before TensorFlow is first used."""
    os.environ.update(REPEATABLE)
    threadpool_limits(1)


def check_worker(wanted: dict[str, str]) -> None:
    """Refuse a worker that would give other numbers than this machine does."""
    for name, found in records.versions().items():
        # Python's patch releases change neither pickled code nor arithmetic.
        n_parts = 2 if name == "python" else None
        if found.split(".")[:n_parts] != wanted[name].split(".")[:n_parts]:
            raise StudyError(f"A worker has {name} {found}, not {wanted[name]}. Install that one.")
    if "tensorflow" in sys.modules and any(os.environ.get(name) != "1" for name in ONE_THREAD):
        raise StudyError("A worker already runs TensorFlow with several threads. Restart it.")


def _tasks(experiments: Sequence[Any], seeds: Sequence[int], n_workers: int) -> Iterator[Task]:
    size = math.ceil(len(seeds) / math.ceil(TASKS_PER_WORKER * n_workers / len(experiments)))
    # As bytes, since unpickling may import TensorFlow before the worker is set up.
    for place, experiment in enumerate(map(pickled, experiments)):
        for start in range(0, len(seeds), size):
            yield place, experiment, seeds[start : start + size]


def _with_joblib(experiments: Sequence[Any], seeds: Sequence[int]) -> Iterator[Done]:
    n_workers = joblib.effective_n_jobs(int(os.environ.get("SKM_JOBS") or default_jobs()))
    calls = map(joblib.delayed(_run), _tasks(experiments, seeds, n_workers))
    options = {"return_as": "generator_unordered", "batch_size": 1, "initializer": _quieten}
    try:
        yield from joblib.Parallel(n_workers, **options)(calls)
    except TerminatedWorkerError as error:
        raise StudyError(WERE_KILLED) from error


@cache  # Dask starts a worker's code twice
def divert_notices(path: str) -> None:
    """Python's warnings still show, but not the notices that TensorFlow prints at any log level."""
    sys.stderr = os.fdopen(os.dup(2), "w", 1)
    os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), 2)


def _quieten() -> None:
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "0":
        divert_notices(os.devnull)


def _with_dask(experiments: Sequence[Any], seeds: Sequence[int]) -> Iterator[Done]:
    import dask
    from distributed import Client, KilledWorker, as_completed

    with Client(os.environ["SKM_SCHEDULER"], set_as_default=False) as client:
        n_workers = max(len(client.nthreads()), int(os.environ.get("SKM_JOBS", 1)), 1)
        tasks = list(_tasks(experiments, seeds, n_workers))  # some may still be starting
        # Experiments carry their data, so that no task is tied to a worker that may restart.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
            futures = client.map(_run_on_dask, tasks, versions=records.versions(), pure=False)
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except KilledWorker as error:
                raise StudyError(WERE_KILLED) from error
            future.release()


def _run_on_dask(task: Task, versions: dict[str, str]) -> Done:
    from distributed import Reschedule, get_worker

    worker = get_worker()
    worker.memory_manager.memory_pause_fraction = False  # it could never free enough to go on
    with _ONE_AT_A_TIME:
        if worker.nanny and psutil.Process().memory_info().rss > LARGEST_WORKER:
            while any(str(key).startswith(_run_on_dask.__name__) for key in list(worker.data)):
                time.sleep(0.05)  # for results that their notebook has yet to fetch
            if not worker.data:  # or another client might lose what it keeps here
                worker.loop.add_callback(worker.close_gracefully, restart=True)
                time.sleep(0.2)
                raise Reschedule
        check_worker(versions)  # for every task, because workers come and go
        return _run(task)


def _run(task: Task) -> Done:
    place, experiment, seeds = task
    make_repeatable()
    gc.set_threshold(100_000)  # its search for garbage takes a quarter of the time of tracing
    return place, {seed: pickle.loads(experiment)(seed) for seed in seeds}
