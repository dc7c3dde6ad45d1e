import numpy as np
import pytest
from hypothesis import given, strategies as st

from skm.engine.averages import stratified_sample
from skm.engine.padding import NO_ROW
from skm_extras.blend import rows as batches
from skm_study.measure.coverage import chance_of_every_class

class_sizes = st.lists(st.integers(1, 30), min_size=2, max_size=40)


def labels_of(sizes):
    return np.random.default_rng(0).permutation(np.arange(len(sizes)).repeat(sizes))


def rng():
    return np.random.default_rng(0)


@given(class_sizes, st.integers(4, 64))
def test_a_stratified_batch_gives_each_row_a_partner_if_it_has_one(sizes, batch_size):
    labels = labels_of(sizes)
    rows, _ = batches.stratified_batches(labels, batch_size, 20, rng())
    assert len(rows) == 20
    assert rows.shape[1] <= batch_size
    for batch in rows:
        real = batch[batch != NO_ROW]
        assert len(set(real)) == len(real)
        classes, counts = np.unique(labels[real], return_counts=True)
        assert (counts >= np.minimum(2, np.array(sizes)[classes])).all()


@pytest.mark.parametrize("batch_size", [4, 40])
def test_the_weights_of_stratified_batches_restore_each_class_share(batch_size):
    sizes = np.array([200, 50, 20, 3, 1, 26])
    labels = labels_of(sizes)
    rows, weights = batches.stratified_batches(labels, batch_size, 6000, rng())
    drawn = rows[rows != NO_ROW]
    totals = np.bincount(labels[drawn], weights[drawn])
    assert totals / totals.sum() == pytest.approx(sizes / sizes.sum(), rel=0.15, abs=0.002)


@given(class_sizes, st.integers(0, 100))
def test_a_stratified_sample_holds_every_class_and_stands_for_all_rows(sizes, extra):
    labels = labels_of(sizes)
    rows, weights = stratified_sample(labels, len(sizes) + extra, rng())
    assert len(set(rows)) == min(len(labels), len(sizes) + extra)
    assert np.bincount(labels[rows], weights) == pytest.approx(sizes)


def test_a_stratified_sample_needs_room_for_every_class():
    with pytest.raises(ValueError, match="2 rows cannot hold 3 classes"):
        stratified_sample(np.arange(3), 2, rng())


def test_random_batches_are_full_and_repeat_no_row():
    rows = batches.random_batches(10, 4, 7, rng())
    assert rows.shape == (7, 4)
    assert all(len(set(batch)) == 4 for batch in rows)
    assert batches.random_batches(3, 4, 2, rng()).shape == (2, 3)


def test_chances_that_can_be_worked_out_by_hand():
    assert chance_of_every_class(2, 3) == pytest.approx(3 / 4)
    assert chance_of_every_class(3, 3) == pytest.approx(2 / 9)
    assert chance_of_every_class(3, 2) == 0
    # Two pairs: a row's one companion is its partner one time in three.
    assert batches.share_without_partner(np.array([0, 0, 1, 1]), 2) == pytest.approx(2 / 3)
    assert batches.share_without_partner(np.array([0, 0, 1, 2]), 4) == 0
