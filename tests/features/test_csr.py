import numpy as np

from aftertaste.features.csr import Csr, row_offsets

ROWS = Csr.of(row_offsets(np.array([3, 0, 1])), np.array([2, 0, 2, 2]), np.array([1, 2, 3, 4]))


def entries(rows):
    return list(zip(rows.entry_rows(), rows.columns, rows.values, strict=True))


def test_the_transpose_keeps_repeated_entries_in_order():
    transposed = ROWS.transposed(4)
    assert entries(transposed) == [(0, 0, 2), (2, 0, 1), (2, 0, 3), (2, 2, 4)]
    assert transposed.lengths().tolist() == [1, 0, 3, 0]


def test_taken_rows_are_numbered_anew():
    assert entries(ROWS.take(np.array([False, True, True]))) == [(1, 2, 4)]
