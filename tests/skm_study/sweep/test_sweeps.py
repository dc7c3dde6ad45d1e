"""A sweep's table, and the workers that fill it."""

import os
import time

import numpy as np
import pytest
from projects import tell_notebook

from skm_study.project import StudyError
from skm_study.section import Section
from skm_study.sweep import workers


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    tell_notebook(monkeypatch, tmp_path)
    monkeypatch.setenv("SKM_JOBS", "2")


def test_an_experiment_among_many_stays_on_one_worker_and_results_come_in_order(capsys):
    def where(seed):
        time.sleep(0.01)
        return seed, os.getpid()

    found = np.array(workers.repeat([where] * 8, range(3), "03 where"))
    assert (found[..., 0] == range(3)).all()
    assert (found[:, 0, 1] == found[..., 1].T).all()
    assert os.getpid() not in found[..., 1]
    assert "03 where:" in capsys.readouterr().err


def test_a_workers_error_comes_back():
    with pytest.raises(ZeroDivisionError):
        workers.repeat([lambda _: 1, lambda _: 1 / 0], range(4))


def test_a_sweep_gives_one_rounded_table(tmp_path):
    def thirds(seed, name):
        return [{"given": seed, "x": 1 / 3}]

    namespace = {"seed": 2, "n_seeds": 2, "n_features": 3}
    section = Section("03", namespace)
    rows = section.sweep(thirds, name=["NA", "b", "b"])
    assert rows.to_numpy().tolist() == [
        [run, name, 20_000 + run, 0.333333] for run in (0, 1) for name in ("NA", "b")
    ]
    assert (tmp_path / "results" / "03_thirds.csv").read_text().startswith("seed,name,given,x\n")
    assert section.guesses.n_features == 3
    assert namespace == {"seed": 2, "n_seeds": 2, "n_features": 3}
    with pytest.raises(TypeError, match="a list of dicts"):
        section.sweep(lambda seed: {"x": 1})


def test_a_name_that_papermill_set_and_the_notebook_lacks_is_refused():
    with pytest.raises(StudyError, match=r"no parameter n_trian\. Did you mean n_train"):
        Section("03", {"In": ["", "seed = 0", "# Parameters\nseed = 1\nn_trian = 50\n"]})


def test_a_worker_that_is_killed_stops_the_sweep_with_the_likely_cause():
    with pytest.raises(StudyError, match="lack of memory"):
        workers.repeat([lambda _: os._exit(1)], range(2))


@pytest.mark.parametrize(("cores", "gib", "n_workers"), [(16, 8, 3), (16, 2, 1), (2, 24, 2)])
def test_by_default_the_workers_fit_the_memory(monkeypatch, cores, gib, n_workers):
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    monkeypatch.setattr("distributed.system.memory_limit", lambda: gib * 2**30)
    assert workers.default_jobs() == n_workers


def test_a_parameter_may_be_a_number_of_numpys():
    section = Section("05", {"seed": np.arange(5)[3], "widths": np.array([5, 50])})
    assert repr([section.settings["seed"], section.settings["widths"]]) == "[3, [5, 50]]"
