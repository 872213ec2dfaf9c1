"""Least squares, the lasso (Tibshirani, 1996) and the elastic net (Zou and Hastie, 2005).

Minimises ‖Xw + b − y‖² / 2n + α·(ρ‖w‖₁ + (1 − ρ)‖w‖² / 2), where ρ is `l1_ratio`.
"""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.options import require_positive
from aftertaste._core.progress import track
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextVectorizer
from aftertaste.learners.base import CrossFit, CrossValidation, OutOfFold
from aftertaste.learners.solvers.coordinate_descent import ElasticNetSolver
from aftertaste.learners.text.base import LinearText, TextLearner
from aftertaste.learners.text.ridge import solve_ridge
from aftertaste.validation.metrics import mean_squared_error

PATH = 0.6 ** np.arange(24)
"""The penalties tried, as shares of the smallest that leaves every weight at zero."""


@dataclass(frozen=True, kw_only=True)
class LeastSquares(TextLearner):
    """No penalty. With more terms than rows, the solution with the shortest weights."""

    tolerance: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "tolerance", most=1)

    def fit(self, features: Dataset, target: Floats) -> LinearText:
        encoder, matrix = TextVectorizer.fit(features, self)
        return LinearText(encoder, *solve_ridge(matrix, target, 0, self.tolerance))


@dataclass(frozen=True, kw_only=True)
class Lasso(TextLearner):
    alpha: float | None = None
    """The penalty, as in scikit-learn. By default, 5-fold cross-validation chooses it."""
    tolerance: float = 1e-5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "alpha", most=1e15)
        require_positive(self, "tolerance", most=1)

    @property
    def _l1_share(self) -> float:
        return 1.0

    def fit(self, features: Dataset, target: Floats) -> LinearText:
        if self.alpha is None:
            return self.cross_fit(features, target, CrossValidation()).fitted
        encoder, matrix = TextVectorizer.fit(features, self)
        solver = ElasticNetSolver(matrix, target)
        self._descend(solver, self.alpha)
        return _whole_fit(encoder, solver, {})

    def cross_fit(
        self, features: Dataset, target: Floats, cv: CrossValidation
    ) -> CrossFit[LinearText]:
        """All folds are solved in the same passes as the whole."""
        fitted, held_out = self._solve_folds(features, target, cv.folds_of(features, self.seed))
        return CrossFit(fitted, {self.evidence: OutOfFold.of(held_out)}, fitted.chosen)

    def _solve_folds(
        self, features: Dataset, target: Floats, folds: Ints
    ) -> tuple[LinearText, Floats]:
        encoder, matrix = TextVectorizer.fit(features, self)
        solver = ElasticNetSolver(matrix, target, folds)
        if self.alpha is not None:
            self._descend(solver, self.alpha)
            return _whole_fit(encoder, solver, {}), solver.held_out()
        errors: list[float] = []
        for alpha in track(self._path(solver), "Cross-validating"):
            self._solve(solver, alpha)
            errors.append(mean_squared_error(target, held_out := solver.held_out()))
            if np.argmin(errors) == len(errors) - 1:
                best = _whole_fit(encoder, solver, {"alpha": alpha}), held_out
            # Small penalties are slow to solve, so stop once the error has clearly turned.
            elif errors[-1] > 1.005 * min(errors) or np.argmin(errors) < len(errors) - 3:
                break
        return best

    def _path(self, solver: ElasticNetSolver) -> list[float]:
        largest = solver.largest_l1 / self._l1_share or 1.0
        return [float(f"{alpha:.3g}") for alpha in largest * PATH]

    def _descend(self, solver: ElasticNetSolver, alpha: float) -> None:
        """Each larger penalty's answer is a good start for the next."""
        larger = [step for step in self._path(solver)[1::2] if step > alpha]
        for step in track([*larger, alpha], "Solving"):
            self._solve(solver, step)

    def _solve(self, solver: ElasticNetSolver, alpha: float) -> None:
        solver.solve(alpha * self._l1_share, alpha * (1 - self._l1_share), self.tolerance)


@dataclass(frozen=True, kw_only=True)
class ElasticNet(Lasso):
    l1_ratio: float = 0.5
    """The share of the penalty that is lasso's, as in scikit-learn."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.l1_ratio <= 1:
            raise OptionError("l1_ratio must be above 0 and at most 1. For 0, use ridge.")

    @property
    def _l1_share(self) -> float:
        return self.l1_ratio


def _whole_fit(
    encoder: TextVectorizer, solver: ElasticNetSolver, chosen: dict[str, float]
) -> LinearText:
    return LinearText(encoder, solver.weights[:, -1].copy(), float(solver.intercepts[-1]), chosen)
