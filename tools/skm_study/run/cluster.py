"""Repeats on a Dask cluster, under the conditions that they have on this machine."""

import asyncio
import os
import pickle
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import cloudpickle

from skm_study import StudyError
from skm_study.run import provenance
from skm_study.run.threads import ONE_THREAD, make_repeatable

SECONDS_TO_ANSWER = 5
WORKER_OPTIONS = "--nworkers -1 --nthreads 1 --memory-limit 0"

# Keras and TensorFlow keep state for the whole process, so a worker's threads take turns.
_ONE_AT_A_TIME = threading.Lock()


def check(scheduler: str) -> None:
    """Raise a StudyError unless the cluster is ready for a sweep."""
    with _connected(scheduler):
        pass


def repeat(
    experiments: Sequence[Callable[[Any], Any]],
    seeds: Sequence[int],
    report: Callable[[int], object],
    scheduler: str,
) -> list[list[Any]]:
    """Each experiment's result for each seed. `report` hears how many are done so far."""
    with _connected(scheduler) as client:
        futures = []
        for experiment in experiments:
            # As bytes, since unpickling it may import TensorFlow before the worker is set up.
            task = partial(_run_on_worker, cloudpickle.dumps(experiment), provenance.versions())
            futures.append(client.map(task, seeds, pure=False))
        results: list[list[Any]] = [[] for _ in experiments]
        for row, waiting in zip(results, futures, strict=True):
            for future in waiting:
                row.append(_result(client, future))
                report(sum(map(len, results)))
        return results


def _result(client: Any, future: Any) -> Any:
    """Dask pauses a worker whose memory is nearly full, and TensorFlow never gives any back."""
    from distributed import KilledWorker

    while True:
        try:
            return future.result(timeout=SECONDS_TO_ANSWER)
        except KilledWorker:
            raise StudyError(
                "Each worker that took this seed has died. If their logs say that Dask stopped "
                f"them for their memory, start them again with {WORKER_OPTIONS}."
            ) from None
        except TimeoutError:
            if future.done():  # just now, or with a TimeoutError of its own
                return future.result()
        workers = client.run(_is_stuck, on_error="ignore")
        if workers and all(workers.values()):
            raise StudyError(
                "Dask has paused every worker, because their memory is nearly full. "
                f"Start them again with {WORKER_OPTIONS}."
            )


def _is_stuck(dask_worker: Any) -> bool:
    return dask_worker.status.name == "paused" and not dask_worker.state.executing_count


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise StudyError(
            "A cluster needs the package distributed. Install skm with its extra, as skm[dask]."
        ) from None
    advice = "Give the address that `dask scheduler` prints, as in tcp://HOST:8786."
    if not re.fullmatch(r"(\w+://)?[^/\s]+:\d+", scheduler):
        raise StudyError(f"{scheduler!r} needs a host and a port. {advice}")
    try:
        with ThreadPoolExecutor(1) as aside:  # a notebook's own thread already runs an event loop
            aside.submit(asyncio.run, _greet(scheduler)).result()
        client = Client(scheduler, timeout=SECONDS_TO_ANSWER, set_as_default=False)
    except (OSError, ValueError) as error:
        reason = str(error) or f"no answer in {SECONDS_TO_ANSWER} s"
        raise StudyError(
            f"Cannot reach a Dask scheduler at {scheduler} ({reason}). {advice}"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_TO_ANSWER)
        except TimeoutError:
            raise StudyError(
                f"The cluster at {scheduler} has no workers. "
                f"Start some with `dask worker {scheduler} {WORKER_OPTIONS}`."
            ) from None
        answers = client.run(_check_worker, provenance.versions(), on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):  # or just died
                raise StudyError(f"The worker at {worker} cannot run the study. {answer}")
        yield client


async def _greet(scheduler: str) -> None:
    """A Client waits for ever on a port that is open but silent, such as the dashboard's."""
    from distributed import Security, connect

    async with asyncio.timeout(SECONDS_TO_ANSWER):
        connection = await connect(scheduler, **Security().get_connection_args("client"))
        await connection.close()


def _check_worker(wanted: dict[str, str]) -> None:
    found = provenance.versions()
    other = [
        f"{name} {found.get(name)}, not {version}"
        for name, version in wanted.items()
        if _release(name, found.get(name, "")) != _release(name, version)
    ]
    if other:
        raise StudyError(f"The worker has {'; '.join(other)}. Install the same versions on it.")
    if "tensorflow" in sys.modules and any(os.environ.get(name) != "1" for name in ONE_THREAD):
        raise StudyError(
            "Other work has started TensorFlow on the worker with several threads, "
            "which would change the last digits. Restart the worker."
        )


def _release(name: str, version: str) -> list[str]:
    """Python's patch releases change neither pickled code nor arithmetic."""
    return version.split(".")[: 2 if name == "python" else None]


def _run_on_worker(experiment: bytes, versions: dict[str, str], seed: int) -> Any:
    with _ONE_AT_A_TIME:
        # For every task, because workers come and go, and OpenMP's limit holds for one thread.
        _check_worker(versions)
        make_repeatable()
        return pickle.loads(experiment)(seed)
