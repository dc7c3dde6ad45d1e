"""What the estimators predict, and what they accept."""

import gc
import pickle
import random

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import skm
from skm import SKMClassifier, SKMRegressor
from skm._backend import keras
from skm_extras.datasets.images import load_digits
from skm_study.rivals.twins import LinearTwin, SoftmaxTwin

X, Y = skm.make_ring(400, 4, random_state=0)
X_TEST, Y_TEST = skm.make_ring(600, 4, random_state=1)
CANNOT_HOLD = {
    "check_sample_weight_equivalence_on_dense_data": "random batches follow the rows' order"
}


def quick(kind=SKMClassifier, **settings):
    return kind(**{"encoder": ["scales", "mlp"], "steps": 40, "random_state": 0} | settings)


@pytest.fixture(scope="module")
def model():
    return SKMClassifier(random_state=0).fit(X, Y)


@parametrize_with_checks(
    [kind(("scales", "periodic"), steps=8) for kind in (SKMClassifier, SKMRegressor)],
    expected_failed_checks=lambda _: CANNOT_HOLD,
    xfail_strict=True,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_default_finds_the_ring_among_fifty_columns():
    wide, labels = skm.make_ring(2000, 50, random_state=0)
    fitted = SKMClassifier(random_state=0).fit(wide[:1000], labels[:1000])
    assert fitted.score(wide[1000:], labels[1000:]) > 0.93


def test_a_prediction_does_not_depend_on_the_other_queries(model):
    together = model.predict_proba(X_TEST[:7])
    singly = np.vstack([model.predict_proba(row[None]) for row in X_TEST[:7]])
    assert singly == pytest.approx(together, abs=1e-9)
    assert model.predict_proba(X_TEST[6::-1])[::-1] == pytest.approx(together, abs=1e-9)


def test_units_offsets_and_a_constant_column_change_nothing(model):
    def changed(rows):
        return np.column_stack([np.full(len(rows), 0.1), 1000 * rows + 1e6])

    again = clone(model).fit(changed(X), Y)
    assert np.mean(again.predict(changed(X_TEST)) == model.predict(X_TEST)) > 0.98


def test_one_wild_cell_does_not_hide_its_column():
    wild = X.copy()
    wild[0, 0] = 1e12
    assert quick(steps=100).fit(wild, Y).score(X_TEST, Y_TEST) > 0.9


def test_a_column_that_spans_many_orders_of_magnitude_is_usable():
    fitted = quick(steps=100).fit(np.exp(2 * X), Y)
    assert fitted.score(np.exp(2 * X_TEST), Y_TEST) > 0.85


def test_explain_gives_the_weights_of_the_prediction(model):
    why = model.explain(X_TEST[:3], n_rows=10_000)
    assert len(why) == 3 * len(X)
    assert (why.target == Y[why.row]).all()
    assert why.groupby("query").weight.sum().to_numpy() == pytest.approx(1)
    voted = (why.weight * why.target).groupby(why["query"]).sum()
    assert voted.to_numpy() == pytest.approx(model.predict_proba(X_TEST[:3])[:, 1])
    assert why.groupby("query").head(5).row.tolist() == model.explain(X_TEST[:3]).row.tolist()
    assert why[why["query"] == 0].weight.is_monotonic_decreasing


def test_the_total_weight_shows_a_distant_query(model):
    assert np.median(model.total_weight(X_TEST)) > 0.5
    far = np.array([[30.0, 30, 0, 0], [1e300, 0, 0, 0]])
    assert model.total_weight(far).max() < 1e-6
    assert model.predict_proba(far).sum(axis=1) == pytest.approx(1)


def test_one_member_agrees_with_kernel_average():
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(X))
    fitted = quick(encoder=dense()).fit(X, Y, weights)
    embedded = fitted.transform(X_TEST), fitted.transform(X)
    expected = skm.kernel_average(*embedded, Y, epsilon=0, sample_weight=weights, n_classes=2)
    assert fitted.predict_proba(X_TEST) == pytest.approx(expected, abs=1e-6)


def messy(rows):
    frame = pd.DataFrame({"x": rows[:, 0], "side": np.where(rows[:, 1] > 0, "up", "down")})
    frame["count"] = pd.array(np.round(rows[:, 2]), "Int64")
    frame["kind"] = pd.Categorical(rows[:, 3] > 0)
    frame["day"] = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(rows[:, 3], "D")
    frame["empty"] = np.nan
    frame.loc[::20, ["x", "side", "count", "kind", "day"]] = None
    return frame, np.where((rows[:, 0] > 0) == (rows[:, 1] > 0), "même", "other")


