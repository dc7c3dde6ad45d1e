"""A regressor's quantiles, by conformal prediction: average + score × (spread + floor).

The spread is the standard deviation of the targets under the average's weights. The scores are
the errors made on rows that were held out, in that unit.
"""

import math
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from skm._checks import Array
from skm.head import Support
from skm_extras.blend.members import Groups, Member, Trial, averages, supported

FLOOR_SHARE = 0.5  # of the mean error. Where one row has all the weight, the spread is 0
TINY = 1e-12
MOST_ROWS_CHECKED = 1500
FEWEST_ROWS = 19  # for a 90% interval to have ends
FEWEST_AT_A_LIMIT = 3  # rows that share the least or the largest target, as on a scale


class Intervals(NamedTuple):
    scores: Array  # (rows, targets), for distinct rows
    weights: Array  # of those rows
    floor: Array
    limits: Array  # (2, targets): the least and the largest value that each can take

    @classmethod
    def learn(
        cls,
        members: list[Member],
        trials: list[Trial],
        rows: Support,
        support: Support,
        groups: Groups,
    ) -> Self:
        """`groups` are those of `rows` and of `support`, which both hold the encoders' inputs."""
        units = _units(members)

        def errors(blend: list[Member], places: Array, others: Array) -> Array:
            return _errors(blend, units, rows.take(places), (groups[0][places], others))

        parts = []
        for blend, unseen, seen in trials:
            kept = ~np.isin(groups[1], groups[0][unseen])
            kept |= not kept.any()  # a tiny support may lie in one fold
            blend = supported(blend, support.take(kept))
            of_trial = [errors(blend, places, groups[1][kept]) for places in (unseen, seen)]
            parts.append([*of_trial, errors(members, seen, groups[1])])
        held_out, before, after = map(np.hstack, zip(*parts, strict=True))
        on_unseen = np.concatenate([rows.weights[trial.unseen] for trial in trials])
        on_seen = np.concatenate([rows.weights[trial.seen] for trial in trials])
        floor = _floor(held_out, on_unseen)
        scores, before, after = (_scores(each, floor) for each in (held_out, before, after))
        # The members train for longer than the trials, and on more rows. So the scores take their
        # size from the members' own rows, plus what held-out rows added to that in the trials.
        found = _size(scores, on_unseen)
        size = _size(after, on_seen) + np.maximum(found - _size(before, on_seen), 0)
        _warn_if_too_uneven(on_unseen)
        return cls(scores * size / found, on_unseen, floor, _limits(rows))

    def for_support(self, members: list[Member], rows: Support, groups: Array) -> Self:
        """From how these rows predict each other. They may not be new, so nothing shrinks."""
        places = np.arange(0, len(groups), 1 + len(groups) // MOST_ROWS_CHECKED)
        checked = rows.take(places)
        errors = _errors(members, _units(members), checked, (groups[places], groups))
        floor = np.maximum(self.floor, _floor(errors, checked.weights))
        scores = _scores(errors, floor)
        stretch = np.maximum(1, _size(self.scores, self.weights) / _size(scores, checked.weights))
        limits = np.sort([*self.limits, *_limits(rows)], axis=0)[[0, -1]]
        _warn_if_too_uneven(checked.weights)
        return type(self)(stretch * scores, checked.weights, floor, limits)

    def quantiles(self, members: list[Member], inputs: Array, levels: Array) -> Array:
        """Of shape (queries, levels, targets)."""
        scores = np.column_stack([_scores_at(levels, x, self.weights) for x in self.scores.T])
        centre, scale = units = _units(members)
        mean, spread = _moments(members, units, inputs)
        found = centre + scale * (mean[:, None] + (spread + self.floor)[:, None] * scores)
        return found.clip(*self.limits)


def target_quantiles(targets: Array, tiles: Iterable[Array], levels: Array) -> Array:
    """For models of formats 1 to 3: the least target at which the weights add up to each level."""
    options: dict[str, Any] = {"method": "inverted_cdf", "axis": 0}
    rows = (weights for tile in tiles for weights in tile)
    return np.array([np.quantile(targets, levels, weights=each, **options) for each in rows])


def _scores_at(levels: Array, scores: Array, weights: Array) -> Array:
    """A new row is below the ith of n scores i times in n + 1, so the ends are unbounded.

    n is the effective number of rows, and each takes its weight's share of the ranks.
    """
    order, n = np.argsort(scores), _effective_rows(weights)
    shares = weights[order] * (n / weights.sum())
    ranks, wanted = shares.cumsum() - shares / 2 + 1 / 2, levels * (n + 1)
    found = np.interp(wanted, ranks, scores[order])
    return np.select([wanted < 1, wanted > n], [-np.inf, np.inf], found)


def _effective_rows(weights: Array) -> float:
    """Kish's: so many rows of equal weight would give as precise a mean."""
    return round(weights.sum() ** 2 / np.square(weights).sum(), 6)


def _warn_if_too_uneven(weights: Array) -> None:
    if (n := _effective_rows(weights)) < FEWEST_ROWS <= len(weights):
        warnings.warn(
            f"sample_weight is so uneven that the {len(weights):,} rows which calibrate the "
            f"intervals count as {math.floor(n)} effective rows. A 90% interval needs "
            f"{FEWEST_ROWS}, so predict_quantiles will give it no finite ends. To get them, cap "
            "the largest weights.",
            stacklevel=4,
        )


def _limits(rows: Support) -> Array:
    """An end of the targets' range if rows pile up there. Or else 0, and 1 for a share."""
    least, most = ends = np.array([rows.targets.min(axis=0), rows.targets.max(axis=0)])
    is_share = (least >= 0) & (most <= 1)
    natural = [np.where(least >= 0, 0, -np.inf), np.select([most <= 0, is_share], [0, 1], np.inf)]
    is_piled = (rows.targets == ends[:, None]).sum(axis=1) >= FEWEST_AT_A_LIMIT
    return np.where(is_piled, ends, natural)


def _floor(errors: Array, weights: Array) -> Array:
    return FLOOR_SHARE * _size(errors[0], weights)


def _scores(errors: Array, floor: Array) -> Array:
    return errors[0] / (errors[1] + floor)


def _size(scores: Array, weights: Array) -> Array:
    return np.average(np.abs(scores), axis=0, weights=weights) + TINY


def _errors(members: list[Member], units: Array, rows: Support, groups: Groups) -> Array:
    """The residuals and the spreads, of shape (2, rows, targets)."""
    mean, spread = _moments(members, units, rows.points, groups)
    return np.stack([(rows.targets - units[0]) / units[1] - mean, spread])


def _moments(
    members: list[Member], units: Array, inputs: Array, groups: Groups | None = None
) -> tuple[Array, Array]:
    """The mean and the standard deviation of the targets, under each query's weights."""
    values = (members[0].support.targets - units[0]) / units[1]
    powers, total = np.hstack([values, values**2]), np.zeros(())
    for member in members:
        support = member.support._replace(targets=powers)
        (part,) = averages(member.embed(inputs), support, member.kernel, [member.gamma], groups)
        total = total + member.share * part
    mean, square = np.hsplit(total, 2)
    return mean, np.sqrt(np.maximum(square - mean**2, 0))


def _units(members: list[Member]) -> Array:
    """A centre and a scale, so that squares neither overflow nor cancel."""
    targets = members[0].support.targets
    centre = np.median(targets, axis=0)
    deviation = np.abs(targets - centre).mean(axis=0)
    return np.stack([centre, np.where(deviation > 0, deviation, 1)])
