"""A user's kernel function, written down as the operations that it applies.

A file can only name a function, and a new process may not have it. A formula is plain data, so it
opens anywhere, and opening it runs none of the user's code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

ARGUMENT = "squared"
# NumPy's name for each operation that a kernel may use, and that of tf.math.
OPERATIONS = {"power": "pow", "absolute": "abs", "arctan": "atan", "arcsinh": "asinh"}
OPERATIONS |= {name: name for name in ("add", "subtract", "multiply", "divide", "negative")}
OPERATIONS |= {name: name for name in ("square", "sqrt", "reciprocal", "minimum", "maximum")}
OPERATIONS |= {name: name for name in ("exp", "expm1", "log", "log1p", "sinh", "cosh", "tanh")}
PROBES = np.array([0, 0.01, 0.1, 1, 10, 100.0])
WITH_WEIGHTS = (
    "a kernel may use no variable or tensor. To learn one, subclass SKMHead, as in the manual"
)


@dataclass(frozen=True)
class Formula(np.lib.mixins.NDArrayOperatorsMixin):
    """It is called like the function. NumPy's operations on a formula give a longer one."""

    steps: Any  # ARGUMENT, a number, or (operation, *steps of its operands)

    def __call__(self, squared: Any, xp: ModuleType) -> Any:
        if self.steps == ARGUMENT:
            return squared
        if isinstance(self.steps, float):  # in the precision of the distances
            return np.array(self.steps, squared.dtype if xp is np else squared.dtype.name)
        name, *operands = self.steps
        operation = getattr(xp, name if xp is np else OPERATIONS[name])
        return operation(*(Formula(steps)(squared, xp) for steps in operands))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> "Formula":
        if ufunc.__name__ not in OPERATIONS or method != "__call__":
            raise TypeError(f"it uses {ufunc.__name__}")
        if not all(isinstance(x, Formula | Real | np.ndarray) for x in operands):
            raise TypeError(WITH_WEIGHTS)
        steps = (x.steps if isinstance(x, Formula) else float(x) for x in operands)
        return Formula((ufunc.__name__, *steps))


_lasting = cache(Formula)  # TensorFlow keeps compiled code only while its formula lives


def formula_of(function: Callable[..., Any]) -> Formula:
    """Raise a ValueError unless the function can be written down, and rises from 0."""
    if isinstance(function, Formula):
        return function
    try:
        formula = _lasting(function(Formula(ARGUMENT), np).steps)
        with np.errstate(all="ignore"):
            values, own = formula(PROBES, np), function(PROBES.copy(), np)
        if not np.allclose(values, own, rtol=1e-6, atol=0, equal_nan=True):
            raise ValueError("its value for one distance depends on something else")
    except (TypeError, AttributeError, ValueError) as error:
        raise ValueError(
            "kernel must be a function of (squared, xp) that applies only arithmetic with numbers, "
            f"and these functions of xp: {', '.join(sorted(OPERATIONS))}. The cause: {error}"
        ) from None
    if not (abs(values[0]) < 1e-9 < values[-1] < np.inf and (np.diff(values) >= 0).all()):
        raise ValueError(
            "kernel must give the d of exp(−γ·d), which rises from 0. At the squared distances "
            f"{PROBES.tolist()} it gives {values.round(4).tolist()}."
        )
    return formula


def to_plain(kernel: Any) -> Any:
    """A kernel's name as it is, and a function as plain values."""
    return {"formula": formula_of(kernel).steps} if callable(kernel) else kernel


def from_plain(kernel: Any) -> Any:
    def checked(steps: Any) -> Any:
        if steps == ARGUMENT or isinstance(steps, float):
            return steps
        if steps[0] not in OPERATIONS:
            raise ValueError(f"the saved kernel uses {steps[0]!r}, which a kernel may not")
        return (steps[0], *map(checked, steps[1:]))

    return Formula(checked(kernel["formula"])) if isinstance(kernel, dict) else kernel
