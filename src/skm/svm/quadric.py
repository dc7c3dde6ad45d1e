"""A quadric machine: a weight of its own for every term of degree two or less."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from skm._checks import Array, check_positive
from skm.svm.base import Machine, Solution
from skm.svm.kernels import polynomial_features


@dataclass(repr=False, eq=False)
class QuadricMachine(Machine):
    """Minimises ‖w‖₁ + C Σᵢ ξᵢ, subject to yᵢ(w·Φ(xᵢ) + b) ≥ 1 − ξᵢ and ξᵢ ≥ 0.

    Φ is `polynomial_features(X, 2, coef0=1)`, and `coef_` is w. With ½‖w‖² in place of ‖w‖₁,
    this would be the SVM with the kernel (a·b + 1)². The L1 penalty sets weights to exactly 0.

    Args:
        C: The price of slack.
    """

    C: float = 1.0

    def _solve(self, X: Array, y: Array) -> Solution:
        signed = y[:, None] * polynomial_features(X, 2, coef0=1)
        n_rows, n_terms = signed.shape
        # A linear program in (b, w⁺, w⁻, ξ), where w = w⁺ − w⁻.
        cost = np.r_[0, np.ones(2 * n_terms), np.full(n_rows, check_positive("C", self.C))]
        margins = sparse.hstack([y[:, None], signed, -signed, sparse.eye_array(n_rows)])
        bounds = [(None, None)] + [(0, None)] * (len(cost) - 1)
        result = linprog(cost, -margins, -np.ones(n_rows), bounds=bounds)
        if not result.success:
            raise RuntimeError(f"the linear program failed; scaling X may help. {result.message}")
        plus, minus = result.x[1 : 1 + 2 * n_terms].reshape(2, -1)
        return Solution(plus - minus, result.x[0], result.nit)

    def _scores(self, X: Array) -> Array:
        return polynomial_features(X, 2, coef0=1) @ self.coef_.T
