"""The RBF kernel on sparse rows, as features that a linear solver can use.

With g(x) = exp(−γ|x|²), the kernel is g(x)·g(y)·exp(2γ x·y). The series' linear term,
2γ·g(x)·g(y)·x·y, is kept exactly, because a few hundred landmarks cannot stand in for thousands of
words. Only the remainder is approximated, by Nyström's method (Williams and Seeger, 2001). Where
every row is a landmark, the kernel is exact.
"""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.jit import kernel
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr, Matrix, by_column, row_squares, square_lengths


@dataclass(frozen=True, eq=False)
class Landmarks(State, tag="nystrom_landmarks"):
    """Some training rows, stored term by term."""

    gamma: float
    offsets: Ints
    rows: Ints
    values: Floats
    squares: Floats

    def __post_init__(self) -> None:
        kinds = [each.dtype.name for each in (self.offsets, self.rows, self.values)]
        self.require(kinds == ["uint64", "uint32", "float32"], "its number types")
        inside = self.offsets.max() <= len(self.rows) == len(self.values)
        self.require(inside and (self.rows < len(self.squares)).all(), "entries within bounds")

    @classmethod
    def of(cls, matrix: Matrix, chosen: Mask, gamma: float) -> "Landmarks":
        rows = matrix.take(chosen)
        return cls(gamma, *by_column(rows), square_lengths(rows))

    def __len__(self) -> int:
        return len(self.squares)

    def scales(self, squares: Floats) -> Floats:
        """The factor on each row that gives the kernel's linear term."""
        return np.asarray(np.sqrt(2 * self.gamma) * np.exp(-self.gamma * squares), np.float32)

    def remainders(self, matrix: Matrix, projection: Floats) -> Floats:
        """Each row's kernel with each landmark, less the linear term, times `projection`."""
        out, start = np.empty((len(matrix), projection.shape[1]), np.float32), 0
        for piece in matrix.shards.gather(_remainders, self, projection.astype(np.float32)):
            out[start : start + len(piece)] = piece
            start += len(piece)
        return out

    def whitening(self, own_rows: Matrix) -> Floats:
        """Turns remainders into features whose products are the remainder kernel."""
        from scipy.linalg import cholesky, solve_triangular

        gram = np.concatenate(list(own_rows.shards.gather(_remainders, self))).astype(float)
        # The jitter covers rounding, and landmarks that are copies of each other.
        gram[np.diag_indices(len(gram))] += 1e-4 + 2e-7 * len(gram)
        return np.asarray(solve_triangular(cholesky(gram), np.eye(len(gram))), np.float32)


def _remainders(rows: Csr, landmarks: Landmarks, projection: Floats | None = None) -> Floats:
    squares, gamma = row_squares(rows), landmarks.gamma
    products = np.zeros((len(squares), len(landmarks)), np.float32)
    _add_products(rows, Csr(landmarks.offsets, landmarks.rows, landmarks.values), products)
    whole = np.exp(gamma * (2 * products - squares[:, None] - landmarks.squares))
    whole -= products * landmarks.scales(squares)[:, None] * landmarks.scales(landmarks.squares)
    return np.asarray(whole if projection is None else whole @ projection)


@kernel
def _add_products(rows: Csr, by_term: Csr, out: Floats) -> None:
    for row in range(len(out)):
        for at in range(rows.offsets[row], rows.offsets[row + 1]):
            term, value = rows.columns[at], rows.values[at]
            for entry in range(by_term.offsets[term], by_term.offsets[term + np.uint32(1)]):
                out[row, by_term.columns[entry]] += value * by_term.values[entry]
