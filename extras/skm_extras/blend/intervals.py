"""A regressor's quantiles, by conformal prediction: average + score × (spread + floor).

The spread is the standard deviation of the targets under the average's weights. The scores are
the errors made on rows that were held out, in that unit.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from skm._checks import Array
from skm.head import Support
from skm_extras.blend.members import Groups, Member, Trial, averages, supported

FLOOR_SHARE = 0.5  # of the mean error. Where one row has all the weight, the spread is 0
TINY = 1e-12
MOST_ROWS_CHECKED = 1500
MARGIN = 0.5  # of a column's range. A row that lies further out than that is far


class Intervals(NamedTuple):
    scores: Array  # (rows, targets), for distinct rows, whatever their weights
    floor: Array
    bounds: Array  # (2, columns)
    has_missing: Array

    @classmethod
    def learn(
        cls,
        members: list[Member],
        trials: list[Trial],
        rows: Support,
        support: Support,
        groups: Groups,
        numbers: Array,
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
        floor = _floor(held_out)
        scores, before, after = (_scores(each, floor) for each in (held_out, before, after))
        # The members train for longer than the trials, and on more rows. So the scores take their
        # size from the members' own rows, plus what held-out rows added to that in the trials.
        size = _size(after) + np.maximum(_size(scores) - _size(before), 0)
        return cls(scores * size / _size(scores), floor, *_ranges(numbers))

    def for_support(
        self, members: list[Member], rows: Support, groups: Array, numbers: Array
    ) -> Self:
        """From how these rows predict each other. They may not be new, so nothing shrinks."""
        checked = np.arange(0, len(groups), 1 + len(groups) // MOST_ROWS_CHECKED)
        errors = _errors(members, _units(members), rows.take(checked), (groups[checked], groups))
        floor = np.maximum(self.floor, _floor(errors))
        scores = _scores(errors, floor)
        stretch = np.maximum(1, _size(self.scores) / _size(scores))
        return type(self)(stretch * scores, floor, *_ranges(numbers))

    def quantiles(self, members: list[Member], inputs: Array, levels: Array) -> Array:
        """Of shape (queries, levels, targets)."""
        scores = np.column_stack([_scores_at(levels, column) for column in self.scores.T])
        centre, scale = units = _units(members)
        mean, spread = _moments(members, units, inputs)
        return centre + scale * (mean[:, None] + (spread + self.floor)[:, None] * scores)

    def is_far(self, numbers: Array) -> Array:
        """A missing number is far, too, in a column that had none."""
        low, high = self.bounds + MARGIN * (self.bounds - self.bounds[::-1])
        is_near = np.where(
            np.isnan(numbers), self.has_missing, (low <= numbers) & (numbers <= high)
        )
        return np.any(~is_near, axis=tuple(range(1, numbers.ndim)))


def target_quantiles(targets: Array, tiles: Iterable[Array], levels: Array) -> Array:
    """For models of formats 1 to 3: the least target at which the weights add up to each level."""
    options: dict[str, Any] = {"method": "inverted_cdf", "axis": 0}
    rows = (weights for tile in tiles for weights in tile)
    return np.array([np.quantile(targets, levels, weights=each, **options) for each in rows])


def _scores_at(levels: Array, scores: Array) -> Array:
    """A new row is below the ith of n scores i times in n + 1, so the ends are unbounded."""
    ranks = np.arange(1, len(scores) + 1)
    return np.interp(levels * (len(scores) + 1), ranks, np.sort(scores), -np.inf, np.inf)


def _ranges(numbers: Array) -> tuple[Array, Array]:
    """Of each column of a table, or of all the pixels of images."""
    axis = 0 if numbers.ndim == 2 else None
    bounds = np.array([np.fmin.reduce(numbers, axis), np.fmax.reduce(numbers, axis)], float)
    return bounds, np.array(np.isnan(numbers).any(axis))


def _floor(errors: Array) -> Array:
    return FLOOR_SHARE * _size(errors[0])


def _scores(errors: Array, floor: Array) -> Array:
    return errors[0] / (errors[1] + floor)


def _size(scores: Array) -> Array:
    return np.abs(scores).mean(axis=0) + TINY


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
