"""Training an estimator's encoders, and deciding how much say each one has.

The choices are made on rows that an encoder has not trained on. Its leave-one-out error on its own
training rows would favour the encoder that overfits most.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from scipy.optimize import nnls
from tqdm import tqdm

from skm._checks import Array
from skm.engine.arguments import kernel_function
from skm.engine.trainer import train
from skm.head import Support
from skm_extras.blend.encoders import KerasEncoder, TableEncoder
from skm_extras.blend.members import Member, Trial
from skm_extras.blend.recipes import Recipe
from skm_extras.blend.rows import Folds, random_batches, share_without_partner, stratified_batches

LAPLACE_GAMMA = 3.0  # in training; at 1, its long tail would need far larger weights
BETA_2 = 0.99  # runs are short, so Adam must forget sooner than usual
MOST_ROWS_TO_KEEP_ALL = 10_000
MOST_WITHOUT_PARTNER = 0.25  # beyond this share of a random batch, "auto" stratifies

GAMMA_FACTORS = (0.5, 1.0, 2.0, 4.0, 8.0)  # of the γ that an encoder trained with
SHRINKAGE = 10.0  # pulls the shares together, by about as much as so many rows would

N_BINS = 8
LEAST_RELEVANCE = 0.2  # of the mean score, since a column may matter only together with another


@dataclass
class Training:
    """One fit. Its points are the encoders' inputs, and its regression targets are standardised."""

    rows: Support
    groups: Array
    sampling: str
    predict: Callable[..., Array]  # the estimator's `_member_predictions`
    rng: np.random.Generator
    bar: tqdm

    def single(self, recipes: dict[str, Recipe], folds: Folds) -> tuple[list[Member], list[Trial]]:
        """An encoder that is too slow to blend, on all the rows. With folds, it has one trial."""
        ((name, recipe),) = recipes.items()

        def trained(rows: Array) -> list[Member]:
            if isinstance(recipe.encoder, KerasEncoder):
                return [self._trained(name, recipe, rows, None)]
            start = recipe.encoder.initial_weights(self.rows.points, self.rng)
            return [self._trained(name, recipe, rows, start)]

        self.bar.total = recipe.steps * (2 if folds else 1)
        members = trained(np.arange(len(self.groups)))
        if not folds:
            return members, []
        (rows, unseen), (_, seen), *_ = folds
        return members, [Trial(trained(rows), unseen, seen)]

    def blend(self, recipes: dict[str, Recipe], folds: Folds) -> tuple[list[Member], list[Trial]]:
        """Trials on the folds choose each recipe's γ and share. Then they go on with all rows."""
        # A prediction costs members × rows, so a large table keeps one member of each recipe.
        n_kept = len(folds) if len(self.groups) <= MOST_ROWS_TO_KEEP_ALL else 1
        self.bar.total = sum(
            len(folds) * recipe.trial().steps + n_kept * recipe.finish().steps
            for recipe in recipes.values()
        )
        tried = self._trials(recipes, folds)
        gammas, errors = zip(*(self._best_gamma(tried[n], folds) for n in recipes), strict=True)
        shares = best_shares(np.stack(errors), sum(len(rows) for _, rows in folds))

        members, every_row = [], np.arange(len(self.groups))
        trials = [Trial([], rows, folds[k - 1][1]) for k, (_, rows) in enumerate(folds)]
        for name, gamma, share in zip(recipes, gammas, shares.tolist(), strict=True):
            finish = recipes[name].finish()
            if share == 0:
                self.bar.update(n_kept * finish.steps)
                continue
            for trial, member in zip(trials, tried[name], strict=True):
                trial.members.append(member._replace(gamma=gamma, share=share))
            for member in tried[name][:n_kept]:
                finished = self._trained(name, finish, every_row, member.weights)
                members.append(finished._replace(gamma=gamma, share=share / n_kept))
        return members, trials

    def _trials(self, recipes: dict[str, Recipe], folds: Folds) -> dict[str, list[Member]]:
        trials: dict[str, list[Member]] = {name: [] for name in recipes}
        for rows, _ in folds:
            scores = relevance(self.rows.take(rows))
            for name, recipe in recipes.items():
                encoder = cast(TableEncoder, recipe.encoder)
                gates = scores**recipe.screening
                start = encoder.initial_weights(self.rows.points, self.rng, gates=gates)
                trials[name].append(self._trained(name, recipe.trial(), rows, start))
        return trials

    def _best_gamma(self, trials: list[Member], folds: Folds) -> tuple[float, Array]:
        """Also the errors that it makes on the rows held out."""
        gammas, parts = trials[0].gamma * np.array(GAMMA_FACTORS), []
        for trial, (_, rows) in zip(trials, folds, strict=True):
            member, groups = trial.supported_by(self.rows), (self.groups[rows], self.groups)
            parts.append(self.predict(member, member.support.points[rows], gammas, groups))
        held_out = self.rows.take(np.concatenate([rows for _, rows in folds]))
        errors = residuals(np.concatenate(parts, 1), held_out.targets, held_out.weights)
        best = np.einsum("ij,ij->i", errors, errors).argmin()
        return float(gammas[best]), errors[best].copy()

    def _trained(self, name: str, recipe: Recipe, rows: Array, start: Any) -> Member:
        """Its support is empty until `supported_by` gives it one."""
        inputs, targets, weights, _ = self.rows.take(rows)
        batches, corrections = self._batches(targets, recipe)
        weights = weights * corrections
        data = (
            _single_precision(inputs),
            (_single_precision(targets), self.groups[rows]),
            _single_precision(weights / weights.max()),
        )
        gamma = LAPLACE_GAMMA if recipe.kernel == "laplace" else 1.0
        settings = {
            "kernel": kernel_function(recipe.kernel),
            "gamma": gamma,
            "learning_rate": recipe.learning_rate,
            "l2": recipe.penalty / len(rows),
            "beta_2": BETA_2,
        }
        loss = recipe.class_loss if self.rows.n_classes else recipe.regression_loss
        encoder, on_steps = recipe.encoder, self.bar.update
        if isinstance(encoder, KerasEncoder):
            trained = encoder.trained(loss, data, batches, settings, on_steps)
            encoder = encoder.detached
        else:
            run = partial(train, schedule=recipe.schedule(), xla=False, on_steps=on_steps)
            (trained,) = run(encoder, loss, start, data, batches[None], settings)
        return Member(name, encoder, trained, recipe.kernel, self.rows.take(slice(0)), gamma)

    def _batches(self, targets: Array, recipe: Recipe) -> tuple[Array, Array]:
        if self.sampling == "stratified" or (
            self.sampling == "auto"
            and share_without_partner(targets, recipe.batch_size) > MOST_WITHOUT_PARTNER
        ):
            return stratified_batches(targets, recipe.batch_size, recipe.steps, self.rng)
        batches = random_batches(len(targets), recipe.batch_size, recipe.steps, self.rng)
        return batches, np.ones(len(targets))


