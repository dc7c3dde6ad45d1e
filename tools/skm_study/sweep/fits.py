"""Fits that several sections report, made once in a run."""

import os
import pickle
from pathlib import Path
from typing import Any

import cloudpickle
import joblib


def fit_once(model: Any, X: Any, y: Any, **options: Any) -> Any:
    """`model.fit(X, y, **options)`, unless this run has made that fit already.

    The `skm` command names a folder for them, and empties it after each run, so none is stale.
    """
    folder = os.environ.get("SKM_FITS")
    if not folder or getattr(model, "random_state", 0) is None:
        return model.fit(X, y, **options)
    # cloudpickle writes out the code of a class that a notebook defines, so that counts too.
    path = Path(folder, joblib.hash((cloudpickle.dumps(model), X, y, options)))
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}")
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(cloudpickle.dumps(model.fit(X, y, **options)))
        draft.replace(path)
    return pickle.loads(path.read_bytes())
