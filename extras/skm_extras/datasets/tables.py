"""The study's public tables, and the folds that every model is scored on."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold

import skm
from skm._checks import Array
from skm_extras.blend.rows import dealt

PACKAGE = Path(skm.__file__).resolve().parent
BUNDLED = PACKAGE / "_bundle" / "data" / "tables"  # where a wheel carries them
FOLDER = BUNDLED if BUNDLED.is_dir() else PACKAGE.parents[1] / "data" / "tables"
N_FOLDS = 3


@dataclass(frozen=True)
class Problem:
    X: pd.DataFrame
    y: pd.Series
    task: str  # "classification" or "regression"
    groups: pd.Series | None = None  # rows of one group stay on one side of a split

    @property
    def has_classes(self) -> bool:
        return self.task == "classification"

    def take(self, rows: Array) -> Self:
        groups = None if self.groups is None else self.groups.iloc[rows]
        return type(self)(self.X.iloc[rows], self.y.iloc[rows], self.task, groups)

    def sample(self, most_rows: int, rng: np.random.Generator) -> Self:
        """At most so many rows, in random order. Of rows with equal features, one is kept.

        Copies on both sides of a split would flatter any method that looks up neighbours.
        """
        shuffled = rng.permutation(len(self.X))
        return self.take(shuffled[~self.X.iloc[shuffled].duplicated().to_numpy()][:most_rows])

    def folds(self, rng: np.random.Generator) -> list[tuple[Array, Array]]:
        """Training and test positions, with each class spread evenly over the folds."""
        seed = int(rng.integers(2**32))
        if self.groups is not None:
            kind = StratifiedGroupKFold if self.has_classes else GroupKFold
            splitter = kind(min(N_FOLDS, self.groups.nunique()), shuffle=True, random_state=seed)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The least populated class")  # it is still split
                folds = splitter.split(self.X, self.y, pd.factorize(self.groups)[0])
                return [(train, test) for train, test in folds if len(test)]
        if not self.has_classes:
            return list(KFold(N_FOLDS, shuffle=True, random_state=seed).split(self.X))
        fold = dealt(pd.factorize(self.y)[0], N_FOLDS, rng)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(N_FOLDS)]


def index() -> pd.DataFrame:
    """Each table's role, task, size, source and credit, by name."""
    return pd.read_csv(FOLDER / "index.csv", index_col="name")


def load_table(name: str) -> Problem:
    tasks = index().task
    if name not in tasks:
        raise ValueError(f"There is no table {name!r}. Choose from: {', '.join(tasks.index)}")
    X = pd.read_csv(FOLDER / f"{name}.csv.gz")
    groups = X.pop("group") if "group" in X else None
    y = X.pop("target")
    return Problem(X, y, tasks[name], groups)