def _single_precision(array: Array) -> Array:
    return array.astype(np.float32) if array.dtype == np.float64 else array


def residuals(predictions: Array, targets: Array, weights: Array) -> Array:
    """Weighted errors of shape (candidates, rows × channels). A label stands for a 1 among 0s."""
    errors = predictions.copy()
    if targets.ndim == 1:
        errors[:, np.arange(len(targets)), targets] -= 1
    else:
        errors -= targets
    return (errors * np.sqrt(weights)[:, None]).reshape(len(errors), -1)


def best_shares(errors: Array, n_rows: int) -> Array:
    """The shares, 0 or more and summing to 1, whose blend has the least squared error."""
    products = errors @ errors.T
    products /= max(products.diagonal().min(), 1e-12 * products.max(), 1e-300)
    products += (SHRINKAGE / n_rows) * np.eye(len(errors))
    # The s ≥ 0 that minimises s·Ps − 2Σs is a multiple of the one that minimises s·Ps at Σs = 1.
    root = np.linalg.cholesky(products)
    solution, _ = nnls(root.T, np.linalg.solve(root, np.ones(len(errors))))
    return solution / solution.sum()


def relevance(rows: Support) -> Array:
    """For each column, about how much of the target's variance it explains, with a mean of 1.

    Training starts from the promising columns. Among many columns of noise every row is far from
    every other, and the gradient says little.
    """
    scores = np.array([_explained(_bins(column), rows) for column in rows.points.T])
    if not scores.any():
        return np.ones(len(scores))
    return (scores / scores.mean() + LEAST_RELEVANCE) / (1 + LEAST_RELEVANCE)


def _bins(column: Array) -> Array:
    values, codes = np.unique(column, return_inverse=True)
    if len(values) <= N_BINS:
        return codes
    return np.searchsorted(np.quantile(column, np.arange(1, N_BINS) / N_BINS), column)


def _explained(bins: Array, rows: Support) -> float:
    """The sum of squares between the bins. A label stands for a 1 among 0s."""
    sums = np.zeros((N_BINS, rows.n_channels))
    if rows.n_classes:
        np.add.at(sums, (bins, rows.targets), rows.weights)
    else:
        np.add.at(sums, bins, rows.weights[:, None] * rows.targets)
    sizes = np.bincount(bins, rows.weights, N_BINS)
    means = sums[sizes > 0] / sizes[sizes > 0, None]
    return float(sizes[sizes > 0] @ np.square(means - sums.sum(axis=0) / sizes.sum()).sum(axis=1))