def test_text_dates_missing_cells_and_new_categories():
    fitted = quick().fit(*messy(X))
    frame, labels = messy(X_TEST)
    assert fitted.score(frame, labels) > 0.9
    with pytest.warns(UserWarning, match="column 'side' of X holds values that were unseen"):
        assert np.isfinite(fitted.predict_proba(frame.assign(side="sideways", count=None))).all()
    with pytest.raises(ValueError, match="column 'x' of X held numbers in training"):
        fitted.predict(frame.assign(x="many"))


@pytest.mark.parametrize(
    "convert",
    [lambda days: days.dt.date, lambda days: days.dt.to_period("D")],
    ids=["date", "period"],
)
def test_any_kind_of_date_is_a_number(convert):
    days = pd.Series(pd.date_range("2020-01-01", periods=200))
    fitted = quick().fit(convert(days).to_frame()[::2], np.arange(100) < 50)
    assert fitted.score(days.to_frame()[1::2], np.arange(100) < 50) > 0.95


@pytest.mark.parametrize(
    ("written", "read"), [(["TRUE", "FALSE"], [True, False]), (["0123", "0456"], [123, 456])]
)
def test_a_category_is_known_however_it_was_read(written, read):
    frame = pd.DataFrame({"a": written * 20, "blank": pd.Series([None] * 40, dtype=object)})
    fitted = quick().fit(frame, [0, 1] * 20)
    assert fitted.predict(pd.DataFrame({"a": read, "blank": "text"})).tolist() == [0, 1]


def test_a_keras_encoder_gets_sequences_as_they_are_and_may_hold_a_lambda():
    layers = [keras.layers.Conv1D(3, 2), keras.layers.Lambda(lambda x: x[:, 0])]
    fitted = quick(encoder=keras.Sequential(layers), steps=2).fit(X.reshape(-1, 2, 2), Y)
    queries = X_TEST.reshape(-1, 2, 2)
    assert np.array_equal(
        pickle.loads(pickle.dumps(fitted)).predict(queries), fitted.predict(queries)
    )


def test_a_list_keeps_its_numbers_beside_its_text():
    rows = [[value, "a"] for value in X[:, 0]]
    assert quick().fit(rows, X[:, 0] > 0).predict([[-1.5, "a"], [1.5, "b"]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, (np.where(X > 2, np.inf, X), Y), "infinity, in row"),
        ({}, (X, 0 * Y), "one class"),
        ({}, (X, Y, Y), "one class with any weight"),
        ({}, (X, X[:, 0]), "Use SKMRegressor"),
        ({}, (X, np.where(Y, "a", None)), "no label for row"),
        ({}, (X, Y[1:]), "400 rows, but y has 399"),
        ({}, (X, Y, None, 0 * Y), "groups holds 1, but 3"),
        ({}, (X, Y, None, Y), "groups holds 2, but 3"),
        ({}, (X, Y, None, Y[1:]), "groups has shape"),
        ({"encoder": "deep"}, (X, Y), "got 'deep'"),
        ({"encoder": skm.ConvEncoder()}, (X, Y), "takes images"),
        ({"steps": 0}, (X, Y), "steps must be"),
        ({"sampling": "even"}, (X, Y), "got 'even'"),
        ({"class_weight": {0: -1}}, (X, Y), "class_weight must be"),
    ],
)
def test_bad_input_is_named_and_leaves_the_earlier_fit_whole(model, settings, arguments, message):
    used = model.with_support(X, Y).set_params(**settings)
    with pytest.raises(ValueError, match=message):
        used.fit(*arguments)
    assert np.array_equal(used.predict_proba(X_TEST[:5]), model.predict_proba(X_TEST[:5]))


def test_too_few_columns_are_refused(model):
    with pytest.raises(ValueError, match=r"3 features, but .* 4"):
        model.predict(X_TEST[:, :3])


def test_a_rate_that_diverges_is_an_error():
    with pytest.raises(FloatingPointError, match="learning_rate"):
        quick(learning_rate=1e20).fit(X, Y)


