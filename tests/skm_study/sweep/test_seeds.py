"""The seed of each run, and `compare`."""

import os
import subprocess
import sys

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

import skm
import skm_study
from skm_study.sweep import seeds
from skm_study.sweep.workers import REPEATABLE

SCRIPT = """
import warnings, skm, skm_study

class Own:
    def fit(self, X, y):
        import keras
        warnings.warn("a warning of its own")

    def score(self, X, y):
        return 1

skm_study.compare({"Own": lambda _: Own()}, lambda _: 2 * skm.make_ring(9), n_seeds=1)
"""


@pytest.fixture(autouse=True)
def two_workers(monkeypatch):
    monkeypatch.setenv("SKM_JOBS", "2")


def test_base_seeds_share_no_seed():
    bases = [0, 1, 2, 429_495, 429_496, 858_993_459, 2**32 - 1]
    found = [seed for base in bases for seed in seeds.derived(base, range(10_000))]
    assert len(set(found)) == len(found)
    assert max(found) < 2**32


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


def test_a_bare_keras_model_is_refused_with_the_way(monkeypatch):
    def machine(_):
        return skm.SKMModel(skm.SKMHead(), skm.SKMHead())

    monkeypatch.setenv("SKM_JOBS", "1")
    with pytest.raises(ValueError, match=r"'Mine' gave a SKMModel\. Wrap"):
        skm_study.compare({"Mine": machine}, lambda _: 2 * skm.make_ring(9))


def test_a_script_shows_pythons_warnings_and_none_of_tensorflows_notices():
    settings = {*REPEATABLE, "TF_CPP_MIN_LOG_LEVEL"}
    as_a_user = {name: x for name, x in os.environ.items() if name not in settings}
    as_a_user["TF_ENABLE_ONEDNN_OPTS"] = "1"  # the default on many processors
    command = [sys.executable, "-c", SCRIPT]
    run = subprocess.run(command, env=as_a_user, capture_output=True, text=True, check=True)
    assert run.stdout == ""
    assert [x for x in run.stderr.splitlines() if "a warning of its own" not in x] == []
    assert "a warning of its own" in run.stderr
