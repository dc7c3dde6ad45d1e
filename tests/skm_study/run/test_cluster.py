"""Seed sweeps on loopback clusters that the tests start themselves."""

import json
import os
import resource
import signal
import socket
import sys
import time
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from unittest import mock

import dask
import distributed
import numpy as np
import pytest
from projects import Project
from threadpoolctl import threadpool_info

from skm_study.project import StudyError, records
from skm_study.project.folders import Folder
from skm_study.run import cluster
from skm_study.run.plan import Plan
from skm_study.sweep import workers
from skm_study.sweep.workers import ONE_THREAD

SEEDS = range(8)


@contextmanager
def start_cluster(**options):
    # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
    with (
        mock.patch.dict(os.environ),
        distributed.LocalCluster(  # which sets variables
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=100,
            **options,
        ) as started,
    ):
        yield started.scheduler_address


@pytest.fixture(scope="module")
def address():
    """A worker that is set up as ours must not be: with threads for Dask and for every library."""
    many_threads = dict.fromkeys(ONE_THREAD, "2")
    with start_cluster(n_workers=1, threads_per_worker=2, env=many_threads) as address:
        yield address


@pytest.fixture
def sweep(address, monkeypatch):
    monkeypatch.setenv("SKM_SCHEDULER", address)
    return lambda experiment: workers.repeat([experiment], SEEDS)[0]


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """The error of a command that must stop before any section starts."""

    def refusal(scheduler, seconds=cluster.SECONDS_TO_ANSWER):
        monkeypatch.setattr(cluster, "SECONDS_TO_ANSWER", seconds)
        output = Project(tmp_path).run("section", "03", "--scheduler", scheduler, status=1)
        assert "started" not in output
        return output

    return refusal


def test_results_are_the_local_ones_in_order_and_from_one_thread(sweep):
    def experiment(seed):
        started = time.time()
        time.sleep(0.03)
        x = np.random.default_rng(seed).normal(size=200_000)
        threads = {pool["num_threads"] for pool in threadpool_info()}
        threads |= {int(os.environ[name]) for name in ONE_THREAD}
        return x @ x, threads, os.getpid(), (started, time.time())

    sums, threads, pids, spans = zip(*sweep(experiment), strict=True)
    assert list(sums) == [experiment(seed)[0] for seed in SEEDS]
    assert all(each == {1} for each in threads)
    assert os.getpid() not in pids
    assert (np.diff(np.ravel(sorted(spans))) >= 0).all(), "two seeds ran at once in one process"


def test_the_command_sends_a_notebooks_seeds_to_the_cluster(address, tmp_path):
    project = Project(tmp_path)
    project.variables["SKM_SCHEDULER"] = address
    with distributed.Client(address, set_as_default=False) as client:
        client.run(lambda notes: os.environ.update(NOTES=notes), str(tmp_path / "there"))
    project.run("reproduce")
    assert project.trained() == set()
    assert len((tmp_path / "there").read_text().split()) == 13
    record = json.loads(project.outputs()["provenance.json"])["sections"]["03"]
    assert record["workers"] == "cluster"


def test_an_error_in_an_experiment_comes_back(sweep):
    with pytest.raises(ZeroDivisionError):
        sweep(lambda seed: 1 / (seed - 5))


@pytest.mark.filterwarnings("error:Sending large graph")
def test_an_experiment_that_holds_a_large_table_is_sent_without_a_warning(sweep):
    table = np.arange(2_000_000.0)
    assert sweep(lambda seed: table[seed]) == list(SEEDS)


def test_a_worker_with_other_versions_is_refused(address, refusal, monkeypatch):
    ours = records.versions() | {"numpy": "0.1"}
    monkeypatch.setattr(records, "versions", lambda: ours)
    assert f"has numpy {np.__version__}, not 0.1" in refusal(address)


def test_killing_a_worker_changes_nothing(sweep, tmp_path):
    killed = tmp_path / "killed"

    def experiment(seed):
        if seed == 4 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return seed

    # If it dies with a result, the scheduler calls it for this long before it runs that task again.
    with dask.config.set({"distributed.comm.timeouts.connect": "4s"}):
        assert sweep(experiment) == list(SEEDS)
    assert killed.exists()


