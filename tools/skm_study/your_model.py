"""The model that `analyze` keeps, and its predictions for new rows."""

import pickle
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skm.reading import Table
from skm.reading.columns import Format
from skm.reading.rows import Layout
from skm_study import StudyError, folders
from skm_study.folders import Folder
from skm_study.sources import YOUR_TABLE

FORMAT = 1  # of the file that says how to read new rows
FAR_SHARE = 0.01  # of ordinary rows, which have a total weight that counts as far
N_PARTS, MOST_ROWS_PER_PART = 5, 400
N_NEIGHBOURS = 3
INTERVAL = {"low_90": 0.05, "high_90": 0.95}


@dataclass(frozen=True)
class KeptModel:
    """A fitted SKM blend, whose `explain` gives positions among all the rows of the file."""

    estimator: Any
    layout: Layout
    lines: list[int]  # of those rows
    least_weight: float
    ranges: dict[str, list[float]]  # of each column of numbers

    @classmethod
    def of(cls, estimator: Any, table: Table, rng: np.random.Generator) -> Self:
        """From an estimator that was fitted on the table's rows, in their order."""
        parts, weights = rng.permutation(len(table.y)) % N_PARTS, []
        for part in range(N_PARTS):
            others = estimator.with_support(table.X[parts != part], table.y[parts != part])
            queries = rng.permutation(np.flatnonzero(parts == part))[:MOST_ROWS_PER_PART]
            with warnings.catch_warnings(action="ignore"):  # of rare values, in so few rows
                weights.extend(others.total_weight(table.X.iloc[queries]))
        estimator.support_ = table.all_lines.get_indexer(table.lines)[estimator.support_]
        ranges = {name: [x.min(), x.max()] for name, x in _numbers(table.X).items()}
        least_weight = float(np.quantile(weights, FAR_SHARE))
        return cls(estimator, table.layout, table.all_lines.tolist(), least_weight, ranges)

    def save_reading(self, run: Folder) -> None:
        """All but the estimator, which has a file of its own."""
        _, reading_path = paths(run)
        plain = {name: x for name, x in vars(self).items() if name != "estimator"}
        folders.write_json(reading_path, {"format": FORMAT, **plain, "layout": asdict(self.layout)})

    @classmethod
    def load(cls, run: Folder) -> Self:
        model_path, reading_path = paths(run)
        stored = folders.read_json(reading_path, {})
        if stored.pop("format", None) != FORMAT:
            raise StudyError(f"{folders.shown(reading_path)} needs a later version of skm.")
        layout = stored.pop("layout")
        layout["features"] = {name: Format(**x) for name, x in layout["features"].items()}
        return cls(pickle.loads(model_path.read_bytes()), Layout(**layout), **stored)

    def predict(self, X: pd.DataFrame) -> pd.DataFrame:
        """With X's index: each prediction, how sure it is, and the training lines behind it."""
        model = self.estimator
        found = {"prediction": model.predict(X)}
        if hasattr(model, "classes_"):
            names = [f"probability_{label}" for label in model.classes_]
            found |= zip(names, model.predict_proba(X).T, strict=True)
        else:
            ends = model.predict_quantiles(X, list(INTERVAL.values())).T
            found |= zip(INTERVAL, ends, strict=True)
        found["far_from_training"] = self._is_far(X)
        why = model.explain(X, N_NEIGHBOURS)
        for rank, heavy in why.groupby(why.groupby("query").cumcount() + 1):
            found[f"training_line_{rank}"] = np.take(self.lines, heavy.row)
            found[f"weight_{rank}"] = heavy.weight.to_numpy().round(6)
        return pd.DataFrame(found, X.index)

    def _is_far(self, X: pd.DataFrame) -> pd.Series:
        """The encoders may ignore a column, and they pull in its tails, so it is checked apart."""
        is_far = pd.Series(self.estimator.total_weight(X) < self.least_weight, X.index)
        for name, (low, high) in self.ranges.items():
            is_far |= (X[name] < low - (high - low)) | (X[name] > high + (high - low))
        return is_far


def paths(run: Folder) -> tuple[Path, Path]:
    """Of the estimator, and of how to read new rows."""
    return run.models / f"{YOUR_TABLE}_model.pickle", run.models / f"{YOUR_TABLE}_reading.json"


def _numbers(X: pd.DataFrame) -> pd.DataFrame:
    numbers = X.select_dtypes("number").astype(float)
    return numbers.loc[:, numbers.notna().any()]
