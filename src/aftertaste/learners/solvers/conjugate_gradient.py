"""Sparse ridge regression by conjugate gradients (Hestenes and Stiefel, 1952).

Minimises |Xw + b − target|² + penalty·|w|². One pass over the rows serves several problems, each
a SIMD lane with its own choice of rows. The matrix is centred implicitly, so it stays sparse.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste._core.simd import aligned_copy, aligned_zeros, as_lanes, load, store, total, zero
from aftertaste.features.csr import Csr, Matrix, add_scaled_row, add_transposed_product, dot_row

MAX_STEPS = 500
FOLD_LANES = 8
_WIDTHS = (1, 2, FOLD_LANES)
"""Each is compiled apart, so there are few: no folds, one, and up to seven."""


@dataclass(frozen=True)
class Step:
    """What one iteration did, for each lane."""

    length: Floats
    beta: Floats
    """The share of this direction that the next one keeps."""
    error: Floats
    """The residual's norm, relative to the first."""
    held_out: Floats
    """Each held-out row's product with the direction of the lane that leaves it out."""


class _Rows(NamedTuple):
    """What the solver keeps beside each shard."""

    target: Floats
    lanes: Ints
    """The lane that leaves the row out. The last lane stands for none."""


class RidgeSolver:
    """Lane `k` leaves out the rows of fold `k`, and the last lane leaves out nothing.

    A row whose fold is negative is in every lane.
    """

    def __init__(self, matrix: Matrix, target: Floats, penalty: float, folds: Ints | None = None):
        folds = np.full(len(matrix), -1, np.int8) if folds is None else folds
        width = next(width for width in _WIDTHS if width > folds.max() + 1)
        lanes = np.where(folds < 0, width - 1, folds).astype(np.uint8)
        self._included = 1 - np.eye(width, dtype=np.float32)
        self._included[-1] = 1
        counts = np.bincount(lanes, minlength=width) @ self._included
        self.target_means = np.bincount(lanes, target, width) @ self._included / counts
        self.weights = aligned_zeros(matrix.width, width)
        self._matrix, self._penalty = matrix, penalty
        self._rows = matrix.colocate(target).map(_Rows, matrix.colocate(lanes))
        self._zeros = partial(aligned_zeros, matrix.width, width)
        self._column_means = self._transposed_product(0, 1 / counts)
        self._residual = self._transposed_product(1, -self.target_means)

    def _transposed_product(self, slope: float, shifts: Floats) -> Floats:
        """Xᵀ(slope·target + shift), over the rows of each lane."""
        arguments = self._rows, self._included, slope, shifts
        return self._matrix.shards.accumulate(_add_transposed, self._zeros, *arguments)[0]

    @property
    def intercepts(self) -> Floats:
        return np.asarray(self.target_means - _dot(self._column_means, self.weights))

    def steps(self, tolerance: float, *, precondition: bool) -> Iterator[Step]:
        """Improve `weights` until every lane's error is within `tolerance`.

        Preconditioning nearly halves the steps, but `PenaltyPath` cannot follow them.
        """
        residual = scaled = self._residual
        if precondition:
            scales = 1 / (self._matrix.column_squares() + np.float32(4 * self._penalty))
            scaled = self._zeros()
            _scale_rows(as_lanes(residual), scales, as_lanes(scaled))
        direction = aligned_copy(scaled)
        first = squares = _dot(residual, scaled)
        for _ in range(MAX_STEPS):
            centre = _dot(self._column_means, direction)
            product, held_out = self._matrix.shards.accumulate(
                _add_gram_product, self._zeros, self._rows, self._included, direction, centre
            )
            _combine(product, 1.0, direction, self._penalty)
            length = _ratio(squares, _dot(direction, product))
            _combine(self.weights, 1.0, direction, length)
            _combine(residual, 1.0, product, -length)
            if precondition:
                _scale_rows(as_lanes(residual), scales, as_lanes(scaled))
            previous, squares = squares, _dot(residual, scaled)
            beta, error = _ratio(squares, previous), np.sqrt(_ratio(squares, first))
            yield Step(length, beta, error, np.concatenate(held_out))
            if error.max() <= tolerance:
                return
            _combine(direction, beta, scaled, 1.0)


