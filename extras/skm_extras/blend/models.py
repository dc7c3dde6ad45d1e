"""The two estimators."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from skm._checks import Array, check_choice, check_finite, check_weights
from skm.engine.averages import stratified_sample
from skm_extras.blend.base import BaseSKM, out_of_range
from skm_extras.blend.intervals import target_quantiles

SAMPLINGS = ("auto", "random", "stratified")
MOST_CLASSES_MISSED = 0.05  # expected in a random support; beyond it, "auto" stratifies


@dataclass(kw_only=True, repr=False, eq=False)
class SKMClassifier(ClassifierMixin, BaseSKM):
    """Class probabilities as a kernel-weighted average of the training rows' labels.

    X is an array or a DataFrame, which may hold unscaled numbers, text and missing values, or an
    array of images.

    Args:
        encoder: "auto" blends several small encoders for a table, and is a `ConvEncoder` for
            images. Otherwise names of table encoders, a `ConvEncoder`, or any Keras model.
        kernel: "gaussian" is exp(−γ‖a − b‖²), and "laplace" is exp(−γ‖a − b‖). With "auto",
            each encoder has the one that suits it. Or a function, as in `SKMHead`.
        preprocess: Scale and encode a table's columns, and drop constant ones. With False the
            encoder gets them untouched, as a pretrained one needs, and they must be numbers.
        steps, batch_size, learning_rate: Of each encoder. By default each has its own.
        support_size: Predict from a sample of so many training rows. By default from all.
        sampling: How batches and that sample are drawn: "random", or "stratified" by class, with
            weights that undo the bias. "auto" stratifies where random draws would fail.
        class_weight: A weight for each label, or "balanced". It multiplies `sample_weight` in
            predictions, but not between classes in training, where a few heavy rows would drown
            the rest.
        verbose: Whether to show a progress bar.
        random_state: The seed of the initial weights, the folds and the batches.

    Attributes:
        support_: The positions of the training rows that predictions come from.
    """

    __module__ = "skm"  # the path that a pickle names

    sampling: str = "auto"
    class_weight: dict[Any, float] | str | None = None

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probabilities of `classes_` for each row of X, of shape (rows, classes)."""
        return self._average(X).clip(0, 1)

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class for each row of X, of shape (rows,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _targets(self, y: Any) -> tuple[Array, int | None]:
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise ValueError(f"y has no label for row {pd.isna(y).argmax()}: it is NaN or None")
        # Distinct labels, twice over, or scikit-learn warns that so many look like regression.
        kind = type_of_target(np.tile(pd.unique(y), 2), "y", raise_unknown=True)
        if kind == "continuous":
            raise ValueError("Unknown label type: y is continuous. Use SKMRegressor for that.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        return labels.astype(np.int32), len(self.classes_)

    def _weights(self, targets: Array, sample_weights: Array) -> Array:
        if self.class_weight is None:
            return sample_weights
        if isinstance(self.class_weight, dict):  # a new support may have other classes
            factors = np.array([self.class_weight.get(label, 1) for label in self.classes_], float)
        else:
            check_choice("class_weight", self.class_weight, ["balanced"])
            counted, factors = sample_weights > 0, np.zeros(len(self.classes_))
            present = np.unique(targets[counted])
            factors[present] = compute_class_weight(
                "balanced",
                classes=present,
                y=targets[counted],
                sample_weight=sample_weights[counted],
            )
        if not (np.isfinite(factors).all() and factors.min() >= 0):
            raise ValueError(f"class_weight must be finite and 0 or more: {self.class_weight}")
        return check_weights(sample_weights * factors[targets], len(targets))

    def _check_learnable(self, targets: Array, groups: Array) -> None:
        if np.ptp(targets) == 0:
            only = self.classes_[targets[0]]
            raise ValueError(f"y holds one class with any weight, {only}; at least two are needed")
        if isinstance(self.class_weight, dict):
            strangers = set(self.class_weight) - set(self.classes_)
            if strangers and set(self.classes_) - set(self.class_weight):
                raise ValueError(
                    f"class_weight names {strangers}, but the classes are {self.classes_.tolist()}"
                )
        super()._check_learnable(targets, groups)

    def _sampling(self) -> str:
        return check_choice("sampling", self.sampling, SAMPLINGS)

    def _sample(self, targets: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        shares = np.unique(targets, return_counts=True)[1] / len(targets)
        is_safe = np.sum((1 - shares) ** size) <= MOST_CLASSES_MISSED
        if self._sampling() == "random" or (self.sampling == "auto" and is_safe):
            return super()._sample(targets, size, rng)
        return stratified_sample(targets, size, rng)

    def _shown(self, targets: Array) -> dict[str, Array]:
        return {"target": self.classes_[targets]}


@dataclass(kw_only=True, repr=False, eq=False)
class SKMRegressor(RegressorMixin, BaseSKM):
    """One or several targets as a kernel-weighted average of the training rows' targets.

    An average never leaves the range of those targets. X is as for `SKMClassifier`.

    Args:
        encoder, kernel, preprocess: What the model is, as in `SKMClassifier`.
        steps, batch_size, learning_rate, support_size, verbose, random_state: Likewise.
    """

    __module__ = "skm"
    _has_intervals = _has_ranges = True

    def predict(self, X: ArrayLike) -> Array:
        """The average for each row of X, of shape (rows,) or (rows, targets), as y was."""
        averages, targets = self._average(X), self.members_[0].support.targets
        # Rounding alone could take an average out of its targets' range.
        averages = averages.clip(targets.min(axis=0), targets.max(axis=0))
        return averages.reshape(-1, *self.target_shape_)

    def predict_quantiles(self, X: ArrayLike, quantiles: ArrayLike) -> Array:
        """Quantiles of each row's target, calibrated on rows that were held out in training.

        They follow the sample weights, and stay out of values that the target cannot take. An
        interval is unbounded for a row that is out of range in a column that the model depends
        on, and at a level that is too close to 0 or 1 for the number of training rows.

        Args:
            X: The queries, with the columns given to `fit`.
            quantiles: Levels from 0 to 1. For a 90% interval, [0.05, 0.95].

        Returns:
            An array of shape (rows, quantiles), or (rows, quantiles, targets) if y had several.
        """
        check_is_fitted(self)
        levels = np.atleast_1d(check_finite("quantiles", quantiles))
        if levels.ndim > 1 or not len(levels) or levels.min() < 0 or levels.max() > 1:
            raise ValueError(f"quantiles must be a list of levels from 0 to 1, got {levels}")
        if (intervals := self.intervals_) is None:
            found = target_quantiles(self.members_[0].support.targets, self._row_weights(X), levels)
        else:
            parts = [intervals.quantiles(self.members_, x, levels) for x in self._chunks(X)]
            found, is_far = np.concatenate(parts), out_of_range(self, X)
            # Beyond its rows the target may pass the ends that it has kept to, though not 0.
            low, high = intervals.limits
            found[np.ix_(is_far, levels < 0.5)] = np.where(low >= 0, 0, -np.inf)
            found[np.ix_(is_far, levels > 0.5)] = np.where((high <= 0) & (low < 0), 0, np.inf)
        return found.reshape(-1, len(levels), *self.target_shape_)

    def _targets(self, y: Any) -> tuple[Array, int | None]:
        values = check_array(y, dtype=np.float64, ensure_2d=False, copy=True, input_name="y")
        self.target_shape_ = values.shape[1:]
        return values.reshape(len(values), -1), None

    def _shown(self, targets: Array) -> dict[str, Array]:
        if not self.target_shape_:
            return {"target": targets[:, 0]}
        return {f"target_{index}": column for index, column in enumerate(targets.T)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
