"""The model that `analyze` keeps, and its predictions for new rows."""

import json
import pickle
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skm_extras.blend.columns import UNKNOWN, read_numbers
from skm_extras.tables.layout import Layout
from skm_extras.tables.table import Table

MODEL, READING = "16_model.pickle", "16_reading.json"  # the estimator, and how to read new rows
FORMAT = 2  # of the second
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
    stretch: float = 1.0  # of the intervals, since later dates are harder than held-out rows

    @classmethod
    def of(cls, estimator: Any, table: Table, stretch: float, rng: np.random.Generator) -> Self:
        """From an estimator that was fitted on the table's rows, in their order."""
        parts, weights = rng.permutation(len(table.y)) % N_PARTS, []
        for part in range(N_PARTS):
            others = estimator.with_support(table.X[parts != part], table.y[parts != part])
            queries = rng.permutation(np.flatnonzero(parts == part))[:MOST_ROWS_PER_PART]
            with warnings.catch_warnings(action="ignore"):  # of rare values, in so few rows
                weights.extend(others.total_weight(table.X.iloc[queries]))
        lines = np.union1d(table.grid.lines, list(table.grid.faults)).astype(int)
        estimator.support_ = lines.searchsorted(table.X.index)[estimator.support_]
        ranges = {name: [x.min(), x.max()] for name, x in _numbers(table.X).items()}
        least_weight = float(np.quantile(weights, FAR_SHARE))
        return cls(estimator, Layout.of(table), lines.tolist(), least_weight, ranges, stretch)

    def save(self, folder: Path) -> None:
        plain = {name: x for name, x in vars(self).items() if name != "estimator"}
        reading = {"format": FORMAT, **plain, "layout": asdict(self.layout)}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / READING).write_text(json.dumps(reading, indent=1), encoding="utf-8")
        (folder / MODEL).write_bytes(pickle.dumps(self.estimator))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = json.loads((folder / READING).read_bytes())
        if (version := stored.pop("format", None)) not in (1, FORMAT):
            raise ValueError(f"{folder / READING} needs a later version of skm.")
        layout = Layout.from_stored(stored.pop("layout"), version)
        return cls(pickle.loads((folder / MODEL).read_bytes()), layout, **stored)

    def predict(self, X: pd.DataFrame) -> pd.DataFrame:
        """With X's index: each prediction, how sure it is, and the training lines behind it."""
        model, is_far = self.estimator, self._is_far(X)
        found = {"prediction": model.predict(X)}
        if hasattr(model, "classes_"):
            names = [f"probability_{label}" for label in model.classes_]
            found |= zip(names, model.predict_proba(X).T, strict=True)
        else:
            ends = model.predict_quantiles(X, list(INTERVAL.values())).T
            is_far |= np.isinf(ends).any(axis=0)
            ends[np.isinf(ends)] = np.nan  # a spreadsheet knows no infinity
            ends += (self.stretch - 1) * (ends - ends.mean(axis=0))
            found |= zip(INTERVAL, ends, strict=True)
        found["far_from_training"] = is_far
        why = model.explain(X, N_NEIGHBOURS)
        for rank, heavy in why.groupby(why.groupby("query").cumcount() + 1):
            found[f"training_line_{rank}"] = np.take(self.lines, heavy.row)
            found[f"weight_{rank}"] = heavy.weight.to_numpy().round(6)
        return pd.DataFrame(found, X.index)

    def _is_far(self, X: pd.DataFrame) -> pd.Series:
        """The encoders may ignore a column, and they pull in its tails, so it is checked apart."""
        is_far = pd.Series(self.estimator.total_weight(X) < self.least_weight, X.index)
        for name, (low, high) in self.ranges.items():
            is_far |= (X[name] - (low + high) / 2).abs() > high - low
        columns = self.estimator.preprocessor_
        is_missing = np.isnan(read_numbers(X, columns.sources))
        is_far |= is_missing[:, ~columns.scaling.has_missing].any(axis=1)
        for labels in (each for each in columns.categories if each.unknown_share < FAR_SHARE):
            is_far |= labels.codes(X) == UNKNOWN
        return is_far


def _numbers(X: pd.DataFrame) -> pd.DataFrame:
    numbers = X.select_dtypes("number").astype(float)
    return numbers.loc[:, numbers.notna().any()]