class PenaltyPath:
    """Held-out predictions under many penalties, from the steps of a solve with the smallest.

    Adding a multiple of the identity to a matrix leaves its Krylov space as it is, so each larger
    penalty's iterates follow from the same steps by a scalar recurrence (multi-shift conjugate
    gradients: Jegerlehner, 1996). Only their products with the held-out rows are kept.
    """

    def __init__(self, solver: RidgeSolver, folds: Ints, extra_penalties: Floats) -> None:
        """`folds` are those of the held-out rows alone."""
        self._folds, self._extra = folds, extra_penalties[:, None]
        lanes = len(solver.target_means)
        shape = len(extra_penalties), lanes
        self._scale, self._scale_change = np.ones(shape), np.ones(shape)
        self._previous = Step(np.ones(lanes), np.zeros(lanes), np.ones(0), np.zeros(1))
        self._directions = np.zeros((len(folds), len(extra_penalties)), np.float32)
        self.predictions = self._directions + solver.target_means.astype(np.float32)[folds, None]
        """Shape (rows, penalties)."""
        self.errors = np.ones(len(extra_penalties))
        """How far each penalty still is from convergence, in its worst fold."""

    def follow(self, step: Step) -> None:
        before, folds = self._previous, self._folds
        residual = step.held_out - before.beta[folds] * before.held_out
        beta = before.beta * self._scale_change**2
        correction = step.length * _ratio(before.beta, before.length) * (1 - self._scale_change)
        self._scale_change = 1 / (1 + self._extra * step.length + correction)
        per_lane = np.stack([beta.T, self._scale.T, (step.length * self._scale_change).T], axis=1)
        _advance_path(per_lane, folds.astype(np.int8), residual, self._directions, self.predictions)
        self._scale *= self._scale_change
        self.errors = (self._scale * step.error).max(axis=1)
        self._previous = step


@kernel
def _advance_path(
    per_lane: Floats, folds: Ints, residual: Floats, directions: Floats, predictions: Floats
) -> None:
    """`per_lane[fold]` holds each penalty's beta, residual scale and step length."""
    for row in range(len(folds)):
        fold = folds[row]
        for penalty in range(directions.shape[1]):
            kept = per_lane[fold, 0, penalty] * directions[row, penalty]
            directions[row, penalty] = kept + per_lane[fold, 1, penalty] * residual[row]
            predictions[row, penalty] += per_lane[fold, 2, penalty] * directions[row, penalty]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """Zero where a lane has already converged exactly."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 1e-30))


def _add_transposed(
    matrix: Csr, rows: _Rows, included: Floats, slope: float, shifts: Floats, out: Floats
) -> None:
    per_row = included[rows.lanes] * (slope * rows.target[:, None] + shifts)
    add_transposed_product(matrix, per_row, out)


def _add_gram_product(
    matrix: Csr, rows: _Rows, included: Floats, weights: Floats, centre: Floats, out: Floats
) -> Floats:
    held_out = np.empty(len(rows.lanes), np.float32)
    blocks = map(as_lanes, (included, weights, centre[None].astype(np.float32), out))
    _gram_product(matrix, rows.lanes, held_out, *blocks)
    return held_out[rows.lanes < len(included) - 1]


@kernel
def _gram_product(
    matrix: Csr,
    lanes: Ints,
    held_out: Floats,
    included: Array,
    weights: Array,
    centre: Array,
    out: Array,
) -> None:
    for row in range(len(lanes)):
        # One pass serves both products while the row is still in cache.
        fit = dot_row(matrix, row, weights) - load(centre, 0)
        counted = fit * load(included, lanes[row])
        add_scaled_row(matrix, row, counted, out)
        held_out[row] = total(fit - counted)


@kernel
def _scale_rows(block: Array, scales: Floats, out: Array) -> None:
    for at in range(len(out)):
        store(out, at, load(block, at) * scales[at])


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
