"""Factors that change as each user advances through learned levels of experience.

Each level e has a whole factor model Θ_e, and each rating belongs to one level, which never falls
from a user's one rating to their next. The fit minimises

    Σ (rating - prediction under its level)² + λ·mean‖Θ_e‖² + μ·Σ‖Θ_e - Θ_(e+1)‖²

in turn over the vectors, by least squares, and over the levels, by dynamic programming.

McAuley and Leskovec, "From amateurs to connoisseurs" (WWW 2013). Here the levels share one
mean, and straying from an even pace has a small cost. Without these, levels sort a user's high
ratings from their low ones, and predict worse than no levels at all.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.caller import option
from aftertaste._core.jit import kernel
from aftertaste._core.options import require_positive
from aftertaste.errors import InputError
from aftertaste.features.csr import row_offsets
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.learners.base import Attribution, Fitted, Learner
from aftertaste.learners.collaborative.explicit_als import (
    MAX_RANK,
    OFFSET_PENALTY,
    WIDTH,
    FactorTables,
    RatedPairs,
    Regressions,
    as_regressors,
    descend,
    lane_penalties,
    unexplained,
)
from aftertaste.validation.metrics import mean_squared_error
from aftertaste.validation.splits import assign_folds

_MAX_LEVELS = 20
_PENALTIES, _SMOOTHNESSES = (40.0, 20.0, 12.0, 7.0, 4.0, 2.0), (300.0, 100.0, 30.0, 10.0, 3.0)
_SHARED_ROUNDS, _LEVEL_ROUNDS = 8, 6
_PACE_COST = 0.1
"""For each level that a rating lies from an even pace, in variances of the rating."""


@dataclass(frozen=True, eq=False)
class FittedLevels(Fitted, tag="experience_levels"):
    tables: FactorTables
    reached: Floats
    """Shape (users + 1, levels - 1): the time from which each user is past each level."""
    chosen: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        levels, users, _ = self.tables.users.shape
        self.require(self.reached.shape == (users, levels - 1), "a time for each user and level")

    def levels(self, features: Dataset) -> Ints:
        """From 0: that of the user's nearest training rating in time, or latest if undated."""
        users = self.tables.user_index.encode(features.labels("user"))
        return np.asarray((self.reached[users] < _times(features)[:, None]).sum(axis=1))

    def predict(self, features: Dataset) -> Floats:
        return self.tables.predict(features, self.levels(features))

    def explain(self, row: Dataset) -> Attribution:
        return self.tables.explain(row, self.levels(row))

    def settings(self) -> dict[str, Any]:
        return self.chosen

    def without_users(self) -> "FittedLevels":
        return replace(self, tables=self.tables.without_users(), reached=self.reached[-1:].copy())


@dataclass(frozen=True, kw_only=True)
class ExperienceLevels(Learner):
    """A factor model for each level of experience.

    Parameters
    ----------
    levels
        Up to 20. With 1 it is a plain factor model, and needs no dates.
    progress
        "learned" lets each user advance at their own pace, or not at all. "uniform" spreads each
        user's ratings evenly over the levels.
    rank
        Factors for each user and item, up to 15.
    penalty, smoothness
        λ and μ. By default, a fifth of the rows chooses them.
    """

    evidence = Evidence.HISTORY

    levels: int = 5
    progress: Literal["learned", "uniform"] = "learned"
    rank: int = 5
    penalty: float | None = None
    smoothness: float | None = None

    def __post_init__(self) -> None:
        require_positive(self, "levels", most=_MAX_LEVELS)
        require_positive(self, "rank", most=MAX_RANK)
        require_positive(self, "penalty", "smoothness")

    def fit(self, features: Dataset, target: Floats) -> FittedLevels:
        if self.levels > 1 and not (features.notnull("user") & features.notnull("time")).any():
            raise InputError(
                "Experience levels follow each user through time, so they need a user and a time. "
                f"Name the columns with {option('user')} and {option('time')}."
            )
        chosen = self._tune(features, target)
        fit = _LevelFitter(features, target, replace(self, **chosen))
        return replace(fit.run(), chosen=chosen)

    def _tune(self, features: Dataset, target: Floats) -> dict[str, Any]:
        chosen: dict[str, Any] = {}
        if self.penalty and (self.smoothness or self.levels == 1):
            return chosen
        held = assign_folds(features, 5, self.seed) == 0
        training, validation = features.take(~held), features.take(held)

        def error(**options: Any) -> float:
            fitted = _LevelFitter(training, target[~held], replace(self, **chosen, **options)).run()
            return mean_squared_error(target[held], fitted.predict(validation))

        if self.penalty is None:
            chosen["penalty"] = descend(_PENALTIES, lambda each: error(levels=1, penalty=each))
        if self.smoothness is None and self.levels > 1:
            chosen["smoothness"] = descend(_SMOOTHNESSES, lambda each: error(smoothness=each))
        return chosen


