"""The elastic net by coordinate descent (Friedman, Hastie and Tibshirani, 2010).

Minimises |Xw + b − target|² / 2n + l1·|w|₁ + l2·|w|² / 2. As in `conjugate_gradient`, each fold is
a SIMD lane, and the matrix is centred implicitly.
"""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import inline, kernel
from aftertaste._core.simd import (
    aligned_copy,
    aligned_zeros,
    as_lanes,
    load,
    maximum,
    store,
    total,
    zero,
)
from aftertaste.features.csr import Csr, Matrix, add_scaled_row, by_column
from aftertaste.learners.solvers.conjugate_gradient import FOLD_LANES

MAX_SWEEPS = 2000


class _Problem(NamedTuple):
    """The fields after `folds` are arrays of lanes."""

    columns: Csr
    folds: Ints
    included: Array
    """By fold: 1 in the lanes that learn from it."""
    means: Array
    squares: Array
    """By column, about its mean."""


class ElasticNetSolver:
    """Each solve is warm-started from the last.

    With `folds`, lane `k` leaves out the rows of fold `k`, and the last lane leaves out nothing.
    """

    def __init__(self, matrix: Matrix, target: Floats, folds: Ints | None = None) -> None:
        lanes = 1 if folds is None else FOLD_LANES
        self._folds = np.zeros(len(matrix), np.uint8) if folds is None else folds.astype(np.uint8)
        if self._folds.max() >= FOLD_LANES - 1:
            raise ValueError(f"at most {FOLD_LANES - 1} folds fit beside the whole")
        by_fold = aligned_copy(1 - np.eye(lanes) * (folds is not None))
        self._included = by_fold[self._folds]
        self._counts = self._included.sum(axis=0, dtype=float)
        columns = by_column(matrix)
        means, squares = (aligned_zeros(matrix.width, lanes) for _ in range(2))
        _column_moments(columns, self._folds, by_fold, self._counts, means, squares)
        self._problem = _Problem(columns, self._folds, *map(as_lanes, (by_fold, means, squares)))
        self._target, self._target_mean = target, float(target.mean())
        centred = (target - self._target_mean)[:, None]
        self._square_sum = float(np.square(centred).sum()) * lanes
        self._residuals = aligned_copy(np.repeat(centred, lanes, axis=1))
        self.weights = aligned_zeros(matrix.width, lanes)
        correlations = np.abs(matrix.transposed_times(centred)) / len(target)
        self.largest_l1 = float(correlations.max(initial=0))
        """From this penalty up, every weight is zero."""

    @property
    def intercepts(self) -> Floats:
        return self._residual_means() + self._target_mean

    def held_out(self) -> Floats:
        """Each row's prediction from the lane that leaves it out."""
        own = self._residuals[np.arange(len(self._folds)), self._folds]
        return np.asarray(self._target - own + self._residual_means()[self._folds])

    def solve(self, l1: float, l2: float, tolerance: float) -> None:
        """Sweep until one sweep removes less than `tolerance` of the target's variance."""
        penalties = as_lanes(aligned_copy(np.outer([l1, l2], self._counts)))
        state = as_lanes(self.weights), as_lanes(self._residuals)
        mean = as_lanes(aligned_copy(self._residual_means()[None]))
        everything = visited = np.arange(len(self.weights))
        for _ in range(MAX_SWEEPS):
            gain = _sweep(self._problem, visited, penalties, *state, mean)
            if gain > tolerance * self._square_sum:
                # Most weights stay at zero. Settle the others before looking at them again.
                if visited is everything:
                    visited = np.flatnonzero(self.weights.any(axis=1))
            elif visited is everything:
                return
            else:
                visited = everything

    def _residual_means(self) -> Floats:
        sums = np.einsum("rl,rl->l", self._residuals, self._included, dtype=float)
        return np.asarray(sums / self._counts)


@kernel
def _column_moments(
    columns: Csr, folds: Ints, included: Floats, counts: Floats, means: Floats, squares: Floats
) -> None:
    by_fold = np.empty((len(included), 2))
    for column in range(len(means)):
        for fold in range(len(included)):
            by_fold[fold, 0] = by_fold[fold, 1] = 0
        for at in range(columns.offsets[column], columns.offsets[column + 1]):
            fold, value = folds[columns.columns[at]], columns.values[at]
            by_fold[fold, 0] += value
            by_fold[fold, 1] += value * value
        for lane in range(len(counts)):
            first = second = 0.0
            for fold in range(len(included)):
                first += included[fold, lane] * by_fold[fold, 0]
                second += included[fold, lane] * by_fold[fold, 1]
            means[column, lane] = first / counts[lane]
            # The floor keeps rounding from giving a constant column a weight.
            squares[column, lane] = max(second - first**2 / counts[lane], 1e-3 * second, 1e-20)


@inline
def soft_threshold(value: Array, threshold: Array) -> Array:
    """Move towards zero by `threshold`, and no further."""
    result: Array = maximum(value - threshold, 0) - maximum(0 - value - threshold, 0)
    return result


@kernel
def _sweep(
    problem: _Problem,
    visited: Ints,
    penalties: Array,
    weights: Array,
    residuals: Array,
    mean: Array,
) -> float:
    """Update each visited weight once. `residuals` ignore the intercept, which is their `mean`."""
    columns, folds, included, means, squares = problem
    gain, centre = 0.0, load(mean, 0)
    for column in visited:
        correlation = zero(weights)
        for at in range(columns.offsets[column], columns.offsets[column + 1]):
            row = columns.columns[at]
            value = load(included, folds[row]) * columns.values[at]
            correlation += (load(residuals, row) - centre) * value
        old, square = load(weights, column), load(squares, column)
        shrunk = soft_threshold(correlation + square * old, load(penalties, 0))
        new = shrunk / (square + load(penalties, 1))
        change = old - new
        step = total(change * change * square)
        if step > 0:
            store(weights, column, new)
            add_scaled_row(columns, column, change, residuals)
            centre += change * load(means, column)
            gain += step
    store(mean, 0, centre)
    return gain
