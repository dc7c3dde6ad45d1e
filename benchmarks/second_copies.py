"""Each second copy of a formula, beside the plain code that could do its job."""

from collections.abc import Callable
from typing import Any

import numpy as np
from measuring import alone, repeated, timed
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC
from storing import store

import skm
from skm import head
from skm._backend import tf
from skm.baselines import TunedSVC, gamma_grid
from skm.engine.svm_search import C_GRID
from skm.post import skm_loss
from skm_extras.blend import members, recipes, training

X, Y = skm.make_ring(1000, random_state=0)
X_TEST, _ = skm.make_ring(4000, random_state=1)
GAUSSIAN = head.KERNELS["gaussian"]
RNG = np.random.default_rng(0)


def points(*shape: int) -> np.ndarray:
    return RNG.standard_normal(shape, "f")


def seconds(*works: Callable[[], Any]) -> list[float]:
    return [repeated(work, 9)[1] for work in works]


def tiles(n_rows: int) -> list[float]:
    queries, labels = points(4000, 4), np.resize(Y, n_rows)
    support = head.Support(points(n_rows, 4), labels, np.ones(n_rows, "f"), 2)
    plain = tf.function(head.average, jit_compile=True)
    return seconds(
        lambda: skm.kernel_average(queries, support.points, labels, n_classes=2),
        lambda: plain(queries, support, GAUSSIAN, 1.0, 1e-3, 0.5, None).numpy(),
    )


def averages_of_a_fit(in_numpy: bool) -> float:
    """A first fit's choice of γ: three members in each of three sizes of embedding."""
    skm.kernel_average([0], [0], [0])  # so that the start of TensorFlow is not counted
    total = 0.0
    for n_columns in (10, 16, 32) * 3:
        queries, rows = points(333, n_columns), points(667, n_columns)

        def work(queries: np.ndarray = queries, rows: np.ndarray = rows) -> Any:
            gammas, labels = training.GAMMA_FACTORS, Y[: len(rows)]
            if in_numpy:
                support = head.Support(rows, labels, np.ones(len(rows)), 2)
                return members.averages(queries, support, GAUSSIAN, gammas)
            options = {"epsilon": 0, "n_classes": 2}
            return [skm.kernel_average(queries, rows, labels, gamma=x, **options) for x in gammas]

        total += timed(work)[0]
    return total


def descent(loss: Callable[..., tf.Tensor]) -> Any:
    """On one batch of embeddings. As in the blend, there is no XLA and the width is left open."""
    start, labels, weights = tf.constant(points(128, 32)), Y[:128], tf.ones(128)
    targets = (labels, tf.range(128)) if loss is recipes.class_loss else labels
    settings = {"kernel": GAUSSIAN, "gamma": 1.0, "epsilon": 0.0, "prior": 0.5, "leave_one_out": 1}

    def step(z: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        return z - tf.gradients(loss(z, targets, weights, settings), z)[0]

    any_size = [tf.TensorSpec((None, None))]
    steps = tf.function(lambda z: tf.foldl(step, tf.range(250), z), any_size)
    return lambda: steps(start).numpy()


def svm_search() -> list[float]:
    grid = GridSearchCV(SVC(), {"C": C_GRID, "gamma": gamma_grid(X)}, cv=StratifiedKFold(3))
    return seconds(lambda: TunedSVC().fit(X, Y), lambda: grid.fit(X, Y))


def svm_output() -> list[float]:
    model = TunedSVC().fit(X, Y)
    return seconds(
        lambda: model.decision_function(X_TEST), lambda: model.svc_.decision_function(X_TEST)
    )


if __name__ == "__main__":
    found = {
        ("`tiles.py`", "`head.average`, compiled", "4,000 queries on 1,000 rows"): tiles(1000),
        ("`tiles.py`", "`head.average`, compiled", "4,000 queries on 20,000 rows"): tiles(20_000),
        ("The blend's `averages`", "`kernel_average`", "A first fit's choice of γ"): [
            alone(averages_of_a_fit, in_numpy) for in_numpy in (True, False)
        ],
        ("The blend's `class_loss`", "`skm_loss`", "250 steps on 128 rows of 32"): seconds(
            descent(recipes.class_loss), descent(skm_loss)
        ),
        ("`best_svm`", "`GridSearchCV`", "1,000 ring points"): svm_search(),
        ("`decision_values`", "`SVC.decision_function`", "4,000 ring points"): svm_output(),
    }
    rows = [
        dict(zip(["Second copy", "In place of", "Job"], names, strict=True))
        | {"Its time": f"{copy:.3g} s", "The plain code's ÷ that": f"{plain / copy:.1f}"}
        for names, (copy, plain) in found.items()
    ]
    store("second_copies", rows)
