"""Whether a random sample holds every class, which the post worries about."""

import numpy as np


def chance_of_every_class(n_classes: int, size: int) -> float:
    """The chance that so many random rows hold each of `n_classes` equally common classes."""
    # By how many classes have been seen. The usual alternating sum would cancel to nothing.
    chances, repeats = np.eye(1, n_classes + 1)[0], np.arange(n_classes + 1) / n_classes
    for _ in range(size):
        chances = chances * repeats + np.roll(chances * (1 - repeats), 1)
    return float(chances[-1])
