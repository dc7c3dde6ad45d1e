"""`SKMModel`, used as any Keras model is."""

import pickle

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.metrics import log_loss

import skm
from skm import SKMHead, SKMModel
from skm.engine import keras_data

X, Y = skm.make_ring(201, 2, random_state=0)  # leaves a last batch of one row
X_TEST, Y_TEST = skm.make_ring(77, 2, random_state=1)
ROWS = tf.data.Dataset.from_tensor_slices((X, Y))
ENDLESS = ROWS.repeat().filter(lambda x, y: y >= 0)  # and it does not know so


def compiled(head=None, loss="sparse_categorical_crossentropy", dropout=0.05, **options):
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(20, "elu"), keras.layers.Dropout(dropout), keras.layers.Dense(4)]
    model = SKMModel(keras.Sequential(layers), head or SKMHead(n_classes=2))
    model.compile(keras.optimizers.Adam(0.03), loss, **options)
    return model


def eager(*arguments, **options):
    """For a few steps, where tracing would take most of the time."""
    return compiled(*arguments, run_eagerly=True, **options)


def by_function(model, rows=X, targets=Y, **options):
    embedded = (np.asarray(model.encoder(part), float) for part in (X_TEST, rows))
    return skm.kernel_average(*embedded, targets, n_classes=model.head.n_classes, **options)


@pytest.fixture(scope="module")
def model():
    model = compiled(dropout=0.0, metrics=["accuracy"])
    model.fit(X, Y, batch_size=50, epochs=30, validation_data=(X_TEST, Y_TEST), verbose=0)
    return model


def test_validation_scores_held_out_rows_against_the_training_rows(model):
    history, expected = model.history.history, by_function(model)
    assert history["val_accuracy"][-1] > 0.85
    assert history["val_loss"][-1] == pytest.approx(log_loss(Y_TEST, expected), abs=1e-4)
    swapped = model.evaluate(X_TEST, 1 - Y_TEST, verbose=0, return_dict=True)
    assert swapped["accuracy"] == pytest.approx(1 - history["val_accuracy"][-1])


def test_predictions_use_the_whole_support_at_any_batch_size(model):
    found = [model.predict(X_TEST, size, verbose=0) for size in (1, 32, 500)]
    for each in [*found, model(X_TEST), model.predict_on_batch(X_TEST)]:
        np.testing.assert_allclose(each, by_function(model), atol=1e-5)


def test_predictions_follow_the_weights(model):
    before = model.get_weights()
    model.predict(X_TEST, verbose=0)
    model.set_weights([part / 2 for part in before])
    try:
        np.testing.assert_allclose(model.predict(X_TEST, verbose=0), by_function(model), atol=1e-5)
    finally:
        model.set_weights(before)


def test_the_support_is_saved_with_it(model, tmp_path):
    model.save(tmp_path / "model.keras")
    model.save_weights(tmp_path / "model.weights.h5")
    fresh = SKMModel.from_config(model.get_config())
    fresh.build((None, 2))
    fresh.load_weights(tmp_path / "model.weights.h5")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for other in (loaded, fresh, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other(X_TEST), model(X_TEST))
    assert loaded.evaluate(X_TEST, Y_TEST, verbose=0) == model.evaluate(X_TEST, Y_TEST, verbose=0)

    loaded.fit(X[:64], Y[:64], verbose=0)
    expected = by_function(loaded, X[:64], Y[:64])
    assert loaded.evaluate(X_TEST, Y_TEST, verbose=0)[0] == pytest.approx(
        log_loss(Y_TEST, expected), abs=1e-4
    )


def test_early_stopping_and_checkpoints_keep_the_best_epoch(tmp_path):
    model, noise = compiled(), np.random.default_rng(0).integers(2, size=len(X))
    stop = keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True)
    keep = keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True)
    options = {"validation_split": 0.25, "callbacks": [stop, keep], "verbose": 0}
    losses = model.fit(X, noise, epochs=100, **options).history["val_loss"]
    assert np.argmin(losses) == len(losses) - 3
    assert model.evaluate(X[150:], noise[150:], verbose=0) == pytest.approx(min(losses))
    expected = by_function(model, X[:150], noise[:150])  # and so not from the held-out rows
    best = keras.saving.load_model(tmp_path / "best.keras")
    np.testing.assert_allclose(best(X_TEST), expected, atol=1e-5)


