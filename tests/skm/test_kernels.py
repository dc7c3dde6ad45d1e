"""Every path that evaluates a kernel, held to one float64 reference."""

import gc
import pickle
from unittest import mock

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy.spatial.distance import cdist

import skm
from skm import head
from skm.engine import tiles
from skm.engine.arguments import kernel_function
from skm.post import skm_loss
from skm_extras.blend import recipes

# K from γ and the plain distance, written apart from the library's table.
FORMULAS = {
    "gaussian": lambda gamma, r: np.exp(-gamma * r**2),
    "laplace": lambda gamma, r: np.exp(-gamma * r),
    "student": lambda gamma, r: (1 + r**2) ** -gamma,
}
GAMMA = 0.7
RNG = np.random.default_rng(0)
# Far from the origin, with two pairs of rows at zero distance, and queries on top of rows.
POINTS = (20 + RNG.normal(size=(22, 4)))[[0, 1, *range(22)]].astype("f").astype(float)
QUERIES = np.vstack([POINTS[:3], POINTS[3:8] + 0.25]).astype("f").astype(float)
LABELS, WEIGHTS = np.arange(24) % 3, RNG.uniform(0.5, 2, 24)
VALUES = RNG.normal(size=(24, 2))
ONE_HOT = np.eye(3)[LABELS]


def student(squared, xp):
    return 0.5 * xp.log((1 + squared) ** 2)


@pytest.fixture(params=["gaussian", "laplace", "a function", "an edited gaussian"])
def kernel(request, monkeypatch):
    """The kernel to pass, and the formula that it should then follow."""
    if request.param in FORMULAS:
        return request.param, FORMULAS[request.param]
    if request.param == "a function":
        return student, FORMULAS["student"]
    monkeypatch.setitem(head.KERNELS, "gaussian", student)
    return "gaussian", FORMULAS["student"]


def weights_of(formula, queries, points, gamma=GAMMA, weights=WEIGHTS):
    """wᵢK for each query, or with no queries for each row from the others."""
    if queries is None:
        return weights_of(formula, points, points, gamma, weights) * (1 - np.eye(len(points)))
    return weights * formula(gamma, cdist(queries, points))


def reference(weights, targets, epsilon=0.0, prior=0.0):
    return (epsilon * prior + weights @ targets) / (epsilon + weights.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("convert", [np.asarray, tf.constant], ids=["arrays", "tensors"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-11), ("float32", 1e-5)])
def test_the_averages(kernel, convert, dtype, tolerance):
    name, formula = kernel
    queries, points = (convert(rows.astype(dtype)) for rows in (QUERIES, POINTS))
    options = {"kernel": name, "gamma": GAMMA, "epsilon": 0.1, "prior": 0.3}
    found = skm.kernel_average(queries, points, VALUES, sample_weight=WEIGHTS, **options)
    expected = reference(weights_of(formula, QUERIES, POINTS), VALUES, 0.1, 0.3)
    np.testing.assert_allclose(found, expected, atol=tolerance)
    found = skm.leave_one_out_average(points, VALUES, sample_weight=WEIGHTS, **options)
    expected = reference(weights_of(formula, None, POINTS), VALUES, 0.1, 0.3)
    np.testing.assert_allclose(found, expected, atol=tolerance)


def test_a_sample_of_every_row_with_many_classes(kernel):
    name, formula = kernel
    options = {"support_size": 24, "stratified": True, "n_classes": 20, "epsilon": 0}
    found = skm.bootstrap_average(QUERIES, POINTS, LABELS, kernel=name, gamma=GAMMA, **options)
    expected = reference(weights_of(formula, QUERIES, POINTS, weights=1), np.eye(20)[LABELS])
    np.testing.assert_allclose(found, expected, atol=1e-11)


