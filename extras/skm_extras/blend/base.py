"""What the classifier and the regressor share: the scikit-learn interface to a blend."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from skm import _formula
from skm._backend import keras
from skm._checks import (
    Array,
    Seed,
    check_choice,
    check_count,
    check_positive,
    check_weights,
    of_mean_one,
)
from skm._fitted import Versioned, all_or_nothing
from skm.engine.arguments import kernel_function
from skm.engine.trainer import Weights
from skm.head import KERNELS, Kernel, Support
from skm_extras.blend import columns, encoders, members, migrations
from skm_extras.blend.columns import Preprocessor, Table, as_table, untouched
from skm_extras.blend.encoders import ConvEncoder, KerasEncoder, TableEncoder
from skm_extras.blend.intervals import Intervals
from skm_extras.blend.members import Member, Trial
from skm_extras.blend.ranges import Ranges, columns_that_matter
from skm_extras.blend.recipes import Recipe, recipes_for
from skm_extras.blend.rows import for_training, in_groups, inner_folds, without_copies
from skm_extras.blend.training import Training

CELLS_PER_CHUNK = 2**19
ROWS_PER_CHUNK = 64, 4096  # the fewest and the most

ENCODERS = {"table": TableEncoder, "conv": ConvEncoder}


@dataclass(repr=False, eq=False)
class BaseSKM(Versioned, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """A subclass says what its targets are. `SKMClassifier` describes the arguments."""

    encoder: Any = "auto"
    _: KW_ONLY
    kernel: str | Kernel = "auto"
    preprocess: bool = True
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    support_size: int | None = None
    verbose: bool = False
    random_state: Seed = None
    _has_intervals = _has_ranges = False
    _migrated = staticmethod(migrations.migrated)

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the encoders, and keep the rows as the support.

        Args:
            X: A table (rows, columns), or images (rows, height, width[, channels]).
            y: Of shape (rows,), or for several regression targets (rows, targets).
            sample_weight: Of shape (rows,). A row of weight 0 is as good as absent.
            groups: Of shape (rows,). Rows that share a value, such as the visits of one patient,
                do not predict each other in training. By default, only copies of a row do not.
        """
        changes, sampling, rng = self._changes(), self._sampling(), self._rng()
        table = as_table(X)
        validate_data(self, table, y, skip_check_array=True)
        n_rows = len(table)
        positions, targets, weights, n_classes = self._weighted_rows(y, sample_weight, n_rows)
        self.row_shape_, table = table.shape[1:], table.take(positions, axis=0)
        if groups is None:
            distinct = without_copies(table, targets)
        else:
            distinct = in_groups(groups, n_rows, positions)
        self._check_learnable(targets, distinct.groups)

        labelled = Support(positions, targets, weights, n_classes)  # its points are still to come
        rows = for_training(labelled, distinct)
        inputs = self._learn_inputs(table.take(distinct.firsts, axis=0), rows, distinct.groups, rng)
        rows = rows._replace(points=inputs)
        labelled = labelled._replace(points=inputs[distinct.origins])
        support = self._choose_support(labelled, positions, rng)
        recipes = self._recipes(rows, changes)
        is_blend = table.ndim == 2 and "keras" not in recipes
        folds = inner_folds(rows, distinct.groups, rng) if is_blend or self._has_intervals else []
        with tqdm(desc="Training", unit="step", disable=not self.verbose) as bar:
            training = Training(rows, distinct.groups, sampling, self._member_predictions, rng, bar)
            trained, trials = (training.blend if is_blend else training.single)(recipes, folds)
        self.members_: list[Member] = members.supported(trained, support)
        self.ranges_ = self._learn_ranges(table, rows, trials) if self._has_ranges else None
        self.intervals_: Intervals | None = None
        if self._has_intervals:
            of_support = distinct.groups[distinct.origins[positions.searchsorted(self.support_)]]
            scored = Support(inputs, targets[distinct.firsts], distinct.mean_of(weights), None)
            self.intervals_ = Intervals.learn(
                self.members_, trials, scored, support, (distinct.groups, of_support)
            )
        return self

    def with_support(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """A copy that predicts from these rows instead, with no training. Classes may be new.

        It knows only the classes in y. To keep a few rows of a new class from being outvoted, give
        them as much weight in all as each other class has.

        Args:
            X, y, sample_weight: As in `fit`, and with the same columns.
        """
        inputs, model = np.concatenate(list(self._chunks(X))), copy.copy(self)
        positions, targets, weights, n_classes = model._weighted_rows(y, sample_weight, len(inputs))
        rows = Support(inputs[positions], targets, weights, n_classes)
        support = model._choose_support(rows, positions, self._rng())
        model.members_ = members.supported(self.members_, support)
        table = as_table(X).take(model.support_, axis=0)
        if self.ranges_ is not None:
            model.ranges_ = self.ranges_.for_support(self._values(table))
        if self.intervals_ is not None:
            distinct = without_copies(table, support.targets)
            groups = distinct.groups[distinct.origins]
            model.intervals_ = self.intervals_.for_support(model.members_, support, groups)
        return model

    def transform(self, X: ArrayLike) -> Array:
        """The members' embeddings of X side by side, each × √(share·γ): (rows, dimensions)."""
        return np.concatenate([members.embedding(self.members_, part) for part in self._chunks(X)])

    def explain(self, X: ArrayLike, n_rows: int = 5) -> pd.DataFrame:
        """The training rows that weigh most in each prediction, heaviest first.

        Args:
            X: The queries, with the columns given to `fit`.
            n_rows: How many training rows to list for each.

        Returns:
            queries × n_rows rows, with the columns `query`, `row`, `weight` and `target`. The first
            two are positions, in X and in the data given to `fit`. Over all training rows the
            weights sum to 1, and the weighted sum of their targets is the prediction.
        """
        check_is_fitted(self)
        n_rows = min(check_count("n_rows", n_rows), len(self.support_))
        tiles = (members.heaviest(weights, n_rows) for weights in self._row_weights(X))
        rows, weights = map(np.concatenate, zip(*tiles, strict=True))
        found = {"query": np.arange(len(rows)).repeat(n_rows), "row": self.support_[rows.ravel()]}
        targets = self._shown(self.members_[0].support.targets[rows.ravel()])
        return pd.DataFrame(found | {"weight": weights.ravel()} | targets)

    def total_weight(self, X: ArrayLike) -> Array:
        """Σᵢ wᵢK(z, zᵢ), of shape (rows,): about how many training rows lie near each row of X.

        Far below 1, the prediction rests on rows that are the nearest, but not near.
        """
        return np.concatenate([members.total_weight(self.members_, x) for x in self._chunks(X)])

    @property
    def shares_(self) -> dict[str, float]:
        """How much of each prediction comes from each kind of encoder."""
        names = dict.fromkeys(member.name for member in self.members_)
        return {name: sum(m.share for m in self.members_ if m.name == name) for name in names}

    def _recipes(self, rows: Support, changes: dict[str, Any]) -> dict[str, Recipe]:
        return recipes_for(self.encoder, rows.points, changes)

    def _member_predictions(
        self,
        member: Member,
        queries: Array,
        gammas: Sequence[float],
        groups: members.Groups | None = None,
    ) -> Array:
        """From embedded queries, of shape (gammas, queries, channels)."""
        return members.averages(queries, member.support, member.kernel, gammas, groups)

    def _average(self, X: ArrayLike) -> Array:
        def part_of(member: Member, inputs: Array) -> Array:
            (average,) = self._member_predictions(member, member.embed(inputs), [member.gamma])
            return member.share * average

        return np.concatenate([sum(part_of(m, x) for m in self.members_) for x in self._chunks(X)])

    def _row_weights(self, X: ArrayLike) -> Iterator[Array]:
        """For a few queries at a time, each support row's weight: (queries, rows)."""
        for inputs in self._chunks(X):
            yield from members.blended_weights(self.members_, inputs)

    def _weighted_rows(
        self, y: Any, sample_weight: ArrayLike | None, n_rows: int
    ) -> tuple[Array, Array, Array, int | None]:
        """The positions, targets and weights (of mean 1) of the rows that count, and n_classes."""
        targets, n_classes = self._targets(y)
        if len(targets) != n_rows:
            raise ValueError(f"X has {n_rows} rows, but y has {len(targets)}")
        weights = of_mean_one(self._weights(targets, check_weights(sample_weight, n_rows)))
        rows = np.flatnonzero(weights)
        return rows, targets[rows], weights[rows], n_classes

    def _choose_support(self, rows: Support, positions: Array, rng: np.random.Generator) -> Support:
        drawn, corrections, size = np.arange(len(positions)), np.ones(()), self.support_size
        if size is not None and check_count("support_size", size) < len(positions):
            drawn, corrections = self._sample(rows.targets, size, rng)
        self.support_ = positions[drawn]
        return rows.take(drawn)._replace(weights=rows.weights[drawn] * corrections)

    def _sample(self, targets: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Which rows to keep, and how many rows each then stands for."""
        n_rows = len(targets)
        return np.sort(rng.choice(n_rows, size, replace=False)), np.full(size, n_rows / size)

    def _learn_inputs(
        self, table: Table, rows: Support, groups: Array, rng: np.random.Generator
    ) -> Array:
        self.preprocessor_: Preprocessor | None = None
        if not (self.preprocess and isinstance(table, pd.DataFrame)):
            return untouched(table)
        self.preprocessor_, inputs = Preprocessor.learn(table, rows, groups, rng)
        return inputs

    def _chunks(self, X: ArrayLike) -> Iterator[Array]:
        """The encoders' inputs, a few rows at a time, so that working memory stays level."""
        check_is_fitted(self)
        table = as_table(X)
        if table.shape[1:] != self.row_shape_ and (table.ndim > 2 or len(self.row_shape_) > 1):
            raise ValueError(
                f"X has rows of shape {table.shape[1:]}, but the model was fitted on "
                f"rows of shape {self.row_shape_}"
            )
        validate_data(self, table, reset=False, skip_check_array=True)
        width = math.prod(self.row_shape_)
        if self.preprocessor_ is not None:
            self.preprocessor_.warn_of_unseen_values(table)
            width = max(width, len(self.preprocessor_.factor))
        step = int(np.clip(CELLS_PER_CHUNK // width, *ROWS_PER_CHUNK))
        adjust = self.ranges_.reined_in if self.ranges_ and table.ndim == 2 else np.asarray
        for start in range(0, len(table), step):
            part = table[start : start + step]
            if self.preprocessor_ is None:
                yield adjust(untouched(part, start))
            else:
                yield self.preprocessor_(part, adjust)

    def _values(self, table: Table) -> Array:
        """The columns that have a range. An image has two: its darkest and its lightest pixel."""
        if self.preprocessor_ is not None:
            return self.preprocessor_.values(table)
        values = untouched(table).reshape(len(table), -1)
        if table.ndim > 2:
            values = np.column_stack([values.min(axis=1), values.max(axis=1)])
        return values.astype(float)

    def _learn_ranges(self, table: Table, rows: Support, trials: list[Trial]) -> Ranges:
        values = self._values(table)
        if table.ndim > 2:
            return Ranges.learn(values, np.ones(2, bool))
        n_columns = values.shape[1]
        owners = self.preprocessor_.owners if self.preprocessor_ else np.arange(n_columns)
        return Ranges.learn(values, columns_that_matter(trials, rows, owners, n_columns))

    def _changes(self) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        if callable(self.kernel):
            changes["kernel"] = kernel_function(self.kernel)
        elif check_choice("kernel", self.kernel, ("auto", *KERNELS)) != "auto":
            changes["kernel"] = self.kernel
        if self.steps is not None:
            changes["steps"] = check_count("steps", self.steps)
        if self.batch_size is not None:
            changes["batch_size"] = check_count("batch_size", self.batch_size, least=4)
        if self.learning_rate is not None:
            changes["learning_rate"] = check_positive("learning_rate", self.learning_rate)
        return changes

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(np.random.default_rng(self.random_state).integers(2**63))

    def _check_learnable(self, targets: Array, groups: Array) -> None:
        if len(groups) < 2:
            raise ValueError("X has 1 sample with any weight, but a row must predict another")
        if (n_groups := len(np.unique(groups))) < min(3, len(groups)):
            raise ValueError(
                f"groups holds {n_groups}, but 3 are needed: two to predict each other, and one "
                "to hold out"
            )

    def _sampling(self) -> str:
        return "random"

    def _weights(self, targets: Array, sample_weights: Array) -> Array:
        return sample_weights

    @abstractmethod
    def _targets(self, y: Any) -> tuple[Array, int | None]:
        """Labels (rows,) and the number of classes, or values (rows, targets) and None."""

    @abstractmethod
    def _shown(self, targets: Array) -> dict[str, Array]:
        """Stored targets as the user gave them, by column name."""

    @property
    def _n_features_out(self) -> int:
        return sum(member.support.points.shape[1] for member in self.members_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = bool(self.preprocess)
        return tags

    def _to_plain(self) -> dict[str, Any]:
        state = self.__dict__ | {"encoder": _describe(self.encoder)}
        if "members_" in state:
            state["preprocessor_"] = self.preprocessor_ and _describe_columns(self.preprocessor_)
            state["members_"] = [_describe_member(member) for member in self.members_]
            state["intervals_"] = self.intervals_ and self.intervals_._asdict()
            state["ranges_"] = self.ranges_ and self.ranges_._asdict()
        return state

    def _from_plain(self, state: dict[str, Any]) -> dict[str, Any]:
        state = state | {"encoder": _rebuild(state["encoder"])}
        if "members_" in state:
            fields = state["preprocessor_"]
            state["preprocessor_"] = fields and _rebuild_columns(**fields)
            state["members_"] = [_rebuild_member(**fields) for fields in state["members_"]]
            state["intervals_"] = state["intervals_"] and Intervals(**state["intervals_"])
            state["ranges_"] = state["ranges_"] and Ranges(**state["ranges_"])
        return state


def with_ranges(model: BaseSKM) -> BaseSKM:
    """A copy whose fit learns what `out_of_range` needs. A regressor's always does."""
    model = copy.copy(model)
    model._has_ranges = True
    return model


def out_of_range(model: BaseSKM, X: ArrayLike, ranges: Ranges | None = None) -> Array:
    """For each row, whether it is so in a column that matters. By default by the model's ranges."""
    return cast(Ranges, ranges or model.ranges_).is_far(model._values(as_table(X)))


def _describe_columns(preprocessor: Preprocessor) -> dict[str, Any]:
    return asdict(preprocessor) | {"sources": list(map(tuple, preprocessor.sources))}


def _rebuild_columns(sources: Any, scaling: Any, categories: Any, **rest: Any) -> Preprocessor:
    sources = [columns.Source(*each) for each in sources]
    categories = [columns.Categories(**fields) for fields in categories]
    return Preprocessor(sources, columns.Scaling(**scaling), categories, **rest)


def _describe_member(member: Member) -> dict[str, Any]:
    parts = {"weights": member.weights._asdict(), "support": member.support._asdict()}
    plain = {"encoder": _describe(member.encoder), "kernel": _formula.to_plain(member.kernel)}
    return member._asdict() | parts | plain


def _rebuild_member(encoder: Any, weights: Any, support: Any, kernel: Any, **rest: Any) -> Member:
    weights, support, kernel = Weights(**weights), Support(**support), _formula.from_plain(kernel)
    return Member(
        encoder=_rebuild(encoder), weights=weights, support=support, kernel=kernel, **rest
    )


def _describe(encoder: Any) -> Any:
    if isinstance(encoder, keras.Model):
        return _describe_model(encoder)
    if isinstance(encoder, KerasEncoder):
        model = _describe_model(encoder.model, encoder)
        return {"kind": "keras", "model": model, "row_shape": encoder.row_shape}
    kinds = [kind for kind, made_by in ENCODERS.items() if type(encoder) is made_by]
    return {"kind": kinds[0], "config": asdict(encoder)} if kinds else encoder


def _describe_model(model: keras.Model, traced: KerasEncoder | None = None) -> dict[str, Any]:
    file = encoders.round_trip(model, traced)[0]
    return {"kind": "model", "file": file, "script": encoders.parts_from_script(model)}


def _rebuild(description: Any) -> Any:
    match description:
        case {"kind": "model", "file": content}:
            encoders.register_missing(description.get("script", {}))
            return encoders.from_bytes(content)
        case {"kind": "keras", "model": model, "row_shape": row_shape}:
            return KerasEncoder(_rebuild(model), row_shape)
        case {"kind": kind, "config": config} if kind in ENCODERS:
            return ENCODERS[kind](**config)
    return description
