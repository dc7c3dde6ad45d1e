"""What fitted models share: checked labels, a fit that is all or nothing, and versioned pickles."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skm import _formula
from skm._checks import Array

Fit = TypeVar("Fit", bound=Callable[..., Any])

# Raise this when a model stores something else, or when an encoder computes something else from
# what is stored. docs/contributing.md has the steps.
FORMAT = 5
KERNEL_ATTRIBUTES = {"kernel", "kernel_"}  # which may hold a function


def all_or_nothing(fit: Fit) -> Fit:
    """Fit a copy, which replaces the model only on success. A failure leaves the model whole."""

    @wraps(fit)
    def fit_a_copy(self: Any, *args: Any, **kwargs: Any) -> Any:
        self.__dict__ = fit(copy.copy(self), *args, **kwargs).__dict__
        return self

    return cast(Fit, fit_a_copy)


def labelled_rows(
    model: Any, X: ArrayLike, y: ArrayLike, *, allow_one_class: bool = False, **options: Any
) -> tuple[Array, Array]:
    """Check a classifier's training data and set its `classes_`. Labels come back as 0, 1, …"""
    rows, classes = validate_data(model, X, y, **options)
    check_classification_targets(classes)
    model.classes_, labels = np.unique(classes, return_inverse=True)
    if len(model.classes_) < 2 and not allow_one_class:
        raise ValueError(f"y holds one class, {model.classes_[0]}; at least two are needed")
    return rows, labels


def query_rows(model: Any, X: ArrayLike, **options: Any) -> Array:
    """X as an array, if the model is fitted and X has the columns that it was fitted on."""
    check_is_fitted(model)
    return validate_data(model, X, reset=False, **options)


class Versioned:
    """Pickles as plain values and arrays, so that the file names no class but the model's."""

    _to_plain: Callable[..., dict[str, Any]]
    _from_plain: Callable[..., dict[str, Any]]
    _migrated: Callable[..., dict[str, Any]]  # from the state of one format to that of the next

    def __getstate__(self) -> dict[str, Any]:
        state = self._to_plain() | {"format": FORMAT}
        for name in KERNEL_ATTRIBUTES & state.keys():
            state[name] = _formula.to_plain(state[name])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (saved := state.pop("format", None)) not in range(1, FORMAT + 1):
            raise ValueError(
                f"this model was saved in format {saved}, but this version of skm reads "
                f"formats up to {FORMAT}. Upgrade skm."
            )
        for version in range(saved, FORMAT):
            state = self._migrated(state, version)
        for name in KERNEL_ATTRIBUTES & state.keys():
            state[name] = _formula.from_plain(state[name])
        self.__dict__.update(self._from_plain(state))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin
