"""The kernels that redraw the users' vectors given the items', or the other way round.

A vector holds an offset in lane 0 and then its factors. As a regressor, its lane 0 reads as 1, so
that one regression finds an offset and the factors together.
"""

from typing import Any, NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import inline, kernel
from aftertaste._core.simd import aligned_zeros, as_lanes, load, sqrt, store, total, zero
from aftertaste.features.csr import Csr

BATCH = 16
"""This many regressions are solved at once, one in each lane."""
IN_ORDER = np.zeros(0, np.uint32)
"""As `positions`: entry k is rating k."""
_CHUNK = 64
_DIAGONAL_LIFT = 1.0001
"""Keeps pivots positive in float32, however alike the regressors of one vector are."""


class Block(NamedTuple):
    """The same memory, as numbers and as one value a row."""

    numbers: Floats
    lanes: Array

    @classmethod
    def zeros(cls, rows: int, width: int) -> "Block":
        numbers = aligned_zeros(rows, width)
        return cls(numbers, as_lanes(numbers))


class Workspace(NamedTuple):
    plain: Block
    weighted: Block
    gram: Block
    systems: Block
    solutions: Block

    @classmethod
    def of(cls, width: int) -> "Workspace":
        chunks = [Block.zeros(rows, width) for rows in (_CHUNK, _CHUNK, width + 1)]
        return cls(*chunks, Block.zeros(width * width, BATCH), Block.zeros(2 * width, BATCH))  # type: ignore[call-arg]


@inline
def _add_cross(left: Floats, right: Array, count: int, columns: int, out: Array) -> None:
    # Four sums at once hide the latency of an addition.
    for column in range(0, columns, 4):
        at = np.uint64(column)
        a, b = load(out, column), load(out, column + 1)
        c, d = load(out, column + 2), load(out, column + 3)
        for row in range(count):
            vector = load(right, row)
            a += vector * left[row, at]
            b += vector * left[row, at + np.uint64(1)]
            c += vector * left[row, at + np.uint64(2)]
            d += vector * left[row, at + np.uint64(3)]
        store(out, column, a)
        store(out, column + 1, b)
        store(out, column + 2, c)
        store(out, column + 3, d)


@kernel
def add_cross(left: Floats, right: Array, out: Array) -> None:
    """Add leftᵀ·right to `out`. The columns of `left` are a multiple of four."""
    for start in range(0, len(left), _CHUNK):
        _add_cross(left[start:], right[start:], min(_CHUNK, len(left) - start), len(out), out)


