"""Smooth kernel machines: a kernel-weighted average on top of a neural network.

The post's method is in five modules, in reading order: `ring`, `distance`, `head`, `post` and
`baselines`. `layer` and `model` are the head in Keras, and `svm` holds the lecture's machines.
`SKMClassifier`, `SKMRegressor`, `ConvEncoder` and `read_table` are for real data.
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skm import baselines as baselines, svm as svm
    from skm.distance import squared_distances as squared_distances
    from skm.engine.averages import (
        bootstrap_average as bootstrap_average,
        kernel_average as kernel_average,
        leave_one_out_average as leave_one_out_average,
    )
    from skm.layer import SKMHead as SKMHead
    from skm.model import SKMModel as SKMModel
    from skm.post import post_network as post_network, post_skm as post_skm
    from skm.ring import make_ring as make_ring
    from skm_extras.blend.encoders import ConvEncoder as ConvEncoder
    from skm_extras.blend.models import SKMClassifier as SKMClassifier, SKMRegressor as SKMRegressor
    from skm_extras.tables import read_table as read_table

# Names load on first use, because importing TensorFlow takes seconds.
_HOMES = {
    "make_ring": "skm.ring",
    "squared_distances": "skm.distance",
    "SKMHead": "skm.layer",
    "SKMModel": "skm.model",
    "post_network": "skm.post",
    "post_skm": "skm.post",
    "bootstrap_average": "skm.engine.averages",
    "kernel_average": "skm.engine.averages",
    "leave_one_out_average": "skm.engine.averages",
    "ConvEncoder": "skm_extras.blend.encoders",
    "SKMClassifier": "skm_extras.blend.models",
    "SKMRegressor": "skm_extras.blend.models",
    "read_table": "skm_extras.tables",
}
__all__ = [*_HOMES, "baselines", "svm"]

# For the files of earlier releases, whose module paths now lead here.
_HOMES["TunedSVC"] = "skm.baselines"
for _path in ("estimators", "estimators.models", "estimators.conv_encoder", "tuned_svm"):
    sys.modules[f"skm.{_path}"] = sys.modules[__name__]

# TensorFlow reads these as it starts, and worker processes inherit them.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")  # warnings and errors still show
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # or one process claims the whole GPU


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("skm")
    if name in ("baselines", "svm"):
        return import_module(f"skm.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'skm' has no attribute {name!r}")
    home = import_module(_HOMES[name])
    if "skm._backend" in sys.modules:  # Keras loads a file only if its classes were imported
        import_module("skm.model")
    return getattr(home, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
