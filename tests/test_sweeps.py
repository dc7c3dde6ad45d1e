"""Sweeps, shared fits and `compare`."""

import os
import time

import numpy as np
import pytest
from projects import tell_notebook
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

import skm
import skm_study
from skm_study.project import StudyError
from skm_study.section import Section
from skm_study.sweep import workers
from skm_study.sweep.fits import fit_once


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


def test_a_sweep_gives_one_rounded_table_and_reads_its_parameters_when_it_runs(tmp_path):
    def thirds(seed, name):
        return [{"given": seed, "x": 1 / 3}]

    namespace = {"n_seeds": 1}
    section = Section("03", namespace)
    namespace |= {"seed": 2, "n_seeds": 2, "n_features": 3}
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


def test_a_fit_is_made_once_for_the_same_model_and_rows(tmp_path, monkeypatch):
    monkeypatch.setenv("SKM_FITS", str(tmp_path / "fits"))
    X, y = skm.make_ring(50, 2, random_state=0)
    for k, labels in [(1, y), (1, y.copy()), (3, y), (1, 1 - y)]:
        expected = KNeighborsClassifier(k).fit(X, labels).predict(X)
        np.testing.assert_array_equal(
            fit_once(KNeighborsClassifier(k), X, labels).predict(X), expected
        )
    assert len(list((tmp_path / "fits").iterdir())) == 3


def test_compare_scores_each_model_on_each_seeds_data():
    def make_data(random_state):
        X, y = skm.make_ring(300, 2, random_state=random_state)
        return X[:200], y[:200], X[200:], y[200:]

    models = {"Near": lambda _: KNeighborsClassifier(), "Guess": lambda _: DummyClassifier()}
    scores = skm_study.compare(models, make_data, n_seeds=3, seed=1)
    X, y, X_test, y_test = make_data(10_002)
    assert list(scores) == ["Near", "Guess"]
    assert scores.Near[2] == KNeighborsClassifier().fit(X, y).score(X_test, y_test)
    with pytest.raises(ValueError, match="a function of random_state"):
        skm_study.compare({"Near": KNeighborsClassifier()}, make_data)
    with pytest.raises(ValueError, match="X, y, X_test, y_test"):
        skm_study.compare(models, lambda _: (X, X_test, y, y_test))