def test_a_query_whose_weights_underflow(kernel):
    name, formula = kernel
    far = POINTS[:1] + (7 if formula is FORMULAS["gaussian"] else 200)
    weights = weights_of(formula, far, POINTS, gamma=1.5 if name == "laplace" else 3, weights=1)
    options = {"kernel": name, "gamma": 1.5 if name == "laplace" else 3, "epsilon": 0}
    found = skm.kernel_average(far.astype("f"), POINTS.astype("f"), VALUES, **options)
    np.testing.assert_allclose(found, reference(weights, VALUES), atol=1e-4)


@pytest.mark.parametrize("scale", [1e-25, 1e20])
def test_float32_points_may_have_any_scale(scale):
    options = {"kernel": "laplace", "gamma": 1 / scale, "epsilon": 0}
    found = skm.kernel_average(np.float32([0]), np.float32([0, scale]), [0, 1], **options)
    assert found == pytest.approx([1 / (1 + np.e)])


def test_the_layer_and_the_model(kernel):
    name, formula = kernel
    layer = skm.SKMHead.from_config(skm.SKMHead(GAMMA, 0, None, 3, name).get_config())
    found = layer([POINTS, LABELS], sample_weight=WEIGHTS)
    np.testing.assert_allclose(
        found, reference(weights_of(formula, None, POINTS), ONE_HOT), atol=1e-5
    )
    model = skm.SKMModel(keras.layers.Identity(), layer)
    model.compile(loss="sparse_categorical_crossentropy")
    model.fit(POINTS, LABELS, epochs=0, sample_weight=WEIGHTS, verbose=0)
    expected = reference(weights_of(formula, QUERIES, POINTS), ONE_HOT)
    np.testing.assert_allclose(model.predict(QUERIES, verbose=0), expected, atol=1e-5)


def loss_cases(name, formula):
    """Each loss as a function of float32 points, beside its reference on float64 points."""
    labels, weights = tf.constant(LABELS, tf.int32), tf.constant(WEIGHTS, tf.float32)
    groups, values = tf.range(24), tf.constant(VALUES, tf.float32)
    settings = {
        "kernel": kernel_function(name),
        "epsilon": 0.1,
        "prior": 1 / 3,
        "leave_one_out": 1,
    }
    settings["gamma"] = GAMMA

    def log_loss(z, epsilon=0.0):
        p = reference(weights_of(formula, None, z), ONE_HOT, epsilon, 1 / 3)
        return np.average(-np.log(p[range(24), LABELS]), weights=WEIGHTS)

    def log_squared_error(z):
        errors = np.square(reference(weights_of(formula, None, z), VALUES) - VALUES)
        return np.log(np.average(errors.mean(axis=1), weights=WEIGHTS) + recipes.VARIANCE_FLOOR) / 2

    return [
        (lambda z: skm_loss(z, labels, weights, settings), lambda z: log_loss(z, 0.1)),
        (
            lambda z: recipes.class_loss(z, (labels, groups), weights, settings),
            log_loss,
        ),
        (
            lambda z: recipes.regression_loss(z, (values, groups), weights, settings),
            log_squared_error,
        ),
    ]


