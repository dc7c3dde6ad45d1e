"""Numbers on one scale: unskewed, centred, and with their tails pulled in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skm._checks import Array

LINEAR_REACH = 2.0  # standard deviations from the median; beyond it, growth is logarithmic
MOST_SKEW = 4.0  # how many times longer the upper tail may be than the lower


@dataclass(frozen=True)
class Scaling:
    """A missing number gets the median, and an indicator after all the numbers."""

    knee: Array  # above it, a skewed column is taken on a log scale; 0 for any other
    median: Array
    scale: Array
    has_missing: Array

    @classmethod
    def learn(cls, numbers: Array) -> Self:
        """Each column must hold a number."""
        missing = np.isnan(numbers)
        knee = np.array([_knee(column[~np.isnan(column)]) for column in numbers.T])
        numbers = _unskewed(numbers, knee)
        median = np.nanmedian(numbers, axis=0)
        scale = np.array([_robust_scale(deviations) for deviations in np.abs(numbers - median).T])
        return cls(knee, median, scale, missing.sum(axis=0) > 0)

    def __call__(self, numbers: Array) -> Array:
        with np.errstate(over="ignore"):
            scores = np.nan_to_num((_unskewed(numbers, self.knee) - self.median) / self.scale)
        inner = scores.clip(-LINEAR_REACH, LINEAR_REACH)
        missing = np.isnan(numbers[:, self.has_missing])
        return np.hstack([inner + np.arcsinh(scores - inner), missing])


def _knee(values: Array) -> float:
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    is_skewed = values.min() >= 0 and high - middle > MOST_SKEW * (middle - low)
    return float(np.quantile(values[values > 0], 0.05)) if is_skewed else 0.0


def _unskewed(numbers: Array, knee: Array) -> Array:
    return np.where(knee > 0, np.arcsinh(numbers / np.where(knee > 0, knee, 1)), numbers)


def _robust_scale(deviations: Array) -> float:
    """About the standard deviation of a normal column, but a few wild cells cannot move it."""
    deviations = deviations[~np.isnan(deviations)]
    if not deviations.any():
        return 1.0
    cap = np.quantile(deviations[deviations > 0], 0.95, method="lower")
    return float(np.sqrt(np.pi / 2) * np.minimum(deviations, cap).mean())
