"""Operations on a sparse matrix that several text learners share."""

import numpy as np

from aftertaste.arrays import Floats
from aftertaste.features.matrix import Csr, Matrix
from aftertaste.lanes import aligned_zeros

BLOCK = 16


def times_wide(matrix: Matrix, weights: Floats) -> Floats:
    """`matrix.times(weights)` in blocks of one width, so that nothing more is compiled."""
    if weights.shape[1] == 1:
        return matrix.times(weights)
    if len(matrix) == 1:
        # Spares a single prediction a padded copy of every weight.
        _, columns, values = matrix.joined()
        return np.asarray(values[None] @ weights[columns])
    products = np.empty((len(matrix), weights.shape[1]), np.float32)
    block = aligned_zeros(len(weights), BLOCK)
    for start in range(0, weights.shape[1], BLOCK):
        count = min(BLOCK, weights.shape[1] - start)
        block[:, :count] = weights[:, start : start + count]
        products[:, start : start + count] = matrix.times(block)[:, :count]
    return products


def by_column(matrix: Matrix) -> Csr:
    """The transpose, in this process."""
    sparse = matrix.to_scipy().tocsc()
    return Csr.of(sparse.indptr, sparse.indices, sparse.data)


def square_lengths(matrix: Matrix) -> Floats:
    return np.concatenate(list(matrix.shards.gather(row_squares)))


def row_squares(rows: Csr) -> Floats:
    running = np.append(0, np.cumsum(np.square(rows.values), dtype=float))
    return np.diff(running[rows.offsets]).astype(np.float32)
