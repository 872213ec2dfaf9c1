"""What a person is likely to try: Hu, Koren and Volinsky's least squares on who rated what."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste._core.simd import as_lanes
from aftertaste.features.interactions import Lists
from aftertaste.learners.collaborative.bpmf.kernels import (
    BATCH,
    Block,
    Links,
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
    def fit(cls, by_user: Lists, item_count: int, liked_from: float, seed: int) -> "ImplicitALS":
        random = np.random.default_rng(seed)
        by_user = by_user._replace(ratings=_confidence(by_user.ratings, liked_from))
        users, items = Block.zeros(len(by_user.counts), _RANK), Block.zeros(item_count, _RANK)
        items.numbers[:] = random.normal(0, 0.1, items.numbers.shape)
        penalty = _climb_penalties(users, items, by_user, random)
        _alternate(users, items, by_user, by_user.transposed(item_count), penalty, rounds=3)
        return cls(items.numbers, penalty, liked_from)

    def person(self, rated: Ints, ratings: Floats) -> Floats:
        """Times `vectors`, this gives roughly the chance that they have tried each item."""
        own, weights = self.vectors[rated], _confidence(ratings, self.liked_from)
        system = self._background + (own.T * weights) @ own
        return np.asarray(np.linalg.solve(system, (1 + weights) @ own), np.float32)

    @cached_property
    def directions(self) -> Floats:
        """Vectors whose products, up to 1, say how far two items share their public."""
        # The leading axis is popularity, which would make any two items look alike.
        axes = np.linalg.eigh(self.vectors.T @ self.vectors)[1]
        vectors = self.vectors @ axes[:, :-1]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        # An item that few have rated has a short vector, whose direction is mostly chance.
        return np.asarray(vectors / (lengths + 0.15 * lengths.mean() + 0.01))

    @cached_property
    def _background(self) -> Floats:
        return np.asarray(self.vectors.T @ self.vectors + self.penalty * np.eye(_RANK))


def _confidence(ratings: Floats, liked_from: float) -> Floats:
    return np.where(ratings >= np.float32(liked_from), np.float32(_LIKED), np.float32(_TRIED))


def _climb_penalties(
    users: Block, items: Block, by_user: Lists, random: np.random.Generator
) -> float:
    """Raise the penalty while held-out pairs rank better. `items` is left at the best."""
    (eligible,) = np.nonzero(by_user.counts > 1)
    most = min(_TUNING_PAIRS, max(_TUNING_SCORES // len(items.numbers), 200))
    tested = random.permutation(eligible)[:most]
    held = by_user.starts[tested] + random.integers(by_user.counts[tested])
    kept: Mask = np.ones(len(by_user.others), bool)
    kept[held] = False
    rest = by_user.take(kept)
    rest_by_item = rest.transposed(len(items.numbers))
    best, chosen, vectors = -1.0, _PENALTIES[0], items.numbers
    for penalty in _PENALTIES:
        _alternate(users, items, rest, rest_by_item, penalty, rounds=2)
        gain = _gain(users.numbers, items.numbers, rest, tested, by_user.others[held])
        if gain > best:
            best, chosen, vectors = gain, penalty, items.numbers.copy()
        elif gain <= 0.96 * best:
            break
    items.numbers[:] = vectors
    return chosen


def _gain(users: Floats, items: Floats, rated: Lists, tested: Ints, wanted: Ints) -> float:
    """The discounted gain of the place that each tested user's wanted item gets."""

    def gain(start: int, stop: int) -> float:
        scores = users[tested[start:stop]] @ items.T
        for row, user in zip(scores, tested[start:stop], strict=True):
            row[rated.others[rated.starts[user] : rated.starts[user + 1]]] = -np.inf
        own = scores[np.arange(len(scores)), wanted[start:stop], None]
        return float(np.sum(1 / np.log2(1 + np.count_nonzero(scores >= own, axis=1))))

    return sum(map_ranges(gain, len(tested), 64))


def _alternate(
    users: Block, items: Block, by_user: Lists, by_item: Lists, penalty: float, rounds: int
) -> None:
    for _ in range(rounds):
        _solve_side(users, by_user, items, penalty)
        _solve_side(items, by_item, users, penalty)


def _solve_side(own: Block, lists: Lists, other: Block, penalty: float) -> None:
    background = Block.zeros(_RANK, _RANK)
    background.numbers[:] = penalty * np.eye(_RANK)
    add_cross(other.numbers, other.lanes, background.lanes)
    # The factor model's draw, given no noise, is a weighted least-squares fit.
    rows, targets = np.arange(len(lists.others), dtype=np.uint32), 1 + 1 / lists.ratings
    no_noise = as_lanes(np.zeros((_SHARD // BATCH * _RANK, BATCH), np.float32))
    own.numbers[:] = 0

    def solve(start: int, stop: int) -> None:
        links = Links(lists.starts[start : stop + 1], rows, lists.others)
        solved = Block(own.numbers[start:stop], own.lanes[start:stop])
        draw_changes(
            links, targets, lists.ratings, other.lanes, background.lanes,
            _RANK, no_noise, Workspace.of(_RANK), solved, solved.numbers,
        )  # fmt: skip

    map_ranges(solve, len(own.numbers), _SHARD)