def test_the_losses_and_their_gradients(kernel):
    direction = np.random.default_rng(1).normal(size=POINTS.shape)
    for loss, expected in loss_cases(*kernel):
        z = tf.constant(POINTS, tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(z)
            value = loss(z)
        assert value.numpy() == pytest.approx(expected(POINTS), abs=1e-5)
        # A central difference sees no slope at the tip of the Laplace kernel, and nor should we.
        slope = (expected(POINTS + 1e-6 * direction) - expected(POINTS - 1e-6 * direction)) / 2e-6
        assert np.sum(tape.gradient(value, z) * direction) == pytest.approx(slope, abs=1e-4)


def test_the_posts_skm(kernel):
    name, formula = kernel
    model = skm.post_skm(0, kernel=name).set_params(gamma=GAMMA, epochs=2, dropout=0.0)
    model = pickle.loads(pickle.dumps(model.fit(POINTS - 20, LABELS, WEIGHTS)))
    weights = weights_of(formula, model.transform(QUERIES - 20), model.transform(POINTS - 20))
    expected = reference(weights / WEIGHTS.mean(), ONE_HOT, model.epsilon, 1 / 3)
    np.testing.assert_allclose(model.predict_proba(QUERIES - 20), expected, atol=1e-5)


@pytest.mark.parametrize("kind", [skm.SKMClassifier, skm.SKMRegressor])
def test_the_estimators(kernel, kind):
    name, formula = kernel
    y, targets = (LABELS, ONE_HOT) if kind is skm.SKMClassifier else (VALUES, VALUES)
    model = kind("linear", kernel=name, steps=5, random_state=0).fit(POINTS, y, WEIGHTS)
    model = pickle.loads(pickle.dumps(model))
    inputs, shares, logs = model.preprocessor_(pd.DataFrame(QUERIES)), 0, 0
    for m in model.members_:
        weights = weights_of(formula, m.embed(inputs), m.support.points, m.gamma) / WEIGHTS.mean()
        shares += m.share * reference(weights, np.eye(24))
        logs += m.share * np.log(weights.sum(axis=1))
    found = getattr(model, "predict_proba", model.predict)(QUERIES)
    np.testing.assert_allclose(found, shares @ targets, atol=1e-11)
    why = model.explain(QUERIES, 24).pivot(index="query", columns="row", values="weight")
    np.testing.assert_allclose(why, shares, atol=1e-11)
    np.testing.assert_allclose(model.total_weight(QUERIES), np.exp(logs), rtol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        skm.post_skm(0).set_params(epochs=2, dropout=0.0),
        skm.SKMClassifier("linear", steps=5, random_state=0),
    ],
    ids=["post", "blend"],
)
def test_the_kernel_reaches_training(model):
    def trained(name):
        fitted = model.set_params(kernel=name).fit(POINTS - 20, LABELS)
        return (fitted.members_[0].weights if hasattr(fitted, "members_") else fitted.weights_)[0]

    assert np.abs(trained("gaussian") - trained("laplace")).max() > 1e-3


@pytest.mark.parametrize(
    "use",
    [
        lambda name: skm.kernel_average([0], [0], [0], kernel=name),
        lambda name: skm.SKMHead(kernel=name),
        lambda name: skm.post_skm(kernel=name).fit(POINTS, LABELS),
        lambda name: skm.SKMRegressor(kernel=name).fit(POINTS, VALUES),
    ],
)
@pytest.mark.parametrize("name", ["rbf", None, ["laplace"]])
def test_an_unknown_kernel_is_named_with_the_choices(use, name):
    with pytest.raises(ValueError, match=r"kernel must be one of .*'gaussian', 'laplace'\), got"):
        use(name)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda squared, xp: xp.exp(-squared), "rises from 0"),
        (lambda squared, xp: -squared, "rises from 0"),
        (lambda squared: squared, r"a function of \(squared, xp\)"),
        (lambda squared, xp: squared / squared.max(), "only arithmetic"),
        (lambda squared, xp: xp.where(squared > 1, 1, squared), "it uses greater"),
    ],
)
def test_a_function_that_is_no_kernel_is_refused(function, message):
    with pytest.raises(ValueError, match=message):
        skm.post_skm(kernel=function).fit(POINTS, LABELS)
    with pytest.raises(ValueError, match=message):
        pickle.dumps(skm.SKMClassifier(kernel=function))


def test_a_fitted_model_keeps_its_kernel_when_the_functions_variables_change():
    def scaled(squared, xp):
        return scale * squared

    scale, (X, y) = 2.0, skm.make_ring(30, 2, random_state=0)
    post = skm.post_skm(0, kernel=scaled).set_params(epochs=1).fit(X, y)
    head = skm.SKMHead(kernel=scaled)
    expected = post.predict_proba(X), head([X, y]).numpy()
    scale = 50.0
    restored = pickle.loads(pickle.dumps(post))
    np.testing.assert_equal((restored.predict_proba(X), head([X, y]).numpy()), expected)


