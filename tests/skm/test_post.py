import pickle
import random
from unittest import mock

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skm
from skm.post import Architecture

X, Y = skm.make_ring(251, 2, random_state=0)  # leaves a last batch of one row
X_TEST, Y_TEST = skm.make_ring(333, 2, random_state=1)


@pytest.fixture(scope="module", params=[skm.post_skm, skm.post_network])
def model(request):
    return request.param(random_state=0).set_params(keep_epochs=True).fit(X, Y)


def test_learns_the_ring(model):
    # On so few rows the plain network fails in some seeds, so no one seed can decide.
    runs = [clone(model).set_params(random_state=seed).fit(X, Y) for seed in range(15)]
    assert np.quantile([run.score(X_TEST, Y_TEST) for run in runs], 0.75) > 0.9
    assert model.transform(X_TEST).shape == (333, 4)
    np.testing.assert_allclose(model.predict_proba(X_TEST).sum(axis=1), 1)


def described(model):
    """Each Keras layer: the units of a dense one, an activation's name, or a dropout's rate."""
    configs = [layer.get_config() for layer in model.to_keras().layers[1:]]
    return [c.get("units") or c.get("rate") or c["activation"] for c in configs]


@pytest.mark.parametrize(
    ("make", "changes", "layers"),
    [
        (skm.post_skm, {}, [20, "elu", 0.2, 20, "elu", 4]),
        (skm.post_skm, {"depth": 0}, [4]),
        (skm.post_skm, {"depth": 1}, [20, "elu", 0.2, 4]),
        (skm.post_skm, {"depth": 3}, [20, "elu", 0.2, 20, "elu", 20, "elu", 4]),
        (skm.post_network, {}, [20, "relu", 0.2, 20, "relu", 4, "relu", 1]),
        (skm.post_network, {"depth": 0}, [4, "relu", 1]),
    ],
)
def test_the_layers_are_the_protocols(make, changes, layers):
    assert described(make(0).set_params(epochs=1, **changes).fit(X, Y)) == layers


def test_with_no_hidden_layer_the_skm_is_a_linear_map_without_dropout():
    model = skm.post_skm(0).set_params(depth=0, epochs=2).fit(X, Y)
    (matrix,) = model.to_keras().get_weights()
    np.testing.assert_allclose(model.transform(X), X @ matrix, atol=1e-5)
    np.testing.assert_array_equal(
        clone(model).set_params(dropout=0.9).fit(X, Y).transform(X), model.transform(X)
    )


def test_the_penalty_switches_off_a_column_that_never_varies(model):
    rows = X * [1, 0]  # so only the penalty moves the second column's weights
    plain, penalised = (clone(model).set_params(penalty=x).fit(rows, Y) for x in (0, 0.003))
    assert np.linalg.norm(plain.to_keras().get_weights()[0], axis=1).min() > 0.5
    used, unused = np.linalg.norm(penalised.to_keras().get_weights()[0], axis=1)
    assert unused < 0.05 < 0.5 < used


def test_rows_are_predicted_independently(model):
    together = model.predict_proba(X_TEST[:7])
    singly = np.vstack([model.predict_proba([row]) for row in X_TEST[:7]])
    np.testing.assert_allclose(singly, together, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(X_TEST[6::-1])[::-1], together, atol=1e-5)


def test_an_earlier_epoch_is_the_shorter_fit(model):
    shorter = clone(model).set_params(epochs=30, keep_epochs=False).fit(X, Y)
    expected = shorter.predict_proba(X_TEST)
    np.testing.assert_array_equal(model.at_epoch(30).predict_proba(X_TEST), expected)
    np.testing.assert_allclose(list(model.staged_predict_proba(X_TEST))[29], expected, atol=1e-5)
    history = model.history(X_TEST, Y_TEST).set_index("epoch")
    assert model.history(X_TEST, Y_TEST, [30, 2]).set_index("epoch").equals(history.loc[[30, 2]])
    np.testing.assert_allclose(*model.staged_predict_proba(X_TEST, [30]), expected, atol=1e-5)
    row = history.loc[30]
    assert row.test_accuracy == shorter.score(X_TEST, Y_TEST)
    assert row.test_loss == pytest.approx(log_loss(Y_TEST, expected), abs=1e-4)
    with pytest.raises(ValueError, match="keep_epochs=True"):
        shorter.history(X_TEST, Y_TEST)


def test_the_skms_training_score_leaves_each_row_out():
    model = skm.post_skm(0).set_params(epochs=3, keep_epochs=True).fit(X, Y)
    p = skm.leave_one_out_average(model.transform(X), Y, prior=0.5)
    assert model.history(X, Y).train_loss.iloc[-1] == pytest.approx(log_loss(Y, p), abs=1e-5)


def test_a_seed_repeats_and_disturbs_nothing(model):
    before = model.predict_proba(X_TEST)
    states = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    other = clone(model).set_params(random_state=1).fit(X, Y)
    again = clone(model).fit(X, Y)
    assert not np.array_equal(other.predict_proba(X_TEST), before)
    np.testing.assert_array_equal(again.predict_proba(X_TEST), before)
    np.testing.assert_array_equal(model.predict_proba(X_TEST), before)
    assert pickle.dumps((random.getstate(), np.random.get_state())) == states  # noqa: NPY002


