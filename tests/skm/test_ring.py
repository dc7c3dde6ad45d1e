import numpy as np
import pytest

from skm import make_ring


def test_labels_follow_the_radius_in_two_columns():
    X, y = make_ring(20_000, random_state=0)
    radius = np.linalg.norm(X[:, :2], axis=1)
    assert X.shape == (20_000, 10)
    np.testing.assert_array_equal(y, (radius > 0.8) & (radius < 1.5))
    assert y.mean() == pytest.approx(np.exp(-0.32) - np.exp(-1.125), abs=0.01)


def test_rotation_turns_the_same_points():
    X, y = make_ring(30, random_state=0)
    turned, same_y = make_ring(30, rotate=True, random_state=0)
    np.testing.assert_array_equal(same_y, y)
    np.testing.assert_allclose(turned @ turned.T, X @ X.T, atol=1e-12)
    assert np.abs(turned - X).max() > 1


def test_training_and_test_rows_get_the_same_rotation():
    rotation = np.linalg.lstsq(*(make_ring(rotate=r, random_state=0)[0] for r in (False, True)))[0]
    X, turned = (make_ring(50, rotate=r, random_state=1)[0] for r in (False, True))
    np.testing.assert_allclose(X @ rotation, turned, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_features": 1}, "n_features .* got 1"), ({"inner": 2}, "inner=2 and outer=1.5")],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        make_ring(**options)
