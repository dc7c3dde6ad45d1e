"""Fits that several sections share."""

import pickle

import cloudpickle
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import skm
from skm_study.sweep.fits import fit_once

X, Y = skm.make_ring(50, 2, random_state=0)
CELL = """
class Own:
    def fit(self, X, y):
        self.answer = {}
        return self
"""


@pytest.fixture(autouse=True)
def fits(tmp_path, monkeypatch):
    monkeypatch.setenv("SKM_FITS", str(tmp_path))
    return tmp_path


def test_a_fit_is_made_once_for_the_same_model_and_rows(fits):
    for k, labels in [(1, Y), (1, Y.copy()), (3, Y), (1, 1 - Y)]:
        expected = KNeighborsClassifier(k).fit(X, labels).predict(X)
        found = fit_once(KNeighborsClassifier(k), X, labels).predict(X)
        np.testing.assert_array_equal(found, expected)
    assert len(list(fits.iterdir())) == 3


def test_two_notebooks_may_each_define_a_class_of_one_name(fits):
    for answer in (1, 2):
        notebook = {"__name__": "__main__"}
        exec(CELL.format(answer), notebook)
        for _ in range(2):
            in_a_worker = pickle.loads(cloudpickle.dumps(notebook["Own"]))
            assert fit_once(in_a_worker(), X, Y).answer == answer
    assert len(list(fits.iterdir())) == 2
