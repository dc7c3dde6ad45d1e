"""How the models stand over many tables, from their scores in each fold."""

import numpy as np
import pandas as pd

from skm_extras.datasets import tables

OFFSET = 0.005  # added to both errors of a ratio, so that a nearly perfect score cannot rule it
BLEND = "SKM blend"


def errors(scores: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean error on each table, plus the offset: of shape (tables, models)."""
    return scores.pivot_table("error", "table", "model", sort=False) + OFFSET


def geometric_mean(table: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(table).mean())


def confirmation_tables() -> pd.Index:
    return tables.index().query("role == 'confirmation'").index
