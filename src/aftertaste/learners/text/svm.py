"""Support vector classification and regression on text, with a linear or an RBF kernel.

Minimises ‖w‖² / 2 + C·Σ loss, with the hinge loss max(0, 1 − y·f(x)) for each pair of classes
(Cortes and Vapnik, 1995), or max(0, |y − f(x)| − ε) for regression (Drucker et al., 1997).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.options import require_not_negative, require_positive
from aftertaste._core.progress import track
from aftertaste.errors import OptionError
from aftertaste.features.csr import Matrix
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextVectorizer
from aftertaste.learners.solvers.dual_cd import DualProblem
from aftertaste.learners.solvers.kernel_machines import (
    MAX_LANDMARKS,
    DecisionFunctions,
    KernelFeatureMap,
)
from aftertaste.learners.text.base import LinearText, TextClassifier, TextFit, TextLearner
from aftertaste.learners.text.nb_weighting import class_emphasis, emphasised
from aftertaste.validation.metrics import mean_squared_error
from aftertaste.validation.splits import assign_folds

COSTS = 3.0 ** np.arange(-1, 5)
"""The values of `c` tried, for rows of unit length and a target of unit spread."""


@dataclass(frozen=True, kw_only=True)
class _SupportVectors(TextLearner):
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
        require_positive(self, "c", "gamma", most=1e9)
        require_positive(self, "tolerance", most=1)
        require_positive(self, "landmarks", most=MAX_LANDMARKS)
        if self.kernel == "linear" and (self.gamma or self.landmarks):
            raise OptionError("gamma and landmarks apply to kernel=rbf only. Set that too.")

    def _feature_map(self, matrix: Matrix) -> KernelFeatureMap:
        if self.kernel == "linear":
            return KernelFeatureMap.linear(matrix)
        return KernelFeatureMap.rbf(matrix, self.gamma, self.landmarks, self.seed)

    def _validation_rows(self, features: Dataset) -> Mask:
        return np.asarray(assign_folds(features, 5, self.seed) == 0)


def _best_cost(unit: float, loss: Callable[[float], float]) -> float:
    """Costs rise until the loss does."""
    best = np.inf, 0.0
    for cost in track((float(f"{unit * each:.2g}") for each in COSTS), "Choosing c"):
        if (error := loss(cost)) > best[0]:
            break
        best = error, cost
    return best[1]


@dataclass(frozen=True, eq=False)
class KernelRegression(TextFit, tag="kernel_regression"):
    encoder: TextVectorizer
    machines: DecisionFunctions
    mean: float
    chosen: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require(self.machines.weights.shape == (self.encoder.width, 1), "a weight a column")

    def predict(self, features: Dataset) -> Floats:
        decisions = self.machines.decide(self.encoder.transform(features))
        return decisions[:, 0].astype(np.float64) + self.mean


@dataclass(frozen=True, kw_only=True)
class Svr(_SupportVectors):
    epsilon: float | None = None
    """Errors up to this size cost nothing. By default, 0.3 of the target's standard deviation."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_not_negative(self, "epsilon")

    @property
    def can_explain(self) -> bool:
        return self.kernel == "linear"

    def fit(self, features: Dataset, target: Floats) -> LinearText | KernelRegression:
        encoder, matrix = TextVectorizer.fit(features, self)
        feature_map, mean, std = (
            self._feature_map(matrix),
            float(target.mean()),
            float(target.std()) or 1.0,
        )
        epsilon = 0.3 * std if self.epsilon is None else self.epsilon

        def solve(cost: float, held: Mask) -> tuple[Floats, Floats]:
            bounds = np.array([[cost], [0]])
            problem = DualProblem(held.astype(np.int32), target - mean, 0 * bounds, -bounds, bounds)
            return feature_map.solve(problem, epsilon, self.tolerance, self.seed)

        def loss(held: Mask, cost: float) -> float:
            fits = feature_map.decide(*solve(cost, held), held)[:, 0]
            return mean_squared_error(target[held], fits + mean)

        unit = std / feature_map.mean_square
        cost = self.c or _best_cost(unit, partial(loss, self._validation_rows(features)))
        machines = feature_map.machines(*solve(cost, np.zeros(len(target), bool)))
        chosen = {} if self.c else {"c": cost}
        if self.kernel == "rbf":
            return KernelRegression(encoder, machines, mean, chosen)
        intercept = mean + float(machines.dense[0, 0])
        return LinearText(encoder, machines.weights[:, 0].copy(), intercept, chosen)


