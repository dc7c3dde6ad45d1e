"""Sweeps, the digests of their experiments, and `compare`."""

import linecache
import os
import shutil
import time

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

import skm
import skm_study
from skm_study import StaleTable, StudyError, digests, folders, sweeps, workers
from skm_study.fits import fit_once
from skm_study.section import Section

CELL = """
import skm
from skm_study import curves

sizes = {"rows": 10, "scale": lambda x: 2 * x}
unused = 1

class Model:
    depth = 3

def helper(seed):
    return skm.make_ring(sizes["rows"], random_state=seed), Model()

def experiment(seed, repeats=2):
    return [helper(seed) for _ in range(repeats)]
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SKM_JOBS", "2")
    monkeypatch.setenv("SKM_OUT", str(tmp_path))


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


@pytest.mark.parametrize(
    ("changed", "stops"),
    [
        ("table", {"resume", "figures", "refactored"}),
        ("experiment", {"resume", "figures", "refactored"}),
        ("library", {"resume", "figures"}),
        ("versions", {"resume"}),
    ],
)
def test_a_stored_table_serves_only_while_what_made_it_is_unchanged(
    tmp_path, monkeypatch, changed, stops
):
    def clock(seed):
        return [{"now": str(time.time_ns())}]

    monkeypatch.setenv("SKM_JOBS", "1")
    first, record = Section("03", {}).sweep(clock, 1), tmp_path / "results" / "03_digests.json"
    stale = {"03_clock.csv": folders.read_json(record, {})["03_clock.csv"] | {changed: "other"}}
    for reuse in ("figures", "refactored", "resume"):
        folders.write_json(record, stale)
        shutil.rmtree(tmp_path / ".skm", ignore_errors=True)
        monkeypatch.setenv("SKM_REUSE", reuse)
        if reuse in stops and reuse != "resume":
            with pytest.raises(StaleTable, match=sweeps.CAUSES[changed]):
                Section("03", {}).sweep(clock, 1)
        else:
            assert Section("03", {}).sweep(clock, 1).equals(first) == (reuse not in stops)


def test_a_name_that_papermill_set_and_the_notebook_lacks_is_refused():
    with pytest.raises(StudyError, match=r"no parameter n_trian\. Did you mean n_train"):
        Section("03", {"In": ["", "seed = 0", "# Parameters\nseed = 1\nn_trian = 50\n"]})


def digest_of(code):
    file, namespace, reading = f"cell-{hash(code)}", {"__name__": "__main__"}, digests.Reading()
    linecache.cache[file] = len(code), None, code.splitlines(keepends=True), file
    exec(compile(code, file, "exec"), namespace)
    return reading.plain(namespace["experiment"]), digests.files_of(reading.modules)


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ('"rows": 10', '"rows": 11', True),
        ("2 * x", "3 * x", True),
        ("depth = 3", "depth = 4", True),
        ("random_state=seed", "random_state=0", True),
        ("repeats=2", "repeats=3", True),
        ("unused = 1", "unused = 2", False),
        ("def helper(seed):", "\n\ndef helper(\n  seed: int,\n):  # why\n    'What.'", False),
    ],
)
def test_a_digest_follows_what_an_experiment_reads_and_nothing_else(old, new, matters):
    assert old in CELL
    assert (digest_of(CELL) != digest_of(CELL.replace(old, new))) == matters
    assert digest_of(CELL)[1] == {folders.PACKAGE / "ring.py"}


@pytest.mark.parametrize(
    ("file", "old", "new", "matters"),
    [
        ("engine/trainer.py", "0.9, 0.999", "0.8, 0.999", True),
        ("engine/trainer.py", "The one trainer", "Our trainer", False),
        ("svm/solvers.py", "1e-11", "1e-3", False),
    ],
)
def test_the_librarys_digest_follows_imports(tmp_path, monkeypatch, file, old, new, matters):
    before = digests.of_library(["skm.post_skm"])
    for path in folders.PACKAGE.rglob("*.py"):
        name, text = path.relative_to(folders.PACKAGE), path.read_text(encoding="utf-8")
        assert old in text or name.as_posix() != file
        folders.write_text(tmp_path / name, text.replace(old, new) if name.match(file) else text)
    monkeypatch.setitem(folders.PACKAGES, "skm", tmp_path)
    assert (digests.of_library(["skm.post_skm"]) != before) == matters


def test_a_class_that_names_a_public_path_is_traced_to_its_file():
    reading = digests.Reading()
    reading.plain(skm.ConvEncoder)
    assert [path.name for path in digests.files_of(reading.modules)] == ["encoders.py"]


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
