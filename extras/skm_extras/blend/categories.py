"""A column of text as numbers: an indicator for each common value, and each value's effect."""

import warnings
from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.preprocessing import TargetEncoder

from skm._checks import Array
from skm.head import Support
from skm_extras.blend.batches import dealt

FEW_VALUES = 10  # with more, a column gets effects, and indicators only for its common values
COMMON_SHARE = 0.02
MOST_EFFECTS = 16
N_FOLDS = 10
ALARMING_SHARE = 0.2  # of unknown cells, beyond the share in training
UNKNOWN = -1


@dataclass(frozen=True)
class Categories:
    """A missing cell is a value like any other."""

    position: int  # of the column
    known: list[Any]  # the commonest first
    n_indicators: int
    effects: Array  # the shrunken mean target of each known value, and last of all others
    unknown_share: float  # in training

    @classmethod
    def learn(
        cls, X: pd.DataFrame, position: int, rows: Support, groups: Array, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """Also the rows' own numbers, whose effects come from other groups' targets alone."""
        labels = [_stripped(label) for label in _labels(X.iloc[:, position])]
        counts = Counter(labels).most_common()
        is_few = len(counts) <= FEW_VALUES
        known = [label for label, count in counts if is_few or count > 1]
        n_common = sum(count >= COMMON_SHARE * len(X) for _, count in counts[: len(known)])
        codes = _codes(labels, known)
        effects, own = np.empty((len(known) + 1, 0)), np.empty((len(X), 0))
        if known and not is_few:
            effects, own = _effects(codes, len(known), _channels(rows, rng), groups, rng)
        n_indicators = len(known) if is_few else n_common
        learned = cls(position, known, n_indicators, effects, float(np.mean(codes == UNKNOWN)))
        return learned, np.hstack([codes[:, None] == np.arange(n_indicators), own])

    def __call__(self, X: pd.DataFrame) -> Array:
        codes = _codes(_labels(X.iloc[:, self.position]), self.known)
        return np.hstack([codes[:, None] == np.arange(self.n_indicators), self.effects[codes]])

    def warn_if_much_is_unknown(self, X: pd.DataFrame) -> None:
        column = X.iloc[:, self.position]
        unknown = column[_codes(_labels(column), self.known) == UNKNOWN]
        if len(unknown) / len(X) > self.unknown_share + ALARMING_SHARE:
            warnings.warn(
                f"{len(unknown) / len(X):.0%} of column {column.name!r} of X holds values that "
                f"were unseen in training, such as {unknown.tolist()[0]!r}. They all count alike.",
                stacklevel=2,
            )


def _channels(rows: Support, rng: np.random.Generator) -> Array:
    """The targets as a few columns. Many classes get a random point each."""
    if rows.n_classes is None:
        return rows.targets
    if rows.n_classes == 2:
        channels = rows.targets[:, None]
    elif rows.n_classes <= MOST_EFFECTS:
        channels = np.eye(rows.n_classes)[rows.targets]
    else:
        channels = rng.normal(size=(rows.n_classes, MOST_EFFECTS))[rows.targets]
    return (channels - channels.mean(axis=0)) / np.sqrt(channels.var(axis=0).sum())


def _effects(
    codes: Array, n_known: int, channels: Array, groups: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Of each value, from all the rows; and of each row's value, from the other folds."""
    _, group_of = np.unique(groups, return_inverse=True)
    fold = dealt(np.zeros(group_of.max() + 1), N_FOLDS, rng)[group_of]
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    encoder = TargetEncoder(target_type="continuous", cv=folds).set_output(transform="default")
    values, effects, own = np.append(np.arange(n_known), UNKNOWN)[:, None], [], []
    for channel in channels.T:
        own.append(encoder.fit_transform(codes[:, None], channel))
        effects.append(encoder.transform(values))
    return np.hstack(effects), np.hstack(own)


def _labels(column: pd.Series) -> list[Any]:
    """Plain values, so that they can be saved. A missing one is None."""
    return [
        None if is_missing else float(value) if isinstance(value, Real) else str(value)
        for value, is_missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _codes(labels: list[Any], known: list[Any]) -> Array:
    """Places in `known`. Readers differ on spaces, and on whether True or 0123 is text."""
    places = {label: place for place, label in enumerate(known)}
    if strangers := set(labels) - places.keys():
        loose = {_loosely(label): place for label, place in places.items()}
        places |= {label: loose.get(_loosely(label), UNKNOWN) for label in strangers}
    return np.array([places[label] for label in labels])


def _stripped(label: Any) -> Any:
    return label.strip() if isinstance(label, str) else label


def _loosely(label: Any) -> Any:
    label = _stripped(label)
    try:
        return float({"true": 1, "false": 0}.get(str(label).lower(), label))
    except (TypeError, ValueError):
        return label
