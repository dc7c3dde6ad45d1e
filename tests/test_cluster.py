"""Seed sweeps on loopback clusters that the tests start themselves."""

import json
import os
import random
import signal
import socket
import sys
import time
from contextlib import contextmanager
from types import ModuleType
from unittest import mock

import numpy as np
import pytest
from test_runner import Project
from threadpoolctl import threadpool_info

from skm_study import StudyError, seeds
from skm_study.run import cluster, provenance
from skm_study.run.cli import main
from skm_study.run.threads import ONE_THREAD

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")

SEEDS = range(8)


@contextmanager
def start_cluster(**options):
    # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
    with (
        mock.patch.dict(os.environ),
        distributed.LocalCluster(  # which sets variables
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=100,
            **options,
        ) as started,
    ):
        yield started


@pytest.fixture(scope="module")
def address():
    """Two workers, set up as ours must not be: with threads for Dask and for every library."""
    many_threads = dict.fromkeys(ONE_THREAD, "2")
    with start_cluster(n_workers=2, threads_per_worker=2, env=many_threads) as workers:
        yield workers.scheduler_address


@pytest.fixture
def sweep(address, monkeypatch):
    def sweep(experiment, chosen=SEEDS, scheduler=address):
        monkeypatch.setenv("SKM_SCHEDULER", scheduler)
        return seeds.repeat([experiment], chosen)[0]

    return sweep


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """The error of a command that must stop before it has written anything."""

    def refusal(scheduler, seconds=cluster.SECONDS_TO_ANSWER):
        monkeypatch.setattr(cluster, "SECONDS_TO_ANSWER", seconds)
        out = tmp_path / "out"
        assert main(["section", "03", "--scheduler", scheduler, "--out", str(out)]) == 1
        assert not out.exists()
        return capsys.readouterr().err

    return refusal


def test_results_are_the_local_ones_in_order_and_from_one_thread(sweep):
    def experiment(seed):
        started = time.time()
        time.sleep(0.3 if seed == 0 else 0.03)
        x = np.random.default_rng(seed).normal(size=200_000)
        threads = {pool["num_threads"] for pool in threadpool_info()}
        threads |= {int(os.environ[name]) for name in ONE_THREAD}
        return x @ x, threads, os.getpid(), (started, time.time())

    sums, threads, pids, spans = zip(*sweep(experiment), strict=True)
    assert list(sums) == [experiment(seed)[0] for seed in SEEDS]
    assert all(each == {1} for each in threads)
    assert os.getpid() not in pids
    for pid in set(pids):
        turns = sorted(span for span, other in zip(spans, pids, strict=True) if other == pid)
        assert (np.diff(np.ravel(turns)) >= 0).all(), "two seeds ran at once in one process"


def test_the_command_sends_a_notebooks_seeds_to_the_cluster(address, tmp_path):
    project = Project(tmp_path)
    with distributed.Client(address, set_as_default=False) as client:

        def tasks_done():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        before = tasks_done()
        output = project.run("section", "03", "--out", "there", "--scheduler", address)
        assert tasks_done() - before == 12
    assert "warned" not in output
    outputs = project.outputs("there")
    assert json.loads(outputs["provenance.json"])["sections"]["03"]["workers"] == "cluster"
    rows = [f"{index},{random.Random(index).uniform(0, 0.1):.6g}" for index in range(12)]
    assert outputs["03_values.csv"].decode().split() == ["seed,x", *rows]


def test_an_error_in_an_experiment_comes_back(sweep):
    with pytest.raises(ZeroDivisionError):
        sweep(lambda seed: 1 / (seed - 5))


def test_a_worker_with_other_versions_is_refused(address, refusal, monkeypatch):
    ours = provenance.versions() | {"numpy": "0.1"}
    monkeypatch.setattr(provenance, "versions", lambda: ours)
    assert f"has numpy {np.__version__}, not 0.1" in refusal(address)


def test_killing_a_worker_changes_nothing(sweep, tmp_path):
    killed = tmp_path / "killed"

    def experiment(seed):
        if seed == 4 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return seed

    assert sweep(experiment) == list(SEEDS)
    assert killed.exists()


def test_a_lone_worker_gets_the_seeds_and_one_that_kills_it_fails(sweep):
    with start_cluster(n_workers=1, threads_per_worker=1) as lone:
        lone.scheduler.allowed_failures = 0
        address = lone.scheduler_address
        assert os.getpid() not in sweep(lambda _: os.getpid(), scheduler=address)
        with pytest.raises(StudyError, match="has died"):
            sweep(lambda _: os._exit(1), SEEDS[:1], address)


def test_workers_that_dask_has_paused_are_reported(sweep, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_ANSWER", 1)
    never_restart = {"distributed.worker.memory.terminate": False}
    with (
        dask.config.set(never_restart),
        start_cluster(n_workers=1, threads_per_worker=1, memory_limit="20 MB") as small,
        pytest.raises(StudyError, match="--memory-limit 0"),
    ):
        sweep(lambda _: time.sleep(0.2), scheduler=small.scheduler_address)


def test_a_worker_that_runs_tensorflow_with_several_threads_is_refused(refusal, monkeypatch):
    with start_cluster(n_workers=1, processes=False, protocol="tcp://") as inside:
        monkeypatch.setitem(sys.modules, "tensorflow", ModuleType("tensorflow"))
        monkeypatch.delenv("TF_NUM_INTRAOP_THREADS")
        assert "Restart the worker" in refusal(inside.scheduler_address)


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler_is_refused(refusal, listens):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert f"Cannot reach a Dask scheduler at {address}" in refusal(address, seconds=0.3)


def test_an_address_without_a_port_is_refused(refusal):
    assert "as in tcp://HOST:8786" in refusal("tcp://127.0.0.1")


def test_a_cluster_without_workers_is_refused(refusal):
    with start_cluster(n_workers=0) as empty:
        assert "has no workers" in refusal(empty.scheduler_address, seconds=1)


def test_a_missing_extra_is_named(address, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "skm[dask]" in refusal(address)
