"""A sparse matrix times any number of dense columns."""

import numpy as np

from aftertaste.arrays import Floats
from aftertaste.features.matrix import Matrix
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
