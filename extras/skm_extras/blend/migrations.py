"""How the blend was saved in earlier formats."""

import json
from typing import Any

import numpy as np

from skm._backend import keras

State = dict[str, Any]


def migrated(state: State, version: int) -> State:
    """From the plain state of one format to that of the next."""
    steps = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3, 4: _from_format_4}
    return steps[version](state) if version in steps else state


def _from_format_1(state: State) -> State:
    encoder = _encoder_from_format_1(state["encoder"])
    state = state | {"encoder": encoder, "kernel": "gaussian", "preprocess": True}
    if "members_" not in state:
        return state
    targets, columns = state.pop("examples_"), state.pop("preparation_")
    state["preprocessor_"] = columns and _renamed(columns, spread="scale", has_gaps="has_missing")
    for member in state["members_"]:
        member["encoder"] = _encoder_from_format_1(member["encoder"])
        member["support"] = {"points": member.pop("points")} | targets
        member["kernel"] = "gaussian"
    return state


def _encoder_from_format_1(description: Any) -> Any:
    match description:
        case {"kind": "table", "config": config}:
            config = _renamed(config, n_waves="n_frequencies", spread="initial_norm")
            return description | {"config": config}
        case {"kind": "keras", "model": model}:
            return description | {"model": _encoder_from_format_1(model)}
        case {"kind": "model", "keras": config, "weights": weights}:
            model = keras.saving.deserialize_keras_object(json.loads(config), safe_mode=False)
            model.set_weights(weights)
            _finalize(model)
            return model
    return description


def _finalize(layer: keras.Layer) -> None:
    """Normalization keeps a copy of its weights, which `set_weights` leaves stale."""
    if hasattr(layer, "finalize_state"):
        layer.finalize_state()
    for part in keras.tree.flatten(getattr(layer, "layers", list(vars(layer).values()))):
        if isinstance(part, keras.Layer):
            _finalize(part)


def _from_format_2(state: State) -> State:
    if not (old := state.get("preprocessor_")):
        return state
    n_numbers, has_missing, used = len(old["numeric"]), old["has_missing"], old["factor"] > 0
    # The encoded columns: the numbers, the indicators of missing ones, and each column of text.
    sizes = [n_numbers, has_missing.sum(), *map(len, old["categories"].values())]
    of_numbers, of_missing, *of_text = np.split(used, np.cumsum(sizes[:-1]))
    is_read = of_numbers.copy()
    is_read[has_missing] |= of_missing
    kept = [is_read, is_read[has_missing], *(np.full(len(part), part.any()) for part in of_text)]
    scaling = {name: old[name][is_read] for name in ("knee", "median", "scale", "has_missing")}
    categories = [
        {"position": position, "known": known, "n_indicators": len(known)}
        | {"effects": np.empty((len(known) + 1, 0)), "unknown_share": 0.0}
        for (position, known), part in zip(old["categories"].items(), of_text, strict=True)
        if part.any()
    ]
    sources = [(old["numeric"][place], "value", "UTC") for place in np.flatnonzero(is_read)]
    columns = {name: old[name][np.concatenate(kept)] for name in ("mean", "factor")}
    columns |= {"sources": sources, "scaling": scaling, "categories": categories}
    return state | {"preprocessor_": columns}


def _from_format_3(state: State) -> State:
    """The rows to calibrate on are gone, so a regressor keeps its quantiles."""
    return state | {"intervals_": None} if "members_" in state else state


def _from_format_4(state: State) -> State:
    """Its intervals had no weights and no limits, and every column with an order counted."""
    if not (old := state.get("intervals_")):
        return state | {"ranges_": None} if "members_" in state else state
    scores, old_bounds = old["scores"], old["bounds"].reshape(2, -1)
    limits = np.full((2, scores.shape[1]), [[-np.inf], [np.inf]])
    intervals = {"scores": scores, "weights": np.ones(len(scores)), "limits": limits}
    matters = np.ones(old_bounds.shape[1], bool)
    if columns := state["preprocessor_"]:
        is_ordered = [column["is_ordered"] for column in columns["categories"]]
        matters = np.array([True] * len(columns["sources"]) + is_ordered, bool)
    bounds, has_missing = np.zeros((2, len(matters))), np.zeros(len(matters), bool)
    bounds[:, matters] = old_bounds + (old_bounds - old_bounds[::-1]) / 2
    has_missing[matters] = old["has_missing"]
    ranges = {"bounds": bounds, "has_missing": has_missing, "matters": matters}
    return state | {"intervals_": intervals | {"floor": old["floor"]}, "ranges_": ranges}


def _renamed(fields: State, **new_names: str) -> State:
    return {new_names.get(name, name): value for name, value in fields.items()}
