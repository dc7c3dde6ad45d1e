"""Numbers read off learning curves. A table here has a row per epoch and a column per seed."""

import pandas as pd

WINDOW = 50


def by_seed(rows: pd.DataFrame, value: str, along: str = "epoch") -> pd.DataFrame:
    return rows.pivot(index=along, columns="seed", values=value)


def scored_epochs(last: int, fewest: int = 100) -> range:
    """Where to score a run: every tenth epoch, or more often if that would give too few."""
    step = next((step for step in (10, 5, 2) if last >= fewest * step), 1)
    return range(1 + (last - 1) % step, last + 1, step)


def first_reaches(curves: pd.DataFrame, level: float) -> pd.Series:
    """The first epoch at or above the level; the last epoch plus one if there is none."""
    reached = curves >= level
    return reached.idxmax().where(reached.any(), curves.index[-1] + 1)


def on_reaching(path: pd.DataFrame, column: str, level: float) -> pd.Series:
    """One run's values when a column first reaches the level, or NaN if it never does.

    Here each row is an epoch, in order. The values lie on the line between two of them.
    """
    reached = (path[column] >= level).to_numpy()
    if not reached.any():
        return pd.Series(float("nan"), path.columns)
    after = path.iloc[reached.argmax()]
    if reached[0]:
        return after
    before = path.iloc[reached.argmax() - 1]
    return before + (after - before) * (level - before[column]) / (after - before)[column]


def stays_from(curves: pd.DataFrame, level: float) -> pd.Series:
    """The epoch from which a curve never again falls below the level, counted the same way."""
    return first_reaches(curves[::-1].cummin()[::-1], level)


def smoothed(curves: pd.DataFrame) -> pd.DataFrame:
    """Trailing means over 50 epochs, or over half of a run shorter than 100.

    The rows are evenly spaced epochs.
    """
    step = curves.index[1] - curves.index[0] if len(curves) > 1 else 1
    window = max(1, min(WINDOW // step, len(curves) // 2))
    return curves.rolling(window).mean().iloc[window - 1 :]


def overfitting(losses: pd.DataFrame) -> pd.Series:
    """How far the last window's mean loss lies above the best window's."""
    windows = smoothed(losses)
    return windows.iloc[-1] - windows.min()


def median_seed(scores: pd.Series) -> int:
    """The seed in the middle by score: the rule by which every example run is picked."""
    return int(scores.sort_values(kind="stable").index[(len(scores) - 1) // 2])
