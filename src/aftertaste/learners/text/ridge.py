"""Ridge regression on a bag of n-grams (Hoerl and Kennard, 1970), Braun and Timpe's main model.

Minimises ‖Xw + b − y‖² + α‖w‖².
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.options import require_positive
from aftertaste._core.progress import track
from aftertaste.errors import OptionError
from aftertaste.features.csr import Matrix
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextVectorizer
from aftertaste.learners.base import CrossFit, CrossValidation, OutOfFold
from aftertaste.learners.solvers.conjugate_gradient import PenaltyPath, RidgeSolver, Step
from aftertaste.learners.text.base import LinearText, TextLearner
from aftertaste.validation.sampling import subsample

PENALTIES = 2.0 ** np.arange(-4, 8)
"""The penalties tried, for rows of unit length."""
_ENOUGH_TO_TUNE, _ENOUGH_TO_CALIBRATE = 100_000, 10_000


@dataclass(frozen=True, kw_only=True)
class Ridge(TextLearner):
    can_use_cluster = True

    alpha: float | None = None
    """The penalty, as in scikit-learn. By default, 5-fold cross-validation chooses it."""
    tolerance: float | None = None
    """The residual at which to stop, relative to the first."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "tolerance", most=1)
        if not 0 <= (self.alpha or 0) < 1e15:
            raise OptionError(f"alpha must be from 0 to 1e15, not {self.alpha}.")

    def fit(self, features: Dataset, target: Floats) -> LinearText:
        if self.alpha is None:
            return self.cross_fit(features, target, CrossValidation()).fitted
        encoder, matrix = TextVectorizer.fit(features, self)
        return LinearText(encoder, *solve_ridge(matrix, target, self.alpha, self.tolerance))

    def cross_fit(
        self, features: Dataset, target: Floats, cv: CrossValidation
    ) -> CrossFit[LinearText]:
        """All folds are solved in the same passes as the whole."""
        fitted, held_out = self._solve_folds(
            features, target, cv.folds_of(features, self.seed), cv.every_row
        )
        return CrossFit(fitted, {self.evidence: OutOfFold.of(held_out)}, fitted.chosen)

    def _solve_folds(
        self, features: Dataset, target: Floats, folds: Ints, every_row: bool
    ) -> tuple[LinearText, Floats]:
        """Unless `every_row`, a large file holds out one sample, which is several times quicker."""
        enough = _ENOUGH_TO_TUNE if self.alpha is None else _ENOUGH_TO_CALIBRATE
        if not every_row and np.count_nonzero(folds == 0) > enough:
            folds = np.where(subsample(folds == 0, enough, self.seed), np.int8(0), np.int8(-1))
        encoder, matrix = TextVectorizer.fit(features, self)
        if self.alpha is not None:
            solver = RidgeSolver(matrix, target, self.alpha, folds)
            lanes = folds[folds >= 0]
            held_out = solver.target_means[lanes]
            for step in _steps(solver, matrix, self.alpha, self.tolerance):
                held_out += step.length[lanes] * step.held_out
            return LinearText(encoder, *_whole(solver)), _for_all_rows(held_out, folds)
        penalties = PENALTIES * _mean_square_length(matrix)
        alpha, held_out = choose_penalty(matrix, target, folds, penalties, self.tolerance)
        solution = solve_ridge(matrix, target, alpha, self.tolerance)
        return LinearText(encoder, *solution, {"alpha": alpha}), _for_all_rows(held_out, folds)


def solve_ridge(
    matrix: Matrix, target: Floats, penalty: float, tolerance: float | None = None
) -> tuple[Floats, float]:
    """The weights and the intercept."""
    solver = RidgeSolver(matrix, target, penalty)
    deque(_steps(solver, matrix, penalty, tolerance), maxlen=0)
    return _whole(solver)


def choose_penalty(
    matrix: Matrix, target: Floats, folds: Ints, penalties: Floats, tolerance: float | None = None
) -> tuple[float, Floats]:
    """The best of the rising `penalties`, and its predictions for the rows that have a fold."""
    solver = RidgeSolver(matrix, target, penalties[0], folds)
    tolerance = tolerance or _usual_tolerance(matrix)
    path, best = PenaltyPath(solver, folds[folds >= 0], penalties - penalties[0]), 0
    truth = target[folds >= 0].astype(np.float32)[:, None]
    for step in track(solver.steps(tolerance, precondition=False), "Cross-validating"):
        path.follow(step)
        errors = path.predictions - truth
        best = int(np.einsum("rp,rp->p", errors, errors, dtype=float).argmin())
        # Small penalties converge slowly, and need not once a converged one beats them.
        if path.errors[best] <= tolerance:
            break
    return float(penalties[best]), path.predictions[:, best].astype(np.float64)


def _steps(
    solver: RidgeSolver, matrix: Matrix, penalty: float, tolerance: float | None
) -> Iterator[Step]:
    # With no penalty there are many solutions, and only plain steps lead to the shortest.
    steps = solver.steps(tolerance or _usual_tolerance(matrix), precondition=penalty > 0)
    return track(steps, "Solving")


def _usual_tolerance(matrix: Matrix) -> float:
    """Either leaves the held-out error within about 0.1% of where it would end."""
    return 1e-3 if len(matrix) < 20_000 else 1e-2


def _whole(solver: RidgeSolver) -> tuple[Floats, float]:
    return solver.weights[:, -1].copy(), float(solver.intercepts[-1])


def _for_all_rows(held_out: Floats, folds: Ints) -> Floats:
    predictions = np.full(len(folds), np.nan)
    predictions[folds >= 0] = held_out
    return predictions


def _mean_square_length(matrix: Matrix) -> float:
    """To a power of two, so that the penalties are round numbers."""
    mean = matrix.column_squares().sum(dtype=float) / len(matrix)
    return float(2.0 ** np.round(np.log2(mean))) if mean else 1.0
