"""What the aspect learners share: grouping, missing aspects, and tuning on a validation set."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.caller import option
from aftertaste._core.serialization import State
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.imputer import GaussianImputer
from aftertaste.features.keys import Key
from aftertaste.learners.aspects.distinct_rows import GroupedRows, distinct_rows
from aftertaste.learners.base import Attribution, Fitted, Learner

_VALIDATION_SHARE = 0.2
_MIN_IMPROVEMENT = 0.999
"""Tuning changes an option only if that brings the error below this share of the best."""
_MIN_ROWS_TO_GROUP = 64


class AspectRegressor(State, ABC):
    """A rating for each point of standardised aspects."""

    @abstractmethod
    def predict(self, points: Floats) -> Floats: ...

    @abstractmethod
    def accepts(self, aspects: int) -> bool:
        """Whether its arrays fit points of this many aspects."""


@dataclass(frozen=True, eq=False)
class FittedAspects(Fitted, tag="aspect_regression"):
    space: GaussianImputer
    surface: AspectRegressor
    chosen: dict[str, Any]

    def __post_init__(self) -> None:
        self.require(self.surface.accepts(len(self.space.names)), "a regressor over its aspects")

    def predict(self, features: Dataset) -> Floats:
        matrix = features.matrix(self.space.names)
        if len(matrix) < _MIN_ROWS_TO_GROUP:
            return self.surface.predict(self.space.standard(matrix))
        firsts, group_of = distinct_rows(matrix)
        return self.surface.predict(self.space.standard(matrix[firsts]))[group_of]

    def explain(self, row: Dataset) -> Attribution:
        """Each aspect's contribution on a path from the mean aspects, moving one at a time."""
        matrix = row.matrix(self.space.names)
        (given,) = np.nonzero(~np.isnan(matrix[0]))
        stepped = np.tile(np.append(given, given[::-1]), 4)
        progress = np.cumsum(np.eye(matrix.shape[1])[stepped], axis=0) / 8
        path = self.space.means + np.vstack([0 * matrix, progress]) * (matrix - self.space.means)
        predictions = self.surface.predict(self.space.standard(path))
        shares = np.bincount(stepped, np.diff(predictions))
        parts: dict[Key, float] = {
            self.space.names[aspect]: float(shares[aspect]) for aspect in given
        }
        return Attribution(float(predictions[0]), parts=parts)

    def settings(self) -> dict[str, Any]:
        return self.chosen


@dataclass(frozen=True, kw_only=True)
class AspectLearner(Learner):
    evidence = Evidence.ASPECTS

    aspects: tuple[str, ...] | None = None
    """The aspects to use; by default, all."""

    def fit(self, features: Dataset, target: Floats) -> FittedAspects:
        names = self._names(features)
        groups = GroupedRows.of(features.matrix(names), target)
        imputer = GaussianImputer.of(names, groups.points, groups.weights)
        groups = replace(groups, points=imputer.standard(groups.points))
        chosen = self._tune(groups)
        return FittedAspects(imputer, replace(self, **chosen).fit_groups(groups), chosen)

    @abstractmethod
    def fit_groups(self, groups: GroupedRows) -> AspectRegressor:
        """Every option has a value by now."""

    def grids(self, aspects: int) -> dict[str, Sequence[Any]]:
        """The values to try for each option that is left to tuning. The first is the start."""
        return {}

    def _tune(self, groups: GroupedRows) -> dict[str, Any]:
        """One option at a time, in order, with the others at their best so far."""
        grids = self.grids(groups.points.shape[1])
        grids = {name: grid for name, grid in grids.items() if getattr(self, name) is None}
        chosen = {name: grid[0] for name, grid in grids.items()}
        if not grids or groups.counts.sum() < 5:
            return chosen
        training, held = groups.split(_VALIDATION_SHARE, np.random.default_rng(self.seed))

        def error(options: dict[str, Any]) -> float:
            return held.error(replace(self, **options).fit_groups(training).predict(held.points))

        least = error(chosen)
        for name, grid in grids.items():
            for value in grid[1:]:
                if (tried := error(chosen | {name: value})) < least * _MIN_IMPROVEMENT:
                    least, chosen[name] = tried, value
        return chosen

    def _names(self, features: Dataset) -> list[str]:
        known = list(features.schema.aspects)
        if unknown := [name for name in self.aspects or () if name not in known]:
            raise OptionError(f"There is no aspect {unknown[0]!r}. There are: {', '.join(known)}.")
        names = [
            name for name in dict.fromkeys(self.aspects or known) if features.any_present(name)
        ]
        if not names:
            raise InputError(
                f"No row has a rating of an aspect. Name the columns with {option('aspects')}."
            )
        return names
