"""From a table as it comes to columns of numbers on one scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skm._checks import Array
from skm.head import Support
from skm_extras.blend import numeric
from skm_extras.blend.categories import Categories
from skm_extras.blend.numeric import Source
from skm_extras.blend.scaling import Scaling

INDICATOR_SCALE = 1.4  # a column of 0s and 1s then varies about as much as a number does


@dataclass(frozen=True)
class Preprocessor:
    """The numbers come first, then the categories. A column that told nothing is never read.

    Text that is mostly numbers counts as both: it may be sizes with a stray "?", or postcodes.
    """

    sources: list[Source]
    scaling: Scaling
    categories: list[Categories]
    mean: Array  # of each encoded column
    factor: Array  # 0 for a constant one, which is dropped

    @classmethod
    def learn(
        cls, X: pd.DataFrame, rows: Support, groups: Array, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """Also the rows' own inputs, in which no row's target shows."""
        positions = range(X.shape[1])
        sources = [source for position in positions for source in numeric.sources_in(X, position)]
        numbers = numeric.read(X, sources)
        varies = pd.DataFrame(numbers).nunique(dropna=False).to_numpy() > 1
        sources, numbers = [sources[place] for place in np.flatnonzero(varies)], numbers[:, varies]
        scaling = Scaling.learn(numbers)

        categories, parts = [], [scaling(numbers)]
        for position in positions:
            if not numeric.holds_numbers(X.iloc[:, position]):
                learned, own = Categories.learn(X, position, rows, groups, rng)
                if np.ptp(own, axis=0).any():
                    categories.append(learned)
                    parts.append(own)

        encoded = np.hstack(parts)
        factor = INDICATOR_SCALE * (np.ptp(encoded, axis=0) > 0)
        scaled = np.flatnonzero(factor[: len(sources)])
        factor[scaled] = 1 / encoded[:, scaled].std(axis=0)
        preprocessor = cls(sources, scaling, categories, encoded.mean(axis=0), factor)
        return preprocessor, preprocessor._finished(encoded)

    def __call__(self, X: pd.DataFrame) -> Array:
        numbers = self.scaling(numeric.read(X, self.sources))
        return self._finished(np.hstack([numbers, *(column(X) for column in self.categories)]))

    def warn_of_unseen_values(self, X: pd.DataFrame) -> None:
        with_numbers = {source.position for source in self.sources}
        for column in self.categories:
            if column.position not in with_numbers:
                column.warn_if_much_is_unknown(X)

    def _finished(self, encoded: Array) -> Array:
        if not self.factor.any():
            return np.zeros((len(encoded), 1))  # an encoder needs one column, even an empty one
        return ((encoded - self.mean) * self.factor)[:, self.factor > 0]
