"""A stored table serves only while nothing that it rests on has changed."""

import linecache
import os
import pickle
import shutil
import sys
from pathlib import Path

import pytest
from projects import tell_notebook

from skm_study.project import folders, records
from skm_study.section import Section
from skm_study.sweep import inputs, workers
from skm_study.sweep.sweeps import StaleTable

TABLE = "03_experiment.csv"
CELL = """
import functools, importlib, pathlib, sqlite3, time
import numpy as np
import pandas as pd
from scipy.special import softmax
import skm
import mine

sizes = {"rows": 10, "scale": lambda x: 2 * x}
frame = pd.DataFrame({"zip": [10115, 20095], "size": pd.Categorical(["S", "L"])})
weights = np.array([0.5, 2], "float32")
shifted = mine.shift_by(1)
unused, width = 1, 20

class Model:
    depth = 3

    @property
    def rate(self):
        return 0.1

@functools.cache
def cached():
    return width + 1

def helper(seed):
    return skm.make_ring(sizes["rows"], random_state=seed), Model(), frame, weights, softmax

def experiment(seed, repeats=2):
    helper(seed), cached(), shifted(0), mine.lookup()
    pd.read_csv(pathlib.Path("data") / f"part_{seed}.csv")
    sqlite3.connect("store.db").close()
    list(pathlib.Path("more").glob("*.csv"))
    importlib.import_module("by" + "name")
    return [{"now": str(time.time_ns())}]
"""
FILES = {
    "mine/__init__.py": "from .parts import lookup, shift_by",
    "mine/parts.py": (
        "import functools, pathlib\n"
        "from math import floor\n"
        "def shift_by(n):\n"
        "    return lambda x: x + n\n"
        "@functools.cache\n"
        "def lookup():\n"
        "    return pathlib.Path('lookup.txt').read_text()  # why\n"
    ),
    "byname.py": "LIMIT = 1",
    "lookup.txt": "1",
    "data/part_0.csv": "x\n1\n",
    "data/part_1.csv": "x\n1\n",
    "store.db": "",
    "more/first.csv": "",
}


def cell(code):
    file, namespace = f"cell-{hash(code)}", {"__name__": "__main__"}
    linecache.cache[file] = len(code), None, code.splitlines(keepends=True), file
    exec(compile(code, file, "exec"), namespace)
    return namespace


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """Runs a cell's experiment in a reader's own folder."""
    for name, text in FILES.items():
        folders.write_text(tmp_path / name, text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(inputs, "_read", {})  # as in a new worker

    def sweep(reuse="", code=CELL):
        tell_notebook(monkeypatch, tmp_path / "out", reuse)
        return Section("03", {}).sweep(cell(code)["experiment"], 1)

    yield sweep
    for name in ("mine", "mine.parts", "byname"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"rows": 10', '"rows": 11'),
        ("2 * x", "3 * x"),
        ("depth = 3", "depth = 4"),
        ("return 0.1", "return 0.2"),
        ("random_state=seed", "random_state=0"),
        ("repeats=2", "repeats=3"),
        ("width + 1", "width + 2"),
        ("= 1, 20", "= 1, 30"),
        ("shift_by(1)", "shift_by(2)"),
        ("[10115, 20095]", '["10115", "20095"]'),
        ('["S", "L"])', '["S", "L"], ordered=True)'),
        ('"float32"', '"float64"'),
        ("from scipy.special", "from sklearn.utils.extmath"),
    ],
)
def test_a_change_to_what_an_experiment_reads_counts(sweep, old, new):
    sweep()
    assert old in CELL
    with pytest.raises(StaleTable, match="whose code or parameters have since changed"):
        sweep("refactored", CELL.replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("mine/parts.py", "import floor", "import ceil as floor"),
        ("byname.py", "1", "2"),
        ("lookup.txt", "1", "2"),
        ("data/part_0.csv", "1", "2"),
        ("store.db", "", " "),
    ],
)
def test_a_change_to_a_file_that_it_imports_or_opens_counts(sweep, file, old, new):
    sweep(code=CELL.replace("repeats=2", "repeats=1"))  # after which `lookup` opens nothing
    first = sweep()
    Path(file).write_text(FILES[file].replace(old, new))
    with pytest.raises(StaleTable, match=f"rests on what has since changed: [^,]*{file}.$"):
        sweep("figures")
    if file.endswith(".py"):
        assert sweep("refactored").equals(first)
        assert sweep("figures").equals(first)
        assert folders.read_json(Path("out/results/03_digests.json"), {})[TABLE]["refactored"]
    else:
        with pytest.raises(StaleTable, match=file):
            sweep("refactored")


@pytest.mark.parametrize("change", [Path("lookup.txt").unlink, Path("more/second.csv").touch])
def test_a_file_that_goes_or_comes_counts(sweep, change):
    sweep()
    change()
    with pytest.raises(StaleTable, match=r"lookup\.txt|more"):
        sweep("figures")


