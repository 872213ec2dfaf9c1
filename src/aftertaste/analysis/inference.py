"""Intervals and tests, in which copies of one review count as one piece of evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask

if TYPE_CHECKING:
    from scipy.sparse import csc_matrix

LEVEL = 0.95
_TINY = 1e-18


def critical_value(tests: int = 1, freedom: float = np.inf, chance: float = 1 - LEVEL) -> float:
    """The standard errors that any of `tests` estimates exceeds only by `chance` (Bonferroni)."""
    from scipy.special import stdtrit

    return float(-stdtrit(np.clip(freedom, 1, 1e9), chance / 2 / max(tests, 1)))


@dataclass(frozen=True)
class Difference:
    """Two groups' means, and the variance of the second less the first."""

    first: float
    second: float
    variance: float

    @classmethod
    def of(cls, values: Floats, in_second: Mask, clusters: Ints) -> "Difference":
        """The variance is the larger of Welch's, clustered, and the pooled one.

        Welch's alone would trust a small group in which a rare thing happens not to occur.
        """
        count = np.count_nonzero(in_second)
        sizes = np.array([len(values) - count, count])
        total = float(values.sum(where=in_second))
        means = np.array([float(values.sum()) - total, total]) / sizes
        side = in_second.view(np.int8)
        deviations = values - means[side]
        influence = deviations * ([-1, 1] / np.sqrt(sizes * np.maximum(sizes - 1, 1)))[side]
        pooled = float(deviations @ deviations) / max(len(values) - 2, 1) * (1 / sizes).sum()
        return cls(float(means[0]), float(means[1]), max(_clustered(influence, clusters), pooled))

    @property
    def value(self) -> float:
        return self.second - self.first

    @property
    def z(self) -> float:
        return float(self.value / np.sqrt(self.variance + _TINY))

    def z_beyond(self, ratio: float) -> float:
        """`z` for the part of the difference that multiplying the first by `ratio` leaves."""
        low, high = sorted([self.first, self.first * ratio])
        explained = min(max(self.second, low), high)
        return float((self.second - explained) / np.sqrt(self.variance + _TINY))


class ClusteredRegression:
    """Linear regression of any target on one sparse design, with a penalty for each column."""

    def __init__(self, design: "csc_matrix", penalties: Floats, clusters: Ints) -> None:
        self._design, self._clusters = design, clusters
        self._inverse = np.linalg.inv((design.T @ design).toarray() + np.diag(penalties + 1e-9))
        self.freedom = max(design.shape[0] - design.shape[1], 1)

    def fit(self, target: Floats) -> tuple[Floats, Floats]:
        """The coefficients and the residuals."""
        coefficients = self._inverse @ (self._design.T @ target)
        return coefficients, target - self._design @ coefficients

    def variance(self, weights: Floats, residuals: Floats) -> float:
        """Of `weights @ coefficients`: the cluster-robust one (Liang and Zeger, 1986).

        That is too small for a column with few rows, so the classical variance is its floor.
        """
        leverage = self._design @ (self._inverse @ weights)
        robust = _clustered(leverage * residuals, self._clusters) * len(residuals)
        return max(robust, float(residuals @ residuals * (leverage @ leverage))) / self.freedom


def _clustered(influence: Floats, clusters: Ints) -> float:
    sums = np.bincount(clusters, influence)
    return float(sums @ sums)
