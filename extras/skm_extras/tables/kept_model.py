"""The model that `analyze` keeps, and its predictions for new rows."""

import json
import pickle
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skm._checks import Array
from skm_extras.blend.base import out_of_range, with_ranges
from skm_extras.blend.ranges import Ranges
from skm_extras.datasets.tables import Problem
from skm_extras.tables.layout import Layout
from skm_extras.tables.table import Table

MODEL, READING = "16_model.pickle", "16_reading.json"  # the estimator, and how to read new rows
FORMAT = 3  # of the second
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
    stretch: float = 1.0  # of the intervals, since later dates are harder than held-out rows
    earlier_ranges: Ranges | None = None  # of formats 1 and 2, whose classifiers had none

    @classmethod
    def fit(
        cls, estimator: Any, rows: Problem, table: Table, stretch: float, rng: np.random.Generator
    ) -> Self:
        """`rows` are the table's, in their order."""
        lines = np.union1d(table.grid.lines, list(table.grid.faults)).astype(int)
        # A line that was skipped holds its place with a weight of 0, on any row's cells.
        places = table.X.index.get_indexer(lines)
        padded = rows.take(places)
        estimator = with_ranges(estimator).fit(padded.X, padded.y, places >= 0, padded.groups)
        parts, weights = rng.permutation(len(table.y)) % N_PARTS, []
        for part in range(N_PARTS):
            others = estimator.with_support(table.X[parts != part], table.y[parts != part])
            queries = rng.permutation(np.flatnonzero(parts == part))[:MOST_ROWS_PER_PART]
            with warnings.catch_warnings(action="ignore"):  # of rare values, in so few rows
                weights.extend(others.total_weight(table.X.iloc[queries]))
        least_weight = float(np.quantile(weights, FAR_SHARE))
        return cls(estimator, Layout.of(table), lines.tolist(), least_weight, stretch)

    def save(self, folder: Path) -> None:
        plain = {name: getattr(self, name) for name in ("lines", "least_weight", "stretch")}
        reading = {"format": FORMAT, **plain, "layout": asdict(self.layout)}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / READING).write_text(json.dumps(reading, indent=1), encoding="utf-8")
        (folder / MODEL).write_bytes(pickle.dumps(self.estimator))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = json.loads((folder / READING).read_bytes())
        if (version := stored.pop("format", None)) not in range(1, FORMAT + 1):
            raise ValueError(f"{folder / READING} needs a later version of skm.")
        layout = Layout.from_stored(stored.pop("layout"), version)
        estimator = pickle.loads((folder / MODEL).read_bytes())
        if version < 3:
            stored["earlier_ranges"] = _of_earlier_format(stored.pop("ranges"), estimator)
        return cls(estimator, layout, **stored)

    def predict(self, X: pd.DataFrame) -> pd.DataFrame:
        """With X's index: each prediction, how sure it is, and the training lines behind it."""
        model, is_far = self.estimator, self._is_far(X)
        found = {"prediction": model.predict(X)}
        if hasattr(model, "classes_"):
            names = [f"probability_{label}" for label in model.classes_]
            found |= zip(names, model.predict_proba(X).T, strict=True)
        else:
            ends = model.predict_quantiles(X, list(INTERVAL.values())).T
            ends[:, np.isinf(ends).any(axis=0)] = np.nan  # a spreadsheet knows no infinity
            is_far |= np.isnan(ends[0])
            ends += (self.stretch - 1) * (ends - ends.mean(axis=0))
            if model.intervals_:
                ends = ends.clip(*model.intervals_.limits)
            found |= zip(INTERVAL, ends, strict=True)
        found["far_from_training"] = is_far
        why = model.explain(X, N_NEIGHBOURS)
        for rank, heavy in why.groupby(why.groupby("query").cumcount() + 1):
            found[f"training_line_{rank}"] = np.take(self.lines, heavy.row)
            found[f"weight_{rank}"] = heavy.weight.to_numpy().round(6)
        return pd.DataFrame(found, X.index)

    def _is_far(self, X: pd.DataFrame) -> Array:
        model = self.estimator
        is_out_of_range = out_of_range(model, X, self.earlier_ranges)
        return is_out_of_range | (model.total_weight(X) < self.least_weight)


def _of_earlier_format(ends: dict[str, list[float]], estimator: Any) -> Ranges:
    """Every column counted, from half its range beyond that range."""
    columns = estimator.preprocessor_
    bounds = np.full((2, len(columns.sources) + len(columns.categories)), [[-np.inf], [np.inf]])
    for place, source in enumerate(columns.sources):
        if source.part == "value":
            low, high = ends[estimator.feature_names_in_[source.position]]
            bounds[:, place] = low - (high - low) / 2, high + (high - low) / 2
    has_unknown = [labels.unknown_share >= FAR_SHARE for labels in columns.categories]
    has_missing = np.array([*columns.scaling.has_missing, *has_unknown], bool)
    return Ranges(bounds, has_missing, np.ones(len(has_missing), bool))
