"""The SKM against the network where its lead might end, on the ring with 20 columns."""

from typing import Any

import numpy as np
import pandas as pd
from storing import store

import skm_study
from skm_study.measure import intervals, searches
from skm_study.project.guesses import Guesses
from skm_study.verdicts import prose

GUESSES = Guesses(n_features=20, n_test=2000)
MODELS = {"SKM": GUESSES.skm, "Network": GUESSES.network}
N_SEEDS = 20


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def widely(rng: np.random.Generator) -> dict[str, Any]:
    """Each range is twice as wide as in section 18."""
    return {
        "width": rng.choice([5, 20, 110]),
        "embedding_dim": rng.choice([2, 32]),
        "batch_size": rng.choice([9, 70, 560]),
        "epochs": rng.integers(1, 301),
        "learning_rate": log_uniform(rng, 0.00014, 0.35),
        "dropout": rng.uniform(0, 0.8),
        "activation": str(rng.choice(["relu", "elu"])),
        "gamma": log_uniform(rng, 0.01, 100),
    }


def narrow_and_fast() -> pd.DataFrame:
    guesses = Guesses(n_features=20, width=10, learning_rate=0.03, epochs=300)
    models = {"SKM": guesses.skm, "Network": lambda seed: guesses.network(seed, activation="elu")}
    return skm_study.compare(models, guesses.ring, N_SEEDS)


def row(name: str, scores: pd.DataFrame) -> dict[str, str]:
    learned = (scores >= GUESSES.failed_below).sum()
    return {
        "Settings": name,
        "The SKM learns": f"{learned.SKM} of {len(scores)}",
        "The network learns": f"{learned.Network} of {len(scores)}",
        "The SKM's lead": prose.points(intervals.mean(scores.SKM - scores.Network)),
    }


if __name__ == "__main__":
    trials = skm_study.search(MODELS, GUESSES.ring, widely, n_seeds=N_SEEDS)
    rows = [
        row("The best of 32, with every range twice as wide", searches.best(trials)),
        row("Width 10, ELU, a rate of 0.03, and 300 epochs", narrow_and_fast()),
    ]
    store("other_settings", rows)