def test_other_settings_and_row_counts_compile_nothing_new(model):
    other = clone(model).set_params(epochs=27, learning_rate=0.1, dropout=0.3, penalty=0.01)
    with mock.patch.object(tf, "GradientTape", wraps=tf.GradientTape) as traced:
        other.set_params(activation="elu").fit(X[:200], Y[:200])
        assert not traced.called
        other.set_params(width=3, epochs=1).fit(X, Y)
        assert traced.called


@pytest.mark.parametrize("name", ["dropout", "activation"])
def test_layers_that_branch_on_what_the_compiled_code_shares_are_refused(name, monkeypatch):
    layers = Architecture.layers

    def edited(self, x, parts):
        return layers(self, 2 * x if getattr(self, name) else x, parts)

    monkeypatch.setattr(Architecture, "layers", edited)
    with pytest.raises(AttributeError, match=name):
        skm.post_skm(0).fit(X, Y)


@pytest.mark.parametrize("scale", [2.0**-10, 2.0**-200, 2.0**200])
def test_the_scale_of_the_weights_does_not_matter(model, scale):
    weights = np.random.default_rng(0).uniform(size=len(Y))
    first, second = (clone(model).fit(X, Y, x * weights) for x in (1, scale))
    np.testing.assert_array_equal(first.predict_proba(X_TEST), second.predict_proba(X_TEST))


def test_a_code_for_missing_in_a_column_of_noise_does_not_stop_the_skm():
    scores = []
    for seed in range(5):
        rows, labels = skm.make_ring(2000, random_state=seed)
        rows[:20, 5] = 999_999
        model = skm.post_skm(seed).fit(rows[:1000], labels[:1000])
        scores.append(model.score(rows[1000:], labels[1000:]))
    assert np.median(scores) > 0.85


def test_a_row_of_weight_zero_has_no_say(model):
    weights, flipped = (np.arange(len(Y)) >= 40) * 1.0, np.r_[1 - Y[:40], Y[40:]]
    first, second = (clone(model).fit(X, labels, weights) for labels in (Y, flipped))
    np.testing.assert_array_equal(first.predict_proba(X_TEST), second.predict_proba(X_TEST))


def test_several_text_classes(model):
    def regions(points):
        return np.array(["hole", "ring", "outside"])[np.digitize(np.hypot(*points.T), [0.8, 1.5])]

    assert clone(model).fit(X, regions(X)).score(X_TEST, regions(X_TEST)) > 0.85


def test_a_wide_embedding_trains():
    model = skm.post_skm(0).set_params(embedding_dim=40).fit(X, Y)
    assert model.score(X_TEST, Y_TEST) > 0.85


def test_a_pipeline_can_give_data_frames(model):
    frame = pd.DataFrame(X, columns=["a", "b"])
    pipeline = make_pipeline(StandardScaler(), clone(model)).set_output(transform="pandas")
    prefix = type(model).__name__.lower()
    assert list(pipeline.fit(frame, Y).transform(frame)) == [f"{prefix}{i}" for i in range(4)]
    scaled = StandardScaler().fit_transform(X)
    np.testing.assert_array_equal(
        pipeline.predict(frame), clone(model).fit(scaled, Y).predict(scaled)
    )


def test_a_global_mixed_precision_policy_does_not_reach_the_layers(model):
    keras.config.set_dtype_policy("mixed_float16")
    try:
        outputs = keras.tree.flatten(model.to_keras()(X_TEST))
    finally:
        keras.config.set_dtype_policy("float32")
    np.testing.assert_allclose(outputs[0], model.transform(X_TEST), atol=1e-5)


def test_bad_data_is_named_and_spoils_no_earlier_fit(model):
    before = model.predict(X_TEST)
    with pytest.raises(ValueError, match=r"1 features, but .* expecting 2"):
        model.predict(X[:, :1])
    with pytest.raises(ValueError, match="infinity"):
        model.fit(np.full_like(X, np.inf), Y)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X[:, :1], np.ones(len(X)))
    np.testing.assert_array_equal(model.predict(X_TEST), before)
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


@pytest.mark.parametrize(
    "setting",
    [
        {"epochs": 0},
        {"dropout": 1},
        {"width": 2.5},
        {"learning_rate": -1},
        {"gamma": 0},
        {"penalty": -0.1},
        {"depth": -1},
        {"depth": 1.5},
    ],
)
def test_bad_settings_are_named(setting):
    ((name, value),) = setting.items()
    with pytest.raises(ValueError, match=f"{name} .* got {value}"):
        skm.post_skm().set_params(**setting).fit(X, Y)


def test_divergence_is_an_error(model):
    with pytest.raises(FloatingPointError, match="learning_rate=1e"):
        clone(model).set_params(learning_rate=1e30).fit(X, Y)
