import keras
import numpy as np
import pytest
import tensorflow as tf

import skm
from skm import SKMHead

RNG = np.random.default_rng(0)
QUERIES, SUPPORT = np.split(RNG.normal(size=(13, 3)).astype("f"), [4])
WEIGHTS = RNG.uniform(size=9).astype("f")


@pytest.mark.parametrize(
    ("targets", "options"),
    [
        (RNG.uniform(size=9), {}),
        (RNG.uniform(size=(9, 2)), {"prior": [0.1, 0.9], "epsilon": 0.5, "gamma": 3}),
        (np.arange(9) % 3, {"n_classes": 3, "epsilon": 0}),
    ],
)
def test_both_calls_match_the_functions(targets, options):
    head = SKMHead.from_config(SKMHead(**options).get_config())
    options = options | {"sample_weight": WEIGHTS}
    np.testing.assert_allclose(
        head([SUPPORT, targets], sample_weight=WEIGHTS),
        skm.leave_one_out_average(SUPPORT, targets, **options),
        atol=1e-5,
    )
    np.testing.assert_allclose(
        head([QUERIES, SUPPORT, targets], sample_weight=WEIGHTS),
        skm.kernel_average(QUERIES, SUPPORT, targets, **options),
        atol=1e-5,
    )


@pytest.mark.parametrize("line", [[0, 100, 300], [1, 1, 2]])
def test_gradient_is_finite_for_distant_and_for_identical_rows(line):
    points, labels = tf.Variable(np.float32(line)[:, None]), np.float32([0, 1, 0])
    with tf.GradientTape() as tape:
        loss = keras.losses.binary_crossentropy(labels, SKMHead(epsilon=0)([points, labels]))
    assert np.isfinite(loss)
    assert np.isfinite(tape.gradient(loss, points)).all()


def test_a_training_and_a_prediction_model_can_share_an_encoder(tmp_path):
    X, y = skm.make_ring(201, 2, random_state=0)  # leaves a last batch of one row
    X_test, y_test = skm.make_ring(77, 2, random_state=1)
    keras.utils.set_random_seed(0)
    encoder = keras.Sequential([keras.layers.Dense(20, "elu"), keras.layers.Dense(4)])
    head = SKMHead(n_classes=2)
    queries, rows, labels = keras.Input((2,)), keras.Input((2,)), keras.Input((), dtype="int32")
    training = keras.Model([rows, labels], head([encoder(rows), labels]))
    prediction = keras.Model(
        [queries, rows, labels], head([encoder(queries), encoder(rows), labels])
    )
    training.compile(keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy")
    training.fit([X, y], y, batch_size=50, epochs=30, verbose=0)

    expected = prediction([X_test, X, y]).numpy()
    assert np.mean(expected.argmax(axis=1) == y_test) > 0.85
    prediction.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded([X_test, X, y]), expected)


class Subclassed(keras.Model):
    """Keras does not tell it whether it is training."""

    def __init__(self):
        super().__init__()
        self.encoder, self.head = keras.layers.Dense(2), SKMHead()

    def call(self, inputs):
        return self.head([self.encoder(inputs[0]), inputs[1]])


@pytest.mark.parametrize("is_eager", [False, True])
@pytest.mark.parametrize("is_functional", [False, True])
def test_a_bare_head_trains_but_reports_no_validation_score(is_functional, is_eager):
    model, rows = Subclassed(), [SUPPORT, WEIGHTS[:, None]]
    if is_functional:
        inputs = [keras.Input((3,)), keras.Input((1,))]
        model = keras.Model(inputs, model.call(inputs))
    model.compile(loss="mse", run_eagerly=is_eager)
    with pytest.raises(ValueError, match="use SKMModel"):
        model.fit(rows, WEIGHTS, validation_data=(rows, WEIGHTS), verbose=0)
    assert model.optimizer.iterations.numpy() == 1
    with pytest.raises(ValueError, match="use SKMModel"):
        model.predict(rows, verbose=0)
    np.testing.assert_array_equal(model(rows, training=False), model(rows))


def test_a_function_whose_name_only_ends_like_a_step_of_keras_may_call_it():
    def latest_step():
        return SKMHead()([SUPPORT, WEIGHTS])

    expected = skm.leave_one_out_average(SUPPORT, WEIGHTS)
    np.testing.assert_allclose(latest_step(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (SUPPORT, r"takes \[embeddings, targets\]"),
        ([SUPPORT, np.zeros(4)], "targets has 4 rows, but support has 9"),
        ([QUERIES[:, :2], SUPPORT, np.zeros(9)], "equal columns"),
        ([QUERIES, SUPPORT[:0], np.zeros(0)], "support is empty"),
    ],
)
def test_bad_inputs_are_named(inputs, message):
    with pytest.raises(ValueError, match=message):
        SKMHead()(inputs)


def test_bad_values_are_named():
    with pytest.raises(ValueError, match=r"gamma .* got 0"):
        SKMHead(gamma=0)
    with pytest.raises(ValueError, match=r"sample_weight .* got -1"):
        SKMHead()([SUPPORT, np.zeros(9)], sample_weight=-np.ones(9))
    with pytest.raises(ValueError, match="from 0 to 1, got -1"):
        SKMHead(n_classes=2)([SUPPORT, -np.ones(9)])