TWELVE = tf.data.Dataset.from_tensor_slices((X[:12], np.arange(12)))


@pytest.mark.parametrize(
    "data",
    [(X[:12], np.arange(12), 6), (TWELVE.batch(6),)],
    ids=["arrays", "a dataset in a fixed order"],
)
def test_each_epoch_leaves_one_out_of_new_batches(data):
    seen = []

    class Watching(SKMHead):
        def call(self, inputs, sample_weight=None):
            if len(inputs) == 2:
                seen.append(inputs[-1].numpy().tolist())
            return super().call(inputs, sample_weight)

    eager(Watching(), "mse").fit(*data, epochs=3, verbose=0)
    assert all(sorted(epoch) == list(range(12)) for epoch in np.reshape(seen, (3, 12)))
    assert len({frozenset(batch) for batch in seen}) == 6


def test_a_dataset_that_draws_its_own_batches_keeps_them():
    pairs = tf.data.Dataset.from_tensor_slices((X[:40], np.arange(40) // 2)).batch(2)
    _, batches = keras_data.read_dataset(pairs.shuffle(20, seed=0), 20, True, False)
    assert all(first == second for _, (first, second) in batches)


def test_weights_count_in_the_loss_and_in_the_support():
    model, weights = eager(dropout=0.0), np.random.default_rng(0).uniform(size=len(X))
    model.optimizer.learning_rate = 0.0
    options = {"sample_weight": weights, "class_weight": {1: 3}, "verbose": 0}
    (loss,) = model.fit(pd.DataFrame(X), pd.Series(Y), len(X), **options).history["loss"]
    weights = weights * (1 + 2 * Y) / np.mean(weights * (1 + 2 * Y))
    p = skm.leave_one_out_average(model.encoder(X).numpy(), Y, sample_weight=weights, n_classes=2)
    assert loss == pytest.approx(np.mean(-weights * np.log(p[range(len(X)), Y])), abs=1e-5)
    np.testing.assert_allclose(model(X_TEST), by_function(model, sample_weight=weights), atol=1e-5)


@pytest.mark.parametrize(
    "given",
    [
        lambda scale: {"x": X, "y": Y, "sample_weight": scale * (1 + Y), "validation_split": 0.2},
        lambda scale: {"x": X, "y": Y, "class_weight": {0: scale, 1: 2 * scale}},
        lambda scale: {"x": tf.data.Dataset.from_tensor_slices((X, Y, scale * (1 + Y))).batch(99)},
    ],
    ids=["arrays", "class_weight", "a dataset"],
)
def test_the_scale_of_the_weights_does_not_matter(given):
    found = []
    for scale in (1.0, 2.0**-20):
        model = eager()
        history = model.fit(**given(scale), batch_size=99, shuffle=False, verbose=0).history
        found.append((history, model(X_TEST).numpy()))
    np.testing.assert_equal(*found)


def test_class_weight_leaves_held_out_rows_alone_however_they_are_given():
    options = {"class_weight": {0: 1, 1: 10}, "shuffle": False, "verbose": 0}
    split = eager().fit(X[:200], Y[:200], validation_split=0.25, **options)
    given = eager().fit(X[:150], Y[:150], validation_data=(X[150:200], Y[150:200]), **options)
    assert split.history == given.history


@pytest.mark.parametrize("y", [[0, 1, 2], [[0], [1], [2]], [0.1, 0.9, 1.6], np.eye(3) * 0.9])
def test_class_weight_takes_the_forms_that_keras_takes(y):
    weighted = keras_data.class_weighting({"0": 2, np.int64(2): 0, 7: 9})
    assert weighted(None, np.array(y))[2].numpy().tolist() == [2, 1, 0]


def test_a_dataset_trains_as_its_arrays_do():
    options = {"class_weight": {1: 3}, "shuffle": False, "epochs": 2, "verbose": 0}
    models = []
    for data in [(X, Y, 50), (ROWS.batch(50),)]:
        models.append(eager())
        models[-1].fit(*data, **options)
    assert models[0].history.history["loss"] == pytest.approx(models[1].history.history["loss"])
    np.testing.assert_allclose(models[0](X_TEST), models[1](X_TEST), atol=1e-6)
    for rows in (X, pd.DataFrame(X), ROWS.batch(50)):
        np.testing.assert_allclose(models[1].transform(rows), models[0].encoder(X), atol=1e-5)


@pytest.mark.parametrize("container", [list, lambda parts: dict(zip("za", parts, strict=True))])
def test_several_inputs_train_and_are_saved_and_one_may_be_text(container, tmp_path):
    def inputs(rows):
        sides = np.where(rows[:, 1] > 0, "über", "under")[:, None]
        return container([pd.Series(rows[:, 0]), tf.constant(sides)])

    keras.utils.set_random_seed(0)
    number, side = keras.Input((1,), name="z"), keras.Input((1,), dtype="string", name="a")
    lookup = keras.layers.StringLookup(vocabulary=["über", "under"], output_mode="one_hot")
    joined = keras.layers.Concatenate()([number, keras.ops.cast(lookup(side), "float32")])
    encoder = keras.Model(container([number, side]), keras.layers.Dense(3)(joined))
    model = SKMModel(encoder, SKMHead(n_classes=2))
    model.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy", metrics=["acc"])
    history = model.fit(inputs(X), X.prod(axis=1) > 0, epochs=6, validation_split=0.2, verbose=0)
    assert history.history["val_acc"][-1] > 0.85
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    found = loaded.predict(inputs(X_TEST), verbose=0)
    assert np.mean(found.argmax(axis=1) == (X_TEST.prod(axis=1) > 0)) > 0.85
    np.testing.assert_array_equal(loaded.transform(inputs(X)), model.transform(inputs(X)))


@pytest.mark.parametrize(
    ("n_classes", "loss", "message"),
    [
        (None, "sparse_categorical_crossentropy", "need n_classes"),
        (None, keras.losses.BinaryCrossentropy(), "need n_classes"),
        (None, keras.losses.categorical_crossentropy, "need n_classes"),
        (None, ["sparse_categorical_crossentropy"], "need n_classes"),
        (3, "mse", "need n_classes, and the loss sparse"),
        (3, keras.losses.SparseCategoricalCrossentropy(from_logits=True), "from_logits=False"),
    ],
)
def test_a_loss_that_does_not_suit_the_head_is_named(n_classes, loss, message):
    with pytest.raises(ValueError, match=message):
        compiled(SKMHead(n_classes=n_classes), loss).fit(X, np.arange(len(X)) % 3)


def test_a_traced_function_does_not_go_on_with_an_old_support():
    model = compiled()
    model.fit(X, Y, epochs=0, verbose=0)
    traced = tf.function(lambda rows: model(rows), autograph=False)
    np.testing.assert_allclose(traced(X_TEST), model(X_TEST), atol=1e-6)
    model.fit(X, 1 - Y, epochs=0, verbose=0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="has a new support"):
        traced(X_TEST)


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_one_output_is_weighted_and_scored_row_by_row(shape):
    model = compiled(
        SKMHead(), "binary_crossentropy", weighted_metrics=["accuracy"], run_eagerly=len(shape) > 1
    )
    model.fit(X, Y.reshape(shape), verbose=0)
    p, weights = by_function(model), np.arange(77) / 38
    found = model.evaluate(X_TEST, Y_TEST, sample_weight=weights, verbose=0)
    accuracy = np.average((p > 0.5) == Y_TEST, weights=weights)
    assert found == pytest.approx([log_loss(Y_TEST, p, sample_weight=weights), accuracy], abs=1e-4)


def test_no_row_is_left_alone_in_a_batch_and_no_epoch_runs_out():
    model = compiled(SKMHead(), "mse")
    options = {"sample_weight": np.arange(201) < 65, "steps_per_epoch": 3, "verbose": 0}
    assert max(model.fit(X, 1000 + X[:, 0], epochs=3, **options).history["loss"]) < 2
    assert model.optimizer.iterations.numpy() == 9
    model.fit(X, X, verbose=0)  # and the next fit may have other targets
    assert model(X_TEST).shape == X_TEST.shape


def test_it_can_be_part_of_another_model(tmp_path):
    inner = compiled(SKMHead(), "mse")
    inner.fit(X, X, epochs=0, verbose=0)
    outer = keras.Sequential([keras.Input((2,)), inner, keras.layers.Dense(1)])
    outer.save(tmp_path / "outer.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "outer.keras")(X), outer(X))


@pytest.mark.parametrize("targets", [X[:, 0], X], ids=["one target", "two"])
def test_regression_under_mixed_precision(targets):
    keras.config.set_dtype_policy("mixed_float16")
    try:
        model = compiled(SKMHead(), "mse", run_eagerly=targets.ndim > 1)
    finally:
        keras.config.set_dtype_policy("float32")
    model.fit(X, 1e5 + targets, epochs=2, verbose=0)  # beyond the range of float16
    found = model.predict(X_TEST, verbose=0)
    assert found.shape == (len(X_TEST), *targets.shape[1:])
    np.testing.assert_allclose(found, by_function(model, X, 1e5 + targets), atol=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y + 1}, "from 0 to 1, got 2"),
        ({"y": Y[1:]}, "200 rows, but support has 201"),
        ({"x": X * np.nan}, "x must be finite"),
        ({"x": X[:, 0]}, "Invalid input shape"),
        ({"x": X[:, :1]}, "incompatible"),
        ({"x": [X, X[1:]]}, "differ in length"),
        ({"x": list(X)}, "holds 201 inputs"),
        (
            {
                "x": ROWS.batch(9).map(lambda *xy: tf.py_function(list, [xy[0]], "float32")),
                "y": None,
            },
            "output_signature",
        ),
        ({"x": iter([(X, Y)]), "y": None}, "a list_iterator and no y"),
        ({"x": ROWS, "y": None}, "must give batches"),
        ({"x": ROWS.batch(1), "y": None}, "hold one each"),
        ({"x": ROWS.batch(9).map(lambda x, y: x), "y": None}, "must give batches"),
        ({"x": ROWS.batch(9).repeat(), "y": None}, "must be finite"),
        ({"x": ENDLESS.batch(9), "y": None, "steps_per_epoch": 2}, "must be finite"),
        ({"x": ROWS.batch(9)}, "takes no y"),
        ({"class_weight": [1, 10]}, "class_weight must be a dict"),
        ({"class_weight": "balanced"}, "class_weight must be a dict"),
        ({"class_weight": {"rare": 10}}, "class_weight must be a dict"),
        ({"class_weight": {1: -1}}, r"class_weight\[1\] must be"),
        ({"y": np.eye(2)[Y]}, "leave n_classes out"),
        ({"y": 1 - Y, "validation_data": (X,) * 4}, "expected to be in format"),
        ({"sample_weight": np.arange(201) == 0}, "only 1 has any weight"),
        ({"batch_size": 1}, "batch_size must be"),
        ({"validation_split": 1.0}, "no rows"),
        ({"sample_weight": -Y}, "0 or more"),
    ],
)
def test_bad_input_is_named_and_keeps_the_support(model, arguments, message):
    before = model(X_TEST)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"x": X, "y": Y, "verbose": 0} | arguments)
    np.testing.assert_array_equal(model(X_TEST), before)


