"""Save a tiny model of every public kind, with its answers, in the current format.

    python tests/saved/write.py tests/saved/format_<n>

Run it once for each new format. The files of a released format are never written again.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import skm
from skm import baselines, svm
from skm._backend import keras

X, Y = skm.make_ring(60, 4, random_state=0)
NAMES = np.where(Y, "yes", "no")
IMAGES = np.random.default_rng(0).integers(256, size=(60, 8, 8), dtype=np.uint8)
# The queries are the first rows: they reach a missing value, a long tail and an outlier.
TABLE = pd.DataFrame({"a": X[:, 0], "skewed": np.exp(3 * X[:, 1]), "text": NAMES})
TABLE["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(60), "D")
TABLE.loc[0, ["a", "text"]], TABLE.loc[1, "a"] = None, 9.0
METHODS = ("predict", "predict_proba", "decision_function", "transform", "total_weight")


def inputs(kind):
    return {"ring": X, "table": TABLE, "images": IMAGES}[kind]


def answers(model, kind):
    rows = inputs(kind)[:6]
    found = {name: getattr(model, name)(rows) for name in METHODS if hasattr(model, name)}
    if hasattr(model, "predict_quantiles"):
        found["predict_quantiles"] = model.predict_quantiles(rows, [0.1, 0.5, 0.9])
    return found


def keras_encoder():
    normalization = keras.layers.Normalization()
    normalization.adapt(3 * X + 1)
    layers = [keras.layers.BatchNormalization(), keras.layers.Dropout(0.1), keras.layers.Dense(3)]
    return keras.Sequential([keras.Input((4,)), normalization, *layers])


def estimators():
    """By name: the estimator, the kind of rows that it is fitted on, and their targets."""
    few = {"steps": 3, "support_size": 12, "random_state": 0}
    network = skm.post_network(0).set_params(epochs=2, width=5, depth=1, penalty=0.01)
    post = skm.post_skm(0).set_params(epochs=2, width=5, gamma=2.0, keep_epochs=True)
    on_the_ring = {
        "post_skm": post,
        "post_network": network,
        "keras_encoder": skm.SKMClassifier(keras_encoder(), **few),
        "tuned_svc": baselines.TunedSVC(),
        "network_plus_svc": baselines.network_plus_svc(network),
        "network_svc_bag": baselines.NetworkSVCBag(network, 2),
        "rbf_network": baselines.RBFNetwork(5, random_state=0),
        "least_squares": baselines.LeastSquaresKernel(),
        "raw_kernel_average": baselines.RawKernelAverage(),
        "tuned_neighbours": baselines.tuned_neighbours(),
        "nca": baselines.nca_classifier(random_state=0),
        "svm": svm.SVMClassifier(),
        "primal_perceptron": svm.PrimalPerceptron(3),
        "dual_perceptron": svm.DualPerceptron("rbf"),
        "quadric": svm.QuadricMachine(),
    }
    return {name: (model, "ring", Y) for name, model in on_the_ring.items()} | {
        "classifier": (skm.SKMClassifier(["scales", "periodic"], **few), "table", NAMES),
        "regressor": (skm.SKMRegressor(["linear", "mlp"], **few), "ring", X[:, :2]),
        "conv_encoder": (skm.SKMClassifier(skm.ConvEncoder(2, 4), **few), "images", Y),
    }


def prediction_model():
    """The post's trained encoder under the head: it holds both of our Keras layers."""
    encoder = skm.post_skm(0).set_params(epochs=2, width=5).fit(X, Y).to_keras()
    queries, rows, labels = keras.Input((4,)), keras.Input((4,)), keras.Input((), dtype="int32")
    head = skm.SKMHead(gamma=2.0, prior=[0.3, 0.7], n_classes=2)
    return keras.Model([queries, rows, labels], head([encoder(queries), encoder(rows), labels]))


def write(folder):
    folder.mkdir(exist_ok=True)
    for name, (model, kind, targets) in estimators().items():
        model.fit(inputs(kind), targets)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps((model, kind, answers(model, kind))))
    model = prediction_model()
    model.save(folder / "head.keras")
    np.save(folder / "head.npy", model([X[:6], X, Y]))
    model = skm.SKMModel(keras_encoder(), skm.SKMHead(n_classes=2, kernel="laplace"))
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(X, Y, verbose=0)
    model.save(folder / "model.keras")
    np.save(folder / "model.npy", model(X[:6]))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
