"""The perceptron, in primal and dual form. Both visit the rows in order, at a rate of 1.

R is the length of the longest training point in feature space. A bias step of R² keeps the
bias on the scale of the weights.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skm._checks import Array, check_count
from skm.svm.base import KernelMachine, Machine, Solution, gram_matrix
from skm.svm.kernels import KernelFunction


@dataclass(repr=False, eq=False)
class PrimalPerceptron(Machine):
    """On each mistake, yᵢ(w·xᵢ + b) ≤ 0:  w ← w + yᵢxᵢ  and  b ← b + yᵢR².

    Args:
        max_iter: The most passes over the rows.
    """

    max_iter: int = 1000

    def _solve(self, X: Array, y: Array) -> Solution:
        weights, bias = np.zeros(X.shape[1]), 0.0
        radius_squared = np.square(X).sum(axis=1).max()

        def visit(i: int) -> bool:
            nonlocal weights, bias
            if y[i] * (weights @ X[i] + bias) > 0:
                return False
            weights, bias = weights + y[i] * X[i], bias + y[i] * radius_squared
            return True

        epochs = _until_no_update(visit, len(X), self.max_iter)
        return Solution(weights, bias, epochs)


@dataclass(repr=False, eq=False)
class DualPerceptron(KernelMachine):
    """On each mistake, yᵢ(Σⱼ αⱼyⱼK(xⱼ, xᵢ) + b) ≤ 0:  αᵢ ← αᵢ + 1  and  b ← b + yᵢR².

    So αᵢ counts the mistakes on row i.

    Args:
        kernel, gamma, degree, coef0: See `Kernel`. gamma="scale" is 1 ÷ (columns × variance).
        C: Where each α stops, which ends training even on data that cannot be separated.
        max_iter: The most passes over the rows.
    """

    kernel: str | KernelFunction = "linear"
    C: float = np.inf
    max_iter: int = 1000

    def _solve(self, X: Array, y: Array) -> Solution:
        bound, gram = self._bound(), gram_matrix(self._kernel_for(X), X)
        alpha, outputs = np.zeros(len(X)), np.zeros(len(X))
        radius_squared = np.abs(gram.diagonal()).max()

        def visit(i: int) -> bool:
            if y[i] * outputs[i] > 0 or alpha[i] >= bound:
                return False
            step = min(1.0, bound - alpha[i])
            alpha[i] += step
            outputs[:] += step * y[i] * (gram[i] + radius_squared)
            return True

        epochs = _until_no_update(visit, len(X), self.max_iter)
        return Solution(alpha * y, radius_squared * (alpha @ y), epochs)


def _until_no_update(visit: Callable[[int], bool], n_rows: int, max_iter: int) -> int:
    for epoch in range(1, check_count("max_iter", max_iter) + 1):
        if sum(map(visit, range(n_rows))) == 0:
            return epoch
    warnings.warn(
        f"the perceptron still made mistakes in epoch max_iter={max_iter}. The classes may not "
        "be separable: raise max_iter, or bound α with DualPerceptron(C=...).",
        ConvergenceWarning,
        stacklevel=2,
    )
    return max_iter
