"""A `post_skm` fit beside `SKMModel.fit`, on the same network, batches and epochs."""

from statistics import median
from typing import Any

import numpy as np
from measuring import timed
from storing import store

import skm
from skm._backend import keras
from skm.engine.dense import DenseNetwork
from skm.engine.trainer import unflatten
from skm.post import Architecture

REPEATS = 5
X, Y = skm.make_ring(1000, random_state=0)
X_TEST, Y_TEST = skm.make_ring(4000, random_state=1)


class KerasFit:
    """Built and compiled once, so that a repeat pays only for new weights and its steps."""

    def __init__(self, **options: Any) -> None:
        post = skm.post_skm()
        architecture = Architecture(
            n_features=X.shape[1],
            widths=(post.width,) * post.depth,
            embedding_dim=post.embedding_dim,
            linear_embedding=True,
            n_outputs=0,
        )
        self.network = DenseNetwork(architecture, post.activation, post.dropout)
        self.rng = np.random.default_rng(0)
        head = skm.SKMHead(post.gamma, post.epsilon, prior=0.5)
        encoder = self.network.to_keras(self.network.initial_weights(self.rng))
        self.model = skm.SKMModel(encoder, head)
        optimizer = keras.optimizers.Adam(post.learning_rate)
        self.model.compile(optimizer, "binary_crossentropy", **options)
        optimizer.build(self.model.trainable_variables)
        self.start = [(v, v.numpy()) for v in optimizer.variables]
        self.batch_size, self.epochs = post.batch_size, post.epochs

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        for variable, value in self.start:
            variable.assign(value)
        start = self.network.initial_weights(self.rng).trainable
        self.model.encoder.set_weights(unflatten(start, self.network.shapes))
        self.model.fit(X, y, self.batch_size, self.epochs, verbose=0)

    def score(self, X_test: np.ndarray, y_test: np.ndarray) -> float:
        return float(np.mean((self.model(X_test).numpy() > 0.5) == y_test))


def main() -> None:
    keras.utils.set_random_seed(0)
    trainers = {
        "`post_skm().fit`": skm.post_skm(np.random.default_rng(0)),
        "`SKMModel.fit`, in Keras": KerasFit(),
        "Keras, with XLA and an epoch per call": KerasFit(jit_compile=True, steps_per_execution=20),
    }
    # In turns, so that a slow spell of the machine falls on all alike.
    seconds: dict[str, list[float]] = {name: [] for name in trainers}
    scores: dict[str, list[float]] = {name: [] for name in trainers}
    for _ in range(1 + REPEATS):
        for name, trainer in trainers.items():
            seconds[name].append(timed(lambda trainer=trainer: trainer.fit(X, Y))[0])
            scores[name].append(trainer.score(X_TEST, Y_TEST))
    ours = median(seconds["`post_skm().fit`"][1:])
    rows = [
        {
            "Trainer": name,
            "First fit": f"{first:.1f} s",
            "Once compiled": f"{median(later):.3g} s",
            "Relative time": f"{median(later) / ours:.1f}",
            "Test accuracy": f"{median(scores[name]):.3f}",
        }
        for name, (first, *later) in seconds.items()
    ]
    store("fit_speed", rows)


if __name__ == "__main__":
    main()
