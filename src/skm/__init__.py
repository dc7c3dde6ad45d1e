"""Smooth kernel machines: a kernel-weighted average on top of a neural network.

The post's method is in five modules, in reading order: `ring`, `distance`, `head`, `post` and
`baselines`. `SKMModel` is the same head as a Keras model, `SKMClassifier` and `SKMRegressor` are
estimators for real data, and `svm` holds the lecture's machines.
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from skm._compat import modules as _old_modules

if TYPE_CHECKING:
    from skm import baselines, svm
    from skm.distance import squared_distances
    from skm.engine.averages import bootstrap_average, kernel_average, leave_one_out_average
    from skm.estimators.conv_encoder import ConvEncoder
    from skm.estimators.models import SKMClassifier, SKMRegressor
    from skm.head import SKMHead
    from skm.model import SKMModel
    from skm.post import post_network, post_skm
    from skm.reading import read_table
    from skm.ring import make_ring

__all__ = [
    "ConvEncoder",
    "SKMClassifier",
    "SKMHead",
    "SKMModel",
    "SKMRegressor",
    "baselines",
    "bootstrap_average",
    "kernel_average",
    "leave_one_out_average",
    "make_ring",
    "post_network",
    "post_skm",
    "read_table",
    "squared_distances",
    "svm",
]

# Names load on first use, because importing TensorFlow takes seconds.
_HOMES = {
    "ConvEncoder": "estimators.conv_encoder",
    "SKMClassifier": "estimators.models",
    "SKMHead": "head",
    "SKMModel": "model",
    "SKMRegressor": "estimators.models",
    "bootstrap_average": "engine.averages",
    "kernel_average": "engine.averages",
    "leave_one_out_average": "engine.averages",
    "make_ring": "ring",
    "post_network": "post",
    "post_skm": "post",
    "read_table": "reading",
    "squared_distances": "distance",
}
_KERAS_CLASSES = ("head", "model", "_compat.dropout")

# TensorFlow reads these as it starts, and worker processes inherit them.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")  # warnings and errors still show
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # or one process claims the whole GPU
_old_modules.keep_alive()


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("skm")
    if name in ("baselines", "svm"):
        return import_module(f"skm.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'skm' has no attribute {name!r}")
    home = import_module(f"skm.{_HOMES[name]}")
    if "skm._backend" in sys.modules:  # Keras loads a file only if its classes were imported
        for module in _KERAS_CLASSES:
            import_module(f"skm.{module}")
    return getattr(home, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
