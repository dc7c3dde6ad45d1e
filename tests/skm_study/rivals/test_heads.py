"""The heads of section 17 are what they say, and differ in one thing at a time."""

import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import log_loss

import skm
from skm.engine.padding import NO_ROW
from skm.engine.trainer import unflatten
from skm.head import KERNELS
from skm_study.rivals import heads

X, Y = skm.make_ring(200, 3, random_state=0)
FROZEN = {"epochs": 1, "learning_rate": 1e-30, "random_state": 0}


def parts(model):
    return unflatten(model.weights_.trainable, model.network_.shapes)


def batches_of(model):
    batches = model.fit(X, Y)._batches(np.random.default_rng(0))
    return np.split(batches.reshape(-1, batches.shape[2]), [model.batch_size], axis=1)


@pytest.mark.parametrize(
    "head", [heads.LinearHead, heads.HiddenHead, heads.FreeCentres, heads.RowsHead]
)
def test_each_head_starts_on_the_skms_encoder(head):
    expected = skm.post_skm().set_params(**FROZEN).fit(X, Y).transform(X)
    np.testing.assert_allclose(head(**FROZEN).fit(X, Y).transform(X), expected, atol=1e-6)


def test_free_centres_start_on_the_fixed_rows():
    centres, (_, support) = heads.FreeCentres(**FROZEN), batches_of(heads.RowsHead(**FROZEN))
    centres.fit(X, Y)
    expected = np.column_stack([centres.transform(X[support[0]]), Y[support[0]]])
    np.testing.assert_allclose(parts(centres)[-1], expected, atol=1e-6)


def test_free_centres_are_the_kernel_average_over_centres_that_train():
    head = {"gamma": 3.0, "epsilon": 0.1}
    model = heads.FreeCentres(epochs=5, keep_epochs=True, random_state=0, **head).fit(X, Y)
    end, start = parts(model)[-1], parts(model.at_epoch(1))[-1]
    expected = skm.kernel_average(model.transform(X), end[:, :-1], end[:, -1], prior=0.5, **head)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-5)
    assert (np.abs(end - start).max(axis=0) > 0.02).tolist() == [True] * 4 + [False]


@pytest.mark.parametrize("head", [heads.HiddenHead, heads.FreeCentres])
def test_a_speed_multiplies_the_heads_steps_and_changes_nothing_else(head):
    """Adam's first step moves each weight by the learning rate."""
    start = head(**FROZEN).fit(X, Y)
    settings = FROZEN | {"learning_rate": 0.001, "batch_size": len(X), "speed": 10}
    before, after = parts(start), parts(head(**settings).fit(X, Y))
    assert np.median(np.abs(after[0] - before[0])) == pytest.approx(0.001, rel=0.1)
    assert np.median(np.abs(10 * after[5] - before[5])) == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("redraws", [False, True])
@pytest.mark.parametrize("balanced", [False, True])
def test_no_row_votes_for_itself(redraws, balanced):
    queries, support = batches_of(heads.RowsHead(**FROZEN, redraws=redraws, balanced=balanced))
    assert (support != support[0]).any() == redraws
    assert (Y[support].mean(axis=1) == 0.5).all() == balanced
    assert not (queries[:, :, None] == support[:, None]).any()
    assert (queries != NO_ROW).mean() > 0.6


@pytest.mark.parametrize("mislabels", [False, True])
def test_the_rows_loss_is_the_cross_entropy_of_their_average(mislabels):
    head = {"gamma": 1.0, "epsilon": 0.1}
    p = skm.kernel_average(X[:150], X[150:], Y[150:][:: -1 if mislabels else 1], prior=0.5, **head)
    settings = head | {"kernel": KERNELS["gaussian"], "mislabels": float(mislabels)}
    loss = heads.rows_loss(tf.constant(X, tf.float32), tf.constant(Y), tf.ones(200), settings)
    assert float(loss) == pytest.approx(log_loss(Y[:150], p), abs=1e-5)


def test_the_overlap_is_the_share_of_the_first_two_columns():
    model = skm.post_network(0).set_params(epochs=2).fit(X, Y)
    squares = model.to_keras().get_weights()[0] ** 2
    assert heads.overlap(model) == pytest.approx(1 - squares[2].sum() / squares.sum())
