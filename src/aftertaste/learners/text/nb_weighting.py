"""Scaling each term by how well it tells classes apart, as naive Bayes measures it."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.csr import Csr, Matrix, row_squares
from aftertaste.learners.text.naive_bayes import ClassSums

_SMOOTHING = 0.3
_FLOOR = 0.2
"""A term that all classes use alike still counts a little."""


def class_emphasis(matrix: Matrix, labels: Ints, count: int) -> Floats:
    """The standard deviation of each term's log frequency over the classes, weighed by size."""
    sums, rows = ClassSums.of(matrix, labels, count)
    # Smoothing in proportion to size keeps a small class from seeming fond of every rare term.
    shares = rows[rows > 0] / rows.sum()
    smoothed = sums[:, rows > 0] + _SMOOTHING * len(shares) * shares
    logs = np.log(smoothed / smoothed.sum(axis=0))
    std = np.sqrt((logs - (logs @ shares)[:, None]) ** 2 @ shares)
    return np.asarray(std + _FLOOR, np.float32)


def emphasised(matrix: Matrix, emphasis: Floats | None) -> Matrix:
    """Each row keeps its length."""
    if emphasis is None:
        return matrix
    return Matrix(matrix.shards.map(_scaled, emphasis), matrix.bounds, matrix.width)


def _scaled(rows: Csr, emphasis: Floats) -> Csr:
    scaled = rows._replace(values=rows.values * emphasis.take(rows.columns))
    factors = np.sqrt(row_squares(rows) / row_squares(scaled).clip(min=1e-30))
    return scaled._replace(values=scaled.values * np.repeat(factors, rows.lengths()))
