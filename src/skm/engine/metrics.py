"""Scores of class probabilities, cheap enough to take after every epoch."""

import numpy as np

from skm._checks import Array

LEAST_PROBABILITY = 1e-7  # Keras clips its cross-entropy here


def log_loss(labels: Array, probabilities: Array) -> float:
    right = probabilities[np.arange(len(labels)), labels].astype(np.float64)
    return float(-np.log(np.maximum(right, LEAST_PROBABILITY)).mean())


def accuracy(labels: Array, probabilities: Array) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == labels))
