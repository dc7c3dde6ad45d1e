"""The ring and the post's two models, with the settings that the sections share."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import skm
from skm._checks import Array, Seed
from skm_study.project import StudyError

SMALLEST_CLASS = 0.05  # or a small training set may hold too few of it to cross-validate


@dataclass(frozen=True)
class Guesses:
    """One run's values, and what follows from them. A test holds the notebooks to these defaults.

    A rule in claims.toml may name any field or property in braces.
    """

    n_train: int = 1000
    n_test: int = 4000
    n_features: int = 10
    inner: float = 0.8
    outer: float = 1.5
    width: int = 20
    embedding_dim: int = 4
    dropout: float = 0.2
    epochs: int = 100
    learning_rate: float = 0.01
    train_batch_size: int = 50
    gamma: float = 1.0
    epsilon: float = 0.001
    kernel: str = "gaussian"

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Guesses:
        """From a section's parameters, with the default for each one that it lacks."""
        return cls(
            **{each.name: settings[each.name] for each in fields(cls) if each.name in settings}
        )

    def __post_init__(self) -> None:
        radii = f"inner={self.inner} and outer={self.outer}"
        if self.inner >= self.outer:
            raise StudyError(f"inner must be less than outer, but got {radii}.")
        if self.chance > 1 - SMALLEST_CLASS:
            raise StudyError(
                f"With {radii} the ring holds {self.positive_share:.1%} of the points, "
                f"but each class needs at least {SMALLEST_CLASS:.0%}."
            )

    def ring(self, seed: int, **changes: Any) -> tuple[Array, Array, Array, Array]:
        """X, y, X_test, y_test. [seed, 0] and [seed, 1] are independent streams of one seed."""
        n_train, n_test = changes.pop("n_train", self.n_train), changes.pop("n_test", self.n_test)
        X, y = self.points(n_train, [seed, 0], **changes)
        X_test, y_test = self.points(n_test, [seed, 1], **changes)
        return X, y, X_test, y_test

    def points(self, n_points: int, random_state: Seed, **changes: Any) -> tuple[Array, Array]:
        """X and y. The changes are arguments of `skm.make_ring`."""
        shape = {name: getattr(self, name) for name in ("n_features", "inner", "outer")}
        return skm.make_ring(n_points, **shape | changes, random_state=random_state)

    def skm(self, seed: int, **changes: Any) -> Any:
        """The post's SKM, not yet fitted."""
        head = {"kernel": self.kernel, "gamma": self.gamma, "epsilon": self.epsilon}
        return skm.post_skm(seed).set_params(**self._of_both() | head | changes)

    def network(self, seed: int, **changes: Any) -> Any:
        """The post's plain network, not yet fitted."""
        return skm.post_network(seed).set_params(**self._of_both() | changes)

    def models(self, seed: int, **changes: Any) -> dict[str, Any]:
        return {"SKM": self.skm(seed, **changes), "Network": self.network(seed, **changes)}

    def _of_both(self) -> dict[str, Any]:
        names = ("width", "embedding_dim", "dropout", "epochs", "learning_rate")
        return {name: getattr(self, name) for name in names} | {"batch_size": self.train_batch_size}

    @property
    def radii(self) -> tuple[float, float]:
        return self.inner, self.outer

    @property
    def positive_share(self) -> float:
        """The share of standard normal points that lie in the ring."""
        return math.exp(-(self.inner**2) / 2) - math.exp(-(self.outer**2) / 2)

    @property
    def chance(self) -> float:
        """The accuracy of always guessing the larger class."""
        return max(self.positive_share, 1 - self.positive_share)

    @property
    def chance_label(self) -> str:
        return f"always guessing {int(self.positive_share > 0.5)}"

    @property
    def failed_below(self) -> float:
        """Halfway from chance to perfection: 0.80 on the default ring."""
        return round((self.chance + 1) / 2, 2)

    @property
    def learned_above(self) -> float:
        """Five eighths of the way from chance to perfection: 0.85 on the default ring."""
        return round(self.chance + 5 / 8 * (1 - self.chance), 2)

    @property
    def room_above_chance(self) -> float:
        return 1 - self.chance

    @property
    def noise_eigenvalue_ratio(self) -> float:
        """Largest ÷ smallest in a sample of pure noise, by the law of Marchenko and Pastur."""
        root = math.sqrt(self.n_features / self.n_train)
        return ((1 + root) / (1 - root)) ** 2 if root < 1 else math.nan

    @property
    def more_features(self) -> int:
        return 2 * self.n_features

    @property
    def slow_rate(self) -> float:
        return float(f"{self.learning_rate / 5:.6g}")

    @property
    def high_rate(self) -> float:
        return float(f"{5 * self.learning_rate:.6g}")

    @property
    def wide_embedding_dim(self) -> int:
        return 8 * self.embedding_dim

    @property
    def low_rate(self) -> float:
        return float(f"{self.learning_rate / 10:.6g}")


DEFAULTS = Guesses()
