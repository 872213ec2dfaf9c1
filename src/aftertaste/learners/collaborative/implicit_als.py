"""What a user is likely to try: alternating least squares for implicit feedback.

Minimises Σ c_ui (p_ui - x_u·y_i)² + λ(‖X‖² + ‖Y‖²) over all pairs, where p_ui is 1 if u rated i and
0 otherwise. The confidence c_ui is 1 for an unrated pair, and more for a rated or a liked one.
λ is tuned on held-out pairs.

Hu, Koren and Volinsky, "Collaborative filtering for implicit feedback datasets" (ICDM 2008).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste._core.simd import as_lanes
from aftertaste.features.csr import Csr, row_offsets
from aftertaste.learners.collaborative.bpmf.kernels import (
    BATCH,
    Block,
    Workspace,
    add_cross,
    draw_changes,
)
from aftertaste.parallel import map_ranges

_RANK = 32
_LIKED, _TRIED = 7.0, 2.0
"""How much more a rated pair counts than one that is not."""
_PENALTIES = (2.0, 6.0, 15.0, 30.0, 55.0, 90.0, 140.0, 220.0, 350.0, 600.0, 1000.0)
_TUNING_PAIRS = 3000
_TUNING_SCORES = 10_000_000
_SHARD = 2048


@dataclass(frozen=True, eq=False)
class ImplicitALS(State, tag="implicit_als"):
    vectors: Floats
    """A row for each item. Users need none: theirs follows from what they rated."""
    penalty: float
    liked_from: float
    """The lowest rating that counts as liking: the median."""

    def __post_init__(self) -> None:
        self.require(self.vectors.shape[1:] == (_RANK,), f"vectors of {_RANK} numbers")

    @classmethod
    def fit(cls, by_user: Csr, item_count: int, liked_from: float, seed: int) -> "ImplicitALS":
        random = np.random.default_rng(seed)
        by_user = by_user._replace(values=_confidence(by_user.values, liked_from))
        users, items = Block.zeros(len(by_user.lengths()), _RANK), Block.zeros(item_count, _RANK)
        items.numbers[:] = random.normal(0, 0.1, items.numbers.shape)
        penalty = _tune_penalty(users, items, by_user, random)
        _alternate(users, items, by_user, by_user.transposed(item_count), penalty, rounds=3)
        return cls(items.numbers, penalty, liked_from)

    def fold_in(self, rated: Ints, ratings: Floats) -> Floats:
        """A user's vector. Times `vectors`, it is about the chance that they tried each item."""
        vectors, weights = self.vectors[rated], _confidence(ratings, self.liked_from)
        system = self._gram + (vectors.T * weights) @ vectors
        return np.asarray(np.linalg.solve(system, (1 + weights) @ vectors), np.float32)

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


def _confidence(ratings: Floats, liked_from: float) -> Floats:
    return np.where(ratings >= np.float32(liked_from), np.float32(_LIKED), np.float32(_TRIED))


def _tune_penalty(users: Block, items: Block, by_user: Csr, random: np.random.Generator) -> float:
    """Raise the penalty while held-out pairs rank better. `items` is left at the best."""
    counts = by_user.lengths()
    (eligible,) = np.nonzero(counts > 1)
    most = min(_TUNING_PAIRS, max(_TUNING_SCORES // len(items.numbers), 200))
    tested = random.permutation(eligible)[:most]
    held = by_user.offsets[tested].astype(np.int64) + random.integers(counts[tested])
    counts[tested] -= 1
    rest = Csr.of(
        row_offsets(counts), np.delete(by_user.columns, held), np.delete(by_user.values, held)
    )
    rest_by_item = rest.transposed(len(items.numbers))
    best, chosen, vectors = -1.0, _PENALTIES[0], items.numbers
    for penalty in _PENALTIES:
        _alternate(users, items, rest, rest_by_item, penalty, rounds=2)
        gain = _gain(users.numbers, items.numbers, rest, tested, by_user.columns[held])
        if gain > best:
            best, chosen, vectors = gain, penalty, items.numbers.copy()
        elif gain <= 0.96 * best:
            break
    items.numbers[:] = vectors
    return chosen


def _gain(users: Floats, items: Floats, rated: Csr, tested: Ints, held_items: Ints) -> float:
    """The discounted gain of the rank that each tested user's wanted item gets."""

    def gain(start: int, stop: int) -> float:
        scores = users[tested[start:stop]] @ items.T
        for row, user in zip(scores, tested[start:stop], strict=True):
            row[rated.columns[rated.offsets[user] : rated.offsets[user + 1]]] = -np.inf
        own = scores[np.arange(len(scores)), held_items[start:stop], None]
        return float(np.sum(1 / np.log2(1 + np.count_nonzero(scores >= own, axis=1))))

    return sum(map_ranges(gain, len(tested), 64))


def _alternate(
    users: Block, items: Block, by_user: Csr, by_item: Csr, penalty: float, rounds: int
) -> None:
    for _ in range(rounds):
        _solve_vectors(users, by_user, items, penalty)
        _solve_vectors(items, by_item, users, penalty)


def _solve_vectors(own: Block, confidences: Csr, fixed: Block, penalty: float) -> None:
    gram = Block.zeros(_RANK, _RANK)
    gram.numbers[:] = penalty * np.eye(_RANK)
    add_cross(fixed.numbers, fixed.lanes, gram.lanes)
    # The factor model's draw, given no noise, is a weighted least-squares fit.
    positions, targets = (
        np.arange(len(confidences.columns), dtype=np.uint32),
        1 + 1 / confidences.values,
    )
    no_noise = as_lanes(np.zeros((_SHARD // BATCH * _RANK, BATCH), np.float32))
    own.numbers[:] = 0

    def solve(start: int, stop: int) -> None:
        shard = confidences._replace(offsets=confidences.offsets[start : stop + 1])
        solved = Block(own.numbers[start:stop], own.lanes[start:stop])
        draw_changes(
            shard, positions, targets, confidences.values, fixed.lanes, gram.lanes,
            _RANK, no_noise, Workspace.of(_RANK), solved, solved.numbers,
        )  # fmt: skip

    map_ranges(solve, len(own.numbers), _SHARD)