def test_misuse_is_named():
    with pytest.raises(ValueError, match="call fit first"):
        compiled().predict(X, verbose=0)
    with pytest.raises(TypeError, match="a Keras model and an SKMHead"):
        SKMModel(SKMHead(), keras.layers.Dense(2))
    unflattened = SKMModel(keras.layers.Dense(2), SKMHead())
    unflattened.compile(loss="mse")
    with pytest.raises(ValueError, match=r"one output \(rows, columns\)"):
        unflattened.fit(X[:, None], Y)


def test_validation_embeds_the_support_with_the_weights_that_a_callback_swaps_in():
    model, swap = compiled(), keras.callbacks.SwapEMAWeights()
    model.compile(keras.optimizers.Adam(0.03, use_ema=True), "sparse_categorical_crossentropy")
    run = model.fit(X, Y, epochs=3, validation_data=(X_TEST, Y_TEST), callbacks=[swap], verbose=0)
    at_the_end = model.evaluate(X_TEST, Y_TEST, verbose=0)  # which has the averaged weights
    assert run.history["val_loss"][-1] == pytest.approx(at_the_end, rel=1e-5)


def test_a_test_step_under_tf_function_cannot_predict_rows_from_each_other():
    class Own(keras.Model):
        def __init__(self):
            super().__init__()
            self.head = SKMHead(n_classes=2)

        @tf.function
        def test_step(self, data):
            return {"mean": tf.reduce_mean(self.head(list(data)))}

    with pytest.raises(ValueError, match="from each other's"):
        Own().test_step((tf.constant(X, tf.float32), tf.constant(Y)))
