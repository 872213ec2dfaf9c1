"""What a user is likely to try: alternating least squares for implicit feedback.

Minimises Σ c_ui (p_ui - x_u·y_i)² + λ(‖X‖² + ‖Y‖²) over all pairs, where p_ui is 1 if u rated i and
0 otherwise. The confidence c_ui is 1 for an unrated pair, and more for a rated or a liked one.
λ is tuned on held-out pairs. Each vector takes a few steps of conjugate gradients in each round.

Hu, Koren and Volinsky, "Collaborative filtering for implicit feedback datasets" (ICDM 2008).
Takács, Pilászy and Tikk, "Applications of the conjugate gradient method for implicit feedback
collaborative filtering" (RecSys 2011).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints, Mask
from aftertaste._core.jit import kernel
from aftertaste._core.serialization import State
from aftertaste._core.simd import aligned_copy, aligned_zeros, as_lanes, load, store, total
from aftertaste.features.csr import Csr
from aftertaste.parallel import map_ranges

_RANK = 32
_LIKED, _TRIED = 7.0, 2.0
"""How much more a rated pair counts than one that is not."""
_PENALTIES = (4.0, 12.0, 35.0, 100.0, 300.0, 900.0)
_TUNING_SCORES = 20_000_000
_ROUNDS = 2
_STEPS = 3
_SHARD = 2048


@dataclass(frozen=True, eq=False)
class ImplicitALS(State, tag="implicit_als"):
    vectors: Floats
    """A row for each item. Users need none: theirs follows from what they rated."""
    penalty: float
    liked_from: float
    """A rating of at least this counts as liking. -inf where there are no ratings."""

    def __post_init__(self) -> None:
        self.require(self.vectors.shape[1:] == (_RANK,), f"vectors of {_RANK} numbers")

    @classmethod
    def tune(
        cls,
        by_user: Csr,
        held: Csr,
        item_count: int,
        liked_from: float,
        random: np.random.Generator,
    ) -> "ImplicitALS":
        """Fit on `by_user`, and raise the penalty while the items of `held` rank better."""
        users = aligned_zeros(len(by_user.lengths()), _RANK)
        items = aligned_copy(random.normal(0, 0.1, (item_count, _RANK)))
        best, best_gain = cls(items, _PENALTIES[0], liked_from), -1.0
        by_user = by_user._replace(values=best._confidence(by_user.values))
        by_item = by_user.transposed(item_count)
        pairs = _sample_pairs(held, item_count, random)
        for penalty in _PENALTIES:
            _alternate(users, items, by_user, by_item, penalty)
            if (gain := _gain(users, items, by_user, *pairs)) > best_gain:
                best, best_gain = cls(items.copy(), penalty, liked_from), gain
            elif gain <= 0.98 * best_gain:
                break
        return best

    def refit(self, by_user: Csr) -> "ImplicitALS":
        """Carry on from these vectors, with more ratings."""
        users, items = aligned_zeros(len(by_user.lengths()), _RANK), aligned_copy(self.vectors)
        by_user = by_user._replace(values=self._confidence(by_user.values))
        _alternate(users, items, by_user, by_user.transposed(len(self.vectors)), self.penalty)
        return replace(self, vectors=items)

    def without_items(self, hidden: Mask) -> "ImplicitALS":
        """An item that one user rated has that user's vector, scaled by whether they liked it."""
        return replace(self, vectors=np.where(hidden[:, None], np.float32(0), self.vectors))

    def liked(self, ratings: Floats) -> Mask:
        """An item that was tried and not rated is liked only by a model of no ratings."""
        return np.where(np.isnan(ratings), -np.inf, ratings) >= np.float32(self.liked_from)

    def fold_in_each(self, users: Ints, rated: Ints, ratings: Floats, count: int) -> Floats:
        """A vector for each of `count` users, from entries in order of user.

        Times `vectors`, it is about the chance that they tried each item.
        """
        vectors, weights = self.vectors[rated], self._confidence(ratings)
        weighted, bounds = vectors * weights[:, None], users.searchsorted(np.arange(count + 1))
        systems, targets = np.empty((count, _RANK, _RANK)), np.empty((count, _RANK, 1))
        for user, own in enumerate(map(slice, bounds.tolist(), bounds[1:].tolist())):
            systems[user] = weighted[own].T @ vectors[own]
            targets[user, :, 0] = (1 + weights[own]) @ vectors[own]
        return np.linalg.solve(systems + self._gram, targets)[..., 0].astype(np.float32)

    def contributions(self, rated: Ints, ratings: Floats, items: Ints) -> Floats:
        """Shape (items, rated): terms that add up to one user's score for each item."""
        vectors, weights = self.vectors[rated], self._confidence(ratings)
        system = self._gram + (vectors.T * weights) @ vectors
        return np.asarray(
            np.linalg.solve(system, self.vectors[items].T).T @ vectors.T * (1 + weights)
        )

    def _confidence(self, ratings: Floats) -> Floats:
        return np.where(self.liked(ratings), np.float32(_LIKED), np.float32(_TRIED))

    @cached_property
    def directions(self) -> Floats:
        """Vectors whose products, up to 1, say how far two items are rated by the same users."""
        # The leading axis is popularity, which would make any two items look alike.
        axes = np.linalg.eigh(self.vectors.T @ self.vectors)[1]
        vectors = self.vectors @ axes[:, :-1]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        # An item that few have rated has a short vector, whose direction is mostly chance.
        return np.asarray(vectors / (lengths + 0.15 * lengths.mean() + 0.01))

    @cached_property
    def _gram(self) -> Floats:
        return np.asarray(self.vectors.T @ self.vectors + self.penalty * np.eye(_RANK))


