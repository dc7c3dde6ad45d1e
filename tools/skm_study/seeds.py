"""The seed of each run, and a comparison of any models over seeds."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from skm._checks import check_count
from skm_study import workers

MOST_SEEDS = 10_000


def derived(base_seed: int, runs: Iterable[int]) -> list[int]:
    """The seed of each run. Base seed 0 gives 0, 1, 2, …, and base seed 1 starts at 10,000."""
    # NumPy's legacy generator, which scikit-learn uses, takes 32 bits.
    return [(MOST_SEEDS * base_seed + int(run)) % (2**32 - 1) for run in runs]


def compare(
    models: Mapping[str, Callable[[int], Any]],
    make_data: Callable[[int], Sequence[Any]],
    n_seeds: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """Fit and score each model on fresh data in each seed, on all cores.

    Args:
        models: By name, a function from `random_state` to an unfitted estimator.
        make_data: A function from `random_state` to X, y, X_test, y_test. Within a seed, every
            model gets the same data.
        n_seeds: The number of repeats.
        seed: The base seed, from which each repeat's `random_state` follows.

    Returns:
        The test scores, with a row for each seed and a column for each name.
    """
    if not (isinstance(models, Mapping) and models and all(map(callable, models.values()))):
        raise ValueError(
            "models must give a function of random_state for each name, as in "
            f'{{"SKM": skm.post_skm, "SVC": lambda random_state: SVC()}}, got {models!r}'
        )
    runs = range(check_count("n_seeds", n_seeds))
    seeds = derived(check_count("seed", seed, least=0), runs)
    (rows,) = workers.repeat([partial(_scores, models, make_data)], seeds)
    return pd.DataFrame(rows, pd.Index(runs, name="seed"))


def _scores(
    models: Mapping[str, Callable[[int], Any]], make_data: Callable[[int], Any], seed: int
) -> dict[str, float]:
    data = tuple(make_data(seed))
    if len(data) != 4 or len(data[0]) != len(data[1]) or len(data[2]) != len(data[3]):
        sizes = [len(part) for part in data]
        raise ValueError(f"make_data must return X, y, X_test, y_test, but their rows are {sizes}")
    scores = {}
    for name, build in models.items():
        X, y, X_test, y_test = copy.deepcopy(data)  # a model may change its inputs in place
        scores[name] = build(seed).fit(X, y).score(X_test, y_test)
    return scores
