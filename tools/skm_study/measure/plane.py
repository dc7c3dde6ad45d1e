"""Test points in the ring's plane, as rows for `plots.predicted_planes`."""

import pandas as pd

from skm._checks import Array


def marked(X_test: Array, y_test: Array, predicted: Array) -> pd.DataFrame:
    """Each point's place, its predicted class, and whether that is right."""
    points = pd.DataFrame(X_test[:, :2].round(3), columns=["x1", "x2"])
    return points.assign(predicted=predicted, right=predicted == y_test)
