import numpy as np
import pandas as pd
import pytest

from skm_study.measure import curves


def test_reading_curves():
    table = pd.DataFrame({0: [0.9, 0.5, 0.9, 0.9], 1: [0.1, 0.9, 0.9, 0.7], 2: [0.1] * 4})
    table.index += 1
    assert curves.first_reaches(table, 0.8).tolist() == [1, 2, 5]
    assert curves.stays_from(table, 0.8).tolist() == [3, 5, 5]
    losses = pd.DataFrame({0: np.repeat([3.0, 1, 2, 1.5], 50)})
    assert curves.overfitting(losses).tolist() == [0.5]
    assert curves.median_seed(pd.Series([0.9, 0.1, 0.5])) == 2


@pytest.mark.parametrize(("last", "first", "step"), [(1000, 10, 10), (1003, 3, 10), (150, 1, 1)])
def test_scored_epochs_are_evenly_spaced_and_end_on_the_last(last, first, step):
    assert list(curves.scored_epochs(last)) == list(range(first, last + 1, step))
