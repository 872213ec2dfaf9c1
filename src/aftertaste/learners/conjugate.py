"""Sparse ridge regression by conjugate gradients, for several problems in one pass over the rows.

Each problem is a lane with its own choice of rows, and an intercept that is not penalised. The
matrix is centred implicitly, so it stays sparse.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from aftertaste.arrays import Array, Floats, Ints
from aftertaste.features.matrix import Csr, Matrix, add_scaled_row, dot_row
from aftertaste.kernels import kernel
from aftertaste.lanes import aligned_copy, aligned_zeros, as_lanes, load, store, total, zero

MAX_STEPS = 500
FOLD_LANES = 8


@dataclass(frozen=True)
class Step:
    """What one iteration did, for each lane."""

    length: Floats
    carry: Floats
    """The share of this direction that the next one keeps."""
    error: Floats
    """The residual's norm, relative to the first."""
    held_out: Floats
    """Each row's product with the direction of the lane that leaves it out."""


class RidgeSolver:
    """Minimises |Xw + b − target|² + penalty·|w|².

    With `folds`, lane `k` leaves out the rows of fold `k`, and the last lane leaves out nothing.
    """

    def __init__(self, matrix: Matrix, target: Floats, penalty: float, folds: Ints | None = None):
        included = np.ones((len(matrix), 1 if folds is None else FOLD_LANES), np.float32)
        if folds is not None:
            if folds.max() >= FOLD_LANES - 1:
                raise ValueError(f"at most {FOLD_LANES - 1} folds fit beside the whole")
            included[np.arange(len(matrix)), folds] = 0
        counts = included.sum(axis=0, dtype=float)
        self.target_means = np.einsum("r,rl->l", target, included) / counts
        centred = (target[:, None] - self.target_means).astype(np.float32)
        self.weights = aligned_zeros(matrix.width, len(counts))
        self._matrix, self._penalty = matrix, np.full(len(counts), penalty)
        self._included = matrix.beside(included)
        self._column_means = matrix.transposed_times(included / counts.astype(np.float32))
        self._residual = matrix.transposed_times(included * centred)

    @property
    def intercepts(self) -> Floats:
        return np.asarray(self.target_means - _dot(self._column_means, self.weights))

    def steps(self, tolerance: float) -> Iterator[Step]:
        """Improve `weights` until every lane's error is within `tolerance`."""
        residual, direction = self._residual, aligned_copy(self._residual)
        zeros = partial(aligned_zeros, *residual.shape)
        first = squares = _dot(residual, residual)
        for _ in range(MAX_STEPS):
            centre = _dot(self._column_means, direction)
            product, held_out = self._matrix.shards.accumulate(
                _add_gram_product, zeros, self._included, direction, centre
            )
            _combine(product, 1.0, direction, self._penalty)
            length = _ratio(squares, _dot(direction, product))
            _combine(self.weights, 1.0, direction, length)
            _combine(residual, 1.0, product, -length)
            previous, squares = squares, _dot(residual, residual)
            carry, error = _ratio(squares, previous), np.sqrt(_ratio(squares, first))
            yield Step(length, carry, error, np.concatenate(held_out))
            if error.max() <= tolerance:
                return
            _combine(direction, carry, residual, 1.0)


class PenaltyPath:
    """Held-out predictions under many penalties, from the steps of a solve with the smallest.

    Adding a multiple of the identity to a matrix leaves its Krylov space as it is, so each larger
    penalty's iterates follow from the same steps by a scalar recurrence (multi-shift conjugate
    gradients). Only their products with the held-out rows are kept, never their weights.
    """

    def __init__(self, solver: RidgeSolver, folds: Ints, extra_penalties: Floats) -> None:
        self._folds, self._extra = folds, extra_penalties[:, None]
        shape = len(extra_penalties), FOLD_LANES
        self._scale, self._scale_change = np.ones(shape), np.ones(shape)
        self._previous = Step(np.ones(FOLD_LANES), np.zeros(FOLD_LANES), np.ones(0), np.zeros(1))
        self._directions = np.zeros((len(folds), len(extra_penalties)), np.float32)
        self.predictions = self._directions + solver.target_means.astype(np.float32)[folds, None]
        """Shape (rows, penalties)."""
        self.errors = np.ones(len(extra_penalties))
        """How far each penalty still is from convergence, in its worst fold."""

    def follow(self, step: Step) -> None:
        before, folds = self._previous, self._folds
        residual = step.held_out - before.carry[folds] * before.held_out
        carry = before.carry * self._scale_change**2
        pull = step.length * _ratio(before.carry, before.length) * (1 - self._scale_change)
        self._scale_change = 1 / (1 + self._extra * step.length + pull)
        per_lane = np.stack([carry.T, self._scale.T, (step.length * self._scale_change).T], axis=1)
        _advance_path(per_lane, folds.astype(np.int8), residual, self._directions, self.predictions)
        self._scale *= self._scale_change
        self.errors = (self._scale * step.error).max(axis=1)
        self._previous = step


@kernel
def _advance_path(
    per_lane: Floats, folds: Ints, residual: Floats, directions: Floats, predictions: Floats
) -> None:
    """`per_lane[fold]` holds each penalty's carry, residual scale and step length."""
    for row in range(len(folds)):
        fold = folds[row]
        for penalty in range(directions.shape[1]):
            kept = per_lane[fold, 0, penalty] * directions[row, penalty]
            directions[row, penalty] = kept + per_lane[fold, 1, penalty] * residual[row]
            predictions[row, penalty] += per_lane[fold, 2, penalty] * directions[row, penalty]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """Zero where a lane has already converged exactly."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 1e-30))


def _add_gram_product(
    rows: Csr, included: Floats, weights: Floats, centre: Floats, out: Floats
) -> Floats:
    held_out = np.empty(len(included), np.float32)
    centres = as_lanes(centre[None].astype(np.float32))
    _gram_product(rows, as_lanes(included), as_lanes(weights), centres, as_lanes(out), held_out)
    return held_out


@kernel
def _gram_product(
    rows: Csr, included: Array, weights: Array, centre: Array, out: Array, held_out: Floats
) -> None:
    for row in range(len(included)):
        # One pass serves both products while the row is still in cache.
        fit = dot_row(rows, row, weights) - load(centre, 0)
        counted = fit * load(included, row)
        add_scaled_row(rows, row, counted, out)
        held_out[row] = total(fit - counted)


def _dot(left: Floats, right: Floats) -> Floats:
    """Lane by lane. Summing short blocks keeps float32 accurate over a million terms."""
    blocks = np.empty((len(left) // 256 + 1, left.shape[1]), np.float32)
    _block_dots(as_lanes(left), as_lanes(right), as_lanes(blocks))
    return np.asarray(blocks.sum(axis=0, dtype=float))


@kernel
def _block_dots(left: Array, right: Array, blocks: Array) -> None:
    for block in range(len(blocks)):
        result = zero(blocks)
        for at in range(block * 256, min(block * 256 + 256, len(left))):
            result += load(left, at) * load(right, at)
        store(blocks, block, result)


def _combine(out: Floats, own: Floats | float, other: Floats, others: Floats | float) -> None:
    """out = own·out + others·other, with a pair of factors for each lane."""
    factors = np.empty((2, out.shape[1]), np.float32)
    factors[0], factors[1] = own, others
    _combine_lanes(as_lanes(out), as_lanes(other), as_lanes(factors))


@kernel
def _combine_lanes(out: Array, other: Array, factors: Array) -> None:
    own, others = load(factors, 0), load(factors, 1)
    for at in range(len(out)):
        store(out, at, own * load(out, at) + others * load(other, at))
