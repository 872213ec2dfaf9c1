"""Ridge regression on text."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.errors import OptionError
from aftertaste.features.evidence import Evidence
from aftertaste.features.matrix import Csr, Matrix
from aftertaste.features.rows import Features
from aftertaste.features.text_matrix import TextEncoder, TextOptions
from aftertaste.learners.base import Learner
from aftertaste.learners.conjugate import PenaltyPath, RidgeSolver
from aftertaste.learners.linear import LinearText
from aftertaste.progress import track
from aftertaste.validation.splits import assign_folds

TOLERANCE = 3e-3
"""A residual this small, relative to the first, leaves the fourth digit of the error unchanged."""
PENALTIES = 2.0 ** np.arange(-4, 8)
"""The penalties tried, for rows of unit length."""


@dataclass(frozen=True, kw_only=True)
class Ridge(TextOptions, Learner):
    evidence = Evidence.TEXT

    alpha: float | None = None
    """The penalty, as in scikit-learn. By default, 5-fold cross-validation chooses it."""
    tolerance: float = TOLERANCE

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0 <= (self.alpha or 0) < 1e15 and 0 < self.tolerance < 1):
            raise OptionError("alpha must be from 0 to 1e15, and tolerance between 0 and 1.")

    def fit(self, features: Features, target: Floats) -> LinearText:
        if self.alpha is None:
            return self.cross_fit(features, target, assign_folds(features, 5, self.seed))[0]
        encoder, matrix = TextEncoder.fit(features, self)
        return LinearText(encoder, *solve_ridge(matrix, target, self.alpha, self.tolerance))

    def cross_fit(
        self, features: Features, target: Floats, folds: Ints
    ) -> tuple[LinearText, Floats]:
        encoder, matrix = TextEncoder.fit(features, self)
        if self.alpha is not None:
            solver = RidgeSolver(matrix, target, self.alpha, folds)
            _, held_out = _follow_path(solver, target, folds, np.zeros(1), self.tolerance)
            weights = solver.weights[:, -1].copy()
            return LinearText(encoder, weights, float(solver.intercepts[-1])), held_out
        penalties = PENALTIES * _mean_square_length(matrix)
        alpha, held_out = choose_penalty(matrix, target, folds, penalties, self.tolerance)
        solution = solve_ridge(matrix, target, alpha, self.tolerance)
        return LinearText(encoder, *solution, {"alpha": alpha}), held_out


def solve_ridge(
    matrix: Matrix, target: Floats, penalty: float, tolerance: float = TOLERANCE
) -> tuple[Floats, float]:
    """The weights and the intercept."""
    solver = RidgeSolver(matrix, target, penalty)
    deque(track(solver.steps(tolerance), "Solving"), maxlen=0)
    return solver.weights[:, 0].copy(), float(solver.intercepts[0])


def choose_penalty(
    matrix: Matrix, target: Floats, folds: Ints, penalties: Floats, tolerance: float = TOLERANCE
) -> tuple[float, Floats]:
    """The rising `penalties`' best by cross-validation, and its held-out predictions."""
    solver = RidgeSolver(matrix, target, penalties[0], folds)
    best, held_out = _follow_path(solver, target, folds, penalties - penalties[0], tolerance)
    return float(penalties[best]), held_out


def _follow_path(
    solver: RidgeSolver, target: Floats, folds: Ints, extra_penalties: Floats, tolerance: float
) -> tuple[int, Floats]:
    path, best = PenaltyPath(solver, folds, extra_penalties), 0
    truth = target.astype(np.float32)[:, None]
    for step in track(solver.steps(tolerance), "Cross-validating"):
        path.follow(step)
        errors = path.predictions - truth
        best = int(np.einsum("rp,rp->p", errors, errors, dtype=float).argmin())
        # Small penalties converge slowly, and need not once a converged one beats them.
        if path.errors[best] <= tolerance:
            break
    return best, path.predictions[:, best].astype(np.float64)


def _square_sum(rows: Csr) -> float:
    return float(np.square(rows.values).sum(dtype=float))


def _mean_square_length(matrix: Matrix) -> float:
    """To a power of two, so that the penalties are round numbers."""
    mean = sum(matrix.shards.gather(_square_sum)) / len(matrix)
    return float(2.0 ** np.round(np.log2(mean))) if mean else 1.0
