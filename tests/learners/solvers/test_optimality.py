"""At each solver's solution, finite differences of its stated objective find no way down."""

from collections import deque

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from aftertaste.features.csr import Matrix
from aftertaste.learners.solvers import dual_cd
from aftertaste.learners.solvers.conjugate_gradient import PenaltyPath, RidgeSolver
from aftertaste.learners.solvers.coordinate_descent import ElasticNetSolver
from aftertaste.learners.solvers.dual_cd import Design, DualProblem, solve_dual

RANDOM = np.random.default_rng(0)
X = RANDOM.random((60, 8)) * (RANDOM.random((60, 8)) < 0.5)
Y = 3 + X @ [2, -2, 1, -1, 0, 0, 0, 0] + RANDOM.normal(0, 0.3, 60)
MATRIX, FOLDS = Matrix.of(csr_matrix(X), shard_rows=25), np.arange(60) % 3
LANES = [0, 1, 2, -1]
"""One for each fold, and the last, which leaves out nothing."""


def steepest_descent(objective, point, step=1e-4):
    """The fastest fall along an axis. It is zero at the minimum of a convex function whose kinks
    and bounds lie along the axes."""
    moves = step * np.vstack([np.eye(len(point)), -np.eye(len(point))])
    return max(objective(point) - objective(point + move) for move in moves) / step


def solution(solver, lane):
    return np.append(solver.weights[:, lane], solver.intercepts[lane]).astype(float)


def squared_error(point, lane):
    return np.square(X @ point[:-1] + point[-1] - Y)[lane != FOLDS]


@pytest.mark.parametrize("precondition", [False, True])
@pytest.mark.parametrize("lane", LANES)
def test_conjugate_gradients(lane, precondition):
    solver = RidgeSolver(MATRIX, Y, 2.0, FOLDS)
    steps = list(solver.steps(1e-6, precondition=precondition))

    def objective(point):
        return squared_error(point, lane).sum() + 2.0 * point[:-1] @ point[:-1]

    assert steepest_descent(objective, solution(solver, lane)) < 1e-3
    # Steepest descent would get there too, but not in about one step for each column.
    assert len(steps) <= X.shape[1] + 3


def test_the_penalty_path_reaches_each_penaltys_own_solution():
    solver, penalties = RidgeSolver(MATRIX, Y, 0.5, FOLDS), np.array([0.5, 3, 40])
    path = PenaltyPath(solver, FOLDS, penalties - 0.5)
    for step in solver.steps(1e-6, precondition=False):
        path.follow(step)
    for penalty, found in zip(penalties, path.predictions.T, strict=True):
        own = RidgeSolver(MATRIX, Y, penalty, FOLDS)
        deque(own.steps(1e-6, precondition=False))
        expected = (X @ own.weights + own.intercepts)[np.arange(60), FOLDS]
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("l2", [0, 0.05])
@pytest.mark.parametrize("lane", LANES)
def test_coordinate_descent(lane, l2):
    solver = ElasticNetSolver(MATRIX, Y, FOLDS)
    for l1 in (0.1, 0.03):
        solver.solve(l1, l2, 1e-12)

    def objective(point):
        penalty = 0.03 * np.abs(point[:-1]).sum() + l2 * point[:-1] @ point[:-1] / 2
        return squared_error(point, lane).mean() / 2 + penalty

    assert steepest_descent(objective, solution(solver, lane)) < 1e-4
    assert 0 < np.count_nonzero(solver.weights[:, lane]) < X.shape[1]


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_dual_coordinate_descent(task, monkeypatch):
    groups, scales = (np.median(Y) < Y).astype(int), np.linspace(0.5, 1.5, 60, dtype=np.float32)
    rows = np.column_stack([X * scales[:, None], np.ones(60)])
    squares = np.square(rows).sum(axis=1).astype(np.float32)
    design = Design(MATRIX.joined(), scales, np.ones((60, 1), np.float32), squares, 8)
    if task == "regression":
        epsilon, targets, tables = 0.2, Y - 3, [[0, 0], [-2, -2], [2, 2]]
    else:
        epsilon, targets, tables = 0, np.zeros(60), [[-1, 1], [-2, 0], [0, 2]]
    problem = DualProblem(groups, targets, *np.array(tables, float)[:, :, None])
    offsets, lows, highs = np.array(tables)[:, groups]

    # The solver returns only the weights, so look in on its coefficients and reported gains.
    epochs, run_epoch = [], dual_cd._epoch

    def recorded(*arguments):
        epochs.append((run_epoch(*arguments), arguments[-1]))
        return epochs[-1][0]

    monkeypatch.setattr(dual_cd, "_epoch", recorded)
    weights = np.concatenate(solve_dual(design, problem, epsilon, 1e-12, 0))[:, 0]
    beta = epochs[-1][1].view(np.float32).astype(float)

    def objective(beta):
        if ((beta < lows) | (beta > highs)).any():
            return np.inf
        fit = np.square(beta @ rows).sum() / 2 - beta @ (targets + offsets)
        return fit + epsilon * np.abs(beta).sum()

    assert steepest_descent(objective, beta) < 1e-3
    np.testing.assert_allclose(weights, beta @ rows, atol=1e-4)
    assert sum(gain for gain, _ in epochs) == pytest.approx(-objective(beta), rel=1e-4)
