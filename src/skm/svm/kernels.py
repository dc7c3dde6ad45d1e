"""Kernels, the test of whether one is valid, and the features behind the polynomial one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import factorial
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import gen_batches

from skm._checks import Array, check_count, check_finite, check_points, check_positive

KernelFunction = Callable[[Array, Array], Array]

NAMES = ("linear", "poly", "rbf", "sigmoid")
PAIRS_PER_BLOCK = 2**20


@dataclass(frozen=True)
class Kernel:
    """Called on two sets of points, gives the matrix of K(aᵢ, bⱼ).

    The kinds are::

        linear   a·b                       rbf      exp(−γ‖a − b‖²)
        poly     (γ a·b + coef0)^degree    sigmoid  tanh(γ a·b + coef0)

    Args:
        kind: One of those names, or your own function from points of shapes (m, columns) and
            (n, columns) to a matrix of shape (m, n).
        gamma, degree, coef0: As in the formulas.
    """

    kind: str | KernelFunction = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if not callable(self.kind) and self.kind not in NAMES:
            raise ValueError(f"kernel must be a function or one of {NAMES}, got {self.kind!r}")
        if not (isinstance(self.coef0, Real) and np.isfinite(self.coef0)):
            raise ValueError(f"coef0 must be a finite number, got {self.coef0!r}")
        check_positive("gamma", self.gamma)
        check_count("degree", self.degree)

    def __call__(self, a: ArrayLike, b: ArrayLike) -> Array:
        """The matrix (m, n), for points a (m, columns) and b (n, columns)."""
        a, b = check_points("a", a), check_points("b", b)
        with np.errstate(over="ignore"):  # reported below, by name
            matrix = check_finite("the kernel matrix", self._formula(a, b))
        if matrix.shape != (len(a), len(b)):
            raise ValueError(f"the kernel must return shape {(len(a), len(b))}, got {matrix.shape}")
        return matrix.astype(np.float64, copy=False)

    @property
    def always_valid(self) -> bool:
        """Whether its Gram matrix is positive semi-definite on any data."""
        return self.kind in ("linear", "rbf") or (self.kind == "poly" and self.coef0 >= 0)

    def expand(self, X: Array, centres: Array, coefficients: Array) -> Array:
        """Σⱼ coefficientsⱼ K(x, centresⱼ) for each row x, without holding all the pairs.

        Args:
            X: Of shape (rows, columns).
            centres: Of shape (n, columns).
            coefficients: Of shape (n,) or (n, outputs). The result is (rows,) or (rows, outputs).
        """
        if len(centres) == 0:
            return np.zeros((len(X), *coefficients.shape[1:]))
        blocks = gen_batches(len(X), max(1, PAIRS_PER_BLOCK // len(centres)))
        return np.concatenate([self(X[rows], centres) @ coefficients for rows in blocks])

    def _formula(self, a: Array, b: Array) -> Array:
        if callable(self.kind):
            return self.kind(a, b)
        if self.kind == "rbf":
            return np.exp(-self.gamma * cdist(a, b, "sqeuclidean"))
        if self.kind == "linear":
            return a @ b.T
        inner = self.gamma * (a @ b.T) + self.coef0
        return inner**self.degree if self.kind == "poly" else np.tanh(inner)


def is_positive_semidefinite(gram: ArrayLike, tolerance: float = 1e-8) -> bool:
    """Whether `gram` (n, n) is symmetric, with no eigenvalue below −tolerance × its largest."""
    matrix = check_points("gram", gram).astype(np.float64)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"gram must be square, got shape {matrix.shape}")
    eigenvalues = np.linalg.eigvalsh(matrix)
    allowance = tolerance * np.abs(eigenvalues).max()
    return bool(np.abs(matrix - matrix.T).max() <= allowance and eigenvalues[0] >= -allowance)


def polynomial_features(X: ArrayLike, degree: int, gamma: float = 1.0, coef0: float = 0.0) -> Array:
    """Φ(x), such that Φ(a)·Φ(b) = (γ a·b + coef0)^degree.

    Its entries are the monomials of x, each times the root of its multinomial coefficient.
    With coef0 = 0 only those of exactly that degree remain.

    Args:
        X: Points, of shape (rows, columns).
        degree, gamma, coef0: Of the kernel. coef0 must be 0 or more.

    Returns:
        An array of shape (rows, monomials).
    """
    points = np.sqrt(check_positive("gamma", gamma)) * check_points("X", X)
    if check_positive("coef0", coef0, or_zero=True):
        points = np.column_stack([points, np.full(len(points), np.sqrt(coef0))])
    monomials = PolynomialFeatures((check_count("degree", degree), degree), include_bias=False)
    values = monomials.fit_transform(points)
    return values * np.sqrt(factorial(degree) / factorial(monomials.powers_).prod(axis=1))
