"""Support vector machines by dual coordinate descent (Hsieh and others, 2008; Ho and Lin, 2012).

Classifying and regressing are one problem. Each row has a coefficient β between two bounds, the
weights are Σβx, and we minimise |Σβx|²/2 − Σβ·target + ε·Σ|β|. Regression has bounds ±C. A
classifier has targets ±1, ε = 0, and lets β take the sign of its target only. A row whose bounds
are both zero plays no part. As in LIBLINEAR, the intercept is the weight of a constant column.
Each SIMD lane solves its own problem.
"""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste._core.simd import (
    aligned_copy,
    aligned_zeros,
    as_lanes,
    load,
    maximum,
    minimum,
    store,
    total,
)
from aftertaste.features.csr import Csr, add_scaled_row, dot_row
from aftertaste.learners.solvers.coordinate_descent import soft_threshold

MAX_EPOCHS = 1000


class Design(NamedTuple):
    """Row `i` is `scales[i] * sparse[i]` followed by `dense[i]`."""

    sparse: Csr
    scales: Floats
    dense: Floats
    squares: Floats
    """Each whole row's squared length."""
    width: int


class DualProblem(NamedTuple):
    """Rows fall into groups, and the tables have shape (groups, lanes)."""

    groups: Ints
    targets: Floats
    """By row, added to `offsets`."""
    offsets: Floats
    lows: Floats
    highs: Floats


def solve_dual(
    design: Design, problem: DualProblem, epsilon: float, tolerance: float, seed: int
) -> tuple[Floats, Floats]:
    """The weights of the sparse and the dense columns, each with a column for every lane."""
    lanes = problem.lows.shape[1]
    weights = aligned_zeros(design.width, lanes), aligned_zeros(design.dense.shape[1], lanes)
    state = *map(as_lanes, weights), as_lanes(aligned_zeros(len(problem.groups), lanes))
    tables = tuple(as_lanes(aligned_copy(table)) for table in problem[2:])
    packed = DualProblem(
        problem.groups.astype(np.int32), problem.targets.astype(np.float32), *tables
    )
    order = np.flatnonzero((problem.highs - problem.lows).sum(axis=1)[problem.groups])
    random, gained = np.random.default_rng(seed), 0.0
    for _ in range(MAX_EPOCHS):
        gain = _epoch(design, packed, random.permutation(order), float(epsilon), *state)
        gained += gain
        if gain <= tolerance * gained:
            break
    return weights


@kernel
def _epoch(
    design: Design,
    problem: DualProblem,
    order: Ints,
    epsilon: float,
    weights: Array,
    dense_weights: Array,
    coefficients: Array,
) -> float:
    """Update each row's coefficients once, and return how far the objective fell."""
    gain, dense = 0.0, design.dense
    for row in order:
        group, square = problem.groups[row], design.squares[row]
        fit = dot_row(design.sparse, row, weights) * design.scales[row]
        for column in range(dense.shape[1]):
            fit += load(dense_weights, column) * dense[row, column]
        residual = load(problem.offsets, group) + problem.targets[row] - fit
        old = load(coefficients, row)
        new = maximum(
            soft_threshold(old + residual / square, epsilon / square), load(problem.lows, group)
        )
        new = minimum(new, load(problem.highs, group))
        change = new - old
        if total(change * change) > 0:
            store(coefficients, row, new)
            add_scaled_row(design.sparse, row, change * design.scales[row], weights)
            for column in range(dense.shape[1]):
                moved = load(dense_weights, column) + change * dense[row, column]
                store(dense_weights, column, moved)
            growth = maximum(new, 0 - new) - maximum(old, 0 - old)
            gain += total(change * (residual - change * square / 2) - growth * epsilon)
    return gain
