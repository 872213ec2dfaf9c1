"""Identical rows as one row with a count. A million reviews have a few thousand distinct ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints


def distinct_rows(matrix: Floats) -> tuple[Ints, Ints]:
    """The first row of each group of identical ones, and each row's group."""
    keys: Ints = np.zeros(len(matrix), np.int64)
    size = 1
    for column in matrix.T:
        codes, count = _codes(column)
        keys, size = keys * count + codes, size * count
        if size > len(matrix):
            keys, size = _codes(keys)
    firsts = np.full(size, -1)
    firsts[keys[::-1]] = np.arange(len(keys))[::-1]
    return firsts[firsts >= 0], (np.cumsum(firsts >= 0) - 1)[keys]


def _codes(values: Floats | Ints) -> tuple[Ints, int]:
    # Hashing finds the few distinct values several times faster than NumPy's sort.
    distinct = pl.Series(values).unique().sort().to_numpy()
    return distinct.searchsorted(values), len(distinct)


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """A point is a distinct row of aspect values. A group is the rows with one point and rating."""

    points: Floats
    point_of: Ints
    ratings: Floats
    counts: Ints

    @classmethod
    def of(cls, matrix: Floats, ratings: Floats) -> "GroupedRows":
        firsts, group_of = distinct_rows(np.vstack([matrix.T, ratings]).T)
        points, point_of = distinct_rows(matrix[firsts])
        return cls(matrix[firsts[points]], point_of, ratings[firsts], np.bincount(group_of))

    @cached_property
    def weights(self) -> Floats:
        """The rows at each point."""
        return self.by_point(self.counts)

    @cached_property
    def means(self) -> Floats:
        """Squared error sees the ratings at a point only through their mean."""
        return self.by_point(self.counts * self.ratings) / self.weights

    def by_point(self, by_group: Floats | Ints) -> Floats:
        return np.bincount(self.point_of, by_group, len(self.points)).astype(np.float64)

    def recounted(self, counts: Ints) -> "GroupedRows":
        kept = counts > 0
        is_used = np.bincount(self.point_of[kept], minlength=len(self.points)) > 0
        point_of = (np.cumsum(is_used) - 1)[self.point_of[kept]]
        return GroupedRows(self.points[is_used], point_of, self.ratings[kept], counts[kept])

    def resampled(self, random: np.random.Generator) -> "GroupedRows":
        """A bootstrap sample of the rows."""
        rows = self.counts.sum()
        return self.recounted(random.multinomial(rows, self.counts / rows))

    def split(
        self, fraction: float, random: np.random.Generator
    ) -> tuple["GroupedRows", "GroupedRows"]:
        """The rest, and a random `fraction` of the rows."""
        size = max(round(self.counts.sum() * fraction), 1)
        drawn = random.multivariate_hypergeometric(self.counts, size)
        return self.recounted(self.counts - drawn), self.recounted(drawn)

    def error(self, at_points: Floats) -> float:
        return float(
            np.average((at_points[self.point_of] - self.ratings) ** 2, weights=self.counts)
        )
