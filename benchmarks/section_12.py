"""The rows, folds and results of the published section 12, for benchmarks that extend it."""

import pandas as pd

from skm.datasets import tables
from skm.study import folders, sources
from skm.study.rivals import contest


def folds_of(draw):
    name = tables.index().index[draw.index]
    whole = tables.load_table(name).sample(
        sources.find("12").defaults["most_rows"], draw.rng("rows")
    )
    return name, whole, [tuple(map(whole.take, fold)) for fold in whole.folds(draw.rng("folds"))]


def published_errors():
    """By table and model, with the offset added."""
    scores = pd.read_csv(folders.published().results / "12_tables.csv")
    return scores.pivot_table("error", "table", "model") + contest.OFFSET
