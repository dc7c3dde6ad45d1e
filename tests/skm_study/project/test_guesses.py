"""The ring sections' shared settings reach the data, the models and the rules."""

import ast
import inspect
import re
import symtable
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import skm
from skm.head import KERNELS
from skm_study.measure import intervals
from skm_study.project import parameters, sources
from skm_study.project.guesses import DEFAULTS, Guesses
from skm_study.verdicts import claims

each_section = pytest.mark.parametrize("source", sources.all_sources(), ids=lambda s: s.name)


def test_the_defaults_are_those_of_the_librarys_own_models():
    ring = {name: x.default for name, x in inspect.signature(skm.make_ring).parameters.items()}
    library = ring | skm.post_skm().get_params()
    library |= {"n_train": ring["n_samples"], "train_batch_size": library["batch_size"]}
    library["n_test"] = 4000
    assert vars(DEFAULTS).items() <= library.items()
    assert parameters.limits("07")["kernel"]["choices"] == list(KERNELS)


@each_section
def test_sections_that_share_a_guess_give_it_one_value(source):
    expected = DEFAULTS if "n_features" in source.defaults else replace(DEFAULTS, n_test=mock.ANY)
    assert Guesses.of(source.defaults) == expected
    if re.search(r"guesses\.(skm|models)", "".join(source.code)):
        assert set(vars(DEFAULTS)) - set(source.defaults) <= {"n_test"}


@each_section
def test_no_notebook_makes_a_ring_or_a_model_of_the_post_by_itself(source):
    assert re.findall(r"make_ring|post_skm|post_network", "".join(source.code)) == []


@each_section
def test_a_notebook_uses_each_parameter_and_never_sets_one_again(source):
    code = "\n".join(source.code)
    names = symtable.symtable(code, source.name, "exec").get_symbols()
    assert {name.get_name() for name in names if name.is_assigned()}.isdisjoint(source.defaults)
    read = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    if source.number != sources.YOUR_TABLE:  # whose reader takes them all at once
        through_guesses = set(vars(DEFAULTS)) if "guesses" in read else set()
        assert set(source.defaults) - read - through_guesses <= {"seed", "n_seeds"}


def test_the_ring_and_the_models_follow_every_setting():
    shared = {"width": 3, "embedding_dim": 2, "dropout": 0.1, "epochs": 2, "learning_rate": 0.5}
    head = {"gamma": 10.0, "epsilon": 0.1, "kernel": "laplace"}
    shape = {"n_features": 3, "inner": 0.5, "outer": 1.0}
    guesses = Guesses(n_train=100, n_test=200, train_batch_size=7, **shared, **head, **shape)
    shared |= {"batch_size": 7, "random_state": 1, "penalty": 2}
    machine, network = guesses.models(1, penalty=2).values()
    assert machine.get_params() == skm.post_skm().get_params() | shared | head
    assert network.get_params() == skm.post_network().get_params() | shared
    expected = [skm.make_ring(n, **shape, random_state=[1, k]) for k, n in enumerate([100, 200])]
    np.testing.assert_equal(guesses.ring(1), [*expected[0], *expected[1]])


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
