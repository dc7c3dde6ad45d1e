"""From a table as it comes to columns of numbers on one scale."""

from __future__ import annotations

import warnings
import zoneinfo
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timezone
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import check_array

from skm._checks import Array, check_finite
from skm_extras.blend.rows import dealt

if TYPE_CHECKING:  # or pages that use this file would load TensorFlow
    from skm.head import Support

Table: TypeAlias = pd.DataFrame | Array

INDICATOR_SCALE = 1.4  # a column of 0s and 1s then varies about as much as a number does

NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
DATE_KINDS = ("date", "datetime", "datetime64")
DAYS_PER_CYCLE = {"hour": 1, "day_of_week": 7, "month": 365}
FEWEST_NUMBERS_IN_TEXT = 3  # two values have no order that their indicators would miss

LINEAR_REACH = 2.0  # standard deviations from the median; beyond it, growth is logarithmic
MOST_SKEW = 4.0  # how many times longer the upper tail may be than the lower

FEW_VALUES = 10  # with more, a column gets effects, and indicators only for its common values
COMMON_SHARE = 0.02
MOST_EFFECTS = 16
N_FOLDS = 10
ALARMING_SHARE = 0.2  # of unknown cells, beyond the share in training
UNKNOWN = -1


def as_table(X: Any) -> Table:
    """A DataFrame's index becomes the rows' positions, so that an error can name a row."""
    if isinstance(X, pd.DataFrame):
        frame = X.reset_index(drop=True)
        for position, dtype in enumerate(X.dtypes):
            if isinstance(dtype, pd.ArrowDtype):
                column = nw.from_native(frame.iloc[:, position], series_only=True)
                frame.isetitem(position, _plain(column))
    elif nw.dependencies.is_into_dataframe(X):
        columns = nw.from_native(X, eager_only=True).iter_columns()
        frame = pd.DataFrame({column.name: _plain(column) for column in columns}, copy=False)
    else:
        array = check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True, input_name="X")
        if array.ndim > 2:
            return array
        # NumPy turns a list of numbers and text into text alone.
        frame = pd.DataFrame(np.array(X, object) if array.dtype.kind in "US" else array, copy=False)
    if frame.empty:
        raise ValueError(f"X needs at least one row and one column, but has shape {frame.shape}")
    return frame


def untouched(X: Table, first_row: int = 0) -> Array:
    """The numbers as they are, in float32. Images in bytes stay so, which saves memory."""
    if isinstance(X, np.ndarray) and X.dtype == np.uint8:
        return X
    return check_finite(f"X[{first_row}:]" if first_row else "X", X).astype(np.float32)


def _plain(column: nw.Series[Any]) -> pd.Series:
    if isinstance(column.dtype, nw.Datetime) and (zone := column.dtype.time_zone):
        in_utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return _plain(in_utc).dt.tz_localize("UTC").dt.tz_convert(zone)
    if isinstance(column.dtype, nw.Enum):
        return pd.Series(pd.Categorical(column.to_numpy(), column.dtype.categories, ordered=True))
    is_category = column.dtype == nw.Categorical
    if is_category and not column.implementation.is_polars():  # Arrow's may have an order
        return column.to_arrow().to_pandas()
    return pd.Series(column.to_numpy(), dtype="category" if is_category else None, copy=False)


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
        sources = [source for position in positions for source in sources_in(X, position)]
        numbers = read_numbers(X, sources)
        varies = pd.DataFrame(numbers).nunique(dropna=False).to_numpy() > 1
        sources, numbers = [sources[place] for place in np.flatnonzero(varies)], numbers[:, varies]
        scaling = Scaling.learn(numbers)

        categories, parts = [], [scaling(numbers)]
        for position in positions:
            if not holds_numbers(X.iloc[:, position]):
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

    def __call__(self, X: pd.DataFrame, adjust: Callable[[Array], Array] = np.asarray) -> Array:
        numbers = self.scaling(adjust(read_numbers(X, self.sources)))
        return self._finished(np.hstack([numbers, *(column(X) for column in self.categories)]))

    def values(self, X: pd.DataFrame) -> Array:
        """The numbers before any scaling, and each label's place, or NaN if it is unknown."""
        codes = [column.codes(X) for column in self.categories]
        places = [np.where(each == UNKNOWN, np.nan, each) for each in codes]
        return np.column_stack([read_numbers(X, self.sources), *places])

    @property
    def owners(self) -> Array:
        """For each input of the encoders, the column of `values` that it comes from."""
        n_numbers = len(self.sources)
        owners = [*range(n_numbers), *np.flatnonzero(self.scaling.has_missing)]
        for place, column in enumerate(self.categories, n_numbers):
            owners += [place] * (column.n_indicators + column.effects.shape[1])
        return np.array(owners, int)[self.factor > 0] if self.factor.any() else np.zeros(1, int)

    def warn_of_unseen_values(self, X: pd.DataFrame) -> None:
        with_numbers = {source.position for source in self.sources}
        for column in self.categories:
            if column.position not in with_numbers:
                column.warn_if_much_is_unknown(X)

    def _finished(self, encoded: Array) -> Array:
        if not self.factor.any():
            return np.zeros((len(encoded), 1))  # an encoder needs one column, even an empty one
        return ((encoded - self.mean) * self.factor)[:, self.factor > 0]


class Source(NamedTuple):
    """Where one number of each row comes from."""

    position: int  # of the column
    part: str = "value"  # or "text", or a key of DAYS_PER_CYCLE
    zone: str = "UTC"  # whose clock and calendar give that part


