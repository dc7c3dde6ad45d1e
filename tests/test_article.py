"""What the pages promise their reader."""

import re

import nbformat
import numpy as np
import pytest
import tensorflow as tf

import skm
from skm_study.project import colophon, sources
from skm_study.publish import conf


def test_the_head_in_ten_lines_has_the_librarys_values_and_gradients():
    cells = nbformat.read(sources.find(sources.SUMMARY).path, as_version=4).cells
    (code,) = re.findall(r"```python\n(.*?)```", "".join(c.source for c in cells), re.DOTALL)
    namespace = {"tf": tf}
    exec(code, namespace)
    X, y = skm.make_ring(40, 3, random_state=0)
    z, y = tf.constant(X, tf.float32), tf.constant(y, tf.float32)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(z)
        short, full = namespace["skm_head"](z, y), skm.SKMHead(prior=0.5)([z, y])
    assert len(code.splitlines()) == 10
    np.testing.assert_allclose(short, full, atol=1e-5)
    np.testing.assert_allclose(tape.gradient(short, z), tape.gradient(full, z), atol=1e-4)


@pytest.mark.parametrize(
    ("number", "changes", "command"),
    [
        ("08", {}, "make section N=08 SEED=1"),
        ("08", {"seed": 3, "n_features": 20}, "make section N=08 SET=n_features=20 SEED=4"),
        ("00", {}, "make reproduce SEED=1"),
        ("16", {"csv": "a b.csv"}, "make analyze CSV='a b.csv' TARGET=target SEED=1"),
    ],
)
def test_a_page_gives_the_command_for_the_next_seed(number, changes, command):
    source = sources.find(number)
    assert colophon._next_seed(source, source.settings(changes)) == command


def test_a_formula_is_cut_only_outside_brackets():
    pieces = list(conf._terms(r"f(a + b) = \frac{c - d}{e} + g"))
    assert pieces == ["f(a + b)", r"{} = \frac{c - d}{e}", "{} + g"]
