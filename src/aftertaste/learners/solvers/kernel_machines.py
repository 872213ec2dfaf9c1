"""The feature space φ of a support vector machine, and its decision function f(x) = w·φ(x)."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.serialization import State
from aftertaste.features.csr import BLOCK, Matrix, square_lengths, times_wide
from aftertaste.learners.solvers.dual_cd import Design, DualProblem, solve_dual
from aftertaste.learners.solvers.nystrom import Landmarks
from aftertaste.parallel import parallel_map

EXACT_ROWS = 2000
"""Up to this many training rows, all are landmarks."""
LANDMARKS = 256
MAX_LANDMARKS = 10_000


@dataclass(frozen=True, eq=False)
class DecisionFunctions(State, tag="decision_functions"):
    """Decision functions, one in each column."""

    weights: Floats
    dense: Floats
    """A row for each landmark or, with a linear kernel, one row of intercepts."""
    landmarks: Landmarks | None

    def __post_init__(self) -> None:
        terms, count = self.weights.shape
        dense_rows = 1 if self.landmarks is None else len(self.landmarks)
        self.require(self.dense.shape == (dense_rows, count), "dense weights for each machine")
        if self.landmarks is not None:
            self.require(len(self.landmarks.offsets) == terms + 1, "the same terms")

    def decide(self, matrix: Matrix) -> Floats:
        linear = times_wide(matrix, self.weights)
        if self.landmarks is None:
            return linear + self.dense
        scales = self.landmarks.scales(square_lengths(matrix))
        return linear * scales[:, None] + self.landmarks.remainders(matrix, self.dense)


@dataclass(frozen=True, eq=False)
class KernelFeatureMap:
    """The training rows as features whose products are the kernel."""

    matrix: Matrix
    design: Design
    projection: Floats
    """Turns the weights of the dense columns into `DecisionFunctions.dense`."""
    landmarks: Landmarks | None = None

    @classmethod
    def linear(cls, matrix: Matrix) -> "KernelFeatureMap":
        ones = np.ones(len(matrix), np.float32)
        design = _design(matrix, square_lengths(matrix), ones, ones[:, None].copy())
        return cls(matrix, design, np.ones((1, 1), np.float32))

    @classmethod
    def rbf(
        cls, matrix: Matrix, gamma: float | None, count: int | None, seed: int
    ) -> "KernelFeatureMap":
        """The kernel's constant term serves as the intercept."""
        squares = square_lengths(matrix)
        count = count or (len(matrix) if len(matrix) <= EXACT_ROWS else LANDMARKS)
        chosen = np.random.default_rng(seed).permutation(len(matrix)) < count
        landmarks = Landmarks.of(matrix, chosen, gamma or 0.5 / (float(squares.mean()) or 1))
        projection = landmarks.whitening(matrix.take(chosen))
        dense = landmarks.remainders(matrix, projection)
        return cls(
            matrix,
            _design(matrix, squares, landmarks.scales(squares), dense),
            projection,
            landmarks,
        )

    @property
    def mean_square(self) -> float:
        """The rows' usual squared length, which sets the scale of the cost."""
        return float(self.design.squares.mean())

    def solve(
        self, problem: DualProblem, epsilon: float, tolerance: float, seed: int
    ) -> tuple[Floats, Floats]:
        """`solve_dual` for any number of problems, a block of lanes on each thread."""
        count = problem.lows.shape[1]
        width = 1 if count == 1 else BLOCK
        tables = [np.pad(table, [(0, 0), (0, -count % width)]) for table in problem[2:]]
        weights = np.empty((self.matrix.width, count), np.float32)
        dense = np.empty((len(self.projection), count), np.float32)

        def solve_block(start: int) -> None:
            block = DualProblem(
                problem.groups, problem.targets, *(t[:, start : start + width] for t in tables)
            )
            solved = solve_dual(self.design, block, epsilon, tolerance, seed)
            for out, part in zip((weights, dense), solved, strict=True):
                out[:, start : start + width] = part[:, : count - start]

        list(parallel_map(solve_block, range(0, count, width)))
        return weights, dense

    def decide(self, weights: Floats, dense: Floats, rows: Mask) -> Floats:
        """For some of the training rows."""
        linear = times_wide(self.matrix.take(rows), weights) * self.design.scales[rows, None]
        return np.asarray(linear + self.design.dense[rows] @ dense)

    def machines(self, weights: Floats, dense: Floats) -> DecisionFunctions:
        return DecisionFunctions(weights, self.projection @ dense, self.landmarks)


def _design(matrix: Matrix, squares: Floats, scales: Floats, dense: Floats) -> Design:
    whole = squares * scales**2 + np.einsum("rc,rc->r", dense, dense)
    return Design(matrix.joined(), scales, dense, whole.clip(min=1e-12), matrix.width)