def test_a_row_of_weight_zero_is_absent_but_keeps_its_place():
    weights = np.arange(len(X)) >= 100
    weighted, cut = quick().fit(X, Y, weights), quick().fit(X[100:], Y[100:])
    assert np.array_equal(weighted.predict_proba(X_TEST), cut.predict_proba(X_TEST))
    assert weighted.explain(X_TEST).row.equals(cut.explain(X_TEST).row + 100)


def test_class_weights_are_sample_weights():
    by_class = quick(class_weight={0: 1, 1: 5}).fit(X, Y).predict_proba(X_TEST)
    assert np.array_equal(by_class, quick().fit(X, Y, 1 + 4 * Y).predict_proba(X_TEST))
    assert by_class[:, 1].mean() > quick().fit(X, Y).predict_proba(X_TEST)[:, 1].mean()


def test_groups_keep_a_model_from_learning_who_is_who():
    """Five visits of each patient share their label, and their values in the useless columns."""
    rng = np.random.default_rng(0)
    patients = rng.normal(size=(560, 9))
    labels = patients[:, 0] + 0.5 * rng.normal(size=560) > 0
    groups = np.arange(60).repeat(5)
    visits = patients[groups] + 0.02 * rng.normal(size=(300, 9))
    told, untold = (quick().fit(visits, labels[groups], groups=each) for each in (groups, None))
    assert told.score(patients[60:], labels[60:]) > untold.score(patients[60:], labels[60:]) + 0.03


def test_several_targets_count_alike_whatever_their_units():
    def targets(rows):
        return np.column_stack([1e6 * rows[:, 0] + 1e9, 1e-3 * np.sin(rows[:, 1])])

    fitted = quick(SKMRegressor).fit(X, targets(X))
    assert fitted.score(X_TEST, targets(X_TEST)) > 0.9
    assert list(fitted.explain(X_TEST[:1])) == ["query", "row", "weight", "target_0", "target_1"]


def test_a_seed_repeats_and_touches_nothing_else():
    states = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first = quick().fit(X, Y)
    before = first.predict_proba(X_TEST)
    other = quick(random_state=1).fit(X, Y)
    assert not np.array_equal(other.predict_proba(X_TEST), before)
    assert np.array_equal(quick().fit(X, Y).predict_proba(X_TEST), before)
    assert np.array_equal(first.predict_proba(X_TEST), before)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == states  # noqa: NPY002


def test_a_search_gives_the_same_in_two_processes():
    pipeline = make_pipeline(StandardScaler(), quick(encoder="scales"))
    grid = {"skmclassifier__steps": [5, 20]}
    one, two = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(X, Y) for n in (1, 2))
    assert np.array_equal(one.cv_results_["mean_test_score"], two.cv_results_["mean_test_score"])


def test_memory_levels_off_even_when_shapes_change():
    def resident_after(sizes):
        for size in sizes:
            quick(encoder="mlp", steps=2).fit(X[: 50 + size, : 2 + size % 3], Y[: 50 + size])
        gc.collect()
        return psutil.Process().memory_info().rss

    warm = resident_after(range(20))
    assert resident_after(range(20, 120)) - warm < 20e6


def test_a_progress_bar_comes_only_on_request(capsys):
    quick().fit(X, Y)
    assert "Training" not in capsys.readouterr().err
    quick(verbose=True).fit(X, Y)
    assert "240/240" in capsys.readouterr().err


def dense():
    def layer(units, activation=None):
        return keras.layers.Dense(units, activation, kernel_initializer=start)

    start = keras.initializers.GlorotUniform(0)
    middle = keras.layers.BatchNormalization(momentum=0.8), keras.layers.Dropout(0.05, seed=0)
    return keras.Sequential([layer(32, "elu"), *middle, layer(4)])


def test_a_keras_encoder_learns_and_is_left_as_it_was():
    encoder = dense()
    encoder.build((None, 4))
    before = encoder.get_weights()
    fitted = SKMClassifier(encoder, random_state=0).fit(X, Y)
    assert fitted.score(X_TEST, Y_TEST) > 0.85
    assert fitted.transform(X_TEST).shape == (len(X_TEST), 4)
    assert all(map(np.array_equal, before, encoder.get_weights()))
    with pytest.raises(ValueError, match=r"cannot take rows of shape \(3,\)"):
        clone(fitted).fit(X[:, :3], Y)


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame])
def test_a_pretrained_encoder_gets_its_columns_untouched(convert):
    pixels = np.random.default_rng(0).integers(17, size=(60, 64), dtype=np.uint8)
    pixels[:, :3] = 0
    encoder = keras.Sequential([keras.Input((64,)), keras.layers.Dense(3)])
    model = quick(encoder=encoder, steps=1, learning_rate=1e-30)
    with pytest.raises(ValueError, match="preprocess=False"):
        model.fit(convert(pixels), Y[:60])
    model.set_params(preprocess=False).fit(convert(pixels), Y[:60])
    np.testing.assert_allclose(model.transform(convert(pixels)), encoder(pixels), atol=1e-4)
    with pytest.raises(ValueError, match="X must be finite"):
        model.predict(convert(pixels * np.nan))


