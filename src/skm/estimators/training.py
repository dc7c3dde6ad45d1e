"""Training an estimator's encoders, and deciding how much say each one has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from skm._checks import Array
from skm.engine.batches import random_batches, share_without_partner, stratified_batches
from skm.engine.trainer import train
from skm.estimators import blending
from skm.estimators.members import Member
from skm.estimators.recipes import Recipe
from skm.head import Support, kernel_named

BETA_2 = 0.99  # runs are short, so Adam must forget sooner than usual
MOST_WITHOUT_PARTNER = 0.25  # beyond this share of a random batch, "auto" stratifies


@dataclass
class Training:
    """One fit. Its points are the encoders' inputs, and its regression targets are standardised."""

    rows: Support
    groups: Array
    kernel: str
    sampling: str
    predict: Callable[..., Array]  # the estimator's `_member_predictions`
    rng: np.random.Generator
    on_steps: Callable[[int], object]

    def single(self, recipes: dict[str, Recipe]) -> list[Member]:
        """An encoder that is too slow to train several times, on all the rows."""
        ((name, recipe),) = recipes.items()
        return [self._trained(name, recipe, np.arange(len(self.groups)))]

    def blend(self, recipes: dict[str, Recipe], folds: list[tuple[Array, Array]]) -> list[Member]:
        """Each recipe on each fold. The rows held out choose its γ and its share."""
        held_out = np.concatenate([rows for _, rows in folds])
        truth = self.rows.targets[held_out], self.rows.weights[held_out]
        teams: dict[str, list[Member]] = {}
        errors = []
        for name, recipe in recipes.items():
            leaders = teams.get("scales") if recipe.starts_from_scales else None
            team = [
                self._trained(name, recipe, rows, leaders[k] if leaders else None)
                for k, (rows, _) in enumerate(folds)
            ]
            parts = [self._held_out(m, rows) for m, (_, rows) in zip(team, folds, strict=True)]
            candidates = blending.residuals(np.concatenate(parts, axis=1), *truth)
            best = np.einsum("ij,ij->i", candidates, candidates).argmin()
            teams[name] = [member._replace(gamma=blending.GAMMAS[best]) for member in team]
            errors.append(candidates[best].copy())
        shares = blending.shares(np.stack(errors), len(held_out))
        return [
            member._replace(share=float(share) / len(team))
            for team, share in zip(teams.values(), shares, strict=True)
            for member in team
            if share > 0
        ]

    def _held_out(self, member: Member, rows: Array) -> Array:
        member, groups = member.supported_by(self.rows), (self.groups[rows], self.groups)
        return self.predict(member, member.support.points[rows], blending.GAMMAS, groups)

    def _trained(
        self, name: str, recipe: Recipe, rows: Array, leader: Member | None = None
    ) -> Member:
        """Its support is empty until `supported_by` gives it one."""
        hint = {} if leader is None else {"leader": leader.weights}
        start = recipe.encoder.initial_weights(self.rows.points, self.rng, **hint)
        inputs, targets, weights, _ = self.rows.take(rows)
        batches, corrections = self._batches(targets, recipe)
        weights = weights * corrections
        data = (
            _single_precision(inputs),
            (_single_precision(targets), self.groups[rows]),
            _single_precision(weights / weights.max()),
        )
        settings = {
            "kernel": kernel_named(self.kernel),
            "learning_rate": recipe.learning_rate,
            "penalty": recipe.penalty / len(rows),
            "beta_2": BETA_2,
        }
        run = partial(train, schedule=recipe.schedule(), xla=False, on_steps=self.on_steps)
        loss = recipe.class_loss if self.rows.n_classes else recipe.regression_loss
        (trained,) = run(recipe.encoder, loss, start, data, batches[None], settings)
        return Member(name, recipe.encoder, trained, self.kernel, self.rows.take(slice(0)))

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
