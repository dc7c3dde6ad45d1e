"""`read_table` on files of 50 MB, beside pandas."""

import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import alone, timed, with_peak
from storing import store

from skm import read_table

SIZE = 50_000_000
RNG = np.random.default_rng(0)


def numbers(n_rows: int, n_columns: int = 20) -> pd.DataFrame:
    return pd.DataFrame(RNG.normal(100, 30, (n_rows, n_columns)).round(4)).add_prefix("x")


def answers(n_rows: int) -> pd.DataFrame:
    return pd.DataFrame(RNG.integers(1, 6, (n_rows, 100))).add_prefix("question ")


def mixed(n_rows: int) -> pd.DataFrame:
    return numbers(n_rows, 4).assign(
        moment=pd.to_datetime(RNG.integers(10**9, 2 * 10**9, n_rows), unit="s"),
        price=[f"${price:,.2f}" for price in RNG.lognormal(7, 1, n_rows)],
        city=RNG.choice(["Köln", "Zürich", "New York", "NA"], n_rows),
        customer=[f"C{number}" for number in RNG.permutation(n_rows)],
    )


# How to make the rows, and how pandas writes and reads them.
FILES: dict[str, tuple[Callable[[int], pd.DataFrame], dict[str, Any]]] = {
    "Decimals": (numbers, {}),
    "With decimal commas": (numbers, {"sep": ";", "decimal": ","}),
    "Single digits": (answers, {}),
    "Dates, prices and text": (mixed, {}),
    "Decimals, and an empty line": (numbers, {}),
    "Wide": (partial(numbers, n_columns=1000), {}),
    "Very wide": (partial(numbers, n_columns=5000), {}),
}


def write(title: str, path: Path) -> None:
    make, options = FILES[title]

    def text(n_rows: int) -> bytes:
        table = make(n_rows).assign(target=RNG.integers(2, size=n_rows))
        return table.to_csv(index=False, **options).encode()

    whole = text(int(1.1 * SIZE / len(text(200)) * 200))
    if "empty line" in title:
        whole = whole.replace(b"\n", b"\n\n", 1)
    path.write_bytes(whole[: whole.rindex(b"\n", 0, SIZE) + 1])


def best_of_three(read: Callable[[], object]) -> float:
    return min(timed(read)[0] for _ in range(3))


def ours(path: Path) -> tuple[float, float, tuple[int, int]]:
    with warnings.catch_warnings(action="ignore"):
        _, peak, (X, _) = with_peak(lambda: read_table(path, "target"))
        seconds = best_of_three(lambda: read_table(path, "target"))
    return seconds, peak, X.shape


def measured(title: str, path: Path) -> dict[str, str]:
    write(title, path)
    seconds, peak, shape = alone(ours, path)
    pandas = best_of_three(lambda: pd.read_csv(path, **FILES[title][1]))
    return {
        "File": title,
        "Rows × features": "{:,} × {:,}".format(*shape),
        "`read_table`": f"{seconds:.1f} s",
        "Peak memory": f"{peak / 1000:.1f} GB",
        "That time ÷ `pandas.read_csv`'s": f"{seconds / pandas:.1f}",
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store("reader_speed", [measured(title, Path(folder, "t.csv")) for title in FILES])
