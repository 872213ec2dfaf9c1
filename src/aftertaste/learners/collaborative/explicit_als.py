"""What the point-estimate factor models share: their vectors, and a least-squares step for them.

    rating = mean + offset[user] + offset[item] + factors[user]·factors[item]

As in `bpmf`, a vector holds an offset and then its factors. The last of each side is the unknown
user's or item's. Fits work on ratings of unit variance, so that penalties suit any scale.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste._core.simd import aligned_copy, as_lanes
from aftertaste.features.csr import Csr, row_offsets
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index
from aftertaste.features.keys import MATCH, Key
from aftertaste.learners.base import Attribution
from aftertaste.learners.collaborative.bpmf.kernels import (
    BATCH,
    Block,
    Workspace,
    draw_changes,
    subtract_products,
)
from aftertaste.parallel import map_ranges

T = TypeVar("T")

WIDTH = 16
MAX_RANK = WIDTH - 1
OFFSET_PENALTY = 3.0
_SHARD = 4096


@dataclass(frozen=True, eq=False)
class FactorTables(State, tag="factor_tables"):
    """A mean, and vectors for each of one or more levels, in the ratings' own units."""

    user_index: Index
    item_index: Index
    mean: float
    users: Floats
    """Shape (levels, users + 1, 1 + rank)."""
    items: Floats

    def __post_init__(self) -> None:
        for index, vectors in (self.user_index, self.users), (self.item_index, self.items):
            shape = len(self.users), len(index) + 1, self.users.shape[-1]
            self.require(vectors.shape == shape, "a vector for each level and name")

    def predict(self, features: Dataset, levels: Ints | int = 0) -> Floats:
        return np.asarray(self.mean + sum(self._parts(features, levels).values()))

    def explain(self, row: Dataset, levels: Ints | int = 0) -> Attribution:
        parts = {key: float(values[0]) for key, values in self._parts(row, levels).items()}
        return Attribution(self.mean, parts=parts)

    def _parts(self, features: Dataset, levels: Ints | int) -> dict[Key, Floats]:
        users = self.users[levels, self.user_index.encode(features.labels("user"))].astype(float)
        items = self.items[levels, self.item_index.encode(features.labels("item"))].astype(float)
        match = np.einsum("rk,rk->r", users[:, 1:], items[:, 1:])
        return {"user": users[:, 0], "item": items[:, 0], MATCH: match}

    def without_users(self) -> "FactorTables":
        return replace(self, user_index=Index([]), users=self.users[:, -1:].copy())


class RatedPairs:
    """The training rows: who rated what, and the ratings at unit variance."""

    def __init__(self, features: Dataset, target: Floats) -> None:
        self.user_index, users = features.labels("user").learned
        self.item_index, items = features.labels("item").learned
        self.user_count, self.item_count = len(self.user_index) + 1, len(self.item_index) + 1
        self.users, self.items = users % self.user_count, items % self.item_count
        self._mean, self._deviation = float(target.mean()), float(target.std())
        self.ratings = ((target - self._mean) / (self._deviation or 1)).astype(np.float32)

    def tables(self, mean: float, users: Floats, items: Floats, rank: int) -> FactorTables:
        """From the standardised fit, whose vectors have the shape (levels, names, WIDTH)."""
        users, items = users[..., : rank + 1] * self._deviation, items[..., : rank + 1].copy()
        items[..., 0] *= self._deviation
        mean = self._mean + self._deviation * mean
        return FactorTables(self.user_index, self.item_index, mean, users, items)


class Regressions:
    """One ridge regression for each of `count` vectors, on the vectors of the other side.

    Row r bears on vector `own[r]`, and has `other[r]` as its regressor.
    """

    def __init__(self, own: Ints, count: int, other: Ints, rank: int) -> None:
        self._order = np.argsort(own, kind="stable").astype(np.uint32)
        offsets = row_offsets(np.bincount(own, minlength=count))
        self._rows, self._size = Csr.of(offsets, other[self._order], np.zeros(0)), rank + 1

    def changes(
        self,
        regressors: Floats,
        residuals: Floats,
        penalties: Floats,
        pulls: Floats,
        weights: Floats | None = None,
    ) -> Floats:
        """The Newton step for each vector.

        Parameters
        ----------
        regressors
            The other side's vectors, from `as_regressors`.
        residuals, weights
            For each row.
        penalties, pulls
            The prior's curvature in each lane, and its downhill slope at each vector.
        """
        gradients = aligned_copy(pulls.reshape(-1, WIDTH))
        precision, changes = as_lanes(aligned_copy(np.diag(penalties))), np.zeros_like(gradients)
        weights = np.ones_like(residuals) if weights is None else weights
        # The sampler's draw, given no noise, is the least-squares solution.
        no_noise = as_lanes(np.zeros((_SHARD // BATCH * self._size, BATCH), np.float32))

        def solve(start: int, stop: int) -> None:
            rows = self._rows._replace(offsets=self._rows.offsets[start : stop + 1])
            own = Block(gradients[start:stop], as_lanes(gradients[start:stop]))
            draw_changes(
                rows, self._order, residuals, weights, as_lanes(regressors), precision,
                self._size, no_noise, Workspace.of(WIDTH), own, changes[start:stop],
            )  # fmt: skip

        map_ranges(solve, len(gradients), _SHARD)
        return changes.reshape(pulls.shape)


def as_regressors(vectors: Floats) -> Floats:
    """A copy with 1 for each offset, so that one regression finds an offset and the factors."""
    regressors = aligned_copy(vectors.reshape(-1, WIDTH))
    regressors[:, 0] = 1
    return regressors


def unexplained(
    values: Floats, users: Floats, user_of: Ints, items: Floats, item_of: Ints
) -> Floats:
    """`values` less each row's two offsets and the product of its factors."""
    users, items = users.reshape(-1, WIDTH), items.reshape(-1, WIDTH)
    residuals = np.asarray(values - items[:, 0].take(item_of), np.float32)
    subtract_products(as_lanes(users), user_of, as_lanes(as_regressors(items)), item_of, residuals)
    return residuals


def lane_penalties(offset: float, factors: float) -> Floats:
    return np.array([offset, *[factors] * MAX_RANK], np.float32)


def descend(choices: Sequence[T], error: Callable[[T], float]) -> T:
    """Try `choices` in turn for as long as the error falls, and return the last that lowered it."""
    best, lowest = choices[0], error(choices[0])
    for choice in choices[1:]:
        if (own := error(choice)) >= lowest:
            break
        best, lowest = choice, own
    return best
