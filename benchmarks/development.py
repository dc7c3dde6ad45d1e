"""The development tables, sampled and split as section 12 does with its own."""

import numpy as np

from skm_extras.datasets import tables
from skm_extras.datasets.tables import Problem
from skm_study.project import sources

NAMES = tables.index().query("role == 'development'").index
SEEDS = range(len(NAMES))  # each table has a seed of its own


def folds_of(seed: int) -> tuple[str, Problem, list[tuple[Problem, Problem]]]:
    """The table's name, its sample, and the training and test rows of each fold."""
    rng, most_rows = np.random.default_rng(seed), sources.find("12").defaults["most_rows"]
    whole = tables.load_table(NAMES[seed]).sample(most_rows, rng)
    return NAMES[seed], whole, [(whole.take(a), whole.take(b)) for a, b in whole.folds(rng)]
