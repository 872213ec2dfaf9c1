"""Support vector regression (Drucker and others, 1997), which Jiao and Fang could not finish.

Minimises ½|w|² + c·Σ max(0, |y − w·φ(x) − b| − ε). It is solved in the primal, by iteratively
reweighted least squares, in the span of a few hundred landmark points (Nyström's method). That is
exact for the linear kernel and for polynomials of few aspects.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.options import require_positive
from aftertaste.learners.aspects.base import AspectLearner, AspectRegressor
from aftertaste.learners.aspects.distinct_rows import GroupedRows
from aftertaste.parallel import map_ranges

_LANDMARKS = 200
_MAX_POINTS = 20_000
_MAX_ROUNDS = 100
_MAX_DEGREE = 6
_SMOOTHING = 1e-3
_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class KernelSum(AspectRegressor, tag="kernel_sum"):
    kernel: str
    gamma: float
    degree: int
    landmarks: Floats
    coefficients: Floats
    intercept: float

    def predict(self, points: Floats) -> Floats:
        pieces = map_ranges(
            lambda a, b: self.kernel_matrix(points[a:b]) @ self.coefficients, len(points)
        )
        return np.concatenate([np.zeros(0), *pieces]) + self.intercept

    def accepts(self, aspects: int) -> bool:
        return self.landmarks.shape == (*self.coefficients.shape, aspects)

    def kernel_matrix(self, points: Floats) -> Floats:
        """The kernel between points and landmarks."""
        products: Floats = points @ self.landmarks.T
        if self.kernel == "linear":
            return products
        if self.kernel == "polynomial":
            return (self.gamma * products + 1) ** self.degree
        squares = (points**2).sum(axis=1)[:, None] + (self.landmarks**2).sum(axis=1)
        return np.asarray(np.exp(self.gamma * (2 * products - squares)))


@dataclass(frozen=True, kw_only=True)
class AspectSvr(AspectLearner):
    """Aspects and ratings are standardised first, so options mean the same on any scale."""

    kernel: Literal["linear", "polynomial", "rbf"] = "rbf"
    c: float | None = None
    """The cost of an error."""
    gamma: float | None = None
    epsilon: float | None = None
    """Errors up to this many standard deviations are free."""
    degree: int = 3

    def __post_init__(self) -> None:
        require_positive(self, "c", "epsilon")
        require_positive(self, "gamma", most=1000)
        require_positive(self, "degree", most=_MAX_DEGREE)

    def grids(self, aspects: int) -> dict[str, Sequence[Any]]:
        gammas = [round(each / aspects, 4) for each in (0.25, 0.06, 1)]
        grids = {"epsilon": (0.3, 0.1, 0.6), "gamma": gammas, "c": (1.0, 0.1, 10.0)}
        return {k: grid for k, grid in grids.items() if (k, self.kernel) != ("gamma", "linear")}

    def fit_groups(self, groups: GroupedRows) -> KernelSum:
        assert self.c is not None and self.epsilon is not None
        random, cost = np.random.default_rng(self.seed), self.c
        if len(groups.points) > _MAX_POINTS:
            # So many distinct points means continuous aspects, and a sample does as well.
            share = _MAX_POINTS / len(groups.points)
            groups, cost = groups.split(share, random)[1], cost / share
        odds = np.sqrt(groups.weights)
        count = min(_LANDMARKS, len(odds))
        landmarks = groups.points[random.choice(len(odds), count, False, odds / odds.sum())]
        blank = KernelSum(self.kernel, self.gamma or 1, self.degree, landmarks, np.zeros(count), 0)
        eigenvalues, eigenvectors = np.linalg.eigh(blank.kernel_matrix(landmarks))
        real = eigenvalues > eigenvalues[-1] * 1e-7
        whitening = eigenvectors[:, real] / np.sqrt(eigenvalues[real])

        mean = float(np.average(groups.ratings, weights=groups.counts))
        std = groups.error(np.full(len(groups.points), mean)) ** 0.5 or 1
        features = blank.kernel_matrix(groups.points) @ whitening
        design = np.column_stack([features, np.ones(len(features))])
        standard = replace(groups, ratings=(groups.ratings - mean) / std)
        weights = _solve_primal(design, standard, cost, self.epsilon) * std
        return replace(blank, coefficients=whitening @ weights[:-1], intercept=mean + weights[-1])


def _solve_primal(design: Floats, groups: GroupedRows, cost: float, epsilon: float) -> Floats:
    """The weights, of which the last is the intercept.

    The loss is (|error − ε| + |error + ε|) / 2 less a constant, and each round bounds both
    absolute values from above by parabolas.
    """
    penalty = np.diag(np.append(np.ones(design.shape[1] - 1), 0))
    targets = groups.ratings + np.array([[-epsilon], [epsilon]])
    distances, last = np.ones_like(targets), np.inf
    for _ in range(_MAX_ROUNDS):
        row_weights = cost * groups.counts / 2 / np.maximum(distances, _SMOOTHING)
        scaled = design * np.sqrt(groups.by_point(row_weights.sum(axis=0)))[:, None]
        moments = groups.by_point((row_weights * targets).sum(axis=0)) @ design
        weights = np.linalg.solve(scaled.T @ scaled + penalty, moments)
        distances = np.abs(targets - (design @ weights)[groups.point_of])
        loss = groups.counts @ (distances.mean(axis=0) - epsilon)
        objective = weights[:-1] @ weights[:-1] / 2 + cost * loss
        if last - objective <= _TOLERANCE * objective:
            break
        last = objective
    return weights
