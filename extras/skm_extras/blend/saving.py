"""An estimator's attributes as plain values and arrays, and back."""

from dataclasses import asdict
from typing import Any

from skm import _formula
from skm._backend import keras
from skm.engine.trainer import Weights
from skm.head import Support
from skm_extras.blend import keras_encoder
from skm_extras.blend.categories import Categories
from skm_extras.blend.conv_encoder import ConvEncoder
from skm_extras.blend.keras_encoder import KerasEncoder
from skm_extras.blend.members import Member
from skm_extras.blend.numeric import Source
from skm_extras.blend.preprocessing import Preprocessor
from skm_extras.blend.scaling import Scaling
from skm_extras.blend.table_encoder import TableEncoder

ENCODERS = {"table": TableEncoder, "conv": ConvEncoder}


def to_plain(attributes: dict[str, Any]) -> dict[str, Any]:
    state = attributes | {"encoder": _describe(attributes["encoder"])}
    if "members_" in state:
        columns = state["preprocessor_"]
        state["preprocessor_"] = columns and _describe_columns(columns)
        state["members_"] = [_describe_member(member) for member in state["members_"]]
    return state


def from_plain(state: dict[str, Any]) -> dict[str, Any]:
    state = state | {"encoder": _rebuild(state["encoder"])}
    if "members_" in state:
        columns = state["preprocessor_"]
        state["preprocessor_"] = columns and _rebuild_columns(**columns)
        state["members_"] = [_rebuild_member(**fields) for fields in state["members_"]]
    return state


def _describe_columns(preprocessor: Preprocessor) -> dict[str, Any]:
    return asdict(preprocessor) | {"sources": list(map(tuple, preprocessor.sources))}


def _rebuild_columns(sources: Any, scaling: Any, categories: Any, **rest: Any) -> Preprocessor:
    columns = [Categories(**fields) for fields in categories]
    return Preprocessor([Source(*each) for each in sources], Scaling(**scaling), columns, **rest)


def _describe_member(member: Member) -> dict[str, Any]:
    parts = {"weights": member.weights._asdict(), "support": member.support._asdict()}
    plain = {"encoder": _describe(member.encoder), "kernel": _formula.to_plain(member.kernel)}
    return member._asdict() | parts | plain


def _rebuild_member(encoder: Any, weights: Any, support: Any, kernel: Any, **rest: Any) -> Member:
    weights, support, kernel = Weights(**weights), Support(**support), _formula.from_plain(kernel)
    return Member(
        encoder=_rebuild(encoder), weights=weights, support=support, kernel=kernel, **rest
    )


def _describe(encoder: Any, row_shape: tuple[Any, ...] | None = None) -> Any:
    if isinstance(encoder, keras.Model):
        return {"kind": "model", "file": keras_encoder.to_bytes(encoder, row_shape)}
    if isinstance(encoder, KerasEncoder):
        shape = encoder.input_shape[1:]
        return {"kind": "keras", "model": _describe(encoder.template, shape), "row_shape": shape}
    kinds = [kind for kind, made_by in ENCODERS.items() if type(encoder) is made_by]
    return {"kind": kinds[0], "config": asdict(encoder)} if kinds else encoder


def _rebuild(description: Any) -> Any:
    match description:
        case {"kind": "model", "file": content}:
            return keras_encoder.from_bytes(content)
        case {"kind": "keras", "model": model, "row_shape": row_shape}:
            return KerasEncoder(_rebuild(model), row_shape)
        case {"kind": kind, "config": config} if kind in ENCODERS:
            return ENCODERS[kind](**config)
    return description
