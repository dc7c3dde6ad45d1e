"""Section 15 at toy size. Small stand-ins take the place of its downloads."""

import nbformat
import numpy as np
import pandas as pd
from projects import tell_notebook

from skm_extras.datasets import images
from skm_study.project import parameters, sources


def test_the_notebook_runs_on_stand_ins(tmp_path, monkeypatch):
    X, y = images.load_digits()
    characters = np.arange(25).repeat(8)
    drawings = images.Drawings(X[characters * 200], characters)
    monkeypatch.setattr(images, "load_mnist", lambda: (X[::25], y[::25], X[1::50], y[1::50]))
    monkeypatch.setattr(images, "load_omniglot", lambda: (drawings, drawings))
    tell_notebook(monkeypatch, tmp_path)

    source = sources.find(sources.LARGE)
    namespace = source.settings(parameters.quick(source.number) | {"n_seeds": 1})
    namespace["__name__"] = "__main__"
    for cell in nbformat.read(source.path, as_version=4).cells:
        if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", []):
            exec(cell.source, namespace)

    # All drawings of a stand-in character are the same, so every episode must be solved.
    assert pd.read_csv(tmp_path / "results" / "15_omniglot.csv").accuracy.eq(100).all()
    assert pd.read_csv(tmp_path / "results" / "15_mnist.csv").model.tolist() == ["SKM", "Softmax"]
