"""The seed of each run, and two ways to compare any models over seeds."""

from collections.abc import Iterable, Mapping
from functools import partial

import pandas as pd
from numpy.random import SeedSequence

from skm._checks import check_count
from skm_study.sweep import tuning, workers
from skm_study.sweep.tuning import Draw, MakeData, Models

MOST_SEEDS = 10_000


def derived(base_seed: int, runs: Iterable[int]) -> list[int]:
    """The seed of each run. Base seed 0 gives 0, 1, 2, …, and base seed 1 starts at 10,000."""
    if MOST_SEEDS * (base_seed + 1) <= 2**32:  # scikit-learn takes a seed of 32 bits
        return [MOST_SEEDS * base_seed + int(run) for run in runs]
    return [int(SeedSequence([base_seed, int(run)]).generate_state(1)[0]) for run in runs]


def compare(models: Models, make_data: MakeData, n_seeds: int = 10, seed: int = 0) -> pd.DataFrame:
    """Fit and score each model on fresh data in each seed, on all cores.

    Args:
        models: By name, a function from `random_state` to a new model with `fit` and `score`.
        make_data: A function from `random_state` to X, y, X_test, y_test. Within a seed, every
            model gets the same data.
        n_seeds: The number of repeats.
        seed: The base seed, from which each repeat's `random_state` follows.

    Returns:
        The test scores, with a row for each seed and a column for each name.
    """
    _check_models(models)
    (rows,) = workers.repeat([partial(tuning.compared, models, make_data)], _seeds(n_seeds, seed))
    return pd.DataFrame(rows).rename_axis("seed")


def search(
    models: Models,
    make_data: MakeData,
    draw: Draw,
    n_trials: int = 32,
    n_seeds: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """Give all the models the same random search in each seed, on all cores.

    Args:
        models: By name, a function from `random_state` to a new model with `fit` and `score`.
        make_data: A function from `random_state` to X, y, X_test, y_test. A random half of the
            held-out rows chooses among the settings, and the other half scores them.
        draw: A function from a NumPy generator to a dict of settings. A model takes those that
            its `get_params` lists. A setting that no model has is refused.
        n_trials: The number of draws in each seed.
        n_seeds: The number of repeats.
        seed: The base seed, from which each repeat's data and draws follow.

    Returns:
        A row for each `seed`, `trial` and `model`, with its `validation` and `test` scores and
        the trial's settings. `plot_search` draws it.
    """
    _check_models(models)
    if not callable(draw):
        raise ValueError(f"draw must be a function from a generator to settings, got {draw!r}")
    experiment = partial(
        tuning.searched, models, make_data, draw, check_count("n_trials", n_trials)
    )
    (found,) = workers.repeat([experiment], _seeds(n_seeds, seed))
    return pd.DataFrame([{"seed": run} | row for run, rows in enumerate(found) for row in rows])


def _seeds(n_seeds: int, seed: int) -> list[int]:
    return derived(check_count("seed", seed, least=0), range(check_count("n_seeds", n_seeds)))


def _check_models(models: Models) -> None:
    if not (isinstance(models, Mapping) and models and all(map(callable, models.values()))):
        raise ValueError(
            "models must give a function of random_state for each name, as in "
            f'{{"SKM": skm.post_skm, "SVC": lambda random_state: SVC()}}, got {models!r}'
        )
