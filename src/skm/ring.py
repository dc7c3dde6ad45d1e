"""The post's toy problem: a ring in two columns, hidden among columns of noise."""

from __future__ import annotations

import numpy as np

from skm._checks import Array, Seed, check_count, check_positive


def make_ring(
    n_samples: int = 1000,
    n_features: int = 10,
    *,
    inner: float = 0.8,
    outer: float = 1.5,
    rotate: bool = False,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Standard normal points, labelled 1 where inner < ‖(x₁, x₂)‖ < outer and 0 elsewhere.

    Args:
        n_samples: The number of rows.
        n_features: The number of columns. All but the first two are noise.
        inner, outer: The radii of the ring.
        rotate: Turn the points, so that no column is irrelevant by itself. The rotation depends
            on n_features alone, so training and test rows may come from separate calls.
        random_state: A seed, a list of seeds, or a NumPy generator.

    Returns:
        X of shape (n_samples, n_features), and y of shape (n_samples,).
    """
    check_count("n_samples", n_samples)
    check_count("n_features", n_features, least=2)
    if check_positive("inner", inner, or_zero=True) >= check_positive("outer", outer):
        raise ValueError(f"inner must be less than outer, got inner={inner} and outer={outer}")
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_samples, n_features))
    radius = np.hypot(X[:, 0], X[:, 1])
    y = ((inner < radius) & (radius < outer)).astype(np.int64)
    if rotate:
        from scipy.stats import special_ortho_group  # slow to import, and seldom needed

        X = X @ special_ortho_group.rvs(n_features, random_state=np.random.default_rng(0))
    return X, y
