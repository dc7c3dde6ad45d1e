"""The code that the article shows."""

import re

import nbformat
import numpy as np
import tensorflow as tf

import skm
from skm_study.project import sources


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
