"""The ring sections' shared settings reach the data, the models and the rules."""

import ast
import inspect
import symtable

import numpy as np
import pytest
from projects import tell_notebook

import skm
from skm.head import KERNELS
from skm_study.measure import intervals
from skm_study.project import parameters, sources
from skm_study.project.guesses import DEFAULTS, Guesses
from skm_study.verdicts import claims

each_section = pytest.mark.parametrize(
    "source", [each for each in sources.all_sources() if each.number <= "17"], ids=lambda s: s.name
)


def code_cells(source):
    """All but the parameters."""
    cells = [cell for cell in source.cells if cell["cell_type"] == "code"]
    return ["".join(cell["source"]) for cell in cells[1:]]


def test_the_defaults_are_those_of_the_librarys_own_models():
    ring = {name: x.default for name, x in inspect.signature(skm.make_ring).parameters.items()}
    library = ring | skm.post_skm().get_params()
    library |= {"n_train": ring["n_samples"], "train_batch_size": library["batch_size"]}
    assert vars(DEFAULTS).items() <= library.items()
    assert parameters.limits("07")["kernel"]["choices"] == list(KERNELS)


@each_section
def test_sections_that_share_a_guess_give_it_one_value(source):
    assert Guesses.of(source.defaults) == DEFAULTS
    if "n_features" in source.defaults:
        assert source.defaults.get("n_test", 4000) == 4000
    if "skm.post_skm(" in "".join(code_cells(source)):
        assert set(vars(DEFAULTS)) <= set(source.defaults)


@each_section
def test_a_notebook_uses_each_parameter_and_never_sets_one_again(source):
    code = "\n".join(code_cells(source))
    names = symtable.symtable(code, source.name, "exec").get_symbols()
    assert {name.get_name() for name in names if name.is_assigned()}.isdisjoint(source.defaults)
    read = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    if source.number != sources.YOUR_TABLE:  # whose reader takes them all at once
        assert set(source.defaults) - read <= {"seed", "n_seeds"}


def test_the_main_experiment_runs_by_itself_and_follows_a_changed_value(tmp_path, monkeypatch):
    tell_notebook(monkeypatch, tmp_path)
    source = sources.find("07")
    imports, experiment, *_ = code_cells(source)
    namespace = source.defaults | {"__name__": "__main__"}
    exec(imports, namespace)
    namespace |= {"n_seeds": 2, "n_train": 100, "epochs": 2, "n_features": 3, "gamma": 10.0}
    exec(experiment, namespace)
    X, y = skm.make_ring(100, 3, random_state=[1, 0])
    model = skm.post_skm(1).set_params(epochs=2, gamma=10.0).fit(X, y)
    scores = namespace["scores"].set_index(["seed", "model", "activation"]).accuracy
    assert len(scores) == 8
    assert scores[1, "SKM", "elu"] == model.score(*skm.make_ring(4000, 3, random_state=[1, 1]))


@pytest.mark.parametrize(
    ("name", "settings", "field", "expected"),
    [
        ("svm-lost-in-noise", {"n_features": 20}, "rule", "from 2 columns to 20 is above 0.15"),
        ("svm-lost-in-noise", {"n_features": 2}, "reason", "n_features=2 leaves nothing to test"),
        ("svc-prefers-narrow", {"embedding_dim": 2}, "rule", "of 2 dimensions over 16 is above 0"),
        # A ring that holds 17.7% of the points leaves that much room above chance, and not 40.1%.
        ("no-loo-fails", {"inner": 1.0, "outer": 1.3}, "rule", "is above 0.022"),
    ],
)
def test_a_rule_follows_the_settings(name, settings, field, expected):
    claim = claims.judge(name, intervals.mean(np.linspace(1, 2, 10)), None, Guesses.of(settings))
    assert claim[field].endswith(expected)