class _LevelFitter:
    def __init__(self, features: Dataset, target: Floats, options: ExperienceLevels) -> None:
        assert options.penalty is not None
        self.options, self.pairs = options, RatedPairs(features, target)
        self.penalties = lane_penalties(OFFSET_PENALTY, options.penalty)
        self.codes = self.pairs.users, self.pairs.items
        counts = self.pairs.user_count, self.pairs.item_count
        self.vectors = [np.zeros((1, count, WIDTH), np.float32) for count in counts]
        random = np.random.default_rng(options.seed)
        self.vectors[1][0, :-1, 1 : options.rank + 1] = random.normal(
            0, 0.1, (counts[1] - 1, options.rank)
        )
        self.mean, self.levels = 0.0, np.zeros(len(target), np.int32)
        self.times = _times(features)

    def run(self) -> FittedLevels:
        count = self.options.levels
        self._fit_vectors(_SHARED_ROUNDS)
        if count == 1:
            return self._fitted(np.zeros((self.pairs.user_count, 0)))
        order = np.lexsort((self.times, self.pairs.users))
        sizes = np.bincount(self.pairs.users, minlength=self.pairs.user_count)
        starts, users = row_offsets(sizes), self.pairs.users[order]
        known = users < len(sizes) - 1
        even = known * (np.arange(len(order)) - starts[users]) * count // sizes[users]
        pace = _PACE_COST * np.abs(np.arange(count) - even[:, None])
        self.levels[order] = even
        self.vectors = [np.repeat(each, count, axis=0) for each in self.vectors]
        for turn in range(_LEVEL_ROUNDS):
            if turn and self.options.progress == "learned":
                everywhere = [np.full_like(self.levels, level) for level in range(count)]
                errors = np.column_stack([self._residuals(each)[order] for each in everywhere])
                self.levels[order] = known * rising_levels(errors**2 + pace, starts)
            self._fit_vectors(1)
        return self._fitted(self._reached(order))

    def _fitted(self, reached: Floats) -> FittedLevels:
        users, items = self.vectors
        return FittedLevels(self.pairs.tables(self.mean, users, items, self.options.rank), reached)

    def _slots(self, side: int, levels: Ints) -> Ints:
        return levels * self.vectors[side].shape[1] + self.codes[side]

    def _residuals(self, levels: Ints) -> Floats:
        (users, items), centred = self.vectors, self.pairs.ratings - self.mean
        return unexplained(centred, users, self._slots(0, levels), items, self._slots(1, levels))

    def _fit_vectors(self, rounds: int) -> None:
        count, rank = len(self.vectors[0]), self.options.rank
        slots = [self._slots(side, self.levels) for side in (0, 1)]
        together = [
            Regressions(self.codes[side], self.vectors[side].shape[1], slots[1 - side], rank)
            for side in (0, 1)
        ]
        for _ in range(rounds):
            self.mean += float(self._residuals(self.levels).mean())
            for side, own in enumerate(self.vectors):
                others = as_regressors(self.vectors[1 - side])
                # Levels that are tied tightly would creep if they only ever moved one at a time.
                pulls = -self.penalties * own.mean(axis=0)
                residuals = self._residuals(self.levels)
                own += together[side].changes(others, residuals, self.penalties, pulls)
                own[:, -1] = 0
                if count > 1:
                    apart = Regressions(slots[side], count * own.shape[1], slots[1 - side], rank)
                    own += apart.changes(others, self._residuals(self.levels), *self._prior(own))
                    own[:, -1] = 0

    def _prior(self, own: Floats) -> tuple[Floats, Floats]:
        """Its curvature and slope for each level's vectors, with the neighbouring levels fixed."""
        tie, shrinkage = np.float32(self.options.smoothness), self.penalties / len(own)
        pulls, gaps = -shrinkage * own, tie * np.diff(own, axis=0)
        pulls[:-1] += gaps
        pulls[1:] -= gaps
        return shrinkage + 2 * tie, pulls

    def _reached(self, order: Ints) -> Floats:
        """Halfway between a user's last rating at or below each level and their first above it."""
        users, times, levels = self.pairs.users[order], self.times[order], self.levels[order]
        follows = np.diff(users, prepend=-1) == 0
        since = np.where(follows, times / 2 + np.roll(times, 1) / 2, -np.inf)
        reached = np.full((self.pairs.user_count, len(self.vectors[0]) - 1), np.inf)
        for level, column in enumerate(reached.T):
            np.minimum.at(column, users[levels > level], since[levels > level])
        return reached


def _times(features: Dataset) -> Floats:
    """An undated row comes after all others."""
    return np.nan_to_num(features.numbers("time"), nan=1e12)


@kernel
def rising_levels(costs: Floats, starts: Ints) -> Ints:
    """The cheapest level for each row, such that levels never fall within a run of rows.

    `costs` has the shape (rows, levels), and is used up. Run `u` starts at row `starts[u]`.
    """
    levels, count = np.zeros(len(costs), np.int32), costs.shape[1]
    for run in range(len(starts) - 1):
        for row in range(starts[run] + 1, starts[run + 1]):
            cheapest = np.inf
            for level in range(count):
                cheapest = min(cheapest, costs[row - 1, level])
                costs[row, level] += cheapest
        top = count - 1
        for row in range(starts[run + 1] - 1, starts[run] - 1, -1):
            best = 0
            for level in range(top + 1):
                if costs[row, level] < costs[row, best]:
                    best = level
            levels[row] = top = best
    return levels
