"""The support vector machine, with a choice of solver."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skm._checks import Array, check_choice, check_count, check_positive
from skm.svm import solvers
from skm.svm.base import KernelMachine, Solution
from skm.svm.dual import Dual

SOLVERS = ("qp", "online", "chunking")


@dataclass(repr=False, eq=False)
class SVMClassifier(KernelMachine):
    """Minimises ½‖w‖² + C Σᵢ ξᵢ, subject to yᵢf(xᵢ) ≥ 1 − ξᵢ and ξᵢ ≥ 0, by way of the dual.

    Args:
        kernel, gamma, degree, coef0: See `Kernel`. gamma="scale" is 1 ÷ (columns × variance).
        C: The price of slack, and the bound on each α. `np.inf` gives a hard margin.
        solver: "qp" solves the whole quadratic program, "online" climbs one α at a time, and
            "chunking" solves small programs and never holds the whole Gram matrix.
        fit_intercept: Whether f has a bias.
        tol: The largest violation of the KKT conditions to accept, in units of the margin.
        max_iter: The most sweeps of "online", or rounds of "chunking".
        learning_rate: The step of "online", in units of 1 / Kᵢᵢ. It must be below 2.
        chunk_size: The rows that "chunking" takes on in each round.
    """

    solver: str = "qp"
    fit_intercept: bool = True
    tol: float = 1e-5
    max_iter: int = 20_000
    learning_rate: float = 1.0
    chunk_size: int = 400

    @property
    def dual_objective_(self) -> Array:
        """Σᵢ αᵢ − ½ Σᵢⱼ αᵢαⱼyᵢyⱼK(xᵢ, xⱼ), for each machine."""
        check_is_fitted(self)
        beta, vectors = self.dual_coef_, self.support_vectors_
        outputs = self.kernel_.expand(vectors, vectors, beta.T).T
        return np.sum(np.abs(beta) - beta * outputs / 2, axis=1)

    def _solve(self, X: Array, y: Array) -> Solution:
        tol, max_iter = check_positive("tol", self.tol), check_count("max_iter", self.max_iter)
        dual = Dual(self._kernel_for(X), X, y, self._bound(), bool(self.fit_intercept))
        if check_choice("solver", self.solver, SOLVERS) == "qp":
            beta, n_iter = solvers.quadratic_program(dual)
        elif self.solver == "online":
            if check_positive("learning_rate", self.learning_rate) >= 2:
                raise ValueError(f"learning_rate must be below 2, got {self.learning_rate}")
            beta, n_iter = solvers.online_ascent(dual, self.learning_rate, tol, max_iter)
        else:
            chunk_size = check_count("chunk_size", self.chunk_size, least=2)
            beta, n_iter = solvers.chunking(dual, chunk_size, tol, max_iter)

        gradient = dual.gradient(beta)
        bias, error = dual.bias(beta, gradient), dual.error(beta, gradient)
        if not error < tol:
            if np.isinf(dual.C) and not (y * (y - gradient + bias) > 0).all():
                raise solvers.not_separable()
            advice = "Raise max_iter." if n_iter == max_iter else "Scale X, or lower C."
            warnings.warn(
                f"solver={self.solver!r} stopped after {n_iter} iterations with the KKT conditions "
                f"off by {error:.2g}, above tol={tol}. {advice}",
                ConvergenceWarning,
                stacklevel=2,
            )
        return Solution(beta, bias, n_iter)
