"""How the models stand over many tables, from their scores in each fold."""

import numpy as np
import pandas as pd

from skm_extras.datasets import tables

OFFSET = 0.005  # added to both errors of a ratio, so that a nearly perfect score cannot rule it
BLEND = "SKM blend"
# Every model that runs on all the tables and is no SKM, with its name in a sentence.
RIVALS = {
    "Output layer": "its own encoders under an ordinary output layer",
    "Linear model": "a regularised linear model",
    "SVM": "a tuned SVM",
    "Nearest neighbours": "nearest neighbours",
    "Random forest": "a random forest",
    "Boosted trees": "scikit-learn's boosted trees",
    "CatBoost": "CatBoost with its default settings",
}


def errors(scores: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean error on each table, plus the offset: of shape (tables, models)."""
    return scores.pivot_table("error", "table", "model", sort=False) + OFFSET


def geometric_mean(table: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(table).mean())


def confirmation_tables() -> pd.Index:
    return tables.index().query("role == 'confirmation'").index