def test_a_kernel_function_is_traced_once_for_all_fits():
    def fit():
        model = skm.post_skm(0, kernel=lambda squared, xp: xp.log1p(squared / 3))
        model.set_params(epochs=2).fit(POINTS, LABELS).predict(POINTS)
        gc.collect()

    fit()
    with mock.patch.object(head, "log_weights", wraps=head.log_weights) as traced:
        fit()
    assert traced.call_count == 0


def test_a_model_whose_kernel_is_a_lambda_is_saved_without_it(tmp_path):
    """pickle cannot store a lambda, and Keras would refuse to load one."""
    own, X = {"kernel": lambda squared, xp: xp.log1p(squared / 2)}, POINTS - 20
    models = [
        skm.post_skm(0, **own).set_params(epochs=2).fit(X, LABELS),
        skm.SKMClassifier("linear", steps=5, **own).fit(X, LABELS),
    ]
    machine = skm.SKMModel(keras.layers.Dense(2), skm.SKMHead(n_classes=3, **own))
    machine.compile(loss="sparse_categorical_crossentropy")
    machine.fit(X, LABELS, epochs=0, verbose=0)
    machine.save(tmp_path / "model.keras")
    expected = [*(model.predict_proba(X) for model in models), machine(X).numpy()]
    found = [model.predict_proba(X) for model in pickle.loads(pickle.dumps(models))]
    found.append(keras.saving.load_model(tmp_path / "model.keras")(X))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("gpus", [["a GPU"], []], ids=["seen", "unseen"])
def test_a_gpus_rounded_products_reach_no_result(gpus, monkeypatch):
    """We emulate TF32. With the GPU hidden from the library, the same checks must fail."""
    matmul = tf.matmul

    def rounded(x):
        x = tf.convert_to_tensor(x)
        if x.dtype != tf.float32:
            return x
        return tf.bitcast(tf.bitwise.bitwise_and(tf.bitcast(x, tf.int32), -(2**13)), tf.float32)

    monkeypatch.setattr(tf, "matmul", lambda a, b, **kw: matmul(rounded(a), rounded(b), **kw))
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: gpus)
    monkeypatch.setattr(tiles, "_tile_sums", tf.function(tiles._tile_sums.python_function))
    points, formula = POINTS.astype("f"), FORMULAS["gaussian"]
    expected = reference(weights_of(formula, None, POINTS, 1, 1), VALUES)
    regression_loss, exact = loss_cases("gaussian", formula)[-1]
    errors = [
        np.abs(skm.leave_one_out_average(points, VALUES, epsilon=0) - expected).max(),
        np.abs(skm.SKMHead(epsilon=0)([points, VALUES]) - expected).max(),
        abs(regression_loss(points) - exact(POINTS)),
    ]
    assert [float(error) < 1e-5 for error in errors] == [bool(gpus)] * 3


@pytest.mark.parametrize(
    "kernel",
    [
        lambda s, xp: s / (1 + xp.median(s)),
        lambda s, xp: s / (1 + xp.mean(s)),
        lambda s, xp: s * xp.size(s),
        lambda s, xp: xp.cumsum(s),
    ],
)
def test_a_kernel_that_is_no_function_of_one_distance_is_refused(kernel):
    with pytest.raises(ValueError, match="applies only arithmetic"):
        skm.kernel_average(QUERIES, POINTS, np.arange(24), kernel=kernel)


@pytest.mark.parametrize("kind", [keras.Variable, tf.Variable])
@pytest.mark.parametrize(
    "use",
    [lambda s, v, xp: s * v, lambda s, v, xp: v * s, lambda s, v, xp: xp.exp(v) * s],
)
def test_a_kernel_with_a_variable_is_refused_with_the_way(kind, use):
    scale = kind(2.0)
    with pytest.raises(ValueError, match="subclass SKMHead"):
        skm.SKMHead(kernel=lambda s, xp: use(s, scale, xp))