def test_a_worker_that_has_grown_goes_on_while_another_client_keeps_data_on_it(address, sweep):
    def set_limit(limit):
        workers.LARGEST_WORKER = limit

    with distributed.Client(address, set_as_default=False) as other:
        theirs = other.scatter("precious")
        other.run(set_limit, 0)
        assert sweep(lambda seed: seed) == list(SEEDS)
        other.run(set_limit, workers.LARGEST_WORKER)
        assert theirs.result(timeout=5) == "precious"


@pytest.mark.parametrize(
    ("hard", "fewest", "most"), [(256, 2, 8), (resource.RLIM_INFINITY, 64, 1e4)]
)
def test_the_workers_fit_the_limit_on_open_files(monkeypatch, hard, fewest, most):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (256, hard))
    monkeypatch.setattr(resource, "setrlimit", mock.Mock())
    assert fewest <= cluster._most_workers() <= most
    (_, (soft, _)), _ = resource.setrlimit.call_args
    assert soft == (256 if hard == 256 else 10_240)


def test_a_runs_own_cluster_needs_its_key_and_replaces_a_worker_that_has_grown(tmp_path):
    def experiment(seed):
        with (tmp_path / "runs").open("a") as file:
            print(seed, file=file)
        if seed == 1:
            workers.LARGEST_WORKER = 0
        return os.getpid()

    plan = Plan({}, Folder(tmp_path), jobs=1, reuse="")
    plan.out.scratch.mkdir(parents=True)
    with mock.patch.dict(os.environ), cluster.workers_for(plan, Future()) as variables:
        address = os.environ["SKM_SCHEDULER"] = variables["SKM_SCHEDULER"]
        with pytest.raises(OSError, match=r"Timed out|closed"):
            distributed.Client(address.replace("tls", "tcp"), timeout=0.3)
        keys = dask.config.collect_env(variables)["distributed"]["comm"]["tls"]
        with dask.config.set({f"distributed.comm.tls.{name}": x for name, x in keys.items()}):
            (pids,) = workers.repeat([experiment], range(4))
    assert len(set(pids)) == 2
    assert sorted((tmp_path / "runs").read_text().split()) == list("0123"), "work was lost"


@pytest.mark.parametrize(("n_deaths", "status"), [(1, 0), (99, 1)])
def test_a_worker_that_is_killed_as_it_starts_is_replaced_but_not_for_ever(
    tmp_path, monkeypatch, n_deaths, status
):
    (starts := tmp_path / "starts").mkdir()
    dying = f"""
open(os.path.join({str(starts)!r}, str(os.getpid())), "w").close()
if len(os.listdir({str(starts)!r})) <= {n_deaths}:
    os.kill(os.getpid(), 9)
"""
    project = Project(tmp_path)
    monkeypatch.setattr(cluster, "AS_A_WORKER_STARTS", cluster.AS_A_WORKER_STARTS + dying)
    output = project.run("section", "03", "--jobs", "1", status=status, workers=nullcontext)
    assert ("lack of memory" in output and "JOBS=1" in output) == bool(status)
    assert len(list(starts.iterdir())) == (3 if status else 2)


def test_a_worker_that_runs_tensorflow_with_several_threads_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", mock.Mock())
    monkeypatch.delenv("TF_NUM_INTRAOP_THREADS")
    with pytest.raises(StudyError, match="Restart it"):
        workers.check_worker(records.versions())


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler_is_refused(refusal, listens):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert f"Cannot reach a Dask scheduler at {address}" in refusal(address, seconds=0.3)


def test_an_address_without_a_port_is_refused(refusal):
    assert "as in tcp://HOST:8786" in refusal("tcp://127.0.0.1", seconds=0.3)


def test_a_cluster_without_workers_is_refused(refusal):
    with start_cluster(n_workers=0) as empty:
        assert "has no workers" in refusal(empty, seconds=0.5)
