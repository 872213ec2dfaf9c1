"""Support vector classification and regression on text, with a linear or an RBF kernel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from aftertaste.arrays import Floats, Ints, Mask
from aftertaste.errors import OptionError
from aftertaste.features.evidence import Evidence
from aftertaste.features.rows import Features
from aftertaste.features.text_matrix import TextEncoder, TextOptions
from aftertaste.learners.base import Fitted, Learner
from aftertaste.learners.dual import Goals
from aftertaste.learners.linear import LinearText
from aftertaste.learners.machines import MAX_LANDMARKS, Machines, Space
from aftertaste.progress import track
from aftertaste.validation.metrics import mean_squared_error
from aftertaste.validation.splits import assign_folds

COSTS = 3.0 ** np.arange(-1, 5)
"""The values of `c` tried, for rows of unit length and a target of unit spread."""


@dataclass(frozen=True, kw_only=True)
class _SupportVectors(TextOptions, Learner):
    evidence = Evidence.TEXT

    max_terms: int = 50_000
    kernel: Literal["linear", "rbf"] = "linear"
    c: float | None = None
    """The cost of an error, scikit-learn's C. By default, a fifth of the rows choose it."""
    gamma: float | None = None
    """By default, 0.5 over the rows' mean squared length."""
    landmarks: int | None = None
    """Rows that stand in for all others in the RBF kernel."""
    tolerance: float = 3e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(v is None or 0 < v < 1e9 for v in (self.c, self.gamma)):
            raise OptionError("c and gamma must be above 0 and below 1e9.")
        if not 0 < self.tolerance < 1:
            raise OptionError(f"tolerance must be between 0 and 1, not {self.tolerance}.")
        if self.landmarks is not None and not 0 < self.landmarks <= MAX_LANDMARKS:
            raise OptionError(f"landmarks must be from 1 to {MAX_LANDMARKS}.")
        if self.kernel == "linear" and (self.gamma or self.landmarks):
            raise OptionError("gamma and landmarks apply to kernel=rbf only. Set that too.")

    def _space(self, features: Features) -> tuple[TextEncoder, Space]:
        encoder, matrix = TextEncoder.fit(features, self)
        if self.kernel == "linear":
            return encoder, Space.linear(matrix)
        return encoder, Space.rbf(matrix, self.gamma, self.landmarks, self.seed)

    def _cost(
        self, features: Features, unit: float, loss: Callable[[float, Mask], float]
    ) -> tuple[float, dict[str, Any]]:
        """`loss(c, held)` learns from the other rows. Costs rise until it stops falling."""
        if self.c is not None:
            return self.c, {}
        held, best = assign_folds(features, 5, self.seed) == 0, (np.inf, 0.0)
        for cost in track((float(f"{unit * each:.2g}") for each in COSTS), "Choosing c"):
            if (error := loss(cost, held)) > best[0]:
                break
            best = error, cost
        return best[1], {"c": best[1]}


@dataclass(frozen=True, eq=False)
class KernelRegression(Fitted):
    encoder: TextEncoder
    machines: Machines
    mean: float
    chosen: dict[str, Any] = field(default_factory=dict)

    def settings(self) -> dict[str, Any]:
        return self.chosen

    def predict(self, features: Features) -> Floats:
        return (
            self.machines.decide(self.encoder.transform(features))[:, 0].astype(float) + self.mean
        )


@dataclass(frozen=True, kw_only=True)
class Svr(_SupportVectors):
    epsilon: float | None = None
    """Errors up to this size cost nothing. By default, 0.3 of the target's standard deviation."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.epsilon or 0) < 0:
            raise OptionError(f"epsilon must be 0 or more, not {self.epsilon}.")

    def fit(self, features: Features, target: Floats) -> LinearText | KernelRegression:
        encoder, space = self._space(features)
        mean, spread = float(target.mean()), float(target.std()) or 1.0
        epsilon = 0.3 * spread if self.epsilon is None else self.epsilon

        def solve(cost: float, held: Mask) -> tuple[Floats, Floats]:
            bounds = np.array([[cost], [0]])
            goals = Goals(held.astype(np.int32), target - mean, 0 * bounds, -bounds, bounds)
            return space.solve(goals, epsilon, self.tolerance, self.seed)

        def loss(cost: float, held: Mask) -> float:
            fits = space.decide(*solve(cost, held), held)[:, 0]
            return mean_squared_error(target[held], fits + mean)

        cost, chosen = self._cost(features, spread / space.mean_square, loss)
        weights, dense = solve(cost, np.zeros(len(target), bool))
        if self.kernel == "rbf":
            return KernelRegression(encoder, space.machines(weights, dense), mean, chosen)
        intercept = mean + float(space.machines(weights, dense).dense[0, 0])
        return LinearText(encoder, weights[:, 0].copy(), intercept, chosen)


@dataclass(frozen=True, eq=False)
class OneAgainstOne(Fitted):
    encoder: TextEncoder
    classes: Floats
    machines: Machines
    """One for each pair of classes, positive for the first of the two."""
    chosen: dict[str, Any] = field(default_factory=dict)

    def settings(self) -> dict[str, Any]:
        return self.chosen

    def class_scores(self, features: Features) -> Floats:
        return _votes(self.machines.decide(self.encoder.transform(features)), len(self.classes))

    def predict(self, features: Features) -> Floats:
        return np.asarray(self.classes[self.class_scores(features).argmax(axis=1)])


@dataclass(frozen=True, kw_only=True)
class Svm(_SupportVectors):
    classifies = True

    def fit(self, features: Features, target: Floats) -> OneAgainstOne:
        encoder, space = self._space(features)
        classes, labels = np.unique(target, return_inverse=True)
        sides = _sides(len(classes))
        # Held-out rows form one more group, which takes no side.
        table = np.vstack([sides, np.zeros(sides.shape[1])])

        def solve(cost: float, held: Mask) -> tuple[Floats, Floats]:
            groups: Ints = np.where(held, len(classes), labels)
            bounds = cost * table.clip(max=0), cost * table.clip(min=0)
            goals = Goals(groups, np.zeros(len(labels)), table, *bounds)
            return space.solve(goals, 0, self.tolerance, self.seed)

        def loss(cost: float, held: Mask) -> float:
            votes = _votes(space.decide(*solve(cost, held), held), len(classes))
            return float(np.mean(votes.argmax(axis=1) != labels[held]))

        cost, chosen = self._cost(features, 1 / space.mean_square, loss)
        machines = space.machines(*solve(cost, np.zeros(len(labels), bool)))
        return OneAgainstOne(encoder, classes, machines, chosen)


def _sides(classes: int) -> Floats:
    """Shape (classes, pairs): 1 for a pair's first class, and −1 for its second."""
    first, second = np.triu_indices(classes, 1)
    return np.asarray(np.eye(classes)[:, first] - np.eye(classes)[:, second], np.float32)


def _votes(decisions: Floats, classes: int) -> Floats:
    """Wins less losses. The margins add less than one, and so only break ties."""
    sides = _sides(classes).T
    margins = decisions @ sides
    return np.asarray(np.sign(decisions) @ sides + margins / (2 + 2 * np.abs(margins)))