def _sample_pairs(held: Csr, item_count: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Users and items, with as many draws for each user as the budget of scores allows."""
    lengths = held.lengths()
    (users,) = np.nonzero(lengths)
    users = users.repeat(np.clip(_TUNING_SCORES // item_count // max(len(users), 1), 1, 4))
    return users, held.columns[
        held.offsets[users].astype(np.int64) + random.integers(lengths[users])
    ]


def _gain(users: Floats, items: Floats, rated: Csr, tested: Ints, wanted: Ints) -> float:
    """The discounted gain of the rank that each tested user's wanted item gets."""

    def gain(start: int, stop: int) -> float:
        scores = users[tested[start:stop]] @ items.T
        for row, user in zip(scores, tested[start:stop], strict=True):
            row[rated.columns[rated.offsets[user] : rated.offsets[user + 1]]] = -np.inf
        own = scores[np.arange(len(scores)), wanted[start:stop], None]
        return float(np.sum(1 / np.log2(1 + np.count_nonzero(scores >= own, axis=1))))

    return sum(map_ranges(gain, len(tested), 64))


def _alternate(users: Floats, items: Floats, by_user: Csr, by_item: Csr, penalty: float) -> None:
    for _ in range(_ROUNDS):
        _solve_vectors(users, by_user, items, penalty)
        _solve_vectors(items, by_item, users, penalty)


def _solve_vectors(own: Floats, confidences: Csr, fixed: Floats, penalty: float) -> None:
    """Improve `own` in place.

    The work is in coordinates where the term that all share, YᵀY + λI, is the identity. What is
    left of a row's system is well conditioned, and a step costs no more than a pass over its pairs.
    """
    root = np.linalg.cholesky(fixed.T @ fixed + penalty * np.eye(_RANK))
    inverse, whitened = np.linalg.inv(root).astype(np.float32), aligned_zeros(*fixed.shape)
    np.matmul(fixed, inverse.T, out=whitened)

    def solve(start: int, stop: int) -> None:
        shard = confidences._replace(offsets=confidences.offsets[start : stop + 1])
        vectors = own[start:stop] @ root.astype(np.float32)
        _conjugate_gradients(shard, as_lanes(whitened), _STEPS, as_lanes(vectors))
        own[start:stop] = vectors @ inverse

    map_ranges(solve, len(own), min(max(len(own) // 16, 64), _SHARD))


@kernel
def _conjugate_gradients(confidences: Csr, fixed: Array, steps: int, vectors: Array) -> None:
    """Move each vector x towards the solution of x + Σ c (x·y) y = Σ (1 + c) y."""
    offsets, columns, weights = confidences
    for row in range(len(vectors)):
        vector: Any = load(vectors, row)
        residual = vector * np.float32(-1)
        for at in range(offsets[row], offsets[row + 1]):
            other = load(fixed, columns[at])
            residual += other * (np.float32(1) + weights[at] - weights[at] * total(other * vector))
        direction, size = residual, total(residual * residual)
        for _ in range(steps):
            if size < 1e-10:
                break
            product = direction
            for at in range(offsets[row], offsets[row + 1]):
                other = load(fixed, columns[at])
                product += other * (weights[at] * total(other * direction))
            length = size / total(direction * product)
            vector += direction * length
            residual -= product * length
            before, size = size, total(residual * residual)
            direction = residual + direction * (size / before)
        store(vectors, row, vector)
