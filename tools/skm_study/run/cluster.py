"""The Dask cluster that runs the seeds: the user's, or else one that lasts for this run.

Importing TensorFlow and compiling cost more than many sweeps, so all sections share the workers.
"""

import asyncio
import logging
import resource
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing import resource_tracker

from skm_study.project import StudyError, records
from skm_study.run.plan import Plan
from skm_study.sweep import workers
from skm_study.sweep.workers import REPEATABLE

SECONDS_TO_ANSWER = 5
MOST_FILES = 10_240  # open in one process, on macOS
FILES_PER_WORKER, OTHER_FILES = 20, 120  # that this process holds open
SETTINGS: dict[str, object] = {
    "distributed.deploy.lost-worker-timeout": "1000d",  # or a slow restart would be the last
    "distributed.nanny.pre-spawn-environ": REPEATABLE,
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-ttl": None,  # a long fit may keep a worker from answering
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
}
# Python's warnings stay on the terminal, and TensorFlow's notices go to the log. A worker has
# nothing to save, so it ends without the seconds that Python would spend on tidying up.
AS_A_WORKER_STARTS = """import atexit, gc, os
from skm_study.sweep.workers import divert_notices
divert_notices({!r})
atexit.register(os._exit, 0)
gc.set_threshold(100_000)
"""


@contextmanager
def workers_for(plan: Plan, trouble: Future[None]) -> Iterator[dict[str, str]]:
    """Gives the environment variables that lead a notebook's sweeps to them.

    If a worker cannot be started, `trouble` gets the error.
    """
    plan.out.log.write_text("")
    variables = REPEATABLE | {"SKM_FITS": str(plan.out.scratch / "fits")}
    variables["SKM_DATA_DIR"] = str(plan.data_dir or "")
    variables["SKM_NO_BARS"] = "" if sys.stderr.isatty() else "1"
    if plan.only_draws:
        yield variables
    elif plan.scheduler:
        _check(plan.scheduler)
        yield variables | {"SKM_SCHEDULER": plan.scheduler}
    else:
        with _local(plan, variables, trouble) as access:
            yield variables | access


@contextmanager
def _local(
    plan: Plan, variables: dict[str, str], trouble: Future[None]
) -> Iterator[dict[str, str]]:
    """A cluster runs any code that it is sent, so a key keeps the machine's other users out."""
    import dask
    from distributed import LocalCluster

    from skm_study.run.nanny import PersistentNanny

    # The cluster's threads and workers inherit this, so Ctrl-C cannot break into their start.
    resource_tracker.ensure_running()  # which would undo it
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    with (
        dask.config.set(SETTINGS),
        LocalCluster(
            n_workers=0,
            threads_per_worker=1,
            memory_limit=0,  # Dask cannot free TensorFlow's memory, and would pause for ever
            host="127.0.0.1",
            security=True,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            local_directory=str(plan.out.scratch),
            preload=[AS_A_WORKER_STARTS.format(str(plan.out.log)), *_needed_libraries(plan)],
            env=variables,
            worker_class=PersistentNanny,
            trouble=trouble,
        ) as cluster,
    ):
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        n_workers = min(plan.jobs, _most_workers())
        cluster.scale(n_workers)  # which returns at once, so that the notebooks start meanwhile
        yield {
            "SKM_JOBS": str(n_workers),
            "SKM_SCHEDULER": cluster.scheduler_address,
            # Ctrl-Z stops the scheduler but not the notebooks, which must wait for it.
            "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1d",
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": cluster.security.tls_ca_file,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": cluster.security.tls_client_cert,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": cluster.security.tls_client_key,
        }


def _needed_libraries(plan: Plan) -> list[str]:
    """TensorFlow, if a section trains a network. It then loads while the notebooks do."""
    is_needed = any({"epochs", "steps"} & set(settings) for settings in plan.steps.values())
    return ["tensorflow"] if is_needed else []


def _most_workers() -> int:
    """As many as the limit on open files has room for, once it is as high as it may be."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft = max(soft, MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_FILES))
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return max(1, (soft - OTHER_FILES) // FILES_PER_WORKER)


def _check(scheduler: str) -> None:
    from distributed import Client, Security, connect

    async def greet() -> None:
        """A Client waits for ever on a port that is open but silent, such as the dashboard's."""
        async with asyncio.timeout(SECONDS_TO_ANSWER):
            await (await connect(scheduler, **Security().get_connection_args("client"))).close()

    try:
        asyncio.run(greet())
    except (OSError, ValueError) as error:
        raise StudyError(
            f"Cannot reach a Dask scheduler at {scheduler} ({str(error) or 'no answer'}). "
            "Give the address that `dask scheduler` prints, as in tcp://HOST:8786."
        ) from None
    with Client(scheduler, set_as_default=False) as client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_TO_ANSWER)
            client.run(workers.check_worker, records.versions())
        except TimeoutError:
            raise StudyError(f"The cluster at {scheduler} has no workers.") from None
        except ImportError as error:
            raise StudyError(f"A worker cannot run the study: {error}") from None
