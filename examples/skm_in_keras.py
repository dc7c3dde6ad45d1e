"""A smooth kernel machine in plain Keras. To run it: python skm_in_keras.py [SEED]

The method is from "Smooth Kernel Machines", and the settings are our guesses:
https://asymptoticlabs.com/blog/posts/smooth-kernel-machines.html
"""

import sys

import keras
import numpy as np
import tensorflow as tf

GAMMA = 1.0  # the larger, the narrower the kernel
EPSILON, PRIOR = 0.001, 0.5  # the dummy observation's weight and value


def make_ring(n_points: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    X = rng.standard_normal((n_points, 10))
    radius = np.hypot(X[:, 0], X[:, 1])  # the other eight columns are noise
    return X, ((radius > 0.8) & (radius < 1.5)).astype(int)


def squared_distances(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(a[:, None] - b[None, :]), axis=-1)


def skm_head(queries: tf.Tensor, support: tf.Tensor, y: tf.Tensor, leave_out: bool) -> tf.Tensor:
    weights = tf.exp(-GAMMA * squared_distances(queries, support))
    if leave_out:  # the queries are the support, and none may vote for itself
        weights *= 1 - tf.eye(tf.shape(support)[0], dtype=weights.dtype)
    votes = EPSILON * PRIOR + tf.linalg.matvec(weights, tf.cast(y, weights.dtype))
    return votes / (EPSILON + tf.reduce_sum(weights, axis=1))


def leave_one_out_loss(y: tf.Tensor, embeddings: tf.Tensor) -> tf.Tensor:
    return keras.losses.binary_crossentropy(y, skm_head(embeddings, embeddings, y, leave_out=True))


def train(X: np.ndarray, y: np.ndarray) -> keras.Model:
    layers = [
        keras.layers.Dense(20, "elu"),
        keras.layers.Dropout(0.2),
        keras.layers.Dense(20, "elu"),
        keras.layers.Dense(4, use_bias=False),
    ]
    encoder = keras.Sequential(layers)
    encoder.compile(keras.optimizers.Adam(0.01), leave_one_out_loss)
    # Given arrays, `fit` would repeat the same batches in every epoch, which harms an SKM.
    batches = tf.data.Dataset.from_tensor_slices((X, y)).shuffle(len(X)).batch(50)
    encoder.fit(batches, epochs=100, shuffle=False, verbose=0)
    return encoder


def predict(encoder: keras.Model, X: np.ndarray, y: np.ndarray, X_new: np.ndarray) -> np.ndarray:
    return skm_head(encoder(X_new), encoder(X), y, leave_out=False).numpy()


def accuracy_on_ring(seed: int) -> float:
    keras.utils.set_random_seed(seed)
    rng = np.random.default_rng(seed)
    (X, y), (X_test, y_test) = make_ring(1000, rng), make_ring(4000, rng)
    probabilities = predict(train(X, y), X, y, X_test)
    return np.mean((probabilities > 0.5) == y_test)


if __name__ == "__main__":
    seed = int(sys.argv[-1]) if sys.argv[-1].isdigit() else 0  # a notebook has other arguments
    print(f"With seed {seed}, the test accuracy is {accuracy_on_ring(seed):.3f}")