def sources_in(X: pd.DataFrame, position: int) -> list[Source]:
    """A date is a point in time, and a place in each cycle that the column goes round twice."""
    column = X.iloc[:, position]
    if not holds_numbers(column):
        return [Source(position, "text")] if _is_mostly_numbers(column) else []
    if not _holds_dates(column) or column.isna().all():
        return [Source(position)]
    days, zone = _values(column), _zone(column.dtype)
    span = np.nanmax(days) - np.nanmin(days)
    cycles = [part for part, length in DAYS_PER_CYCLE.items() if span >= 2 * length]
    return [Source(position), *(Source(position, part, zone) for part in cycles)]


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype != object:
        return column.dtype.kind in "biufcm" or _holds_dates(column)
    return pd.api.types.infer_dtype(column.dropna()) in (*NUMBER_KINDS, *DATE_KINDS)


def read_numbers(X: pd.DataFrame, sources: list[Source]) -> Array:
    """Of shape (rows, sources), with NaN for a missing cell."""
    kinds = [dtype.kind for dtype in X.dtypes]
    is_plain = np.array([s.part == "value" and kinds[s.position] in "biuf" for s in sources], bool)
    plain = X.take([sources[place].position for place in np.flatnonzero(is_plain)], axis=1)
    numbers = np.empty((len(X), len(sources)))
    numbers[:, is_plain] = plain.to_numpy(float, na_value=np.nan)
    for place in np.flatnonzero(~is_plain):
        numbers[:, place] = _part(X.iloc[:, sources[place].position], sources[place])
    if np.isinf(numbers).any():
        row, place = np.argwhere(np.isinf(numbers))[0]
        raise ValueError(
            f"X holds infinity, in row {X.index[row]} of column "
            f"{X.columns[sources[place].position]!r}. Replace it with a finite number, or with "
            "NaN if it is missing."
        )
    return numbers


def _part(column: pd.Series, source: Source) -> Array:
    if source.part == "text":
        return _numbers_in_text(column)
    if source.part == "value":
        return _values(column)
    seconds = pd.Series(np.round(86_400 * _values(column))).astype("Int64")
    moments = pd.to_datetime(seconds, unit="s", utc=True, errors="coerce")
    return getattr(moments.dt.tz_convert(source.zone).dt, source.part).to_numpy(float)


def _values(column: pd.Series) -> Array:
    name = column.name
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but column {name!r} of X holds it")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if _holds_dates(column):
        column = _days_since_1970(column)
    elif column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    try:
        return column.astype(object).where(column.notna(), np.nan).to_numpy(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"column {name!r} of X held numbers in training, but now: {error}"
        ) from None


def _days_since_1970(moments: pd.Series) -> pd.Series:
    """Of any kind of date. One with no time zone counts as UTC."""
    epoch = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")
    return (pd.to_datetime(moments, utc=True).dt.as_unit("us") - epoch).dt.total_seconds() / 86_400


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    return column.dtype == object and pd.api.types.infer_dtype(column.dropna()) in DATE_KINDS


def _zone(dtype: Any) -> str:
    """A name that can be saved. A zone that has none counts as UTC."""
    zone = getattr(dtype, "tz", None)
    is_named = isinstance(zone, timezone) or str(zone) in zoneinfo.available_timezones()
    return str(zone) if is_named else "UTC"


def _is_mostly_numbers(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    is_number = ~np.isnan(_numbers_in_text(column.dropna().astype(str).drop_duplicates()))
    return bool(is_number.sum() >= max(FEWEST_NUMBERS_IN_TEXT, len(is_number) / 2))


def _numbers_in_text(column: pd.Series) -> Array:
    numbers = pd.to_numeric(column.astype(str), errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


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


@dataclass(frozen=True)
class Categories:
    """A missing cell is a value like any other."""

    position: int  # of the column
    known: list[Any]  # the commonest first
    n_indicators: int
    effects: Array  # the shrunken mean target of each known value, and last of all others
    unknown_share: float  # in training
    is_ordered: bool = False  # if so, `known` is in that order

    @classmethod
    def learn(
        cls, X: pd.DataFrame, position: int, rows: Support, groups: Array, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """Also the rows' own numbers, whose effects come from other groups' targets alone."""
        column = X.iloc[:, position]
        if getattr(column.dtype, "ordered", False) and column.nunique() > 1:
            return cls._in_order(column, position)
        labels = [_stripped(label) for label in _labels(column)]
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

    @classmethod
    def _in_order(cls, column: pd.Series, position: int) -> tuple[Self, Array]:
        """A value's effect is its place in the order, scaled as a number would be."""
        known, codes = _labels(column.cat.categories.to_series()), column.cat.codes.to_numpy()
        places = np.append(np.arange(len(known)), np.nan)[:, None]
        effects = Scaling.learn(places[codes])(places)
        effects[:, 0] /= INDICATOR_SCALE * effects[codes, 0].std()
        unknown_share = float(np.mean(codes == UNKNOWN))
        return cls(position, known, 0, effects, unknown_share, is_ordered=True), effects[codes]

    def codes(self, X: pd.DataFrame) -> Array:
        return _codes(_labels(X.iloc[:, self.position]), self.known)

    def __call__(self, X: pd.DataFrame) -> Array:
        codes = self.codes(X)
        return np.hstack([codes[:, None] == np.arange(self.n_indicators), self.effects[codes]])

    def warn_if_much_is_unknown(self, X: pd.DataFrame) -> None:
        column = X.iloc[:, self.position]
        unknown = column[self.codes(X) == UNKNOWN]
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
        with config_context(enable_metadata_routing=False):  # or it looks for groups of its own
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
    label = " ".join(label.split()) if isinstance(label, str) else label
    try:
        return float({"true": 1, "false": 0}.get(str(label).lower(), label))
    except (TypeError, ValueError):
        return label
