"""The SKM in plain Keras, and the pages that show it."""

import ast
import re
import runpy
from unittest import mock

import numpy as np
import tensorflow as tf

import skm
from skm_study.project import folders, sources

PATH = folders.published().root / "examples" / "skm_in_keras.py"
CODE = PATH.read_text(encoding="utf-8")


def blocks(number):
    text = "".join("".join(cell["source"]) for cell in sources.find(number).cells)
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def test_it_is_short_and_needs_nothing_of_ours():
    assert len(CODE.splitlines()) <= 70
    imported = re.findall(r"(?m)^\s*(?:import|from) (\w+)", CODE)
    assert imported == ["sys", "keras", "numpy", "tensorflow"]


def test_section_07_shows_all_of_it_and_the_article_a_part():
    _docstring, *statements = ast.parse(CODE).body
    assert ast.unparse(ast.parse("".join(blocks("07")))) == ast.unparse(ast.Module(statements, []))
    assert all(block in CODE for block in blocks("07") + blocks(sources.SUMMARY))


def test_its_head_has_the_librarys_values_and_gradients():
    X, y = skm.make_ring(40, 3, random_state=0)
    z, head = tf.constant(X, tf.float32), runpy.run_path(str(PATH))["skm_head"]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(z)
        short, full = head(z, z, y, True), skm.SKMHead(prior=0.5)([z, tf.constant(y, tf.float32)])
    np.testing.assert_allclose(short, full, atol=1e-5)
    np.testing.assert_allclose(tape.gradient(short, z), tape.gradient(full, z), atol=1e-4)


def words_printed(argv, capsys):
    with mock.patch("sys.argv", argv):
        runpy.run_path(str(PATH), run_name="__main__")
    return capsys.readouterr().out.split()


def test_it_learns_the_ring_with_the_seed_that_it_is_given(capsys):
    words = words_printed(["example.py", "3"], capsys)
    assert words[2] == "3,"
    assert float(words[-1]) > 0.85


def test_a_notebooks_arguments_are_not_taken_for_a_seed(capsys):
    with mock.patch("keras.Sequential.fit"):
        assert words_printed(["-f", "kernel.json"], capsys)[2] == "0,"