def test_comments_layout_and_what_it_never_reads_do_not_count(sweep):
    first = sweep()
    Path("mine/parts.py").write_text(FILES["mine/parts.py"].replace("# why", "# because"))
    Path("data/part_1.csv").write_text("x\n2\n")
    code = CELL.replace("= 1, 20", "= 2, 20").replace("import skm\n", "import skm, json\n")
    code = code.replace(
        "def helper(seed):", "\n\ndef helper(\n  seed: int,\n):  # why\n    'What.'"
    )
    assert sweep("figures", code).equals(first)
    assert sweep("resume", code).equals(first)


def test_resuming_trains_again_after_a_change_or_with_other_versions(sweep, monkeypatch):
    first = sweep()
    monkeypatch.setattr(records, "versions", lambda: {"numpy": "0.1"})
    assert sweep("figures").equals(first)
    second = sweep("resume")
    Path("data/part_0.csv").write_text("x\n2\n")
    assert len({first.now[0], second.now[0], sweep("resume").now[0]}) == 3


def test_code_that_was_edited_after_a_worker_loaded_it_is_not_vouched_for(sweep):
    sweep()
    Path("mine/parts.py").write_text(FILES["mine/parts.py"].replace("x + n", "x - n"))
    os.utime("mine/parts.py", (0, 0))
    sweep()  # with the old code, which this process still holds
    with pytest.raises(StaleTable, match=r"parts\.py"):
        sweep("figures")


def test_an_edited_table_and_one_of_an_earlier_release_are_not_vouched_for(sweep):
    sweep()
    Path("out/results/03_experiment.csv").write_text("seed,now\n0,1\n")
    with pytest.raises(StaleTable, match="was edited"):
        sweep("refactored")
    earlier = {"03_experiment.csv": dict.fromkeys(["experiment", "library", "table"], "")}
    folders.write_json(Path("out/results/03_digests.json"), earlier)
    with pytest.raises(StaleTable, match="has no record"):
        sweep("refactored")


@pytest.mark.parametrize("name", ["__pycache__/a.cpython-311-pytest-9.2.0.pyc", "x" * 5000])
def test_watching_never_changes_how_a_file_fails_to_open(sweep, name):
    sweep()
    with pytest.raises(OSError, match=r"No such file|too long") as caught:
        Path(name).read_bytes()
    assert caught.value.filename == name


def test_a_notebooks_cached_helper_reaches_a_worker(sweep):
    assert pickle.loads(workers.pickled(cell(CELL)["cached"]))() == 21


PASSING_FILES = """
import tempfile, time

def experiment(seed):
    import tensorflow as tf

    with tempfile.NamedTemporaryFile() as file, open(file.name) as again:
        again.read()
    return [{"now": str(time.time_ns()), "x": int(tf.function(lambda x: x if x else -x)(seed))}]
"""


def test_files_that_are_gone_by_the_next_run_do_not_count(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "more"))
    first = sweep(code=PASSING_FILES)
    shutil.rmtree("more")
    assert sweep("figures", PASSING_FILES).equals(first)


@pytest.mark.parametrize(
    ("file", "old", "new", "line", "matters"),
    [
        ("skm/baselines.py", "import KMeans", "import MiniBatchKMeans as KMeans", "", True),
        ("skm/baselines.py", "The models that the SKM", "Those that the SKM", "", False),
        ("skm_extras/blend/rows.py", "import numpy as np", "import numpy as np, os", "", True),
        ("skm_study/halves.py", "GAP = 0.05", "GAP = 0.1", "", True),
        ("skm_study/draw/plots.py", "REACH = 3.0", "REACH = 4.0", "", False),
        (
            "skm_study/draw/plots.py",
            "REACH = 3.0",
            "REACH = 4.0",
            "from skm_study import plots",
            True,
        ),
    ],
)
def test_all_of_the_library_counts_but_not_its_prose_or_how_it_draws(
    sweep, tmp_path, monkeypatch, file, old, new, line, matters
):
    package = file.split("/")[0]
    copy = tmp_path / "copy" / package
    shutil.copytree(folders.PACKAGES[package], copy, ignore=shutil.ignore_patterns("__pycache__"))
    code = f"import time\ndef experiment(seed):\n {line}\n return [{{'now': time.time_ns()}}]"
    first = sweep(code=code)
    monkeypatch.setitem(folders.PACKAGES, package, copy)
    text = (copy.parent / file).read_text("utf-8")
    assert old in text
    (copy.parent / file).write_text(text.replace(old, new), "utf-8")
    if matters:
        with pytest.raises(StaleTable, match="has since changed"):
            sweep("figures", code)
    else:
        assert sweep("figures", code).equals(first)


def test_the_published_tables_rest_on_the_library_alone():
    stored = folders.files(folders.published().results, "*_digests.json")
    tables = [record for path in stored for record in folders.read_json(path, {}).values()]
    assert {name for record in tables for name in record["files"]} == {inputs.LIBRARY}