def test_the_named_encoders_can_skip_preprocessing_too():
    assert quick(preprocess=False, steps=100).fit(X, Y).score(X_TEST, Y_TEST) > 0.9


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16", "float64"])
def test_a_keras_encoder_may_have_another_precision(policy):
    start = keras.initializers.GlorotUniform(0)
    layer = keras.layers.Dense(2, kernel_initializer=start, dtype=policy)
    fitted = quick(encoder=keras.Sequential([layer]), learning_rate=0.1).fit(X, X[:, 0] > 0)
    assert fitted.score(X_TEST, X_TEST[:, 0] > 0) > 0.93


def test_a_conv_encoder_takes_on_digits_that_it_never_saw():
    images, digits = load_digits()
    seen = np.flatnonzero(digits < 7)[::4]
    encoder = skm.ConvEncoder(filters=8)
    fitted = SKMClassifier(encoder, steps=80, batch_size=50, random_state=0)
    fitted.fit(images[seen], digits[seen])
    new = np.flatnonzero(digits >= 7)
    extended = fitted.with_support(images[new[::20]], digits[new[::20]])
    assert extended.classes_.tolist() == [7, 8, 9]
    assert extended.score(images[new[1::5]], digits[new[1::5]]) > 0.75
    assert fitted.score(images[seen + 1], digits[seen + 1]) > 0.9
    with pytest.raises(ValueError, match=r"shape \(20, 28\), but .* \(28, 28\)"):
        fitted.predict(images[:2, :20])


@pytest.mark.parametrize("kind", ["large images", "unscaled pixels"])
def test_rows_are_not_flung_too_far_apart_to_learn(kind):
    images, digits = load_digits()
    layer = keras.layers.Dense(16, kernel_initializer=keras.initializers.GlorotUniform(0))
    fitted = SKMClassifier(keras.Sequential([keras.layers.Flatten(), layer]), random_state=0)
    if kind == "large images":
        images = images.repeat(3, axis=1).repeat(3, axis=2)
        fitted.set_params(encoder=skm.ConvEncoder(12), steps=100, batch_size=32)
    assert fitted.fit(images[::5], digits[::5]).score(images[1::10], digits[1::10]) > 0.8


def test_auto_stratifies_only_when_random_draws_would_fail():
    rng = np.random.default_rng(0)
    labels = np.arange(300).repeat(3)
    rows = rng.normal(size=(300, 4))[labels] + 0.1 * rng.normal(size=(900, 4))

    def predictions(X, y, sampling):
        model = quick(encoder="linear", steps=5, sampling=sampling, support_size=320)
        return model.fit(X, y).predict_proba(X[:9])

    for data, expected in [((rows, labels), "stratified"), ((X, Y), "random")]:
        same = [
            s
            for s in ("random", "stratified")
            if np.array_equal(predictions(*data, s), predictions(*data, "auto"))
        ]
        assert same == [expected]


def test_a_stratified_support_keeps_the_classes_shares():
    labels = np.arange(len(X)) < 40
    fitted = quick(support_size=40, sampling="stratified").fit(np.zeros((len(X), 1)), labels)
    assert labels[fitted.support_].sum() == 20
    assert fitted.predict_proba([[0]])[0] == pytest.approx([0.9, 0.1])


def test_the_twins_learn_and_use_no_support():
    classifier = quick(SoftmaxTwin, steps=150).fit(X, X[:, 0] * X[:, 1] > 0)
    assert classifier.score(X_TEST, X_TEST[:, 0] * X_TEST[:, 1] > 0) > 0.9
    assert np.array_equal(classifier.with_support(X, Y > 0).predict(X), classifier.predict(X))
    regressor = quick(LinearTwin).fit(X, 5 * X[:, 0] + 100)
    assert regressor.score(X_TEST, 5 * X_TEST[:, 0] + 100) > 0.95