@kernel
def multiply(left: Floats, right: Array, out: Array) -> None:
    """Set `out` to left·right."""
    for row in range(len(left)):
        even, odd = zero(out), zero(out)
        for column in range(len(right) // 2):
            even += load(right, 2 * column) * left[row, 2 * column]
            odd += load(right, 2 * column + 1) * left[row, 2 * column + 1]
        store(out, row, even + odd)


@inline
def _solve(systems: Array, solutions: Array, size: int, noise: Array, first: int) -> None:
    """Turn the right-hand side in `solutions[:size]` into the mean, and put a draw after it."""
    for i in range(size):
        forward = load(solutions, i)
        for j in range(i + 1):
            entry = load(systems, i * size + j) * (_DIAGONAL_LIFT if i == j else 1.0)
            for k in range(j):
                entry -= load(systems, i * size + k) * load(systems, j * size + k)
            if j < i:
                entry *= load(systems, j * size + j)
                forward -= entry * load(solutions, j)
            else:
                entry = 1.0 / sqrt(entry)  # The diagonal of the Cholesky factor is kept inverted.
                forward *= entry
            store(systems, i * size + j, entry)
        store(solutions, i, forward)
    for i in range(size - 1, -1, -1):
        mean = load(solutions, i)
        drawn = mean + load(noise, first + i)
        for j in range(i + 1, size):
            mean -= load(systems, j * size + i) * load(solutions, j)
            drawn -= load(systems, j * size + i) * load(solutions, size + j)
        store(solutions, i, mean * load(systems, i * size + i))
        store(solutions, size + i, drawn * load(systems, i * size + i))


@kernel
def draw_changes(
    ratings: Csr,
    positions: Ints,
    residuals: Floats,
    weights: Floats,
    regressors: Array,
    precision: Array,
    size: int,
    noise: Array,
    workspace: Workspace,
    gradients: Block,
    changes: Floats,
) -> None:
    """Draw a change to each vector from its posterior.

    Each vector has a row of `ratings`, whose columns select from `regressors`. Entry k has its
    residual and weight at `positions[k]`. `gradients` comes in as the gradient of the log prior at
    each vector, and goes out as the change's mean.
    """
    offsets, columns, _ = ratings
    plain, weighted, gram, systems, solutions = workspace
    count, last = len(changes), len(gram.lanes) - 1
    for batch in range(0, count, BATCH):
        filled = min(BATCH, count - batch)
        for slot in range(filled):
            gradient: Any = load(gradients.lanes, batch + slot)
            for i in range(size):
                store(gram.lanes, i, load(precision, i))
            start, stop = np.int64(offsets[batch + slot]), np.int64(offsets[batch + slot + 1])
            while start < stop:
                taken: Any = min(_CHUNK, stop - start)
                for entry in range(taken):
                    at = np.uint64(start + entry)
                    regressor = load(regressors, columns[at])
                    if len(positions):
                        at = np.uint64(positions[at])
                    scaled = regressor * weights[at]
                    store(plain.lanes, entry, regressor)
                    store(weighted.lanes, entry, scaled)
                    gradient += scaled * residuals[at]
                _add_cross(plain.numbers, weighted.lanes, taken, size, gram.lanes)
                start += taken
            store(gram.lanes, last, gradient)
            for i in range(size):
                solutions.numbers[i, slot] = gram.numbers[np.uint64(last), i]
                for j in range(i + 1):
                    systems.numbers[np.uint64(i * size + j), slot] = gram.numbers[i, j]
        _solve(systems.lanes, solutions.lanes, size, noise, batch // BATCH * size)
        for slot in range(filled):
            row = np.uint64(batch + slot)
            for i in range(size):
                gradients.numbers[row, i] = solutions.numbers[i, slot]
                changes[row, i] = solutions.numbers[np.uint64(size + i), slot]


@kernel
def apply_changes(
    changes: Array,
    variance_weights: Array,
    vectors: Array,
    means: Array,
    design: Block,
    variances: Floats,
) -> None:
    """Move the vectors. `means` come in as those of the changes, and go out as the vectors'.

    `variances` gain what each draw's distance from its mean adds to a prediction's variance.
    """
    for row in range(len(changes)):
        vector, change, mean = load(vectors, row), load(changes, row), load(means, row)
        variances[row] += total((change - mean) * (change - mean) * load(variance_weights, 0))
        store(means, row, vector + mean)
        store(vectors, row, vector + change)
        store(design.lanes, row, vector + change)
        design.numbers[row, 0] = 1


@kernel
def subtract_products(
    left: Array, left_of: Ints, right: Array, right_of: Ints, residuals: Floats
) -> None:
    for row in range(len(residuals)):
        residuals[row] -= total(load(left, left_of[row]) * load(right, right_of[row]))


_SPARE = 1 << 14


class NormalPool:
    """Fresh numbers would take a fifth of the time. A slice from a random start does as well."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random, self._pool = random, np.zeros(0, np.float32)

    def take(self, count: int) -> Floats:
        """To be read only."""
        if len(self._pool) < 2 * count + _SPARE // 2:
            self._pool = self._random.standard_normal(2 * count + _SPARE, np.float32)
            self._pool -= self._pool.mean()
            self._pool /= self._pool.std()
        start = int(self._random.random() * (len(self._pool) - count))
        return self._pool[start : start + count]
