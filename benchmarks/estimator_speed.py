"""`SKMClassifier` beside a tuned SVC and NCA, on few rows and on many."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from measuring import alone, repeated, timed, with_peak
from storing import store

import skm
from skm.baselines import TunedSVC, nca_classifier

BLEND = "SKM blend"
MODELS: dict[str, Callable[[], Any]] = {
    BLEND: lambda: skm.SKMClassifier(random_state=0),
    "Tuned SVC": TunedSVC,
    "NCA and neighbours": lambda: nca_classifier(random_state=0),
}
N_TURNS = 3


def small(name: str) -> dict[str, float]:
    X, y = skm.make_ring(1000, 20, random_state=0)
    X_test, y_test = skm.make_ring(4000, 20, random_state=1)
    model = MODELS[name]()
    first, later, _ = repeated(lambda: model.fit(X, y))
    _, one_row, _ = repeated(lambda: model.predict(X_test[:1]), 200)
    accuracy = model.score(X_test, y_test)
    model.fit(*skm.make_ring(1000, 20, rotate=True, random_state=0))
    rotated = model.score(*skm.make_ring(4000, 20, rotate=True, random_state=1))
    times = {"first": first, "later": later, "one_row": one_row}
    return times | {"accuracy": accuracy, "rotated": rotated}


def large(name: str, n_rows: int) -> dict[str, float]:
    X, y = skm.make_ring(n_rows, random_state=0)
    X_test, y_test = skm.make_ring(4000, random_state=1)
    model = MODELS[name]()
    _, peak, (first, _) = with_peak(lambda: timed(lambda: model.fit(X, y)))
    _, predicting, accuracy = repeated(lambda: model.score(X_test, y_test), 1)
    _, one_row, _ = repeated(lambda: model.predict(X_test[:1]), 20)
    times = {"first": first, "predicting": predicting, "one_row": one_row}
    return times | {"peak": peak, "accuracy": accuracy}


def measured(work: Callable[[str], dict[str, float]], names: list[str]) -> pd.DataFrame:
    """By model. They take turns, so that a slow spell of the machine falls on all alike."""
    rows = [{"name": name} | alone(work, name) for _ in range(N_TURNS) for name in names]
    return pd.DataFrame(rows).groupby("name", sort=False).median()


def few_rows() -> list[dict[str, str]]:
    table = measured(small, list(MODELS))
    return [
        {
            "Model": row.Index,
            "First fit": f"{row.first:.1f} s",
            "Later fits": f"{row.later:.2f} s",
            "Those ÷ the blend's": f"{row.later / table.later[BLEND]:.2f}",
            "Predicting one row": f"{1000 * row.one_row:.1f} ms",
            "Accuracy": f"{row.accuracy:.3f}",
            "With the points rotated": f"{row.rotated:.3f}",
        }
        for row in table.itertuples()
    ]


def many_rows(n_rows: int, names: list[str]) -> list[dict[str, str]]:
    table = measured(partial(large, n_rows=n_rows), names)
    return [
        {
            "Model": row.Index,
            "Rows": f"{n_rows:,}",
            "First fit": f"{row.first:.1f} s",
            "Peak memory": f"{row.peak / 1000:.2f} GB",
            "Predicting 4,000 rows": f"{row.predicting:.2f} s",
            "That ÷ the blend's": f"{row.predicting / table.predicting[BLEND]:.2f}",
            "Predicting one row": f"{1000 * row.one_row:.1f} ms",
            "Accuracy": f"{row.accuracy:.3f}",
        }
        for row in table.itertuples()
    ]


if __name__ == "__main__":
    store("small_estimator", few_rows())
    store("large_estimator", many_rows(3000, list(MODELS)) + many_rows(100_000, [BLEND]))
