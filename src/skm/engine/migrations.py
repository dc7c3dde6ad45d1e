"""How the post's models were saved in earlier formats."""

from typing import Any


def migrated(state: dict[str, Any], version: int) -> dict[str, Any]:
    """From the plain state of one format to that of the next."""
    state, layers = dict(state), state.get("architecture_")  # which only a fitted model has
    if version == 1 and "gamma" in state:
        state["kernel"] = "gaussian"
    if version == 1 and layers:
        n_outputs = layers.get("n_classes", 0)
        state["architecture_"] = layers.get("encoder", layers) | {"n_outputs": n_outputs}
        state["rows_"] = (*state["rows_"], len(state["classes_"]))
    if version == 3 and layers and "kernel" in state:
        state["kernel_"] = state["kernel"]
    if version == 4:
        state |= {"depth": 2, "penalty": 0.0}
    if version == 4 and layers:
        others = {name: value for name, value in layers.items() if name != "width"}
        state["architecture_"] = others | {"widths": (layers["width"],) * 2}
    return state
