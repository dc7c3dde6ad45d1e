"""What every public name owes its users, and which way imports point."""

import ast
import graphlib
import inspect
import os
import pydoc
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from saved import write
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import skm
import skm_study
from skm.post import PostNetwork, PostSKM
from skm_study.project import folders, sources

PACKAGE = Path(skm.__file__).parent
EXPORTS = [getattr(home, name) for home in (skm, skm.baselines, skm.svm) for name in home.__all__]
PUBLIC = [each for each in [*EXPORTS, PostSKM, PostNetwork] if not inspect.ismodule(each)]


def with_methods(public):
    """Itself, and the public methods and properties that our code gives it."""
    yield public
    for base in getattr(public, "__mro__", ()):
        for name, member in vars(base).items() if base.__module__.startswith("skm") else ():
            function = getattr(member, "fget", getattr(member, "__func__", member))
            if inspect.isfunction(function) and not name.startswith("_"):
                yield function


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_the_help_names_every_argument_and_is_readable(public):
    for each in with_methods(public):
        assert each.__doc__, f"{each.__qualname__} has no docstring"
        assert not each.__doc__.startswith(f"{each.__name__}("), "a dataclass wrote this docstring"
        arguments = set(inspect.signature(each).parameters) - {"self", "cls"}
        assert arguments <= set(re.findall(r"\w+", each.__doc__)), each.__qualname__
    assert "numpy._typing" not in pydoc.render_doc(public)


def test_importing_skm_is_light_and_gives_its_version_and_its_parts():
    code = (
        "import os, sys, skm; skm.baselines.TunedSVC, skm.svm.Kernel; "
        "print(skm.__version__, 'tensorflow' in sys.modules); "
        "print(os.environ['TF_FORCE_GPU_ALLOW_GROWTH'])"
    )
    untold = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    output = subprocess.check_output([sys.executable, "-c", code], env=untold, text=True)
    project = tomllib.loads((PACKAGE.parents[1] / "pyproject.toml").read_text())["project"]
    assert output.split() == [project["version"], "False", "true"]


@pytest.mark.parametrize("name", [name for name in write.estimators() if name != "conv_encoder"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_estimator_follows_scikit_learns_conventions(name):
    model, _, _ = write.estimators()[name]
    frame = pd.DataFrame(write.X, columns=list("abcd"))
    rows, labels = write.X.copy(), write.Y.copy()
    with pytest.raises(NotFittedError):
        model.predict(frame)
    with config_context(enable_metadata_routing=True):
        model.fit(pd.DataFrame(rows, columns=list("abcd"), copy=False), labels)
    before = model.predict(frame)
    rows[:], labels[:] = 0, 0  # it has kept its own
    assert list(model.feature_names_in_) == list("abcd")
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[list("bacd")])
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[list("abc")])
    np.testing.assert_array_equal(model.predict(frame), before)
    with pytest.raises(NotFittedError):
        clone(model).predict(frame)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize(
    ("files", "forbidden"),
    [
        ("src/skm/head.py", r"skm\.(engine|post|layer|model|_checks|_formula|_backend\.keras)"),
        ("src/skm/engine/*.py", r"skm\.(post|baselines|layer|model)"),
        ("src/skm/**/*.py", r"skm_extras|skm_study"),
        ("extras/**/*.py", r"skm_study"),
        (
            "*/skm*/**/*.py",
            r"(?!skm|__future__)[\w.]*\._(?!_)\w*",
        ),  # another library's private name
    ],
)
def test_imports_point_one_way(files, forbidden):
    paths = set(folders.files(PACKAGE.parents[1], files)) - {
        PACKAGE / "__init__.py"
    }  # its lazy table
    names = [name for path in paths for name in imports_of(path)]
    assert names
    assert [name for name in names if re.match(rf"({forbidden})\b", name)] == []


def our_imports():
    """For each of our modules, those of ours that it imports."""
    paths = {
        ".".join(path.relative_to(home.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for home in folders.PACKAGES.values()
        for path in folders.files(home, "**/*.py")
    }
    graph = {
        path: {paths.get(x) or paths.get(x.rpartition(".")[0]) for x in imports_of(path)}
        for path in paths.values()
    }
    lazy_table = PACKAGE / "__init__.py"
    return {path: below - {path, lazy_table, None} for path, below in graph.items()}


def test_no_import_runs_in_a_circle():
    graph = our_imports()
    assert PACKAGE / "head.py" in graph[PACKAGE / "post.py"]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_library_reaches_nothing_above_it_through_the_lazy_table():
    nodes = [
        x
        for path in folders.files(PACKAGE, "**/*.py")
        for x in ast.walk(ast.parse(path.read_bytes()))
    ]
    named = {ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)}
    named |= {name for path in folders.files(PACKAGE, "**/*.py") for name in imports_of(path)}
    above = {f"skm.{name}" for name, home in skm._HOMES.items() if home.startswith("skm_extras")}
    assert "skm.kernel_average" in named
    assert named & above == set()


def test_the_studys_folders_import_in_the_order_that_it_states():
    home = folders.PACKAGES["skm_study"]
    order = [*re.findall(r"\w+", skm_study.__doc__.split(":")[1]), "a loose file"]

    def place(path):
        return order.index("a loose file" if path.parent == home else path.parent.name)

    ours = {path: below for path, below in our_imports().items() if path.is_relative_to(home)}
    for path, below in ours.items():
        assert [x for x in below & set(ours) if place(x) > place(path)] == [], path
    assert len(folders.files(home, "*.*")) <= 5


def test_drawing_the_pages_needs_no_tensorflow():
    pages = [source for source in sources.all_sources() if source.number != sources.YOUR_TABLE]
    cells = [cell for source in pages for cell in source.cells]
    lines = [line for cell in cells if cell["cell_type"] == "code" for line in cell["source"]]
    opening = {line.strip() for line in lines if line.startswith("from skm")}
    code = "\n".join([*opening, "import sys, skm_study.publish.documents"])
    subprocess.run([sys.executable, "-c", f"{code}\nassert 'keras' not in sys.modules"], check=True)


def test_the_sections_on_the_post_and_the_lecture_use_nothing_that_we_added():
    added = re.compile("skm_extras|SKMClassifier|SKMRegressor|ConvEncoder|read_table")
    using = [x.number for x in sources.all_sources() if added.search(x.path.read_text("utf-8"))]
    assert set(using) - {sources.SUMMARY} == {"12", "13", "14", "15", "16", "17"}
