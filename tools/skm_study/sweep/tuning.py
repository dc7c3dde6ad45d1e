"""One seed of a comparison or a search, in pieces that a notebook can put together itself."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Models = Mapping[str, Callable[[int], Any]]
MakeData = Callable[[int], Sequence[Any]]
Draw = Callable[[np.random.Generator], Mapping[str, Any]]

COLUMNS = ("seed", "trial", "model", "validation", "test")


class Trial(NamedTuple):
    number: int
    random_state: int  # of the models
    settings: dict[str, Any]


class Split(NamedTuple):
    """Each part is (X, y)."""

    train: tuple[Any, Any]
    validation: tuple[Any, Any]
    test: tuple[Any, Any]


def trials(draw: Draw, n_trials: int, seed: int) -> list[Trial]:
    """Each has a generator of its own, so a longer search starts with the same trials."""
    found = []
    for number, rng in enumerate(np.random.default_rng(seed).spawn(n_trials)):
        random_state, settings = int(rng.integers(2**32)), draw(rng)
        if not isinstance(settings, Mapping):
            raise ValueError(f"draw must return a dict of settings, got {settings!r}")
        if taken := [name for name in settings if name in COLUMNS]:
            raise ValueError(f"a setting cannot be called {taken[0]}, as a column of the result is")
        found.append(Trial(number, random_state, dict(settings)))
    return found


def split(data: Sequence[Any], seed: int) -> Split:
    """X, y, X_test, y_test, with the held-out rows halved at random, since they may be sorted."""
    from sklearn.model_selection import train_test_split  # or the command would start slowly

    X, y, X_held, y_held = _checked(data)
    halves = train_test_split(X_held, y_held, test_size=0.5, random_state=seed)
    X_validation, X_test, y_validation, y_test = halves
    return Split((X, y), (X_validation, y_validation), (X_test, y_test))


def configured(model: Any, settings: Mapping[str, Any]) -> Any:
    """The model, with those of the settings that it has."""
    own = {name: settings[name] for name in _setting_names(model) if name in settings}
    return model.set_params(**copy.deepcopy(own)) if own else model


def fitted(models: Models, trial: Trial, data: Split) -> dict[str, Any]:
    """Each model, trained with the trial's settings."""
    built = {
        name: configured(_built(name, build, trial.random_state), trial.settings)
        for name, build in models.items()
    }
    known = sorted({name for model in built.values() for name in _setting_names(model)})
    if unknown := [name for name in trial.settings if name not in known]:
        raise ValueError(f"no model has the setting {unknown[0]!r}. They have: {known}")
    for name, model in built.items():
        try:
            model.fit(*copy.deepcopy(data.train))  # a model may change its inputs in place
        except Exception as error:
            error.add_note(f"In trial {trial.number} of {name}, with {trial.settings}.")
            raise
    return built


def scored(models: Mapping[str, Any], trial: Trial, data: Split) -> list[dict[str, Any]]:
    """A row for each fitted model."""
    rows = []
    for name, model in models.items():
        validation = model.score(*copy.deepcopy(data.validation))
        test = model.score(*copy.deepcopy(data.test))
        scores = {"trial": trial.number, "model": name, "validation": validation, "test": test}
        rows.append(scores | trial.settings)
    return rows


def searched(
    models: Models, make_data: MakeData, draw: Draw, n_trials: int, seed: int
) -> list[dict[str, Any]]:
    data, rows = split(make_data(seed), seed), []
    for trial in trials(draw, n_trials, seed):
        rows += scored(fitted(models, trial, data), trial, data)
    return rows


def compared(models: Models, make_data: MakeData, seed: int) -> dict[str, float]:
    data, scores = _checked(make_data(seed)), {}
    for name, build in models.items():
        X, y, X_test, y_test = copy.deepcopy(data)
        model = _built(name, build, seed)
        model.fit(X, y)
        scores[name] = model.score(X_test, y_test)
    return scores


def _built(name: str, build: Callable[[int], Any], random_state: int) -> Any:
    model = build(random_state)
    if not (hasattr(model, "fit") and hasattr(model, "score")):
        raise ValueError(
            f"a model needs the methods fit(X, y) and score(X, y), but {name!r} gave a "
            f"{type(model).__name__}. Wrap a Keras model in a class that sets its epochs and "
            'scores it, as under "Your own encoder" in docs/library.md.'
        )
    return model


def _setting_names(model: Any) -> list[str]:
    return list(model.get_params()) if hasattr(model, "get_params") else []


def _checked(data: Sequence[Any]) -> tuple[Any, ...]:
    parts = tuple(data)
    sizes = [len(part) for part in parts]
    if len(sizes) != 4 or sizes[0] != sizes[1] or sizes[2] != sizes[3]:
        raise ValueError(f"make_data must return X, y, X_test, y_test, but their rows are {sizes}")
    return parts