@dataclass(frozen=True, eq=False)
class OneVsOneSVM(TextClassifier, tag="one_vs_one_svm"):
    encoder: TextVectorizer
    classes: Floats
    emphasis: Floats | None
    machines: DecisionFunctions
    """One for each pair of classes, positive for the first of the two."""
    chosen: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        width, pairs = self.encoder.width, math.comb(len(self.classes), 2)
        self.require(self.machines.weights.shape == (width, pairs), "a machine for each pair")
        self.require(self.emphasis is None or self.emphasis.shape == (width,), "an emphasis a term")

    def class_scores(self, features: Dataset) -> Floats:
        matrix = emphasised(self.encoder.transform(features), self.emphasis)
        return _votes(self.machines.decide(matrix), len(self.classes))


@dataclass(frozen=True, kw_only=True)
class Svm(_SupportVectors):
    classifies = True

    emphasis: bool = True
    """Scale each term by how unevenly the classes use it."""

    @property
    def can_explain(self) -> bool:
        return False

    def fit(self, features: Dataset, target: Floats) -> OneVsOneSVM:
        encoder, matrix = TextVectorizer.fit(features, self)
        classes, labels = np.unique(target, return_inverse=True)
        count = len(classes)
        emphasis = class_emphasis(matrix, labels, count) if self.emphasis else None
        feature_map = tuning = self._feature_map(emphasised(matrix, emphasis))

        def loss(held: Mask, cost: float) -> float:
            solved = self._solve(tuning, np.where(held, count, labels), count, cost)
            votes = _votes(tuning.decide(*solved, held), count)
            return float(np.mean(votes.argmax(axis=1) != labels[held]))

        if (cost := self.c) is None:
            held = self._validation_rows(features)
            if self.emphasis:
                # It is learned from labels, so the validation rows must not shape it.
                fair = class_emphasis(matrix.take(~held), labels[~held], count)
                tuning = self._feature_map(emphasised(matrix, fair))
            cost = _best_cost(1 / feature_map.mean_square, partial(loss, held))
        machines = feature_map.machines(*self._solve(feature_map, labels, count, cost))
        return OneVsOneSVM(encoder, classes, emphasis, machines, {} if self.c else {"c": cost})

    def _solve(
        self, feature_map: KernelFeatureMap, labels: Ints, count: int, cost: float
    ) -> tuple[Floats, Floats]:
        """Rows with the label `count` take no side."""
        sides = np.pad(_sides(count), [(0, 1), (0, 0)])
        bounds = cost * sides.clip(max=0), cost * sides.clip(min=0)
        problem = DualProblem(labels, np.zeros(len(labels)), sides, *bounds)
        return feature_map.solve(problem, 0, self.tolerance, self.seed)


def _sides(classes: int) -> Floats:
    """Shape (classes, pairs): 1 for a pair's first class, and −1 for its second."""
    first, second = np.triu_indices(classes, 1)
    # A block of 16 pairs visits every row of its classes. Four against four makes those fewest.
    order = np.lexsort((second // 4, first // 4, first // 4 == second // 4))
    first, second = first[order], second[order]
    return np.asarray(np.eye(classes)[:, first] - np.eye(classes)[:, second], np.float32)


def _votes(decisions: Floats, classes: int) -> Floats:
    """Wins less losses. The margins add less than one, and so only break ties."""
    sides = _sides(classes).T
    margins = decisions @ sides
    return np.asarray(np.sign(decisions) @ sides + margins / (2 + 2 * np.abs(margins)))
